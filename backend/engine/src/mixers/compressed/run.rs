//! From a layer's projected rows to its output.
//!
//! A past holds the last projected rows and then, if there are any, each compressor's entries.

use super::{LatentHeads, Layer};
use Direction::{Back, Forward};
use anyhow::Result;
use candle_core::Tensor;
use routescope_kernels::{Backend, Entries, Latent, Past, Pasts, Positions, Turn, blocks, columns, rows_of};

/// Tokens whose queries are held at once. Each is eight times as wide as a token's residual stream.
const BLOCK_TOKENS: usize = 384;

/// What one sequence's queries read.
struct Memory {
    /// The position of the sequence's first row in this call, and of the first in `recent`.
    earlier: usize,
    first_recent: usize,
    /// The projected rows from `first_recent` on, and their vectors, rotated.
    rows: Tensor,
    recent: Tensor,
    /// For each compressor, rotated; empty before a group is complete.
    entries: Vec<Tensor>,
}

#[derive(PartialEq)]
enum Direction {
    Forward,
    Back,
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
            let own = projected.narrow(0, rows.start, rows.len())?;
            let past = pasts.get_mut(index);
            let memory = self.recall(&own, past.as_deref().map_or(&Past::default(), |past| past))?;
            if let Some(past) = past {
                self.keep(&memory, past)?;
            }
            memories.push(memory);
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

    /// From a sequence's projected rows and its past.
    fn recall(&self, own: &Tensor, past: &Past) -> Result<Memory> {
        let (layer, earlier, end) = (self.layer, past.tokens, past.tokens + own.dim(0)?);
        let rows = Tensor::cat(&Vec::from_iter(past.tensors.first().into_iter().chain([own])), 0)?;
        let first_recent = end - rows.dim(0)?;
        let vectors = columns(&rows, layer.shape.vector_columns())?;
        let recent = self.turn(&vectors, layer.shape.head_width, first_recent..end, Forward)?;

        let mut entries = past.tensors.get(1..).unwrap_or_default().to_vec();
        let tokens = layer.group_tokens();
        let completed = earlier / tokens..end / tokens;
        for (index, compressor) in layer.compressors.iter().enumerate().filter(|_| !completed.is_empty()) {
            let first = completed.start.saturating_sub(compressor.pooling.overlaps.into());
            let groups = rows.narrow(0, first * tokens - first_recent, (completed.end - first) * tokens)?;
            let pooled =
                self.backend.pool(&columns(&groups, compressor.columns.clone())?, &compressor.pooling)?;
            let pooled = pooled.narrow(0, completed.start - first, completed.len())?;
            let normed = self.backend.rms_norm(&pooled, &compressor.norm, layer.norm_epsilon)?;
            let new =
                self.turn(&normed, normed.dim(1)?, completed.clone().map(|group| group * tokens), Forward)?;
            match entries.get_mut(index) {
                Some(old) => *old = Tensor::cat(&[&*old, &new], 0)?,
                None => entries.push(new),
            }
        }
        Ok(Memory { earlier, first_recent, rows, recent, entries })
    }

    /// Makes a past of what later tokens need.
    fn keep(&self, memory: &Memory, past: &mut Past) -> Result<()> {
        let count = memory.rows.dim(0)?;
        let (end, kept) = (memory.first_recent + count, self.layer.kept_rows().min(count));
        let mut rows = memory.rows.narrow(0, count - kept, kept)?;
        // A view would keep a prompt's rows alive, or its whole batch's. After one token it wastes one row.
        if memory.earlier == 0 || end > memory.earlier + 1 {
            rows = rows.force_contiguous()?;
        }
        (past.tokens, past.tensors) = (end, [rows].into_iter().chain(memory.entries.clone()).collect());
        Ok(())
    }

