//! Qwen3.5 and Qwen3.5-MoE, text only: gated delta nets with a gated attention every few layers, norm
//! weights stored around zero, and a gated shared expert. For text, the three position axes are one.

use super::Built;
use crate::feed_forward::{FeedForward, PROJECTIONS, Routed};
use crate::mixers::{DeltaHeads, HeadNorms, Heads};
use crate::{architecture::Architecture, config::Config, loader::Loader, weights::Weights};
use anyhow::Result;
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    LinearAttention,
    FullAttention,
}

pub fn dense(config: &Config, loader: &Loader) -> Result<Built> {
    let neurons = config.size("intermediate_size")?;
    build(config, loader, Architecture::dense(config)?, |layer, model| {
        FeedForward::dense(layer, model, neurons)
    })
}

pub fn routed(config: &Config, loader: &Loader) -> Result<Built> {
    let (neurons, shared_neurons) =
        (config.size("moe_intermediate_size")?, config.size("shared_expert_intermediate_size")?);
    build(config, loader, Architecture::routed(config)?, |layer, model| {
        let block = layer.under("mlp.");
        let mut routed = Routed::find(&block, model, neurons, PROJECTIONS)?;
        routed.add_shared(&block.under("shared_expert."), model, shared_neurons, PROJECTIONS)?;
        routed.shared_gate =
            Some(block.exact_matrix(block.linear("shared_expert_gate", 1, model.width)?)?);
        Ok(FeedForward::Routed(routed))
    })
}

fn build(
    config: &Config,
    loader: &Loader,
    mut model: Architecture,
    feed_forward: impl Fn(&Loader, &Architecture) -> Result<FeedForward>,
) -> Result<Built> {
    let config = &config.with_defaults(json!({ "partial_rotary_factor": 0.25, "head_dim": 256 }));
    config.allow_only("attn_output_gate", &[json!(true)])?;
    // The config names only the second, and the releases have no generation_config.json.
    model.stop_spellings = &["<|im_end|>", "<|endoftext|>"];
    let (heads, delta_heads) = (Heads::gated(config)?.normed(HeadNorms::Each), DeltaHeads::read(config)?);
    let types: Option<Vec<LayerType>> = config.by_layer("layer_types", model.geometry.layers)?;
    let interval = config.size_or("full_attention_interval", 4)?;
    let weights = Weights::find(&loader.with_norms_around_zero(), &model, |layer| {
        let is_full = match &types {
            Some(types) => types[layer.stage] == LayerType::FullAttention,
            None => (layer.stage + 1).is_multiple_of(interval),
        };
        let mixer = if is_full { heads.find(layer, &model)? } else { delta_heads.find(layer, &model)? };
        Ok((mixer, feed_forward(layer, &model)?))
    })?;
    Ok((model, weights))
}
