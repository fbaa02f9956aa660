//! The whole routing study: two discoveries on one corpus, and every test on another.

use super::{cost, run};
use crate::models::StoredModel;
use crate::store::Lab;
use anyhow::{Context, Result};
use routescope_engine::{Model, Report};
use routescope_shared::api::{Group, Manifest};
use routescope_shared::experiment::{Cost, Experiment, Kind, Setting, Study};
use routescope_shared::report::ReportId;

/// The names of the groups that the starter corpus selects. Another corpus's name is put after them.
const GROUPS: [&str; 2] = ["prose-selective", "digit-experts"];
const GROUP_SIZE: usize = 6;

fn group_names(discovery: &str) -> [String; 2] {
    GROUPS.map(|name| {
        if discovery == Study::starter().discovery { name.into() } else { format!("{name}-{discovery}") }
    })
}

fn experiment(
    kind: Kind,
    corpus: &str,
    settings: &[(Setting, &str)],
    groups: &[Group],
) -> Result<Experiment> {
    let typed = |setting| settings.iter().find(|own| own.0 == setting).map(|own| own.1.to_string());
    Experiment::read(kind, corpus, typed, groups).map_err(anyhow::Error::msg)
}

/// Those that select the prose group and the digit group.
pub fn discoveries(corpus: &str) -> Result<Vec<Experiment>> {
    let contrasts = ["layout=prose:verse", "tokens=digit:*"].into_iter().zip(group_names(corpus));
    let discovery = |(contrast, name): (&str, String)| {
        experiment(Kind::Discover, corpus, &[(Setting::Contrast, contrast), (Setting::Save, &name)], &[])
    };
    contrasts.map(discovery).collect()
}

fn tests(Study { discovery, test, topics }: &Study, groups: &[Group]) -> Result<Vec<Experiment>> {
    let [prose, digits] = group_names(discovery);
    let (group, matched) = ((Setting::Group, &*prose), (Setting::Matched, "religious"));
    let mut tests = vec![
        experiment(Kind::Ablation, test, &[group, matched], groups),
        experiment(Kind::Contexts, discovery, &[(Setting::Where, "religious=true")], groups),
        experiment(Kind::Null, test, &[group], groups),
    ];
    // Without the group, so that no work is held out.
    tests.extend(topics.iter().map(|corpus| experiment(Kind::Topics, corpus, &[], groups)));
    tests.extend([
        experiment(Kind::Factorial, test, &[group], groups),
        experiment(Kind::SecularFactorial, test, &[group], groups),
        experiment(Kind::Lens, test, &[], groups),
        experiment(Kind::DigitPairs, test, &[(Setting::Group, &digits)], groups),
        experiment(Kind::DigitPairs, test, &[group], groups),
        experiment(Kind::Follows, test, &[group, matched], groups),
    ]);
    tests.into_iter().collect()
}

/// Also refuses a study of which any experiment could not run. Until the groups are selected, experts
/// of the middle layers stand in for them.
pub fn price(lab: &Lab, model: &StoredModel, manifest: Option<Manifest>, study: &Study) -> Result<Cost> {
    let (geometry, mut groups) = (&model.info.geometry, lab.groups(model)?);
    let middle = (geometry.cells() / 2..geometry.cells()).step_by(geometry.experts + 1).take(GROUP_SIZE);
    let stand_ins: Vec<_> = middle.map(|cell| geometry.expert_at(cell)).collect();
    groups.extend(group_names(&study.discovery).map(|name| Group::picked(name, stand_ins.clone())));
    let (mut total, mut seen) = (Cost::default(), Vec::new());
    for experiment in [discoveries(&study.discovery)?, tests(study, &groups)?].concat() {
        let price = |experiment| cost(lab, model, manifest.clone(), experiment);
        let own = price(&experiment).with_context(|| experiment.kind.about().title)?;
        // These read what an earlier one stores, or all of it but a few rewrites.
        let repeats = match experiment.kind {
            Kind::Follows => price(&Experiment { kind: Kind::Ablation, ..experiment.clone() })?,
            Kind::Contexts | Kind::Null | Kind::SecularFactorial => own.clone(),
            kind if seen.iter().any(|(earlier, _)| *earlier == kind) => own.clone(),
            _ => Cost::default(),
        };
        total.tokens += own.tokens.saturating_sub(repeats.tokens);
        total.seconds = own.seconds.map(|seconds| {
            total.seconds.unwrap_or(0.0) + (seconds - repeats.seconds.unwrap_or(0.0)).max(0.0)
        });
        if !seen.iter().any(|(_, corpus)| *corpus == experiment.corpus) {
            (total.passages, total.works) = (total.passages + own.passages, total.works + own.works);
        }
        seen.push((experiment.kind, experiment.corpus.clone()));
    }
    Ok(total)
}

pub fn run_all(lab: &Lab, model: &Model, study: &Study, report: Report) -> Result<Vec<ReportId>> {
    let stored_model = lab.use_model(&model.info)?;
    price(lab, &stored_model, None, study)?;
    let mut run_each = |experiments: Vec<Experiment>| -> Result<Vec<ReportId>> {
        experiments
            .iter()
            .map(|own| run(lab, Some(model), own, report).with_context(|| own.kind.about().title))
            .collect()
    };
    let discovered = run_each(discoveries(&study.discovery)?)?;
    Ok([discovered, run_each(tests(study, &lab.groups(&stored_model)?)?)?].concat())
}
