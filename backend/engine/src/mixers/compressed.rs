//! DeepSeek-V4's attention. All heads read one vector a token, in a short window. Most layers also
//! compress each group of earlier tokens into an entry; where the groups are small, an indexer with
//! entries of its own chooses which of them a token reads.
//!
//! A past holds the last projected rows and then, if there are any, each compressor's entries.

use super::{Mixer, longest};
use crate::architecture::Architecture;
use crate::config::Config;
use crate::loader::Loader;
use crate::residency::Lazy;
use crate::rope::Rope;
use crate::stored::Stored;
use anyhow::{Result, ensure};
use candle_core::{DType, Tensor};
use routescope_kernels::{
    Backend, Entries, Latent, Matrix, Past, Pasts, Pooling, Positions, Turn, blocks, columns,
};
use std::ops::Range;

/// Tokens whose queries are held at once. Each is eight times as wide as a token's residual stream.
const BLOCK_TOKENS: usize = 384;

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

/// What one sequence's queries read, all rotated.
struct Memory {
    /// The position of the sequence's first row in this call, and of the first in `recent`.
    earlier: usize,
    first_recent: usize,
    recent: Tensor,
    /// For each compressor; empty before a group is complete.
    entries: Vec<Tensor>,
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
        let (run, mut memories) = (Run { layer: self, backend, cos, sin }, Vec::new());
        for (index, rows) in at.sequences.iter().enumerate() {
            let (own, mut unkept) = (projected.narrow(0, rows.start, rows.len())?, Past::default());
            memories.push(run.remember(&own, pasts.get_mut(index).map_or(&mut unkept, |past| past))?);
        }
        let queries: Vec<Query> = (at.unsettled().enumerate())
            .flat_map(|(sequence, rows)| {
                let (first_row, earlier) = (at.sequences[sequence].start, memories[sequence].earlier);
                rows.map(move |row| Query { sequence, row, position: earlier + row - first_row })
            })
            .collect();
        let outputs = blocks(0..queries.len(), BLOCK_TOKENS, 1)
            .map(|block| run.attend(projected, &queries[block], &memories));
        Ok(Tensor::cat(&outputs.collect::<Result<Vec<_>>>()?, 0)?)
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

struct Query {
    sequence: usize,
    row: usize,
    position: usize,
}

/// One call of a layer.
#[derive(Clone, Copy)]
struct Run<'a> {
    layer: &'a Layer,
    backend: &'a Backend,
    cos: &'a Tensor,
    sin: &'a Tensor,
}

