//! Experiments: from a question that is fixed beforehand to a stored report.
//!
//! Each kind has a file with one `analyse` function. It reads a [`Bench`], on which every version of
//! every passage has been captured, and writes a [`Draft`]. docs/methods.md has the statistics.

mod ablation;
mod bench;
mod contexts;
mod cost;
mod digit_pairs;
mod discover;
mod draft;
mod factorial;
mod follows;
mod lens;
mod null;
mod observed;
mod sample;
mod scan;
pub(crate) mod selection;
mod series;
pub mod study;
mod token_identity;
mod topics;
mod versions;

pub use cost::cost;

use crate::models::StoredModel;
use crate::shards::Shard;
use crate::store::Lab;
use anyhow::{Context, Result, bail, ensure};
use bench::Bench;
use draft::Draft;
use routescope_corpus::Passage;
use routescope_engine::{Model, Report};
use routescope_shared::api::Manifest;
use routescope_shared::edits::Edits;
use routescope_shared::experiment::{Experiment, Kind};
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::Origin;
use routescope_shared::report::ReportId;
use selection::Selection;

/// Whatever the model computes is stored as it goes, so a stopped run goes on where it was. An experiment on
/// imported routing takes no model.
pub fn run(lab: &Lab, model: Option<&Model>, experiment: &Experiment, report: Report) -> Result<ReportId> {
    let (imported, weights) =
        (lab.imported(&experiment.corpus)?, || model.context("the experiment needs the model"));
    let stored_model = match &imported {
        Some((_, own)) => own.clone(),
        None => lab.use_model(&weights()?.info)?,
    };
    let selection = prepare(lab, &stored_model.info.geometry, experiment)?;
    discover::check_name(lab, &stored_model, experiment)?;
    let bench = match imported {
        Some((origin, own)) => Bench::imported(lab, own, origin, experiment, selection)?,
        None => Bench::capture(lab, weights()?, experiment, selection, report)?,
    };
    let mut draft = Draft::new(&bench);
    match experiment.kind {
        Kind::Discover => discover::analyse(&bench, &mut draft)?,
        Kind::Ablation => {
            ablation::analyse(&bench, ablation::run(&bench, weights()?, None, report)?, &mut draft)?
        }
        Kind::Contexts => contexts::analyse(&bench, &mut draft)?,
        Kind::Null => null::analyse(&bench, &mut draft)?,
        Kind::Topics => topics::analyse(&bench, &mut draft)?,
        Kind::Factorial | Kind::SecularFactorial => factorial::analyse(&bench, &mut draft)?,
        Kind::Lens => lens::analyse(&bench, weights()?, &mut draft, report)?,
        Kind::DigitPairs => digit_pairs::analyse(&bench, &mut draft)?,
        Kind::Follows => follows::analyse(&bench, weights()?, &mut draft, report)?,
    }
    store(&bench, draft)
}

fn store(bench: &Bench, draft: Draft) -> Result<ReportId> {
    let (finished, downloads) = draft.finish()?;
    let passages = Vec::from_iter(bench.items().iter().map(|item| item.id));
    let id = bench.lab.add_report(&finished, &downloads, &passages)?;
    discover::save_group(bench, &finished)?;
    Ok(id)
}

/// An ablation's controls are matched on the whole corpus, so every shard captures all of it, unedited.
pub(crate) fn run_shard(
    lab: &Lab,
    model: &Model,
    experiment: &Experiment,
    shard: Shard,
    report: Report,
) -> Result<()> {
    let bench =
        Bench::capture(lab, model, experiment, prepare(lab, &model.info.geometry, experiment)?, report)?;
    ablation::run(&bench, model, Some(shard), report).map(drop)
}

/// The report of an ablation whose arms are all stored. It needs no weights.
pub(crate) fn conclude_ablation(
    lab: &Lab,
    model: StoredModel,
    manifest: Manifest,
    experiment: &Experiment,
) -> Result<ReportId> {
    let selection = prepare(lab, &model.info.geometry, experiment)?;
    let bench = Bench::stored(lab, model, manifest, experiment, selection)?;
    let mut draft = Draft::new(&bench);
    ablation::analyse(&bench, ablation::Setup::new(&bench)?, &mut draft)?;
    store(&bench, draft)
}

/// What an ablation captures: its passages, and the positive control's copies of those that are stored.
pub(crate) fn ablated_texts(
    lab: &Lab,
    model: &StoredModel,
    manifest: &Manifest,
    experiment: &Experiment,
) -> Result<Vec<Passage>> {
    let selection = Selection::new(lab, experiment)?;
    let passages = bench::texts(experiment, &selection);
    let bench = Bench::stored(lab, model.clone(), manifest.clone(), experiment, selection)?;
    Ok(passages.into_iter().chain(ablation::positive::copies(&bench).into_iter().map(|own| own.1)).collect())
}

/// Refuses what cannot run, before any work.
fn prepare(lab: &Lab, geometry: &Geometry, experiment: &Experiment) -> Result<Selection> {
    experiment.check().map_err(anyhow::Error::msg)?;
    ensure!(
        geometry.rule.is_some() || experiment.kind == Kind::Lens,
        "this model is dense, and the experiment needs one with experts"
    );
    for (index, &id) in experiment.experts().iter().enumerate() {
        geometry.row_of(id)?;
        ensure!(!experiment.experts()[..index].contains(&id), "{id} is in the group twice");
    }
    if let Some((origin, _)) = lab.imported(&experiment.corpus)? {
        check_import(&origin, experiment)?;
    }
    if matches!(experiment.kind, Kind::Ablation | Kind::Follows) {
        let mask = ablation::maskable(experiment.experts(), geometry).into_iter().collect();
        Edits { mask, ..Edits::default() }.check(geometry)?;
    }
    Selection::new(lab, experiment)
}

fn check_import(origin: &Origin, experiment: &Experiment) -> Result<()> {
    let contrasts_tokens = experiment.contrast.as_ref().is_some_and(|own| own.classes().is_some());
    let lack =
        experiment.kind.lacks(origin).or((contrasts_tokens && !origin.has_text()).then_some("token classes"));
    if let Some(lack) = lack {
        bail!("this experiment needs {lack}, and the corpus {} holds imported {origin}", experiment.corpus);
    }
    match experiment.experts().iter().find(|id| origin.missing_layers.contains(&id.layer)) {
        Some(id) => bail!("the layer of {id} was not captured in the corpus {}", experiment.corpus),
        None => Ok(()),
    }
}
