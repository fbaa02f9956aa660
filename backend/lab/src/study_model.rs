//! The model of the routing study, DeepSeek-V4-Flash-0731: how it is recognised, and its two groups.
//!
//! Other releases have its shape and other weights, in which these ids are unrelated experts.

use anyhow::Result;
use routescope_engine::tensor_file::TensorFile;
use routescope_engine::{Outline, is_hub_id};
use routescope_shared::api::{Group, ModelInfo};
use routescope_shared::ids::ExpertId;
use routescope_shared::imported::{STUDY_MODEL, Shape};
use routescope_shared::routing::Scoring;
use serde_json::{Value, json};
use std::path::Path;

const SHAPE: Shape = Shape { layers: 43, dense_layers: 0, experts: 256, top_k: 6, route_scale: 1.5 };
const WIDTH: usize = 4096;
/// A tensor of the release that quantising leaves alone, and its first values.
const BIAS: (&str, [f32; 4]) = ("layers.3.ffn.gate.bias", [8.998_924, 8.984_17, 8.995_088, 8.978_969]);

pub fn groups() -> Vec<Group> {
    let group = |name: &str, experts, description: &str| Group {
        description: format!(
            "{description} Its rates on that study's corpora describe it, and do not test it."
        ),
        ..Group::picked(name.into(), ExpertId::parse_list(experts).expect("these are ids"))
    };
    vec![
        group(
            "H6",
            "L21e42,L22e105,L23e113,L30e198,L32e254,L41e147",
            "Six experts that a routing study of this model found busy on Christian books and nearly silent on the \
             King James Bible. What they respond to is not established.",
        ),
        group("e164", "L42e164", "The expert that a routing study of this model found to fire on digits."),
    ]
}

/// At any revision.
pub fn is_its_hub_id(name: &str) -> bool {
    is_hub_id(name) && name.split('@').next().is_some_and(|id| id.eq_ignore_ascii_case(STUDY_MODEL))
}

/// What its `config.json` says, so that the study's files need no network.
pub fn outline(name: &str) -> Result<Outline> {
    let mut outline = Outline::of_shape(name, SHAPE)?;
    let ModelInfo { family, width, vocabulary, geometry, .. } = &mut outline.info;
    (*family, *width, *vocabulary, geometry.hashed_layers) =
        ("deepseek_v4".into(), WIDTH, 129_280, vec![0, 1, 2]);
    geometry.rule.iter_mut().for_each(|rule| rule.scoring = Scoring::SqrtSoftplus);
    Ok(outline)
}

pub fn recognises(ModelInfo { name, geometry, .. }: &ModelInfo) -> bool {
    (geometry.rows(), geometry.experts, geometry.top_k()) == (SHAPE.layers.into(), SHAPE.experts, SHAPE.top_k)
        && (is_its_hub_id(name) || is_its_folder(Path::new(name)))
}

/// The original V4-Flash has no DSpark keys. V4-Flash-DSpark and fine-tunes do, so any weights decide.
fn is_its_folder(folder: &Path) -> bool {
    let read = |file: &str| serde_json::from_slice::<Value>(&std::fs::read(folder.join(file)).ok()?).ok();
    let config = read("config.json").unwrap_or_default();
    let has_config = config["model_type"] == "deepseek_v4"
        && config["hidden_size"] == WIDTH
        && config["dspark_target_layer_ids"] == json!([40, 41, 42]);
    let index = read("model.safetensors.index.json").unwrap_or_default();
    let shard = folder.join(index["weight_map"][BIAS.0].as_str().unwrap_or("model.safetensors"));
    match TensorFile::open(&shard).and_then(|file| file.read::<f32>(BIAS.0, 0..BIAS.1.len())) {
        Ok(values) => has_config && values == BIAS.1,
        Err(_) => {
            let name = folder.to_string_lossy().to_lowercase();
            has_config && (name.contains("0731") || !name.contains("dspark"))
        }
    }
}
