//! OLMoE: queries and keys are normed over all heads together, and the releases leave the chosen
//! scores as the softmax gave them.

use super::Built;
use crate::feed_forward::{FeedForward, PROJECTIONS, Routed};
use crate::mixers::{HeadNorms, Heads};
use crate::{architecture::Architecture, config::Config, loader::Loader, weights::Weights};
use anyhow::Result;
use serde_json::json;

pub fn build(config: &Config, loader: &Loader) -> Result<Built> {
    let config = &config.with_defaults(json!({ "rms_norm_eps": 1e-5 }));
    config.allow_only("clip_qkv", &[])?;
    let (mut model, heads) =
        (Architecture::routed(config)?, Heads::plain(config)?.normed(HeadNorms::Together));
    model.normalise_if_configured(config)?;
    let neurons = config.size("intermediate_size")?;
    let weights = Weights::find(loader, &model, |layer| {
        let (mixer, block) = (heads.find(layer, &model)?, layer.under("mlp."));
        Ok((mixer, FeedForward::Routed(Routed::find(&block, &model, neurons, PROJECTIONS)?)))
    })?;
    Ok((model, weights))
}
