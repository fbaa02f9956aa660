//! What sets off the experts that are specific to one value of a label, such as one tradition? Each
//! value is compared with the others, and the firings of its best experts are listed in their text.

use super::bench::Bench;
use super::draft::Draft;
use super::sample::Sample;
use super::scan::Scan;
use anyhow::Result;
use routescope_shared::format::percent;
use routescope_shared::ids::ExpertId;
use routescope_shared::profile::Context;
use routescope_shared::report::{Body, Excerpts, Plot, PlotRow, Unit};
use routescope_shared::row;
use routescope_shared::table::Table;
use routescope_shared::text::{TokenClass, spelling, visible};
use routescope_shared::verdict::Direction;
use routescope_stats::Tally;
use std::collections::BTreeMap;

/// On the page. The download has the rest.
const TRIGGERS: usize = 6;
const EXAMPLES: usize = 3;
/// On each side of a firing, in the download.
const NEIGHBOURS: usize = 8;

pub fn analyse(bench: &Bench, draft: &mut Draft) -> Result<()> {
    let (observed, threshold, key) =
        (bench.plain(), bench.rate_threshold(Direction::Above), &bench.contrast().key);
    draft.question = format!("Are any experts specific to one {key}, and what sets them off?");
    let (mut rows, mut sections) = (Vec::new(), Vec::new());
    let samples = Sample::each_value(bench);
    let parts = samples.len() * bench.experiment.top;
    for sample in samples {
        let scan =
            Scan::new(bench, &sample, threshold, |item, _| observed[item].firings(&[TokenClass::Word]))?;
        let (own, others) = (&sample.names[0], &sample.names[1]);
        draft.findings.push(scan.finding(own, format!("some expert prefers {own} to {others}")));
        draft.balance(&sample);
        draft.download_scan(&scan);
        for (id, scanned) in scan.ranked.iter().take(bench.experiment.top) {
            let passes = scan.passing().any(|passing| passing == *id);
            rows.push(PlotRow {
                is_main: passes,
                ..PlotRow::new(&format!("{own}: {id}"), [scanned.difference])
            });
            let [rate, other_rate] = scanned.means.map(percent);
            let caption = format!(
                "It fires on {rate} of the words here and {other_rate} in {others}, which {}. Triggers are \
                 ranked by how much more they fire here than there, and tints show REAP.",
                if passes { "passes the test" } else { "may be chance" }
            );
            let firings = Firings::read(bench, &sample, *id, scanned.means[1])?;
            draft.count(&sample, &format!("{id}, on words"), &firings.on_words);
            firings.download(bench, draft, own, parts);
            sections.push((format!("{id} in {own}"), caption, firings.excerpts(bench)));
            if !draft.experts.contains(id) {
                draft.experts.push(*id);
            }
        }
    }
    let plot =
        Plot::forest("Expert", "Firing rate, minus the other side's", Unit::Points, rows).shading(threshold);
    let caption =
        format!("On word tokens. Each {key} is its own family of tests over all experts. Bold ones pass.");
    draft.plot("specific", &format!("The most specific experts of each {key}"), &caption, plot);
    for (index, (title, caption, excerpts)) in sections.into_iter().enumerate() {
        draft.section(&format!("contexts-{}", index + 1), &title, &caption, Body::Contexts(excerpts));
    }
    Ok(())
}

/// One token id, on the first side unless it says otherwise.
#[derive(Default)]
struct Trigger {
    occurrences: usize,
    /// The expert's firings on it on the second side.
    elsewhere: Tally,
    firings: Vec<Firing>,
}

struct Firing {
    item: usize,
    token: usize,
    reap: f32,
}

/// One expert's firings in a comparison.
struct Firings {
    id: ExpertId,
    /// For each item, the tokens that went to the expert, each with its REAP.
    reaps: Vec<Vec<(usize, f32)>>,
    /// For each item.
    on_words: Vec<Tally>,
    /// The most telling first, each with its strongest firing first.
    triggers: Vec<Trigger>,
}

