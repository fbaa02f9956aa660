//! Mixtral: every layer is routed, by a softmax whose top k are normalised.

use super::Built;
use crate::feed_forward::{FeedForward, NUMBERED, Routed};
use crate::{architecture::Architecture, config::Config, loader::Loader, mixers::Heads, weights::Weights};
use anyhow::Result;
use serde_json::json;

pub fn build(config: &Config, loader: &Loader) -> Result<Built> {
    let config =
        &config.with_defaults(json!({ "rms_norm_eps": 1e-5, "rope_theta": 1e6, "num_key_value_heads": 8 }));
    config.allow_only("sliding_window", &[])?;
    let (model, heads, neurons) =
        (Architecture::routed(config)?, Heads::plain(config)?, config.size("intermediate_size")?);
    let weights = Weights::find(loader, &model, |layer| {
        let (mixer, block) =
            (heads.find(layer, &model)?, layer.under(layer.pick(&["block_sparse_moe.", "mlp."])));
        Ok((mixer, FeedForward::Routed(Routed::find(&block, &model, neurons, NUMBERED)?)))
    })?;
    Ok((model, weights))
}
