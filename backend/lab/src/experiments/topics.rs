//! Does a topic change routing? Each is compared with the control passages, once at the tokens of its
//! name and once over the other words of the passage.

use super::bench::Bench;
use super::draft::Draft;
use super::observed::Observed;
use super::sample::Sample;
use super::scan::Scan;
use super::selection::Item;
use super::versions::tokens_in;
use anyhow::Result;
use routescope_shared::align::occurrences;
use routescope_shared::report::{Plot, PlotRow, Unit};
use routescope_shared::verdict::{Direction, Scale};
use routescope_stats::Tally;

const PLACES: [(&str, &str); 2] = [("at-names", "at the name"), ("over-passages", "over the passage")];

pub fn analyse(bench: &Bench, draft: &mut Draft) -> Result<()> {
    let (observed, key) = (bench.plain(), &bench.contrast().key);
    draft.question = format!("Does a passage's {key} change its routing, at its name or beyond?");
    let names: Vec<Vec<usize>> =
        bench.items().iter().zip(observed).map(|(item, own)| name_tokens(bench, item, own)).collect();
    let others = observed
        .iter()
        .zip(&names)
        .map(|(own, name)| own.words().filter(|token| !name.contains(token)).collect());
    let tokens = [names.clone(), others.collect()];
    let nameless = names.iter().filter(|name| name.is_empty()).count();
    draft.note_count(
        nameless,
        "passage",
        "Counted over the passage only, for lack of the name after the first token",
    );

    let threshold = bench.rate_threshold(Direction::Either);
    let (mut largest, mut ratios) = ([Vec::new(), Vec::new()], Vec::new());
    for sample in Sample::each_value(bench) {
        let (topic, control) = (&sample.names[0], &sample.names[1]);
        let mut group_ratios = Vec::new();
        for ((tokens, (_, place)), largest) in tokens.iter().zip(PLACES).zip(&mut largest) {
            let firings = |item: usize, _| observed[item].firings_at(&tokens[item], bench.geometry());
            let mut scan = Scan::new(bench, &sample, threshold, firings)?;
            scan.title += &format!(", {place}");
            let finding = scan.finding(
                &format!("{topic}, {place}"),
                format!("some expert tells {topic} from {control} {place}"),
            );
            draft.findings.push(finding);
            draft.download_scan(&scan);
            let Some((id, scanned)) = scan.ranked.first() else { continue };
            let row = PlotRow::new(&format!("{topic}: {id}"), [scanned.difference]);
            largest.push(PlotRow { is_main: scan.passing().next().is_some(), ..row });

            let cell = bench.geometry().cell_of(*id)?;
            let tally = |item| {
                firings(item, 0).map(|(own, tokens)| Tally { total: own[cell].into(), tokens: tokens as f64 })
            };
            draft.count(
                &sample,
                &format!("{id}, {place}"),
                &(0..observed.len()).map(tally).collect::<Result<Vec<_>>>()?,
            );
            if bench.experiment.group.is_some() {
                let tallies: Vec<Tally> =
                    observed.iter().zip(tokens).map(|(own, at)| own.tally(at.iter().copied())).collect();
                group_ratios.push(sample.gap(&tallies, Scale::Ratio));
                draft.count(&sample, &format!("The group, {place}"), &tallies);
            }
        }
        ratios.push(PlotRow::new(topic, group_ratios));
        draft.balance(&sample);
    }

    let captions = [
        "Different names are different tokens, so a difference here need not be about their meaning.",
        "On the passage's words, without those of the name.",
    ];
    for (((name, place), rows), caption) in PLACES.into_iter().zip(largest).zip(captions) {
        let plot =
            Plot::forest("Expert", "Firing rate, minus the control's", Unit::Points, rows).shading(threshold);
        let caption =
            format!("{caption} Each row is its own family of tests over all experts. Bold ones pass.");
        draft.plot(name, &format!("The expert that differs most {place}"), &caption, plot);
    }
    if bench.experiment.group.is_some() {
        let plot = Plot::forest("Topic", "Firing rate ÷ the control's", Unit::Ratio, ratios)
            .of_series(&PLACES.map(|(_, place)| place))
            .shading(bench.ratio_threshold(Direction::Either));
        draft.plot(
            "group",
            &format!("The group {}", bench.experiment.group_name()),
            "With 95% intervals.",
            plot,
        );
    }
    Ok(())
}

/// Without a name of its own, a passage's name is its topic.
fn name_tokens(bench: &Bench, item: &Item, observed: &Observed) -> Vec<usize> {
    let name =
        bench.experiment.names.as_ref().and_then(|key| item.label(key)).or(item.label(&bench.contrast().key));
    let spans = occurrences(&observed.text, &name.unwrap_or_default());
    spans.into_iter().flat_map(|span| tokens_in(observed, span)).filter(|&token| token > 0).collect()
}
