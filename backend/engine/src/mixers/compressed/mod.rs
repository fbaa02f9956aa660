//! DeepSeek-V4's attention. All heads read one vector a token, in a short window. Most layers also
//! compress each group of earlier tokens into an entry; where the groups are small, an indexer with
//! entries of its own chooses which of them a token reads.

mod run;

use super::{Mixer, longest};
use crate::architecture::Architecture;
use crate::config::Config;
use crate::loader::Loader;
use crate::residency::Lazy;
use crate::rope::Rope;
use crate::stored::Stored;
use anyhow::{Result, ensure};
use candle_core::{DType, Tensor};
use routescope_kernels::{Backend, Matrix, Pasts, Pooling, Positions};
use run::Run;
use std::ops::Range;

/// What the layers have in common.
#[derive(Clone, Copy)]
pub struct LatentHeads {
    heads: usize,
    pub head_width: usize,
    query_rank: usize,
    /// The heads' outputs are projected in groups, each to `output_rank`, and then together.
    output_groups: usize,
    output_rank: usize,
    window: usize,
    index_heads: usize,
    index_width: usize,
    /// The most entries that the indexer lets a token read.
    index_count: usize,
}

#[derive(Clone, Copy)]
pub struct Compression {
    pub group_tokens: usize,
    pub is_indexed: bool,
}

struct Layer {
    shape: LatentHeads,
    compression: Option<Compression>,
    rope: Rope,
    /// Side by side, they give a token's low-rank query, its vector, each compressor's values and gates,
    /// and the indexer's weights. A release quantises only the first.
    projections: Vec<Lazy<Matrix>>,
    projected_width: usize,
    norms: [(Range<usize>, Tensor); 2],
    /// Of ones.
    head_norm: Tensor,
    norm_epsilon: f32,
    queries: Lazy<Matrix>,
    sinks: Tensor,
    /// That of the entries, then the indexer's.
    compressors: Vec<Compressor>,
    index_queries: Option<Lazy<Matrix>>,
    group_outputs: Vec<Lazy<Matrix>>,
    output: Lazy<Matrix>,
}

struct Compressor {
    /// Of its values and gates in a projected row.
    columns: Range<usize>,
    pooling: Pooling,
    norm: Tensor,
}

impl LatentHeads {
    pub fn read(config: &Config) -> Result<Self> {
        let this = Self {
            heads: config.size("num_attention_heads")?,
            head_width: config.size("head_dim")?,
            query_rank: config.size("q_lora_rank")?,
            output_groups: config.size("o_groups")?,
            output_rank: config.size("o_lora_rank")?,
            window: config.size("sliding_window")?,
            index_heads: config.size("index_n_heads")?,
            index_width: config.size("index_head_dim")?,
            index_count: config.size("index_topk")?,
        };
        ensure!(
            (this.heads * this.head_width).is_multiple_of(this.output_groups),
            "config.json has heads that do not divide into {} o_groups",
            this.output_groups
        );
        Ok(this)
    }

    /// Under `attn.`.
    pub fn find(
        self,
        layer: &Loader,
        model: &Architecture,
        compression: Option<Compression>,
        rope: &Rope,
    ) -> Result<Box<dyn Mixer>> {
        let (loader, Self { head_width, query_rank, output_groups, output_rank, .. }) =
            (layer.under("attn."), self);
        let (width, heads_width) = (model.width, self.heads * head_width);
        let narrowest = if compression.is_some_and(|own| own.is_indexed) {
            head_width.min(self.index_width)
        } else {
            head_width
        };
        ensure!(rope.turned() <= narrowest, "config.json rotates more channels than a head has");
        let first = vec![loader.linear("wq_a", query_rank, width)?, loader.linear("wkv", head_width, width)?];
        let (mut rest, mut compressors, mut index_queries) = (Vec::<Stored>::new(), Vec::new(), None);
        let width_with = |rest: &[Stored]| {
            query_rank + head_width + rest.iter().map(|part| part.rows.len()).sum::<usize>()
        };
        if let Some(Compression { group_tokens, is_indexed }) = compression {
            let all = [("compressor.", head_width), ("indexer.compressor.", self.index_width)];
            for &(prefix, entry_width) in &all[..1 + usize::from(is_indexed)] {
                let (loader, start) = (loader.under(prefix), width_with(&rest));
                let channels = entry_width * (1 + usize::from(is_indexed));
                rest.extend([
                    loader.tensor("wkv.weight", &[channels, width])?,
                    loader.tensor("wgate.weight", &[channels, width])?,
                ]);
                let pooling = Pooling {
                    offsets: loader.constant("ape", &[group_tokens, channels])?,
                    overlaps: is_indexed,
                };
                compressors.push(Compressor {
                    columns: start..width_with(&rest),
                    pooling,
                    norm: loader.norm("norm", entry_width)?,
                });
            }
            if is_indexed {
                rest.push(loader.tensor("indexer.weights_proj.weight", &[self.index_heads, width])?);
                let stored =
                    loader.linear("indexer.wq_b", self.index_heads * self.index_width, query_rank)?;
                index_queries = Some(loader.matrix(vec![stored])?);
            }
        }
        let grouped = loader.linear("wo_a", output_groups * output_rank, heads_width / output_groups)?;
        let vector_norm = loader.norm(loader.pick(&["kv_norm", "norm"]), head_width)?;
        Ok(Box::new(Layer {
            shape: self,
            compression,
            rope: rope.clone(),
            projected_width: width_with(&rest),
            projections: ([first, rest].into_iter().filter(|parts| !parts.is_empty()))
                .map(|parts| loader.matrix(parts))
                .collect::<Result<_>>()?,
            norms: [
                (0..query_rank, loader.norm("q_norm", query_rank)?),
                (query_rank..width_with(&[]), vector_norm),
            ],
            head_norm: Tensor::ones(head_width, DType::F32, loader.device())?,
            norm_epsilon: model.norm_epsilon,
            queries: loader.matrix(vec![loader.linear("wq_b", heads_width, query_rank)?])?,
            sinks: loader.constant("attn_sink", &[self.heads])?,
            compressors,
            index_queries,
            group_outputs: (0..output_groups)
                .map(|group| loader.matrix(vec![grouped.block(group, output_rank)]))
                .collect::<Result<_>>()?,
            output: loader.matrix(vec![loader.linear("wo_b", width, output_groups * output_rank)?])?,
        }))
    }
}

impl Mixer for Layer {
    fn project(&self, backend: &Backend, x: &Tensor) -> Result<Tensor> {
        let parts = self.projections.iter().map(|matrix| Ok(backend.linear(x, &*matrix.get()?)?));
        let joined = Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?;
        Ok(backend.norm_columns(&joined, &self.norms, self.norm_epsilon)?)
    }

    fn mix(&self, backend: &Backend, projected: &Tensor, at: &Positions, pasts: Pasts) -> Result<Tensor> {
        let (cos, sin) = &self.rope.tables(longest(at, pasts), backend.device())?;
        Run { layer: self, backend, cos, sin }.mix(projected, at, pasts)
    }

    fn projected_width(&self) -> usize {
        self.projected_width
    }

    fn past_values(&self, tokens: usize) -> usize {
        let entries = self.compression.map_or(0, |compression| tokens / compression.group_tokens);
        tokens.min(self.kept_rows()) * self.projected_width
            + entries * (self.shape.head_width + self.shape.index_width)
    }
}

impl Layer {
    /// Enough for the window, and for an unfinished group with the one before it.
    fn kept_rows(&self) -> usize {
        self.shape.window.max(self.compression.map_or(0, |compression| 2 * compression.group_tokens))
    }
}
