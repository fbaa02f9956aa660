//! From a layer's projected rows to its output.
//!
//! A past holds the last projected rows and then, if there are any, each compressor's entries.

use super::{LatentHeads, Layer};
use anyhow::Result;
use candle_core::Tensor;
use routescope_kernels::{Backend, Entries, Latent, Past, Pasts, Positions, Turn, blocks, columns, rows_of};

/// Tokens whose queries are held at once. Each is eight times as wide as a token's residual stream.
const BLOCK_TOKENS: usize = 384;

/// What one sequence's queries read, all rotated.
struct Memory {
    /// The position of the sequence's first row in this call, and of the first in `recent`.
    earlier: usize,
    first_recent: usize,
    recent: Tensor,
    /// For each compressor; empty before a group is complete.
    entries: Vec<Tensor>,
}

struct Query {
    sequence: usize,
    row: usize,
    position: usize,
}

/// One call of a layer.
#[derive(Clone, Copy)]
pub(super) struct Run<'a> {
    pub layer: &'a Layer,
    pub backend: &'a Backend,
    pub cos: &'a Tensor,
    pub sin: &'a Tensor,
}

impl Run<'_> {
    pub fn mix(&self, projected: &Tensor, at: &Positions, pasts: Pasts) -> Result<Tensor> {
        let mut memories = Vec::new();
        for (index, rows) in at.sequences.iter().enumerate() {
            let (own, mut unkept) = (projected.narrow(0, rows.start, rows.len())?, Past::default());
            memories.push(self.remember(&own, pasts.get_mut(index).map_or(&mut unkept, |past| past))?);
        }
        let queries: Vec<Query> = (at.unsettled().enumerate())
            .flat_map(|(sequence, rows)| {
                let (first_row, earlier) = (at.sequences[sequence].start, memories[sequence].earlier);
                rows.map(move |row| Query { sequence, row, position: earlier + row - first_row })
            })
            .collect();
        let outputs = blocks(0..queries.len(), BLOCK_TOKENS, 1)
            .map(|block| self.attend(projected, &queries[block], &memories));
        Ok(Tensor::cat(&outputs.collect::<Result<Vec<_>>>()?, 0)?)
    }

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
        let own = rows_of(projected, queries.iter().map(|query| query.row))?;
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
