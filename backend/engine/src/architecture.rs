//! What the decoder needs to know about a model, whatever its family.

use crate::config::Config;
use crate::rope::Rope;
use crate::weights::{FeedForward, Loader};
use anyhow::{Result, ensure};
use routescope_shared::geometry::Geometry;
use serde_json::json;

/// Finds one layer's feed-forward weights, given the prefix of that layer's tensor names.
pub type FindFeedForward = fn(&Loader, &Architecture, &str) -> Result<FeedForward>;

pub struct Architecture {
    pub geometry: Geometry,
    pub vocabulary: usize,
    /// Of the residual stream.
    pub width: usize,
    /// Of the hidden layer of one MLP or expert.
    pub mlp_width: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub head_width: usize,
    pub rope: Rope,
    pub norm_epsilon: f32,
    pub context_tokens: usize,
    pub tied_head: bool,
    /// Those of the config. Other files may name more.
    pub stop_tokens: Vec<u32>,
    pub scales: Scales,
    pub feed_forward: FindFeedForward,
}

/// Constant factors.
pub struct Scales {
    pub embedding: f32,
    /// On query-key products.
    pub attention: f32,
    /// On what attention and the feed-forward block add to the residual.
    pub branch: f32,
    pub logits: f32,
}

impl Architecture {
    /// A dense pre-norm decoder from the keys that families have in common, with the defaults of
    /// transformers. A family then changes what differs.
    pub fn dense(config: &Config, feed_forward: FindFeedForward) -> Result<Self> {
        config.allow_only("hidden_act", &[json!("silu"), json!("swish")])?;
        config.allow_only("attention_bias", &[json!(false)])?;
        config.allow_only("mlp_bias", &[json!(false)])?;
        config.allow_only("quantization_config", &[])?;

        let width: usize = config.positive("hidden_size", None)?;
        let heads: usize = config.positive("num_attention_heads", None)?;
        let key_heads = config.positive("num_key_value_heads", Some(heads))?;
        let head_width = config.positive("head_dim", Some(width / heads))?;
        ensure!(
            heads.is_multiple_of(key_heads),
            "config.json has {heads} heads, which {key_heads} key heads cannot share"
        );
        ensure!(head_width.is_multiple_of(2), "config.json has heads of the odd width {head_width}");
        let layers = usize::from(config.positive::<u16>("num_hidden_layers", None)?);
        Ok(Self {
            geometry: Geometry { layers, ..Geometry::default() },
            vocabulary: config.positive("vocab_size", None)?,
            width,
            mlp_width: config.positive("intermediate_size", None)?,
            heads,
            key_heads,
            head_width,
            rope: Rope::from_config(config, head_width)?,
            norm_epsilon: config.positive("rms_norm_eps", Some(1e-6))?,
            context_tokens: config.positive("max_position_embeddings", Some(2048))?,
            tied_head: config.optional("tie_word_embeddings")?.unwrap_or(false),
            stop_tokens: config.token_ids("eos_token_id"),
            scales: Scales {
                embedding: 1.0,
                attention: (head_width as f32).sqrt().recip(),
                branch: 1.0,
                logits: 1.0,
            },
            feed_forward,
        })
    }
}
