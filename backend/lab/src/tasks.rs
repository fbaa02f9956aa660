//! What each task does. Every one can be stopped and run again without repeating stored work.

use crate::models::StoredModel;
use crate::run::{Mode, capture};
use crate::store::Lab;
use crate::{experiments, imports, specimens, starter};
use anyhow::{Context, Result, bail, ensure};
use routescope_corpus::{Passage, recipe};
use routescope_engine::{Model, Report};
use routescope_shared::api::{CaptureHeader, Manifest};
use routescope_shared::edits::Edits;
use routescope_shared::experiment::{Cost, Study};
use routescope_shared::format::counted;
use routescope_shared::job::Task;
use routescope_shared::variant::Variant;
use std::rc::Rc;

/// Opens models for tasks, and is asked only by a task that needs one.
pub trait Models {
    /// The one whose routing the lab shows.
    fn served(&self, report: Report) -> Result<Rc<Model>>;
    /// A catalog's, or without a manifest the one that a new catalog should be of.
    fn steered(&self, manifest: Option<&Manifest>, report: Report) -> Result<Rc<Model>>;
}

/// Returns a sentence about the outcome.
pub fn run(lab: &Lab, task: &Task, models: &dyn Models, report: Report) -> Result<String> {
    match task {
        Task::Starter => starter::build(lab, &*models.served(report)?, report),
        Task::CaptureCorpus(corpus) => {
            let (passages, model) = (lab.texts(*corpus)?, &*models.served(report)?);
            Ok(capture(lab, model, &passages, &Edits::default(), Mode::Resume, report)?.to_string())
        }
        Task::CapturePassage(variant) => {
            let tokens = capture_variant(lab, &*models.served(report)?, variant, report)?.tokens.len();
            Ok(format!("Captured {}.", counted(tokens as u64, "token")))
        }
        Task::Read(variant, kind) => {
            ensure!(variant.knockout.is_empty(), "a lens reads the model as it is, without a knockout");
            let model = &*models.served(report)?;
            lab.read_out(model, &capture_variant(lab, model, variant, report)?, *kind, report)?;
            Ok("Done.".into())
        }
        Task::BuildCorpus(name) => {
            let added = lab.add_imports(name, &imports::follow_recipe(recipe::STUDY, report)?, true)?;
            Ok(format!("Added {} to {name}.", counted(added.new as u64, "passage")))
        }
        Task::Experiment(experiment) => {
            let model = needs_weights(lab, task)?.then(|| models.served(report)).transpose()?;
            Ok(format!("Report {} is ready.", experiments::run(lab, model.as_deref(), experiment, report)?))
        }
        Task::StartCatalog => specimens::start(lab, &*models.steered(None, report)?, report),
        Task::Specimens(id, work) => {
            let model = models.steered(Some(&lab.catalog(*id)?.manifest), report)?;
            specimens::Steerer::new(lab, &model, *id, report)?.perform(
                work,
                &|output| lab.stream(task, output),
                report,
            )
        }
        Task::Study(study) => {
            let ids = experiments::study::run_all(lab, &*models.served(report)?, study, report)?;
            Ok(format!("{} are ready.", counted(ids.len() as u64, "report")))
        }
    }
}

/// Whether it opens the model whose routing the lab shows. Refuses one that would run that on an import.
pub fn needs_weights(lab: &Lab, task: &Task) -> Result<bool> {
    let corpora = match task {
        Task::Experiment(experiment) => return Ok(lab.imported(&experiment.corpus)?.is_none()),
        Task::BuildCorpus(_) | Task::StartCatalog | Task::Specimens(..) => return Ok(false),
        Task::Starter => Vec::new(),
        Task::CaptureCorpus(corpus) => vec![*corpus],
        Task::CapturePassage(variant) | Task::Read(variant, _) => vec![lab.passage(variant.passage)?.1],
        Task::Study(Study { discovery, test, topics }) => {
            let named =
                [discovery, test].into_iter().chain(topics).map(|name| lab.corpus_named(name).transpose());
            named.flatten().collect::<Result<_>>()?
        }
    };
    corpora.into_iter().try_for_each(|corpus| lab.refuse_imported(corpus))?;
    Ok(true)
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
