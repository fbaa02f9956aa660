//! GraniteMoE: every layer is routed, the chosen logits go through a softmax, and four constants
//! scale the embedding, attention, each branch and the logits.

use super::Built;
use crate::architecture::{Architecture, Scales};
use crate::feed_forward::{FeedForward, Routed, fused_experts};
use crate::{config::Config, loader::Loader, mixers::Heads, weights::Weights};
use anyhow::Result;

pub fn build(config: &Config, loader: &Loader) -> Result<Built> {
    let (mut model, mut heads) = (Architecture::routed(config)?, Heads::plain(config)?);
    let scale = |key| config.positive::<f32>(key, Some(1.0));
    heads.scale = scale("attention_multiplier")?;
    model.scales = Scales {
        embedding: scale("embedding_multiplier")?,
        branch: scale("residual_multiplier")?,
        logits: scale("logits_scaling")?.recip(),
    };
    let neurons = config.size("intermediate_size")?;
    let weights = Weights::find(loader, &model, |layer| {
        let (mixer, block) = (heads.find(layer, &model)?, layer.under("block_sparse_moe."));
        // The released names, then those inside transformers 5.
        let [router, gate_up, down] = [
            ["router.layer.weight", "router.weight"],
            ["input_linear.weight", "experts.gate_up_proj"],
            ["output_linear.weight", "experts.down_proj"],
        ]
        .map(|names| block.pick(&names));
        let router = block.tensor(router, &[model.geometry.experts, model.width])?;
        let experts = fused_experts(&block, &model, neurons, [gate_up, down])?;
        Ok((mixer, FeedForward::Routed(Routed::new(&block, &model, router, &experts)?)))
    })?;
    Ok((model, weights))
}
