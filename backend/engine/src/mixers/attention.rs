//! Causal attention with grouped keys, as most families have it.

use super::{Mixer, longest};
use crate::architecture::Architecture;
use crate::config::Config;
use crate::loader::Loader;
use crate::residency::Lazy;
use crate::rope::Rope;
use anyhow::{Result, ensure};
use candle_core::Tensor;
use routescope_kernels::{Attention, Backend, Matrix, Past, Pasts, Positions};
use std::ops::Range;

/// What the layers have in common.
#[derive(Clone)]
pub struct Heads {
    heads: usize,
    key_heads: usize,
    head_width: usize,
    rope: Rope,
    /// On query-key products.
    pub scale: f32,
    norms: Option<HeadNorms>,
    /// Whether each head's query is followed by a gate for its output. Such heads may be rotated in part.
    is_gated: bool,
}

/// How queries and keys are normed before they are rotated.
#[derive(Clone, Copy, PartialEq)]
pub enum HeadNorms {
    Each,
    Together,
}

struct Layer {
    shape: Heads,
    /// The rows of the queries, the keys, the values and any gates.
    projection: Lazy<Matrix>,
    norms: Vec<(Range<usize>, Tensor)>,
    norm_epsilon: f32,
    output: Lazy<Matrix>,
}

impl Heads {
    pub fn plain(config: &Config) -> Result<Self> {
        Self::read(config, false)
    }

    pub fn gated(config: &Config) -> Result<Self> {
        Self::read(config, true)
    }

    pub fn normed(self, norms: HeadNorms) -> Self {
        Self { norms: Some(norms), ..self }
    }

    fn read(config: &Config, is_gated: bool) -> Result<Self> {
        let heads = config.size("num_attention_heads")?;
        let key_heads = config.size_or("num_key_value_heads", heads)?;
        let head_width = config.size_or("head_dim", config.size("hidden_size")? / heads)?;
        ensure!(
            heads.is_multiple_of(key_heads),
            "config.json has {heads} heads, which {key_heads} key heads cannot share"
        );
        let (rope, scale) =
            (Rope::from_config(config, head_width, is_gated)?, (head_width as f32).sqrt().recip());
        Ok(Self { heads, key_heads, head_width, rope, scale, norms: None, is_gated })
    }

    /// Under `self_attn.`.
    pub fn find(&self, layer: &Loader, model: &Architecture) -> Result<Box<dyn Mixer>> {
        let (loader, head_width) = (layer.under("self_attn."), self.head_width);
        let (queries, keys) = (self.heads * head_width, self.key_heads * head_width);
        let kinds = 1 + usize::from(self.is_gated);
        let stored = loader.linear("q_proj", kinds * queries, model.width)?;
        let of_kind = |kind| Vec::from_fn(self.heads, |head| stored.block(head * kinds + kind, head_width));
        let mut rows = of_kind(0);
        rows.extend([
            loader.linear("k_proj", keys, model.width)?,
            loader.linear("v_proj", keys, model.width)?,
        ]);
        rows.extend((1..kinds).flat_map(of_kind));

        let mut norms = Vec::new();
        for (name, columns) in [("q_norm", 0..queries), ("k_norm", queries..queries + keys)] {
            let Some(how) = self.norms else { break };
            let length = if how == HeadNorms::Each { head_width } else { columns.len() };
            norms.push((columns, loader.norm(name, length)?));
        }
        Ok(Box::new(Layer {
            shape: self.clone(),
            projection: loader.matrix(rows)?,
            norms,
            norm_epsilon: model.norm_epsilon,
            output: loader.linear_matrix("o_proj", model.width, queries)?,
        }))
    }
}

impl Mixer for Layer {
    fn project(&self, backend: &Backend, x: &Tensor) -> Result<Tensor> {
        Ok(backend.norm_columns(
            &backend.linear(x, &*self.projection.get()?)?,
            &self.norms,
            self.norm_epsilon,
        )?)
    }

    fn mix(&self, backend: &Backend, projected: &Tensor, at: &Positions, pasts: Pasts) -> Result<Tensor> {
        let Heads { heads, key_heads, head_width, scale, is_gated, ref rope, .. } = self.shape;
        let (cos, sin) = &rope.tables(longest(at, pasts), backend.device())?;
        let shape = Attention { heads, key_heads, head_width, scale, cos, sin, is_gated };
        Ok(backend.linear(&backend.attention(projected, &shape, at, pasts)?, &*self.output.get()?)?)
    }

    fn projected_width(&self) -> usize {
        let Heads { heads, key_heads, head_width, is_gated, .. } = self.shape;
        Attention::width_of(heads, key_heads, head_width, is_gated)
    }

    fn past_values(&self, tokens: usize) -> usize {
        tokens.next_multiple_of(Past::GROWTH_TOKENS) * 2 * self.shape.key_heads * self.shape.head_width
    }
}