impl Run<'_> {
    /// Adds a sequence's projected rows to its past.
    fn remember(&self, own: &Tensor, past: &mut Past) -> Result<Memory> {
        let (layer, earlier, end) = (self.layer, past.tokens, past.tokens + own.dim(0)?);
        let rows = Tensor::cat(&Vec::from_iter(past.tensors.first().into_iter().chain([own])), 0)?;
        let first_recent = end - rows.dim(0)?;
        let recent = self.turn(
            &columns(&rows, layer.norms[1].0.clone())?,
            layer.shape.head_width,
            first_recent..end,
            false,
        )?;

        let mut entries = past.tensors.get(1..).unwrap_or_default().to_vec();
        let tokens = layer.compression.map_or(usize::MAX, |compression| compression.group_tokens);
        let completed = earlier / tokens..end / tokens;
        for (index, compressor) in layer.compressors.iter().enumerate().filter(|_| !completed.is_empty()) {
            let first = completed.start.saturating_sub(compressor.pooling.overlaps.into());
            let groups = rows.narrow(0, first * tokens - first_recent, (completed.end - first) * tokens)?;
            let pooled =
                self.backend.pool(&columns(&groups, compressor.columns.clone())?, &compressor.pooling)?;
            let pooled = pooled.narrow(0, completed.start - first, completed.len())?;
            let normed = self.backend.rms_norm(&pooled, &compressor.norm, layer.norm_epsilon)?;
            let new =
                self.turn(&normed, normed.dim(1)?, completed.clone().map(|group| group * tokens), false)?;
            match entries.get_mut(index) {
                Some(old) => *old = Tensor::cat(&[&*old, &new], 0)?,
                None => entries.push(new),
            }
        }
        let kept = layer.kept_rows().min(end - first_recent);
        (past.tokens, past.tensors) = (end, vec![rows.narrow(0, end - first_recent - kept, kept)?]);
        past.tensors.extend(entries.clone());
        Ok(Memory { earlier, first_recent, recent, entries })
    }

    /// The branch's output for some queries, in order.
    fn attend(&self, projected: &Tensor, queries: &[Query], memories: &[Memory]) -> Result<Tensor> {
        let (Self { layer, backend, .. }, head_width) = (*self, self.layer.shape.head_width);
        let own = routescope_kernels::rows_of(projected, queries.iter().map(|query| query.row))?;
        let positions = || queries.iter().map(|query| query.position);
        let mut heads = backend.linear(&columns(&own, layer.norms[0].0.clone())?, &*layer.queries.get()?)?;
        heads = backend.norm_columns(
            &heads,
            &[(0..heads.dim(1)?, layer.head_norm.clone())],
            layer.norm_epsilon,
        )?;
        heads = self.turn(&heads, head_width, positions(), false)?;

        let (mut mixed, mut done) = (Vec::new(), 0);
        for alike in queries.chunk_by(|a, b| a.sequence == b.sequence) {
            let part = |x: &Tensor| x.narrow(0, done, alike.len());
            mixed.push(self.read(
                &part(&heads)?,
                &part(&own)?,
                alike[0].position,
                &memories[alike[0].sequence],
            )?);
            done += alike.len();
        }
        // The vectors are values too, so their rotation is undone.
        heads = Tensor::cat(&std::mem::take(&mut mixed), 0)?;
        heads = self.turn(&heads, head_width, positions(), true)?;
        let group_width = heads.dim(1)? / layer.group_outputs.len();
        for (group, matrix) in layer.group_outputs.iter().enumerate() {
            mixed.push(backend.linear(
                &columns(&heads, group * group_width..(group + 1) * group_width)?,
                &*matrix.get()?,
            )?);
        }
        Ok(backend.linear(&Tensor::cat(&mixed, 1)?, &*layer.output.get()?)?)
    }

    /// For consecutive tokens of one sequence, given their queries and their projected rows.
    fn read(&self, heads: &Tensor, own: &Tensor, first_position: usize, memory: &Memory) -> Result<Tensor> {
        let (Self { layer, backend, .. }, end) = (*self, first_position + heads.dim(0)?);
        let LatentHeads { window, index_heads, index_width, index_count, .. } = layer.shape;
        let group_tokens = layer.compression.map_or(usize::MAX, |compression| compression.group_tokens);
        let visible = end / group_tokens;
        let vectors =
            memory.entries.iter().filter(|_| visible > 0).map(|entries| entries.narrow(0, 0, visible));
        let vectors = vectors.collect::<Result<Vec<_>, _>>()?;
        let entries = |index: usize| {
            vectors.get(index).map(|vectors| Entries { vectors, group_tokens, first_position })
        };

        let mut chosen = None;
        if let Some((matrix, keys)) =
            layer.index_queries.as_ref().zip(entries(1)).filter(|_| visible > index_count)
        {
            let queries = backend.linear(&columns(own, layer.norms[0].0.clone())?, &*matrix.get()?)?;
            let queries = self.turn(&queries, index_width, first_position..end, false)?;
            // The model divides these by a constant, which changes no choice.
            let weights = columns(own, layer.projected_width - index_heads..layer.projected_width)?;
            chosen = Some(backend.choose_entries(&queries, &weights, keys, index_count)?);
        }
        let recent = &memory.recent.narrow(0, 0, end - memory.first_recent)?;
        let latent =
            Latent { recent, window, entries: entries(0), chosen: chosen.as_ref(), sinks: &layer.sinks };
        Ok(backend.latent_attention(heads, &latent)?)
    }

    fn turn(
        &self,
        x: &Tensor,
        head_width: usize,
        positions: impl Iterator<Item = usize>,
        is_reversed: bool,
    ) -> Result<Tensor> {
        let positions = &Vec::from_iter(positions.map(|position| position as u32));
        Ok(self
            .backend
            .turn(x, &Turn { head_width, cos: self.cos, sin: self.sin, positions, is_reversed })?)
    }
}