    /// The branch's output for some queries, in order.
    fn attend(&self, projected: &Tensor, queries: &[Query], memories: &[Memory]) -> Result<Tensor> {
        let (Self { layer, backend, .. }, head_width) = (*self, self.layer.shape.head_width);
        let own = rows_of(projected, queries.iter().map(|query| query.row))?;
        let positions = || queries.iter().map(|query| query.position);
        // Each step replaces `heads`, so that few of these wide tensors are alive at once.
        let mut heads =
            backend.linear(&columns(&own, layer.shape.query_columns())?, &*layer.queries.get()?)?;
        let each_head = [(0..heads.dim(1)?, layer.head_norm.clone())];
        heads = backend.norm_columns(&heads, &each_head, layer.norm_epsilon)?;
        heads = self.turn(&heads, head_width, positions(), Forward)?;

        let (mut mixed, mut done) = (Vec::new(), 0);
        for alike in queries.chunk_by(|a, b| a.sequence == b.sequence) {
            let (part, first) = (|x: &Tensor| x.narrow(0, done, alike.len()), &alike[0]);
            mixed.push(self.read(&part(&heads)?, &part(&own)?, first.position, &memories[first.sequence])?);
            done += alike.len();
        }
        heads = Tensor::cat(&mixed, 0)?;
        drop(mixed);
        // The vectors are values too, so their rotation is undone.
        heads = self.turn(&heads, head_width, positions(), Back)?;
        self.output(&heads)
    }

    /// From `[tokens, heads * head_width]` to `[tokens, width]`.
    fn output(&self, heads: &Tensor) -> Result<Tensor> {
        let Self { layer, backend, .. } = *self;
        let (group_width, mut groups) = (heads.dim(1)? / layer.group_outputs.len(), Vec::new());
        for (group, matrix) in layer.group_outputs.iter().enumerate() {
            let own = columns(heads, group * group_width..(group + 1) * group_width)?;
            groups.push(backend.linear(&own, &*matrix.get()?)?);
        }
        Ok(backend.linear(&Tensor::cat(&groups, 1)?, &*layer.output.get()?)?)
    }

    /// For consecutive tokens of one sequence, given their queries and their projected rows.
    fn read(&self, heads: &Tensor, own: &Tensor, first_position: usize, memory: &Memory) -> Result<Tensor> {
        let (Self { layer, backend, .. }, end) = (*self, first_position + heads.dim(0)?);
        let LatentHeads { window, index_heads, index_width, index_count, .. } = layer.shape;
        let group_tokens = layer.group_tokens();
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
            let queries = backend.linear(&columns(own, layer.shape.query_columns())?, &*matrix.get()?)?;
            let queries = self.turn(&queries, index_width, first_position..end, Forward)?;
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
        direction: Direction,
    ) -> Result<Tensor> {
        let positions = &Vec::from_iter(positions.map(|position| position as u32));
        let turn =
            Turn { head_width, cos: self.cos, sin: self.sin, positions, is_reversed: direction == Back };
        Ok(self.backend.turn(x, &turn)?)
    }
}

#[cfg(test)]
mod tests {
    use crate::{Backend, BeginningOfText, Isa, Model, Precision, Settings};
    use candle_core::Storage;
    use routescope_kernels::{Past, Positions};

    #[test]
    fn a_past_holds_no_more_of_a_prompt_than_is_set_aside_for_it() {
        let settings = Settings {
            backend: Backend::Cpu(Isa::available()[0]),
            precision: Precision::Exact,
            beginning_of_text: BeginningOfText::Tokenizer,
            memory_bytes: None,
        };
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/deepseek-v4");
        let model = Model::open(folder, &settings, &mut |_| Ok(())).unwrap();
        let (tokens, mut past) = ([5; 100], Past::default());
        let (residual, positions) = (model.embed(&tokens).unwrap(), Positions::new([tokens.len()]));
        // The first piece of a prompt, and a later one.
        for _ in 0..2 {
            model.continue_layer(0, &residual, &tokens, &positions, &mut [&mut past]).unwrap();
            let (storage, _) = past.tensors[0].storage_and_layout();
            let Storage::Cpu(storage) = &*storage else { panic!("in host memory") };
            let held = size_of_val(storage.as_slice::<f32>().unwrap());
            assert!(held <= model.past_bytes(past.tokens).next().unwrap());
        }
    }
}
