//! What an experiment would take, without the model's weights. The unit of work is a byte of text
//! through the whole model, which the model's last capture turns into tokens and seconds.

use super::ablation::{Planned, Setup, plan, positive};
use super::bench::{Bench, texts};
use super::digit_pairs::PAIR;
use super::versions::Version;
use super::{discover, lens, prepare};
use crate::captures::Shelf;
use crate::models::{Pace, StoredModel};
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::api::Manifest;
use routescope_shared::experiment::{Cost, Experiment, Kind};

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
    let pace = lab.pace(model)?;
    let head_share = pace.as_ref().map_or(Pace::USUAL_HEAD_SHARE, |pace| pace.head_share);
    let layers = model.info.geometry.layers;
    let weight = |arm: &Planned| {
        let (arm, heads) = (arm.arm(), if arm.arm().measures_shift { 3.0 } else { 1.0 });
        (1.0 - head_share) * (1.0 - arm.first_layer(layers) as f64 / layers as f64) + heads * head_share
    };
    let lens_weight = 1.0 + head_share * (layers - 1) as f64;
    let has_arms = matches!(experiment.kind, Kind::Ablation | Kind::Follows);
    let (passages, works, held_out_works) =
        (selection.items.len() as u64, selection.works.len() as u64, selection.held_out as u64);
    if imported.is_some() {
        return Ok(Cost { passages, works, held_out_works, ..Cost::default() });
    }

    // First as if nothing but captures were stored. The controls cost what the group does.
    let manifest = manifest.or(pace.as_ref().map(|pace| pace.manifest.clone()));
    let shelf = manifest.as_ref().map(|manifest| Shelf::new(lab, model, manifest));
    let (mut captures, mut all_bytes) = (0.0, 0.0);
    for passage in texts(experiment, &selection) {
        let is_stored = shelf.as_ref().map_or(Ok(false), |shelf| shelf.has(&passage.text))?;
        captures += if is_stored { 0.0 } else { passage.text.len() as f64 };
        all_bytes += passage.text.len() as f64;
    }
    let stored_bytes: usize = selection.items.iter().map(|item| item.passage.text.len()).sum();
    let arms = plan(
        experiment.experts(),
        &model.info.geometry,
        vec![experiment.experts().into(); experiment.controls],
    );
    let mut beyond = match experiment.kind {
        Kind::Lens => all_bytes * lens_weight,
        _ if has_arms => stored_bytes as f64 * (1.0 + arms.iter().map(weight).sum::<f64>()),
        _ => 0.0,
    };

    // With its own passages captured, what is stored of the rest can be looked up.
    if let Some(manifest) = manifest.filter(|_| beyond > 0.0) {
        let plain = Experiment {
            kind: if has_arms { Kind::Ablation } else { experiment.kind },
            ..experiment.clone()
        };
        let bench = Bench::stored(lab, model.clone(), manifest, &plain, selection)?;
        if bench.missing == 0 && has_arms {
            let setup = Setup::new(&bench)?;
            let (names, copies): (Vec<_>, _) =
                (setup.arms.iter().map(Planned::series).collect(), positive::copies(&bench));
            let uncopied = copies.iter().filter(|(item, _)| !setup.positive.copies.contains_key(item));
            beyond = uncopied.map(|(_, copy)| 2.0 * copy.text.len() as f64).sum();
            for observed in setup.sides.kept().map(|(item, _)| &bench.version(Version::Stored)[item]) {
                let lacking = bench.lacking(&names, observed)?;
                let trunk = if lacking.is_empty() { 0.0 } else { 1.0 - head_share };
                beyond += observed.text.len() as f64
                    * (trunk + lacking.iter().map(|&arm| weight(&setup.arms[arm])).sum::<f64>());
            }
        } else if bench.missing == 0 {
            beyond = 0.0;
            for observed in PAIR.iter().flat_map(|&version| bench.version(version)) {
                beyond += (bench.lacking(&[lens::SERIES.into()], observed)?.len() * observed.text.len())
                    as f64
                    * lens_weight;
            }
        }
    }
    let tokens =
        (captures + beyond) / pace.as_ref().map_or(Pace::USUAL_BYTES_PER_TOKEN, |pace| pace.bytes_per_token);
    Ok(Cost {
        passages,
        works,
        held_out_works,
        tokens: tokens.ceil() as u64,
        seconds: pace.map(|pace| tokens / pace.tokens_per_second),
    })
}
