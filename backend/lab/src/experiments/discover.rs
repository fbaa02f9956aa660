//! Which experts prefer one side of a contrast? All are tested at once, and the best become a group.

use super::bench::Bench;
use super::draft::Draft;
use super::observed::Observed;
use super::sample::Sample;
use super::scan::{SHOWN, Scan};
use super::selection::work_of;
use crate::models::StoredModel;
use crate::store::Lab;
use anyhow::{Result, bail, ensure};
use routescope_shared::api::Group;
use routescope_shared::experiment::Experiment;
use routescope_shared::format::counted;
use routescope_shared::ids::ExpertId;
use routescope_shared::report::{Body, Plot, PlotRow, Report, Unit};
use routescope_shared::text::TokenClass;
use routescope_shared::verdict::{Direction, Estimate};
use std::collections::BTreeSet;

pub fn analyse(bench: &Bench, draft: &mut Draft) -> Result<()> {
    let (contrast, observed, top) = (bench.contrast(), bench.plain(), bench.experiment.top);
    let (compared, tokens) = bench.compared();
    let classes = contrast.classes().unwrap_or([compared.into(), compared.into()]);
    let sample = match contrast.classes() {
        None => Sample::of_contrast(bench),
        Some(_) => {
            let has_both = |own: &Observed| classes.iter().all(|side| own.of_classes(side).next().is_some());
            Sample::paired(
                bench,
                contrast.names(),
                (0..observed.len()).filter(|&item| has_both(&observed[item])),
            )
        }
    };
    let [first, second] = contrast.names();
    ensure!(
        !sample.units.is_empty(),
        "no passage of {} has both {first} and {second}",
        bench.experiment.corpus
    );
    let threshold = bench.rate_threshold(Direction::Above);
    let scan = Scan::new(bench, &sample, threshold, |item, side| observed[item].firings(&classes[side]))?;

    draft.question = format!("Which experts fire more on {first} than on {second}?");
    draft.experts = scan.top(top);
    let mut finding = scan.finding("Selective experts", format!("some expert prefers {first} to {second}"));
    let untested = draft.experts.len().saturating_sub(scan.passing().count());
    finding.remarks.push(format!(
        "The best {}: {}.",
        draft.experts.len(),
        ExpertId::join(&draft.experts).replace(',', ", ")
    ));
    finding.remarks.extend((untested > 0).then(|| format!("Of these, {untested} did not pass the test.")));
    draft.findings.push(finding);

    // The runners-up too.
    let shown = top.max(SHOWN);
    let scope =
        if contrast.classes().is_none() { &format!("On {tokens}") } else { "Within the same passages" };
    let caption = format!(
        "{scope}. The intervals hold for all experts together, 95 times in 100. These are the best of \
         many, so expect less on other works."
    );
    draft.plot("differences", "The most selective experts", &caption, scan.forest(shown, top));
    let dot = |rate| Estimate { value: Some(rate), ..Estimate::default() };
    let rates =
        scan.ranked.iter().take(shown).map(|(id, own)| PlotRow::new(&id.to_string(), own.means.map(dot)));
    let rates = Plot::forest("Expert", "Firing rate", Unit::Rate, rates).of_series(&sample.names);
    draft.plot("rates", "Their firing rates", "Means over works.", rates);
    draft.plot(
        "layers",
        "Selective experts in each layer",
        "Those that pass the test.",
        by_layer(bench, &scan),
    );
    let caption = "The p-values are from permuting works, and are adjusted for testing every expert.";
    draft.section("ranking", "The ranking", caption, Body::Table(scan.table(shown)));
    draft.download_scan(&scan);

    let best = draft.experts.clone();
    let tallies = |classes: &[TokenClass]| bench.tallies(&best, classes).map(|(together, _)| together);
    if contrast.classes().is_some() {
        let passages = Sample::within(bench, "passages with both", sample.kept_on(0));
        draft.balance(&passages);
        for (name, classes) in sample.names.iter().zip(&classes) {
            draft.count(&passages, &format!("The best, on {name}"), &tallies(classes)?);
        }
    } else {
        let words = tallies(compared)?;
        draft.plot_works(&sample, &words, "Firing rate of the best");
        draft.balance(&sample);
        draft.count(&sample, &format!("The best, on {tokens}"), &words);
        if bench.has_text() {
            draft.count(&sample, "The best, on newlines", &tallies(&[TokenClass::Newline])?);
        }
    }
    Ok(())
}

fn by_layer(bench: &Bench, scan: &Scan) -> Plot {
    let row = |&layer: &u16| {
        let count = scan.passing().filter(|id| id.layer == layer).count() as f64;
        (layer, vec![Estimate { value: Some(count), ..Estimate::default() }])
    };
    let captured = bench
        .geometry()
        .routed_layers
        .iter()
        .filter(|&&layer| bench.is_captured(ExpertId { layer, expert: 0 }));
    Plot::curves("Layer", "Experts", Unit::Count, captured.map(row))
}

/// A name may be taken only by an earlier run of this same experiment.
pub fn check_name(lab: &Lab, model: &StoredModel, experiment: &Experiment) -> Result<()> {
    let Some(name) = &experiment.save else { return Ok(()) };
    let is_rerun =
        lab.reports()?.iter().any(|own| own.experiment == *experiment && own.model == model.info.name);
    if is_rerun { Ok(()) } else { lab.check_group_name(model, name).map(drop) }
}

pub fn save_group(bench: &Bench, report: &Report) -> Result<()> {
    let Experiment { save: Some(name), corpus, unit, .. } = bench.experiment else { return Ok(()) };
    let contrast = bench.contrast();
    let has_say =
        |own: &Observed| contrast.classes().is_none_or(|[first, _]| own.of_classes(&first).next().is_some());
    let items = bench.items().iter().zip(bench.plain()).filter(|(_, observed)| has_say(observed));
    let works: BTreeSet<String> =
        items.map(|(item, _)| work_of(&item.passage, &["work", unit], corpus)).collect();
    let [first, second] = contrast.names();
    let opening = match contrast.to_string().as_str() {
        "layout=prose:verse" => "This model's counterpart of DeepSeek-V4-Flash's H6 group: the",
        _ => "The",
    };
    let description = format!(
        "{opening} experts that most prefer {first} to {second}, chosen on {} of {corpus}{}. Experiments on \
         the group leave those works out.",
        counted(works.len() as u64, "work"),
        if report.is_demonstration { ", which has model-written text" } else { "" },
    );
    let group = Group {
        name: name.clone(),
        experts: report.experts.clone(),
        description,
        selected_on: works.into_iter().collect(),
    };
    match Group::named(&bench.lab.groups(&bench.model)?, name) {
        Some(saved) if (&saved.experts, &saved.selected_on) == (&group.experts, &group.selected_on) => Ok(()),
        Some(_) => bail!(
            "the report is stored, but it no longer agrees with the group {name}; delete that group to save \
             the new one"
        ),
        None => bench.lab.add_group(&bench.model, &group),
    }
}
