//! Llama and its relatives, such as SmolLM2: the plain dense decoder.

use super::Built;
use crate::{architecture::Architecture, config::Config, feed_forward::FeedForward, loader::Loader};
use crate::{mixers::Heads, weights::Weights};
use anyhow::Result;

pub fn build(config: &Config, loader: &Loader) -> Result<Built> {
    let (model, heads, neurons) =
        (Architecture::dense(config)?, Heads::plain(config)?, config.size("intermediate_size")?);
    let weights = Weights::find(loader, &model, |layer| {
        Ok((heads.find(layer, &model)?, FeedForward::dense(layer, &model, neurons)?))
    })?;
    Ok((model, weights))
}
