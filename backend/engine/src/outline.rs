//! A model without its weights: the geometry and the tokenizer that imported routing is read with.

use crate::architecture::{check_experts, check_layers};
use crate::config::Config;
use crate::source::{Source, canonical_name};
use crate::{MAX_TOKENS, Report, Speller, families};
use anyhow::{Context, Result, ensure};
use routescope_shared::api::ModelInfo;
use routescope_shared::geometry::Geometry;
use routescope_shared::imported::{IMPORTED, Shape};
use routescope_shared::routing::{RoutingRule, Scoring};
use serde_json::Value;

/// The keys under which families give each number.
const EXPERTS: [&str; 4] = ["n_routed_experts", "num_experts", "num_local_experts", "moe_num_experts"];
const TOP_K: [&str; 5] =
    ["num_experts_per_tok", "experts_per_token", "num_experts_per_token", "top_k_experts", "moe_k"];
const FIRST_DENSE: [&str; 2] = ["first_k_dense_replace", "num_dense_layers"];
const ROUTED_STEP: [&str; 2] = ["decoder_sparse_step", "interleave_moe_layer_step"];

pub struct Outline {
    /// A width or vocabulary of 0 is unknown.
    pub info: ModelInfo,
    pub speller: Option<Speller>,
}

impl Outline {
    /// Reads `config.json` of a folder or a hub id, and `tokenizer.json` if it is wanted and there.
    pub fn read(name: &str, wants_tokenizer: bool, report: Report) -> Result<Self> {
        let mut source = Source::new(name)?;
        let config = source.config(report)?;
        let family: String = config.required("model_type")?;
        let (geometry, width, vocabulary) = match families::architecture(&family, &config) {
            Ok(model) => (model.geometry, model.width, model.vocabulary),
            Err(_) => {
                let config = config.text_part()?;
                let size = |key| config.optional(key).map(Option::unwrap_or_default);
                (geometry_of(&config)?, size("hidden_size")?, size("vocab_size")?)
            }
        };
        let mut outline = Self::new(name, geometry)?;
        outline.info = ModelInfo { family, width, vocabulary, ..outline.info };
        if wants_tokenizer {
            // A cached config vouches for the lack of a tokenizer when there is no network.
            let [file, _] = source.any_of(["tokenizer.json", "config.json"], report)?;
            outline.speller = file.as_deref().map(Speller::read).transpose()?;
        }
        Ok(outline)
    }

    /// Reads nothing.
    pub fn of_shape(name: &str, shape: Shape) -> Result<Self> {
        let geometry = Geometry {
            layers: shape.layers.into(),
            routed_layers: (shape.dense_layers..shape.layers).collect(),
            experts: shape.experts,
            rule: Some(RoutingRule { route_scale: shape.route_scale, ..RoutingRule::granite(shape.top_k) }),
            ..Geometry::default()
        };
        Self::new(name, geometry)
    }

    fn new(name: &str, geometry: Geometry) -> Result<Self> {
        let rule = geometry.rule.filter(|_| geometry.rows() > 0);
        let RoutingRule { top_k, route_scale, .. } =
            rule.with_context(|| format!("the model {name} has no routed experts"))?;
        let Geometry { layers, experts, .. } = geometry;
        ensure!((1..=experts).contains(&top_k), "a router cannot choose {top_k} of {experts} experts");
        check_experts(experts)?;
        check_layers(layers)?;
        ensure!(route_scale.is_finite() && route_scale > 0.0, "the route scale must be above 0");
        let info = ModelInfo {
            name: canonical_name(name),
            revision: IMPORTED.into(),
            family: String::new(),
            geometry,
            width: 0,
            neurons: 0,
            vocabulary: 0,
            max_tokens: MAX_TOKENS,
        };
        Ok(Self { info, speller: None })
    }
}

/// From the keys that families have in common. A dense layer that they do not reveal counts as routed, and
/// an import then finds it not captured.
fn geometry_of(config: &Config) -> Result<Geometry> {
    let number =
        |keys: &[&str]| keys.iter().find_map(|key| config.optional::<usize>(key).transpose()).transpose();
    let layers: u16 = config.positive("num_hidden_layers", None)?;
    let Some(experts) = number(&EXPERTS)? else { return Ok(Geometry::default()) };
    let top_k = number(&TOP_K)?.with_context(|| format!("config.json lacks {}", TOP_K[0]))?;

    let (first, step) = (number(&FIRST_DENSE)?.unwrap_or(0), number(&ROUTED_STEP)?.unwrap_or(1));
    let dense: Vec<usize> = config.optional("mlp_only_layers")?.unwrap_or_default();
    let kinds: Vec<String> = config.optional("mlp_layer_types")?.unwrap_or_default();
    let is_kind = |layer: usize, kind: &str| kinds.get(layer).is_some_and(|own| own.starts_with(kind));
    // A period, or a flag for each layer.
    let frequency: Value = config.optional("moe_layer_freq")?.unwrap_or_default();
    let is_routed = |&layer: &u16| {
        let layer = usize::from(layer);
        let is_due =
            frequency.as_u64().map_or(frequency[layer] != 0, |period| layer.is_multiple_of(period as usize));
        is_due
            && layer >= first
            && (layer + 1).is_multiple_of(step)
            && !dense.contains(&layer)
            && !is_kind(layer, "dense")
    };
    let hashed = number(&["num_hash_layers"])?.unwrap_or(0);
    let is_hashed = |&layer: &u16| usize::from(layer) < hashed || is_kind(layer.into(), "hash");

    let mut rule = RoutingRule::granite(top_k);
    rule.normalised = config.optional("norm_topk_prob")?.unwrap_or(true);
    rule.route_scale = config.optional("routed_scaling_factor")?.unwrap_or(1.0);
    rule.scoring = match config.optional::<String>("scoring_func")?.as_deref() {
        Some("sigmoid") => Scoring::Sigmoid,
        Some("sqrtsoftplus") => Scoring::SqrtSoftplus,
        _ => Scoring::Softmax,
    };
    Ok(Geometry {
        layers: layers.into(),
        routed_layers: (0..layers).filter(is_routed).collect(),
        hashed_layers: (0..layers).filter(is_routed).filter(is_hashed).collect(),
        experts,
        rule: Some(rule),
    })
}
