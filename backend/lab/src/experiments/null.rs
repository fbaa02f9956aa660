//! Are two kinds of text, such as religious and secular, routed alike once their layout is matched?
//! "Alike" is an equivalence test: the whole interval must lie among the effects too small to matter.

use super::bench::Bench;
use super::draft::Draft;
use super::sample::Sample;
use super::scan::Scan;
use anyhow::Result;
use routescope_shared::contrast::Contrast;
use routescope_shared::report::{Finding, Plot, PlotRow, Unit};
use routescope_shared::verdict::{Direction, Scale, Verdict};
use std::collections::BTreeSet;

pub fn analyse(bench: &Bench, draft: &mut Draft) -> Result<()> {
    let (sample, observed) = (Sample::of_contrast(bench), bench.plain());
    let [first, second] = bench.contrast().names();
    let matched = bench.experiment.matched.as_ref().map_or_default(|key| format!(", at the same {key}"));
    draft.question =
        format!("Is text that is {first} routed differently from text that is {second}{matched}?");
    if bench.experiment.group.is_some() {
        analyse_group(bench, draft, &sample)?;
    }
    let threshold = bench.rate_threshold(Direction::Either);
    let (classes, tokens) = bench.compared();
    let scan = Scan::new(bench, &sample, threshold, |item, _| observed[item].firings(classes))?;
    draft.findings.push(scan.finding("Any expert", format!("some expert tells {first} from {second}")));
    let caption = format!("On {tokens}. The intervals hold for all experts together, 95 times in 100.");
    draft.plot_scan("differences", "The experts that differ most", &caption, &scan);
    draft.balance(&sample);
    Ok(())
}

fn analyse_group(bench: &Bench, draft: &mut Draft, sample: &Sample) -> Result<()> {
    let (group, (classes, tokens)) = (bench.experiment.group_name(), bench.compared());
    let (tallies, alone) = bench.tallies(bench.experiment.experts(), classes)?;
    let (threshold, measure) =
        (bench.ratio_threshold(Direction::Either), format!("Firing rate, {}", sample.names.join(" ÷ ")));
    let statement = format!("the group {group} tells {}", sample.names.join(" from "));
    let ratio = sample.gap(&tallies, Scale::Ratio);
    draft.conclude(
        Finding::new("The group", statement, &measure, Unit::Ratio, ratio, threshold),
        sample.obstacle(&tallies),
    );
    if let Some(finding) = draft.findings.last_mut() {
        let is_equivalent = matches!(finding.verdict, Verdict::Refuted | Verdict::Negligible);
        let outcome = if is_equivalent { "passes: the two are alike" } else { "does not pass" };
        finding.remarks.push(format!("The equivalence test {outcome}."));
    }

    let mut rows = vec![PlotRow::main("The whole group", [ratio])];
    if let Some(key) = &bench.experiment.matched {
        for value in bench.items().iter().filter_map(|item| item.label(key)).collect::<BTreeSet<_>>() {
            let part = Sample::between(bench, bench.contrast(), |item| {
                bench.items()[item].label(key).as_ref() == Some(&value)
            });
            let works = [0, 1].map(|side| part.design.balance(side).works);
            let label = format!("in {} ({} and {} works)", Contrast::naming(key, &value), works[0], works[1]);
            rows.push(PlotRow::new(&label, [part.gap(&tallies, Scale::Ratio)]));
        }
    }
    for (id, alone) in bench.experiment.experts().iter().zip(&alone) {
        rows.push(PlotRow::new(&id.to_string(), [sample.gap(alone, Scale::Ratio)]));
    }
    let caption = &format!(
        "On {tokens}, with 95% intervals. Equivalence needs the whole interval inside the shaded band."
    );
    draft.plot(
        "equivalence",
        "The equivalence test",
        caption,
        Plot::forest("Part", &measure, Unit::Ratio, rows).shading(threshold),
    );
    draft.plot_works(sample, &tallies, "The group's firing rate");
    draft.count(sample, &format!("The group, on {tokens}"), &tallies);
    Ok(())
}
