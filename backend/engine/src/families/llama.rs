//! Llama and its relatives, such as SmolLM2: the plain dense decoder.

use crate::architecture::Architecture;
use crate::config::Config;
use crate::weights::{FeedForward, Loader};
use anyhow::Result;

pub fn architecture(config: &Config) -> Result<Architecture> {
    Architecture::dense(config, feed_forward)
}

fn feed_forward(loader: &Loader, model: &Architecture, layer: &str) -> Result<FeedForward> {
    let find = |name, shape: [usize; 2]| loader.checkpoint.find(layer, &[name], &shape);
    let widening = [model.mlp_width, model.width];
    let gate_up = vec![find("mlp.gate_proj.weight", widening)?, find("mlp.up_proj.weight", widening)?];
    Ok(loader.dense(gate_up, find("mlp.down_proj.weight", [model.width, model.mlp_width])?))
}
