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
    let (mut rows, mut dumps) = (Vec::new(), Vec::new());
    let samples = Vec::from_iter(Sample::each_value(bench));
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
            dumps.push((
                format!("{id} in {own}"),
                caption,
                dump(bench, draft, &sample, *id, scanned.means[1], parts)?,
            ));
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
    for (index, (title, caption, excerpts)) in dumps.into_iter().enumerate() {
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
    /// Each is an item, a token and its REAP.
    firings: Vec<(usize, usize, f32)>,
}

fn dump(
    bench: &Bench,
    draft: &mut Draft,
    sample: &Sample,
    id: ExpertId,
    base_rate: f64,
    parts: usize,
) -> Result<Vec<Excerpts>> {
    let (observed, items) = (bench.plain(), bench.items());
    let (mut reaps, mut tallies) = (vec![Vec::new(); items.len()], vec![Tally::default(); items.len()]);
    let mut triggers: BTreeMap<u32, Trigger> = BTreeMap::new();
    for (item, side) in sample.kept() {
        let own = &observed[item];
        reaps[item] = own.reaps(id, bench.geometry())?;
        let on_words =
            reaps[item].iter().filter(|(token, _)| own.classes[*token] == TokenClass::Word).count();
        tallies[item] = Tally { total: on_words as f64, tokens: own.words().count() as f64 };
        if side == 0 {
            own.tokens[1..].iter().for_each(|&token| triggers.entry(token).or_default().occurrences += 1);
            for &(token, reap) in &reaps[item] {
                triggers.entry(own.tokens[token]).or_default().firings.push((item, token, reap));
            }
        } else {
            own.tokens[1..]
                .iter()
                .for_each(|&token| triggers.entry(token).or_default().elsewhere.tokens += 1.0);
            reaps[item].iter().for_each(|&(token, _)| {
                triggers.entry(own.tokens[token]).or_default().elsewhere.total += 1.0
            });
        }
    }
    draft.count(sample, &format!("{id}, on words"), &tallies);
    // By count alone, the triggers would be the language's commonest tokens. One that the second side
    // seldom has is expected to fire at that side's overall rate.
    let excess = |Trigger { occurrences, elsewhere, firings }: &Trigger| {
        let expected = *occurrences as f64 * (elsewhere.total + base_rate) / (elsewhere.tokens + 1.0);
        (firings.len() as f64 - expected) / (*occurrences as f64).sqrt()
    };
    let mut triggers: Vec<Trigger> = triggers.into_values().filter(|own| !own.firings.is_empty()).collect();
    triggers.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
    triggers.iter_mut().for_each(|trigger| trigger.firings.sort_by(|a, b| b.2.total_cmp(&a.2)));

    let line = |&(item, token, reap): &(usize, usize, f32)| {
        let (own, work) = (&observed[item], bench.selection.works[items[item].work].clone());
        let (first, last) = (token.saturating_sub(NEIGHBOURS), (token + NEIGHBOURS).min(own.spans.len() - 1));
        let before = spelling(&own.text, [own.spans[first][0], own.spans[token][0]]);
        let after = spelling(&own.text, [own.spans[token][1], own.spans[last][1]]);
        let (side, passage) = (sample.names[0].clone(), items[item].id as usize);
        row![side, id.to_string(), before, own.spelling(token), after, f64::from(reap), work, passage, token]
    };
    let columns = ["Side", "Expert", "Before", "Trigger", "After", "REAP", "Work", "Passage", "Token"];
    let step = draft.thinning("firings", triggers.iter().map(|own| own.firings.len()).sum(), parts);
    draft.download(
        "firings",
        "a firing in its text",
        Table::new(columns, triggers.iter().flat_map(|own| &own.firings).step_by(step).map(line)),
    );

    let excerpts = |Trigger { occurrences, elsewhere, firings }: &Trigger| {
        let context = |&(item, token, reap): &(usize, usize, f32)| {
            let (own, title) = (&observed[item], items[item].passage.title());
            Context::around((items[item].id, title), (&own.text, &own.spans), &reaps[item], (token, reap))
        };
        Excerpts {
            heading: visible(observed[firings[0].0].spelling(firings[0].1)),
            remark: format!(
                "fires on {} of {} here, and on {} of {} elsewhere",
                firings.len(),
                occurrences,
                elsewhere.total,
                elsewhere.tokens
            ),
            experts: vec![id],
            contexts: firings.iter().take(EXAMPLES).map(context).collect(),
        }
    };
    Ok(triggers.iter().take(TRIGGERS).map(excerpts).collect())
}
