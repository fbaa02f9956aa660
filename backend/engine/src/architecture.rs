//! What the decoder needs to know about a model, whatever its family.

use crate::config::Config;
use anyhow::{Result, ensure};
use routescope_shared::geometry::{Geometry, MAX_EXPERTS};
use routescope_shared::routing::RoutingRule;
use serde_json::json;

const MAX_LAYERS: usize = 512;

pub struct Architecture {
    pub geometry: Geometry,
    pub vocabulary: usize,
    /// Of one stream of the residual.
    pub width: usize,
    pub streams: usize,
    pub norm_epsilon: f32,
    /// Where an MLP clamps its gate and up projections; infinite for most families.
    pub activation_limit: f32,
    pub context_tokens: usize,
    pub tied_head: bool,
    /// Those of the config. Other files may name more.
    pub stop_tokens: Vec<u32>,
    /// Tokens that end a reply in this family, whether or not a file says so.
    pub stop_spellings: &'static [&'static str],
    pub scales: Scales,
}

/// Constant factors.
pub struct Scales {
    pub embedding: f32,
    /// On what the token mixer and the feed-forward block add to the residual.
    pub branch: f32,
    pub logits: f32,
}

impl Architecture {
    /// A dense pre-norm decoder from the keys that families have in common. A family then changes what differs.
    pub fn dense(config: &Config) -> Result<Self> {
        config.allow_only("hidden_act", &[json!("silu"), json!("swish")])?;
        config.allow_only("attention_bias", &[json!(false)])?;
        config.allow_only("mlp_bias", &[json!(false)])?;
        let layers = config.size("num_hidden_layers")?;
        check_layers(layers)?;
        Ok(Self {
            geometry: Geometry { layers, ..Geometry::default() },
            vocabulary: config.size("vocab_size")?,
            width: config.size("hidden_size")?,
            streams: 1,
            norm_epsilon: config.positive("rms_norm_eps", Some(1e-6))?,
            activation_limit: f32::INFINITY,
            context_tokens: config.positive("max_position_embeddings", Some(2048))?,
            tied_head: config.optional("tie_word_embeddings")?.unwrap_or(false),
            stop_tokens: config.token_ids("eos_token_id"),
            stop_spellings: &[],
            scales: Scales { embedding: 1.0, branch: 1.0, logits: 1.0 },
        })
    }

    /// Every layer is routed, by a softmax whose top k are normalised.
    pub fn routed(config: &Config) -> Result<Self> {
        let mut model = Self::dense(config)?;
        let experts =
            config.size(config.first_key(&["num_local_experts", "num_experts", "n_routed_experts"]))?;
        let top_k = config.size("num_experts_per_tok")?;
        ensure!(top_k <= experts, "config.json asks for {top_k} of {experts} experts");
        check_experts(experts)?;
        model.geometry.routed_layers = (0..model.geometry.layers as u16).collect();
        (model.geometry.experts, model.geometry.rule) = (experts, Some(RoutingRule::granite(top_k)));
        Ok(model)
    }

    /// For the families whose config says whether the chosen scores are normalised.
    pub fn normalise_if_configured(&mut self, config: &Config) -> Result<()> {
        let normalised = config.optional("norm_topk_prob")?.unwrap_or(false);
        self.geometry.rule = self.geometry.rule.map(|rule| RoutingRule { normalised, ..rule });
        Ok(())
    }

    pub fn residual_bytes(&self) -> usize {
        self.streams * self.width * size_of::<f32>()
    }
}

pub fn check_layers(layers: usize) -> Result<()> {
    ensure!(layers <= MAX_LAYERS, "the model has {layers} layers, and the limit is {MAX_LAYERS}");
    Ok(())
}

pub fn check_experts(experts: usize) -> Result<()> {
    ensure!(
        experts <= MAX_EXPERTS,
        "the model has {experts} experts a layer, and the limit is {MAX_EXPERTS}"
    );
    Ok(())
}
