//! Making a catalog: its reference text, the layers' norms, a dose that suits the model, and the
//! recipe of its profiles.

use super::steerer::{Steerer, measures, reference, scan};
use super::suite::{REFERENCE_PROMPTS, starter_suite};
use crate::store::{Lab, hash, to_json};
use anyhow::{Result, ensure};
use routescope_engine::{Model, Report, Request, Steering};
use routescope_shared::api::Manifest;
use routescope_shared::edits::Edits;
use routescope_shared::format::counted;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::specimens::profile::Recipe;
use routescope_shared::specimens::{
    Band, Catalog, CatalogId, Push, ReferenceAnswer, Rung, Settings, Site, Specimen, Sweep,
};

const ANSWER_TOKENS: usize = 64;
/// The sample that chooses the dose and fits the recipe: these doses, of so many neurons each.
const LADDER: [f32; 4] = [0.125, 0.25, 0.5, 1.0];
const RUNG_NEURONS: usize = 24;
/// That sample reads no more of a long reference than this many tokens.
const LADDER_TOKENS: usize = 600;
/// What the one button does: so many specimens, and at most so many into each test.
const STARTER_SAMPLE: usize = 400;
const STARTER_TESTS: usize = 8;

/// What a quick scan is measured on.
pub enum Source {
    /// The model's own answers to five questions.
    Answers,
    /// A name, and plain passages.
    Passages(String, Vec<String>),
}

/// All that decides a catalog's numbers but the device, so that a lab can move and work can be shared.
fn identity(manifest: &Manifest) -> Manifest {
    Manifest { model: String::new(), device: String::new(), ..manifest.clone() }
}

pub fn is_same_run(one: &Manifest, other: &Manifest) -> bool {
    identity(one) == identity(other)
}

/// Returns the lab's catalog of this model and source, which is made if there is none.
pub fn create(lab: &Lab, model: &Model, source: &Source, report: Report) -> Result<CatalogId> {
    let (manifest, info) = (model.manifest(&Edits::default()), &model.info);
    info.check_specimen(Specimen::single(Push::new(0, Site::Neuron(0), 1.0))).map_err(anyhow::Error::msg)?;
    let (suffix, texts) = match source {
        Source::Answers => (String::new(), &[][..]),
        Source::Passages(name, texts) => (format!("-{name}"), &texts[..]),
    };
    let key = hash(to_json(&(identity(&manifest), texts)));
    if let Some(id) = lab.catalog_with_key(&key)? {
        return Ok(id);
    }
    model.load(report)?;
    let plain = |text: &String| {
        Ok(ReferenceAnswer {
            prompt: None,
            text: text.clone(),
            tokens: model.tokenize(text)?.ids,
            first_scored: 0,
        })
    };
    let answers = if texts.is_empty() {
        own_answers(model, report)?
    } else {
        texts.iter().map(plain).collect::<Result<_>>()?
    };
    let median_norms = reference(model, &answers)?.median_norms().to_vec();
    let (ladder, recipe) = climb(model, &answers, &median_norms, report)?;

    let band = Band::default();
    let mut settings = Settings {
        dose: dose_for(&ladder, band.kl[0]),
        band,
        reply_tokens: ANSWER_TOKENS,
        prompts: Vec::new(),
    };
    settings.set_prompts(starter_suite());
    let precision =
        if manifest.precision == "fast" { String::new() } else { format!("-{}", manifest.precision) };
    let name = format!("{}{suffix}{precision}", info.name.rsplit('/').next().unwrap_or_default());
    let catalog = Catalog {
        id: 0,
        name: name.chars().take(90).collect(),
        model: info.clone(),
        manifest,
        other_devices: Default::default(),
        reference: answers,
        median_norms,
        ladder,
        settings,
        check: None,
    };
    lab.add_catalog(
        &key,
        &catalog,
        &recipe,
        &Vec::from_iter((0..info.vocabulary as u32).map(|id| model.spelling(id))),
    )
}

/// A catalog with a sample scanned and its best tested. Returns a sentence about it.
pub fn start(lab: &Lab, model: &Model, report: Report) -> Result<String> {
    let steerer = Steerer::new(lab, model, create(lab, model, &Source::Answers, report)?, report)?;
    steerer.sweep(&Sweep { sample: Some(STARTER_SAMPLE), ..Sweep::default() }, report)?;
    steerer.test(STARTER_TESTS, report)?;
    let funnel = lab.catalog_view(steerer.catalog.id)?.funnel;
    Ok(format!(
        "The catalog has {}, {} of them fully tested.",
        counted(funnel.scanned, "specimen"),
        funnel.tested[2]
    ))
}

