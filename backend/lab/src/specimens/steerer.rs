//! A catalog with its model: from specimens' names to their quick scans and replies.

use super::records::Speaker;
use crate::store::Lab;
use anyhow::{Context, Result, ensure};
use routescope_engine::{Model, Reference, ReferenceText, Report, Request, Scanned, Steering};
use routescope_shared::edits::Edits;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::specimens::profile::{Profile, Recipe, unit};
use routescope_shared::specimens::{
    Catalog, CatalogId, Measures, Push, ReferenceAnswer, Row, Site, Specimen,
};
use std::cell::OnceCell;
use xxhash_rust::xxh3::xxh3_64_with_seed;

pub type Stream<'a> = &'a dyn Fn(&[String]) -> Result<()>;

pub struct Steerer<'a> {
    pub(super) lab: &'a Lab,
    pub model: &'a Model,
    pub catalog: Catalog,
    /// Made by the first scan.
    baseline: OnceCell<Baseline>,
}

/// What every scan of a catalog is measured against.
pub(super) struct Baseline {
    reference: Reference,
    pub recipe: Recipe,
}

impl<'a> Steerer<'a> {
    pub fn new(lab: &'a Lab, model: &'a Model, id: CatalogId, report: Report) -> Result<Self> {
        let (catalog, now) = (lab.catalog(id)?, model.manifest(&Edits::default()));
        let made = &catalog.manifest;
        ensure!(
            super::is_same_run(made, &now),
            "the catalog {} is of {} at {} in {} precision (engine {}), and this run differs",
            catalog.name,
            made.model,
            made.revision,
            made.precision,
            made.engine_version,
        );
        if now.device != made.device && !catalog.other_devices.contains(&now.device) {
            lab.change_catalog(id, |own| _ = own.other_devices.insert(now.device))?;
        }
        model.load(report)?;
        Ok(Self { lab, model, catalog, baseline: OnceCell::new() })
    }

    pub(super) fn baseline(&self) -> Result<&Baseline> {
        if let Some(baseline) = self.baseline.get() {
            return Ok(baseline);
        }
        let (reference, recipe) =
            (reference(self.model, &self.catalog.reference)?, self.lab.recipe(self.catalog.id)?);
        Ok(self.baseline.get_or_init(|| Baseline { reference, recipe }))
    }

    /// `progress` is how far the caller's work had come before these.
    pub(super) fn scan(
        &self,
        specimens: &[Specimen],
        progress: Progress,
        report: Report,
    ) -> Result<Vec<Result<Scanned>>> {
        scan(self.model, &self.baseline()?.reference, &self.catalog.median_norms, specimens, progress, report)
    }

    /// Likewise, as they are stored.
    pub(super) fn rows(
        &self,
        specimens: &[Specimen],
        progress: Progress,
        report: Report,
    ) -> Result<Vec<Result<(Row, Profile)>>> {
        let recipe = &self.baseline()?.recipe;
        let row = |specimen, own: Scanned| {
            (
                Row { specimen, measures: measures(&own), lens: [own.boosted, own.suppressed] },
                recipe.profile(&own.shift),
            )
        };
        let scanned = specimens.iter().zip(self.scan(specimens, progress, report)?);
        Ok(scanned.map(|(&specimen, scanned)| scanned.map(|own| row(specimen, own))).collect())
    }

    pub(super) fn request(&self, speaker: Speaker, prompt: &str, report: Report) -> Result<Request> {
        let steering =
            speaker.map(|own| steering(self.model, &self.catalog.median_norms, own)).transpose()?;
        Ok(Request { prompt: self.model.chat(prompt, report)?, steering: steering.unwrap_or_default() })
    }

    /// Greedy replies, which are not stored. `stream` hears them as they grow. Also returns their tokens' number.
    pub fn ask(
        &self,
        speakers: &[Speaker],
        prompt: &str,
        stream: Option<Stream>,
        report: Report,
    ) -> Result<(Vec<String>, usize)> {
        let requests =
            speakers.iter().map(|&own| self.request(own, prompt, report)).collect::<Result<Vec<_>>>()?;
        let most = self.catalog.settings.reply_tokens;
        let texts = |replies: &[routescope_engine::Reply]| {
            Vec::from_iter(replies.iter().map(|own| self.model.decode(&own.tokens)))
        };
        let replies = self.model.generate(&requests, most, &mut |replies| {
            stream.map_or(Ok(()), |stream| stream(&texts(replies)))?;
            let total = (most * speakers.len()) as u64;
            report(Progress { phase: Phase::Generating, done: steps_done(replies, most), total })
        });
        let replies = replies.map_err(|error| blame(error, |index| speakers[index]))?;
        stream.map_or(Ok(()), |stream| stream(&texts(&replies)))?;
        Ok((texts(&replies), replies.iter().map(|own| own.tokens.len()).sum()))
    }
}

