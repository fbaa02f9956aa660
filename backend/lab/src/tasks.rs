//! What each task does. Every one can be stopped and run again without repeating stored work.

use crate::models::StoredModel;
use crate::run::{Mode, capture};
use crate::store::Lab;
use crate::{experiments, imports, starter};
use anyhow::{Context, Result, bail, ensure};
use routescope_corpus::{Passage, recipe};
use routescope_engine::{Model, Report};
use routescope_shared::api::{CaptureHeader, Manifest};
use routescope_shared::edits::Edits;
use routescope_shared::experiment::Cost;
use routescope_shared::format::counted;
use routescope_shared::job::Task;
use routescope_shared::variant::Variant;

/// Returns a sentence about the outcome. `open` is called only by a task that needs the model.
pub fn run<'m>(
    lab: &Lab,
    task: &Task,
    open: impl FnOnce(Report) -> Result<&'m Model>,
    report: Report,
) -> Result<String> {
    match task {
        Task::Starter => starter::build(lab, open(report)?, report),
        Task::CaptureCorpus(corpus) => {
            let (model, passages) = (open(report)?, lab.passages(*corpus)?);
            Ok(capture(lab, model, &passages, &Edits::default(), Mode::Resume, report)?.to_string())
        }
        Task::CapturePassage(variant) => {
            let tokens = capture_variant(lab, open(report)?, variant, report)?.tokens.len();
            Ok(format!("Captured {}.", counted(tokens as u64, "token")))
        }
        Task::Read(variant, kind) => {
            ensure!(variant.knockout.is_empty(), "a lens reads the model as it is, without a knockout");
            let model = open(report)?;
            lab.read_out(model, &capture_variant(lab, model, variant, report)?, *kind, report)?;
            Ok("Done.".into())
        }
        Task::BuildCorpus(name) => {
            let added = lab.add_imports(name, &imports::follow_recipe(recipe::STUDY, report)?)?;
            Ok(format!("Added {} to {name}.", counted(added.new as u64, "passage")))
        }
        Task::Experiment(experiment) => {
            Ok(format!("Report {} is ready.", experiments::run(lab, open(report)?, experiment, report)?))
        }
        Task::Study(study) => {
            let ids = experiments::study::run_all(lab, open(report)?, study, report)?;
            Ok(format!("{} are ready.", counted(ids.len() as u64, "report")))
        }
    }
}

/// Also refuses what could not run. `manifest` is that of the model that will run, if it is known.
pub fn price(lab: &Lab, model: &StoredModel, manifest: Option<Manifest>, task: &Task) -> Result<Cost> {
    match task {
        Task::Experiment(experiment) => experiments::cost(lab, model, manifest, experiment),
        Task::Study(study) => experiments::study::price(lab, model, manifest, study),
        _ => bail!("only an experiment or a study has a price"),
    }
}

/// A knockout is always run beside the same text without it, so that the two differ in nothing else.
pub fn capture_variant(lab: &Lab, model: &Model, variant: &Variant, report: Report) -> Result<CaptureHeader> {
    let passages: [Passage; 1] = [lab.variant(variant)?.0];
    let edits = variant.edits();
    for edits in [&Edits::default(), &edits] {
        if let Some(rejection) = capture(lab, model, &passages, edits, Mode::Resume, report)?.rejections.pop()
        {
            bail!("{}", rejection.reason);
        }
    }
    lab.header(&lab.use_model(&model.info)?, &passages[0].text, &edits)?
        .context("the passage was deleted meanwhile")
}
