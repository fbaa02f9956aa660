//! Qwen3 and Qwen3-MoE: each head's query and key are normed, and some layers of a routed model may be dense.

use super::Built;
use crate::feed_forward::{FeedForward, PROJECTIONS, Routed};
use crate::mixers::{HeadNorms, Heads};
use crate::{architecture::Architecture, config::Config, loader::Loader, weights::Weights};
use anyhow::{Result, ensure};
use serde_json::json;

pub fn dense(config: &Config, loader: &Loader) -> Result<Built> {
    build(&config.with_defaults(json!({ "head_dim": 128 })), loader, Architecture::dense(config)?)
}

pub fn routed(config: &Config, loader: &Loader) -> Result<Built> {
    let mut model = Architecture::routed(config)?;
    model.normalise_if_configured(config)?;
    let dense_layers: Vec<u16> = config.optional("mlp_only_layers")?.unwrap_or_default();
    let step: u16 = config.positive("decoder_sparse_step", Some(1))?;
    model
        .geometry
        .routed_layers
        .retain(|layer| !dense_layers.contains(layer) && (layer + 1).is_multiple_of(step));
    ensure!(model.geometry.rows() > 0, "config.json leaves no layer with a router");
    build(config, loader, model)
}

fn build(config: &Config, loader: &Loader, model: Architecture) -> Result<Built> {
    config.allow_only("use_sliding_window", &[json!(false)])?;
    let heads = Heads::plain(config)?.normed(HeadNorms::Each);
    let weights = Weights::find(loader, &model, |layer| {
        let mixer = heads.find(layer, &model)?;
        if !model.geometry.routed_layers.contains(&(layer.stage as u16)) {
            return Ok((mixer, FeedForward::dense(layer, &model, config.size("intermediate_size")?)?));
        }
        let (block, neurons) = (layer.under("mlp."), config.size("moe_intermediate_size")?);
        Ok((mixer, FeedForward::Routed(Routed::find(&block, &model, neurons, PROJECTIONS)?)))
    })?;
    Ok((model, weights))
}