fn own_answers(model: &Model, report: Report) -> Result<Vec<ReferenceAnswer>> {
    let request = |prompt| Ok(Request { prompt: model.chat(prompt, report)?, steering: Steering::default() });
    let requests = REFERENCE_PROMPTS.into_iter().map(request).collect::<Result<Vec<_>>>()?;
    let replies = model.generate(&requests, ANSWER_TOKENS, &mut |replies| {
        let done = replies.iter().map(|own| own.tokens.len() as u64).sum();
        report(Progress { phase: Phase::Generating, done, total: (requests.len() * ANSWER_TOKENS) as u64 })
    })?;
    let answer = |((prompt, request), reply): ((&str, Request), routescope_engine::Reply)| ReferenceAnswer {
        prompt: Some(prompt.into()),
        text: model.decode(&reply.tokens),
        first_scored: request.prompt.len() - 1,
        tokens: [request.prompt, reply.tokens].concat(),
    };
    Ok(REFERENCE_PROMPTS.into_iter().zip(requests).zip(replies).map(answer).collect())
}

/// Each rung has neurons of its own, spread over the layers, so that the recipe sees many.
fn climb(
    model: &Model,
    answers: &[ReferenceAnswer],
    median_norms: &[f32],
    report: Report,
) -> Result<(Vec<Rung>, Recipe)> {
    let mut left = LADDER_TOKENS;
    let shortened = answers.iter().map_while(|own| {
        let tokens: Vec<u32> = own.tokens.iter().copied().take(left).collect();
        left -= tokens.len();
        (!tokens.is_empty()).then(|| ReferenceAnswer { tokens, ..own.clone() })
    });
    let reference =
        reference(model, &Vec::from_iter(shortened.filter(|own| own.first_scored + 1 < own.tokens.len())))?;
    let (mut rng, mut ladder, mut shifts) = (fastrand::Rng::with_seed(0), Vec::new(), Vec::new());
    for (rung, dose) in LADDER.into_iter().enumerate() {
        let specimen = |index: usize| {
            let layer = (2 * index + 1) * model.info.geometry.layers / (2 * RUNG_NEURONS);
            Specimen::single(Push::new(
                layer as u16,
                Site::Neuron(rng.u32(..model.info.neurons as u32)),
                [dose, -dose][index % 2],
            ))
        };
        let progress = Progress {
            phase: Phase::Calibrating,
            done: (rung * RUNG_NEURONS) as u64,
            total: (LADDER.len() * RUNG_NEURONS) as u64,
        };
        let scanned = scan(
            model,
            &reference,
            median_norms,
            &Vec::from_iter((0..RUNG_NEURONS).map(specimen)),
            progress,
            report,
        )?;
        let scanned: Vec<_> = scanned.into_iter().flatten().collect();
        ensure!(!scanned.is_empty(), "no neuron of this model gives a finite result at a dose of {dose}");
        ladder.push(Rung { dose, measures: scanned.iter().map(measures).collect() });
        shifts.extend(scanned.into_iter().map(|own| own.shift));
    }
    Ok((ladder, Recipe::fit(&shifts)))
}

/// The dose, to two digits, at which the sample's median KL reaches `kl`. It is read off the nearest
/// two rungs on logarithmic axes, and goes at most four times beyond the ladder.
fn dose_for(ladder: &[Rung], kl: f32) -> f32 {
    let point = |rung: &Rung| [rung.dose, rung.kl_quartiles()[1].max(1e-9)].map(f32::ln);
    let above =
        ladder.iter().position(|rung| rung.kl_quartiles()[1] >= kl).unwrap_or(ladder.len() - 1).max(1);
    let ([low_dose, low_kl], [high_dose, high_kl]) = (point(&ladder[above - 1]), point(&ladder[above]));
    let dose = (low_dose + (kl.ln() - low_kl) * (high_dose - low_dose) / (high_kl - low_kl).max(0.1)).exp();
    format!("{:.1e}", dose.clamp(ladder[0].dose / 4.0, 4.0 * ladder[ladder.len() - 1].dose))
        .parse()
        .unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_shared::specimens::Measures;

    #[test]
    fn the_dose_is_where_the_median_reaches_the_band() {
        let dose = |factor: f32| {
            let rung = |dose: f32| Rung {
                dose,
                measures: [0.1, 1.0, 30.0]
                    .map(|own| Measures { kl: own * factor * dose * dose, ..Measures::default() })
                    .into(),
            };
            dose_for(&LADDER.map(rung), 1.0)
        };
        assert_eq!([9.0, 1.0, 0.25, 400.0, 0.0].map(dose), [0.33, 1.0, 2.0, 0.05, 4.0]);
    }
}