impl Trigger {
    /// By count alone, the triggers would be the language's commonest tokens. One that the second side
    /// seldom has is expected to fire at that side's overall rate.
    fn excess(&self, base_rate: f64) -> f64 {
        let Self { occurrences, elsewhere, firings } = self;
        let expected = *occurrences as f64 * (elsewhere.total + base_rate) / (elsewhere.tokens + 1.0);
        (firings.len() as f64 - expected) / (*occurrences as f64).sqrt()
    }
}

impl Firings {
    /// `base_rate` is the expert's on the second side.
    fn read(bench: &Bench, sample: &Sample, id: ExpertId, base_rate: f64) -> Result<Self> {
        let items = bench.items().len();
        let (mut reaps, mut on_words) = (vec![Vec::new(); items], vec![Tally::default(); items]);
        let mut triggers: BTreeMap<u32, Trigger> = BTreeMap::new();
        for (item, side) in sample.kept() {
            let own = &bench.plain()[item];
            reaps[item] = own.reaps(id, bench.geometry())?;
            let fired =
                reaps[item].iter().filter(|(token, _)| own.classes[*token] == TokenClass::Word).count();
            on_words[item] = Tally { total: fired as f64, tokens: own.words().count() as f64 };
            for &token_id in &own.tokens[1..] {
                let trigger = triggers.entry(token_id).or_default();
                match side {
                    0 => trigger.occurrences += 1,
                    _ => trigger.elsewhere.tokens += 1.0,
                }
            }
            for &(token, reap) in &reaps[item] {
                let trigger = triggers.entry(own.tokens[token]).or_default();
                match side {
                    0 => trigger.firings.push(Firing { item, token, reap }),
                    _ => trigger.elsewhere.total += 1.0,
                }
            }
        }
        let mut triggers = Vec::from_iter(triggers.into_values().filter(|own| !own.firings.is_empty()));
        triggers.sort_by(|a, b| b.excess(base_rate).total_cmp(&a.excess(base_rate)));
        triggers.iter_mut().for_each(|trigger| trigger.firings.sort_by(|a, b| b.reap.total_cmp(&a.reap)));
        Ok(Self { id, reaps, on_words, triggers })
    }

    /// Adds them to the download, which so many `parts` share.
    fn download(&self, bench: &Bench, draft: &mut Draft, side: &str, parts: usize) {
        let line = |&Firing { item, token, reap }: &Firing| {
            let (own, item) = (&bench.plain()[item], &bench.items()[item]);
            let (first, last) =
                (token.saturating_sub(NEIGHBOURS), (token + NEIGHBOURS).min(own.spans.len() - 1));
            let before = spelling(&own.text, [own.spans[first][0], own.spans[token][0]]);
            let after = spelling(&own.text, [own.spans[token][1], own.spans[last][1]]);
            let (expert, work) = (self.id.to_string(), bench.selection.works[item.work].clone());
            let (trigger, passage) = (own.spelling(token), item.id as usize);
            row![side, expert, before, trigger, after, f64::from(reap), work, passage, token]
        };
        let columns = ["Side", "Expert", "Before", "Trigger", "After", "REAP", "Work", "Passage", "Token"];
        let all = self.triggers.iter().flat_map(|own| &own.firings);
        let step = draft.thinning("firings", all.clone().count(), parts);
        draft.download("firings", "a firing in its text", Table::new(columns, all.step_by(step).map(line)));
    }

    fn excerpts(&self, bench: &Bench) -> Vec<Excerpts> {
        let (observed, items) = (bench.plain(), bench.items());
        let context = |&Firing { item, token, reap }: &Firing| {
            let (own, passage) = (&observed[item], (items[item].id, items[item].passage.title()));
            Context::around(passage, (&own.text, &own.spans), &self.reaps[item], (token, reap))
        };
        let excerpts = |Trigger { occurrences, elsewhere, firings }: &Trigger| Excerpts {
            heading: visible(observed[firings[0].item].spelling(firings[0].token)),
            remark: format!(
                "fires on {} of {occurrences} here, and on {} of {} elsewhere",
                firings.len(),
                elsewhere.total,
                elsewhere.tokens
            ),
            experts: vec![self.id],
            contexts: firings.iter().take(EXAMPLES).map(context).collect(),
        };
        self.triggers.iter().take(TRIGGERS).map(excerpts).collect()
    }
}
