//! What an experiment would take, without the model's weights. The unit of work is a byte of text
//! through the whole model, which the model's last capture turns into tokens and seconds.

use super::ablation::{Planned, Setup, plan, positive};
use super::bench::{Bench, texts};
use super::selection::Selection;
use super::versions::PAIR;
use super::{discover, lens, prepare};
use crate::captures::Shelf;
use crate::models::{Pace, StoredModel};
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::api::Manifest;
use routescope_shared::experiment::{Cost, Experiment, Kind};
use routescope_shared::geometry::Geometry;

/// `manifest` is that of the model that will run, if it is known. Otherwise it is the last one's.
pub fn cost(
    lab: &Lab,
    model: &StoredModel,
    manifest: Option<Manifest>,
    experiment: &Experiment,
) -> Result<Cost> {
    let imported = lab.imported(&experiment.corpus)?.map(|(_, own)| own);
    let model = imported.as_ref().unwrap_or(model);
    let selection = prepare(lab, &model.info.geometry, experiment)?;
    discover::check_name(lab, model, experiment)?;
    let size = Cost {
        passages: selection.items.len() as u64,
        works: selection.works.len() as u64,
        held_out_works: selection.held_out as u64,
        ..Cost::default()
    };
    if imported.is_some() {
        return Ok(size);
    }
    let pace = lab.pace(model)?;
    let manifest = manifest.or(pace.as_ref().map(|pace| pace.manifest.clone()));
    let shelf = manifest.as_ref().map(|manifest| Shelf::new(lab, model, manifest));
    let (mut uncaptured, mut all_bytes) = (0.0, 0.0);
    for passage in texts(experiment, &selection) {
        let is_stored = shelf.as_ref().map_or(Ok(false), |shelf| shelf.has(&passage.text))?;
        uncaptured += if is_stored { 0.0 } else { passage.text.len() as f64 };
        all_bytes += passage.text.len() as f64;
    }

    // The work beyond captures, first as if none of it were stored.
    let head_share = pace.as_ref().map_or(Pace::USUAL_HEAD_SHARE, |pace| pace.head_share);
    let prices = Prices { geometry: &model.info.geometry, head_share };
    let has_arms = matches!(experiment.kind, Kind::Ablation | Kind::Follows);
    let mut beyond = match experiment.kind {
        Kind::Lens => all_bytes * prices.lens(),
        _ if has_arms => prices.all_arms(experiment, &selection),
        _ => 0.0,
    };
    // With its own passages captured, what is stored of it can be looked up.
    if let Some(manifest) = manifest.filter(|_| beyond > 0.0) {
        let kind = if has_arms { Kind::Ablation } else { experiment.kind };
        let plain = Experiment { kind, ..experiment.clone() };
        let bench = Bench::stored(lab, model.clone(), manifest, &plain, selection)?;
        if bench.missing == 0 {
            beyond = if has_arms { prices.lacking_arms(&bench)? } else { prices.lacking_lenses(&bench)? };
        }
    }
    let bytes_per_token = pace.as_ref().map_or(Pace::USUAL_BYTES_PER_TOKEN, |pace| pace.bytes_per_token);
    let tokens = (uncaptured + beyond) / bytes_per_token;
    Ok(Cost {
        tokens: tokens.ceil() as u64,
        seconds: pace.map(|pace| tokens / pace.tokens_per_second),
        ..size
    })
}

/// Of the work that is not a capture.
struct Prices<'a> {
    geometry: &'a Geometry,
    /// Of a capture's time, the output head's.
    head_share: f64,
}

impl Prices<'_> {
    /// For one byte. An arm runs from its first edited layer.
    fn arm(&self, planned: &Planned) -> f64 {
        let (arm, layers) = (planned.arm(), self.geometry.layers);
        let heads = if arm.measures_shift { 3.0 } else { 1.0 };
        (1.0 - self.head_share) * (1.0 - arm.first_layer(layers) as f64 / layers as f64)
            + heads * self.head_share
    }

    /// For one byte. The lens runs the head after every layer.
    fn lens(&self) -> f64 {
        1.0 + self.head_share * (self.geometry.layers - 1) as f64
    }

    /// The controls are not drawn yet, and cost what the group does.
    fn all_arms(&self, experiment: &Experiment, selection: &Selection) -> f64 {
        let bytes: usize = selection.items.iter().map(|item| item.passage.text.len()).sum();
        let group = experiment.experts();
        let arms = plan(group, self.geometry, vec![group.into(); experiment.controls]);
        bytes as f64 * (1.0 + arms.iter().map(|arm| self.arm(arm)).sum::<f64>())
    }

    fn lacking_arms(&self, bench: &Bench) -> Result<f64> {
        let (setup, copies) = (Setup::new(bench)?, positive::copies(bench));
        let names = Vec::from_iter(setup.arms.iter().map(Planned::series));
        let uncaptured = copies.iter().filter(|(item, _)| !setup.positive.copies.contains_key(item));
        let mut work: f64 = uncaptured.map(|(_, copy)| 2.0 * copy.text.len() as f64).sum();
        for observed in setup.sides.kept().map(|(item, _)| &bench.plain()[item]) {
            let lacking = bench.lacking(&names, observed)?;
            let trunk = if lacking.is_empty() { 0.0 } else { 1.0 - self.head_share };
            let arms: f64 = lacking.iter().map(|&arm| self.arm(&setup.arms[arm])).sum();
            work += observed.text.len() as f64 * (trunk + arms);
        }
        Ok(work)
    }

    fn lacking_lenses(&self, bench: &Bench) -> Result<f64> {
        let mut work = 0.0;
        for observed in PAIR.iter().flat_map(|&version| bench.version(version)) {
            if !bench.lacking(&[lens::SERIES.into()], observed)?.is_empty() {
                work += observed.text.len() as f64 * self.lens();
            }
        }
        Ok(work)
    }
}
