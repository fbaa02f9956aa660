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
    /// Of the low-rank query and of the vector.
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
        let Self { head_width, query_rank, output_groups, output_rank, index_heads, index_width, .. } = self;
        let (loader, width, heads_width) = (layer.under("attn."), model.width, self.heads * head_width);
        let is_indexed = compression.is_some_and(|compression| compression.is_indexed);
        let narrowest = if is_indexed { head_width.min(index_width) } else { head_width };
        ensure!(rope.turned() <= narrowest, "config.json rotates more channels than a head has");

        let mut parts =
            vec![loader.linear("wq_a", query_rank, width)?, loader.linear("wkv", head_width, width)?];
        let (linear_parts, mut compressors, mut index_queries) = (parts.len(), Vec::new(), None);
        if let Some(compression) = compression {
            let mut find = |prefix, entry_width| {
                Compressor::find(&loader.under(prefix), compression, width, entry_width, &mut parts)
            };
            compressors.push(find("compressor.", head_width)?);
            if is_indexed {
                compressors.push(find("indexer.compressor.", index_width)?);
                parts.push(loader.tensor("indexer.weights_proj.weight", &[index_heads, width])?);
                index_queries =
                    Some(loader.linear_matrix("indexer.wq_b", index_heads * index_width, query_rank)?);
            }
        }
        let stacks =
            [&parts[..linear_parts], &parts[linear_parts..]].into_iter().filter(|stack| !stack.is_empty());
        let grouped = loader.linear("wo_a", output_groups * output_rank, heads_width / output_groups)?;
        let vector_norm = loader.norm(loader.pick(&["kv_norm", "norm"]), head_width)?;
        Ok(Box::new(Layer {
            shape: self,
            compression,
            rope: rope.clone(),
            projected_width: outputs_of(&parts),
            projections: stacks.map(|stack| loader.matrix(stack.to_vec())).collect::<Result<_>>()?,
            norms: [
                (self.query_columns(), loader.norm("q_norm", query_rank)?),
                (self.vector_columns(), vector_norm),
            ],
            head_norm: Tensor::ones(head_width, DType::F32, loader.device())?,
            norm_epsilon: model.norm_epsilon,
            queries: loader.linear_matrix("wq_b", heads_width, query_rank)?,
            sinks: loader.constant("attn_sink", &[self.heads])?,
            compressors,
            index_queries,
            group_outputs: (0..output_groups)
                .map(|group| loader.matrix(vec![grouped.block(group, output_rank)]))
                .collect::<Result<_>>()?,
            output: loader.linear_matrix("wo_b", width, output_groups * output_rank)?,
        }))
    }

    /// Of the low-rank query in a projected row.
    fn query_columns(&self) -> Range<usize> {
        0..self.query_rank
    }

    /// Of the token's vector, which is both key and value.
    fn vector_columns(&self) -> Range<usize> {
        self.query_rank..self.query_rank + self.head_width
    }
}

impl Compressor {
    /// Appends the weights of its values and gates to the `parts` of a layer's projections.
    fn find(
        loader: &Loader,
        Compression { group_tokens, is_indexed: overlaps }: Compression,
        width: usize,
        entry_width: usize,
        parts: &mut Vec<Stored>,
    ) -> Result<Self> {
        let (start, channels) = (outputs_of(parts), if overlaps { 2 * entry_width } else { entry_width });
        for name in ["wkv.weight", "wgate.weight"] {
            parts.push(loader.tensor(name, &[channels, width])?);
        }
        Ok(Self {
            columns: start..outputs_of(parts),
            pooling: Pooling { offsets: loader.constant("ape", &[group_tokens, channels])?, overlaps },
            norm: loader.norm("norm", entry_width)?,
        })
    }
}

fn outputs_of(parts: &[Stored]) -> usize {
    parts.iter().map(|part| part.rows.len()).sum()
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
        let entries = tokens / self.group_tokens();
        tokens.min(self.kept_rows()) * self.projected_width
            + entries * (self.shape.head_width + self.shape.index_width)
    }
}

impl Layer {
    /// Without compression, no group is ever complete.
    fn group_tokens(&self) -> usize {
        self.compression.map_or(usize::MAX, |compression| compression.group_tokens)
    }

    /// Enough for the window, and for an unfinished group with the one before it.
    fn kept_rows(&self) -> usize {
        self.shape.window.max(self.compression.map_or(0, |compression| 2 * compression.group_tokens))
    }
}