/// For progress: a reply that has stopped counts as `most` tokens.
pub(super) fn steps_done(replies: &[routescope_engine::Reply], most: usize) -> u64 {
    replies.iter().map(|own| if own.is_stopped { most } else { own.tokens.len() } as u64).sum()
}

/// Names the specimen whose reply was not finite.
pub(super) fn blame(error: anyhow::Error, speaker: impl Fn(usize) -> Speaker) -> anyhow::Error {
    match error.downcast_ref::<routescope_engine::NotFinite>().and_then(|own| speaker(own.request)) {
        Some(specimen) => not_finite(specimen),
        None => error,
    }
}

fn not_finite(specimen: Specimen) -> anyhow::Error {
    anyhow::anyhow!(
        "{specimen} gives numbers that are not finite, so nothing was stored for it; try a smaller dose"
    )
}

pub(super) fn reference(model: &Model, answers: &[ReferenceAnswer]) -> Result<Reference> {
    let text =
        |own: &ReferenceAnswer| ReferenceText { tokens: own.tokens.clone(), first_scored: own.first_scored };
    model.reference(&Vec::from_iter(answers.iter().map(text)))
}

pub(super) fn measures(&Scanned { kl, agreement, delta_nll, entropy, .. }: &Scanned) -> Measures {
    Measures { kl, agreement, delta_nll, entropy }
}

/// A result for each specimen. One fails by itself if its neuron is dead or its numbers are not finite.
pub(super) fn scan(
    model: &Model,
    reference: &Reference,
    median_norms: &[f32],
    specimens: &[Specimen],
    progress: Progress,
    report: Report,
) -> Result<Vec<Result<Scanned>>> {
    let steerings: Vec<Result<Steering>> =
        specimens.iter().map(|&own| steering(model, median_norms, own)).collect();
    let pause = &mut |share: f64| {
        report(Progress { done: progress.done + (share * specimens.len() as f64) as u64, ..progress })
    };
    let mut scanned =
        model.scan(reference, &Vec::from_iter(steerings.iter().flatten().cloned()), pause)?.into_iter();
    let result = |(steering, &specimen): (Result<Steering>, &Specimen)| {
        steering.with_context(|| specimen.to_string())?;
        scanned.next().flatten().ok_or_else(|| not_finite(specimen))
    };
    Ok(steerings.into_iter().zip(specimens).map(result).collect())
}

/// Adding `dose × median norm ÷ ‖column‖` to a neuron adds `dose × median norm` along its column.
fn steering(model: &Model, median_norms: &[f32], specimen: Specimen) -> Result<Steering> {
    model.info.check_specimen(specimen).map_err(anyhow::Error::msg)?;
    let addition = |push: Push| {
        let direction = match push.site {
            Site::Neuron(index) => model.neuron_direction(push.layer, index)?,
            Site::Random(number) => random_direction(push.layer, number, model.info.width),
        };
        let length = push.dose() * median_norms[usize::from(push.layer)];
        Ok((push.layer, direction.into_iter().map(|value| value * length).collect()))
    };
    specimen.pushes().map(addition).collect::<Result<_>>().map(Steering)
}

/// Uniform on the sphere. It comes from a hash, so that a stored control means the same in every release.
fn random_direction(layer: u16, number: u32, width: usize) -> Vec<f32> {
    let normal = |channel: u64| {
        let bits = xxh3_64_with_seed(&channel.to_le_bytes(), u64::from(layer) << 32 | u64::from(number));
        let [radius, turn] = [bits >> 32, bits & 0xffff_ffff].map(|half| (half as f64 + 0.5) / 2f64.powi(32));
        ((-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * turn).cos()) as f32
    };
    unit((0..width as u64).map(normal).collect())
}
