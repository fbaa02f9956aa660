//! Causal attention. Blocks of queries of about one size are padded and run together, so that the
//! number of operations hardly grows with that of the sequences.
//!
//! A past holds one tensor: the rotated keys and then the values, `[tokens, 2 * key_heads * head_width]`.

use super::{hiding, indices};
use crate::{Attention, Pasts, Positions, blocks, columns, rows_of};
use candle_core::{Result, Tensor};
use candle_nn::ops::{sigmoid, softmax_last_dim};

const BLOCK_QUERIES: usize = 512;
/// Scores, and gathered keys and values, held at once.
const BATCH_VALUES: usize = 1 << 27;

/// Consecutive queries of one sequence.
struct Block {
    queries: usize,
    /// The first query's row in the input, and in the output.
    row: usize,
    output_row: usize,
    /// Where the sequence starts among the keys, and how many of them the last query sees.
    first_key: usize,
    seen: usize,
}

pub fn attention(x: &Tensor, shape: &Attention, at: &Positions, pasts: Pasts) -> Result<Tensor> {
    let &Attention { heads, key_heads, head_width, .. } = shape;
    let (queries, keys) = (heads * head_width, key_heads * head_width);
    let earlier = |index: usize| pasts.get(index).map_or(0, |past| past.tokens);
    let positions = (at.sequences.iter().enumerate())
        .flat_map(|(index, rows)| earlier(index)..earlier(index) + rows.len());
    let rotated = rotate(&columns(x, 0..queries + keys)?, shape, positions)?;
    let values = columns(x, queries + keys..queries + 2 * keys)?;
    let mut memory = Tensor::cat(&[columns(&rotated, queries..queries + keys)?, values], 1)?;

    let (mut all, mut first_key, mut output_row) = (Vec::new(), 0, 0);
    for (index, (rows, unsettled)) in at.sequences.iter().zip(at.unsettled()).enumerate() {
        for block in blocks(unsettled, BLOCK_QUERIES, 1) {
            let seen = earlier(index) + block.end - rows.start;
            all.push(Block { queries: block.len(), row: block.start, output_row, first_key, seen });
            output_row += block.len();
        }
        first_key += earlier(index) + rows.len();
    }
    for (past, rows) in pasts.iter_mut().zip(&at.sequences) {
        past.tensors.push(memory.narrow(0, rows.start, rows.len())?);
        (past.tokens, past.tensors) = (past.tokens + rows.len(), vec![Tensor::cat(&past.tensors, 0)?]);
    }
    if !pasts.is_empty() {
        memory = Tensor::cat(&Vec::from_iter(pasts.iter().map(|past| &past.tensors[0])), 0)?;
    }

    let queries = (columns(&rotated, 0..queries)? * f64::from(shape.scale))?;
    let size = |block: &Block| [block.queries, block.seen].map(usize::next_power_of_two);
    all.sort_by_key(|block| (size(block), block.seen));
    let (mut outputs, mut padded_row_of, mut padded_rows) = (Vec::new(), vec![0; output_row], 0);
    for alike in all.chunk_by(|a, b| size(a) == size(b)) {
        let [rows, seen] = size(&alike[0]);
        for batch in alike.chunks((BATCH_VALUES / (seen * (rows * heads + 2 * keys))).max(1)) {
            let output = attend(&queries, &memory, shape, batch)?;
            for block in batch {
                (0..block.queries).for_each(|row| padded_row_of[block.output_row + row] = padded_rows + row);
                padded_rows += output.dim(0)? / batch.len();
            }
            outputs.push(output);
        }
    }
    let mixed = rows_of(&Tensor::cat(&outputs, 0)?, padded_row_of)?;
    if !shape.is_gated {
        return Ok(mixed);
    }
    let gates = columns(x, shape.input_width() - heads * head_width..shape.input_width())?;
    mixed * sigmoid(&rows_of(&gates, at.unsettled().flatten())?)?
}

/// `[tokens, heads * head_width]` to the same.
fn rotate(x: &Tensor, shape: &Attention, positions: impl Iterator<Item = usize>) -> Result<Tensor> {
    let (tokens, turned) = (x.dim(0)?, 2 * shape.cos.dim(1)?);
    let positions = indices(positions, x.device())?;
    let angles = |table: &Tensor| table.index_select(&positions, 0)?.unsqueeze(1);
    // Each token is a batch of its own, with its own angles.
    let heads = x.reshape(((), shape.head_width))?;
    let first = columns(&heads, 0..turned)?.reshape((tokens, (), 1, turned))?;
    let first = candle_nn::rotary_emb::rope(&first, &angles(shape.cos)?, &angles(shape.sin)?)?;
    let mut parts = vec![first.reshape(((), turned))?];
    if turned < shape.head_width {
        parts.push(columns(&heads, turned..shape.head_width)?);
    }
    Tensor::cat(&parts, 1)?.reshape((tokens, ()))
}

/// `[blocks * most queries, heads * head_width]`. A short block repeats its last query and its last key.
fn attend(queries: &Tensor, memory: &Tensor, shape: &Attention, batch: &[Block]) -> Result<Tensor> {
    let &Attention { heads, key_heads, head_width, .. } = shape;
    let (count, device) = (batch.len(), queries.device());
    let most = |of: fn(&Block) -> usize| batch.iter().map(of).max().unwrap_or(0);
    let (rows, seen) = (most(|block| block.queries), most(|block| block.seen));
    let padded = |length: usize, of: fn(&Block) -> (usize, usize)| {
        let runs = batch.iter().map(of);
        runs.flat_map(move |(first, own)| (0..length).map(move |at| first + at.min(own - 1)))
    };
    // The query heads of one key head are stacked, so that keys need not be repeated.
    let queries = rows_of(queries, padded(rows, |block| (block.row, block.queries)))?
        .reshape((count, rows, heads, head_width))?
        .transpose(1, 2)?
        .reshape((count * key_heads, (), head_width))?;
    let memory = rows_of(memory, padded(seen, |block| (block.first_key, block.seen)))?
        .reshape((count, seen, 2 * key_heads, head_width))?
        .transpose(1, 2)?;
    let half = |first| memory.narrow(1, first, key_heads)?.reshape((count * key_heads, seen, head_width));

    let positions = indices(padded(rows, |block| (block.seen - block.queries, block.queries)), device)?;
    let future = indices(0..seen, device)?.broadcast_gt(&positions.reshape((count, 1, rows, 1))?)?;
    let scores = queries.matmul(&half(0)?.t()?)?.reshape((count, heads, rows, seen))?;
    let weights = softmax_last_dim(&scores.broadcast_add(&hiding(&future)?)?)?;
    let mixed = weights.reshape((count * key_heads, (), seen))?.matmul(&half(key_heads)?)?;
    mixed.reshape((count, heads, rows, head_width))?.transpose(1, 2)?.reshape((count * rows, ()))
}
