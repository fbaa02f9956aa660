//! Causal attention in f32, a few queries at a time.

use super::buffer::Words;
use super::operand::Row;
use super::tile::{Kernel, Panel, TILE_ROWS};
use super::{tensor_by_blocks, vector, with_all_values};
use crate::{Attention, Past, Pasts, Positions, blocks};
use bytemuck::cast_slice_mut;
use candle_core::{Result, Tensor};
use rayon::prelude::*;
use std::ops::Range;

/// Queries whose scores are held at once.
const BLOCK_QUERIES: usize = 24;

/// One key head of one sequence, as the kernel's panels.
#[derive(Clone, Default)]
pub struct Memory {
    /// Rotated: `[position panels, head_width, kernel width]`.
    keys: Words,
    /// For each panel of channels, `[positions, kernel width]`.
    values: Vec<Words>,
}

struct Inputs<'a> {
    shape: &'a Attention<'a>,
    at: &'a Positions,
    kernel: Kernel,
    qkv: &'a [f32],
    cos: &'a [f32],
    sin: &'a [f32],
}

pub fn attention(
    qkv: &Tensor,
    shape: &Attention,
    at: &Positions,
    pasts: Pasts,
    kernel: Kernel,
) -> Result<Tensor> {
    if pasts.is_empty() {
        let mut pasts = vec![Past::default(); at.sequences.len()];
        return attention(qkv, shape, at, &mut Vec::from_iter(&mut pasts), kernel);
    }
    with_all_values([qkv, shape.cos, shape.sin], |[qkv, cos, sin]| {
        Inputs { shape, at, kernel, qkv, cos, sin }.attend(pasts)
    })?
}

impl Inputs<'_> {
    fn attend(&self, pasts: Pasts) -> Result<Tensor> {
        let (&Attention { heads, key_heads, head_width, .. }, sequences) = (self.shape, &self.at.sequences);
        pasts.par_iter_mut().zip(sequences).for_each(|(past, sequence)| {
            past.packed.resize_with(key_heads, Memory::default);
            (past.packed.par_iter_mut().enumerate())
                .for_each(|(key_head, memory)| self.append(memory, past.tokens, sequence, key_head));
            past.tokens += sequence.len();
        });
        let query_blocks = self.at.unsettled().flat_map(|rows| blocks(rows, BLOCK_QUERIES, TILE_ROWS));
        tensor_by_blocks(query_blocks, heads * head_width, |block, out| {
            let index = sequences.partition_point(|sequence| sequence.end <= block.start);
            let first_position = pasts[index].tokens - (sequences[index].end - block.start);
            self.attend_block(block, first_position, &pasts[index].packed, out);
        })
    }

    /// Heads count through the queries, the keys, the values and the gates.
    fn head(&self, token: usize, head: usize) -> &[f32] {
        let head_width = self.shape.head_width;
        &self.qkv[token * self.shape.input_width() + head * head_width..][..head_width]
    }

    fn rotate(&self, out: &mut [f32], head: &[f32], position: usize) {
        let pairs = self.shape.cos.dims()[1];
        let angles = position * pairs..(position + 1) * pairs;
        vector::rotate(out, head, &self.cos[angles.clone()], &self.sin[angles]);
    }

    /// Adds a sequence to a memory of `earlier` tokens.
    fn append(
        &self,
        Memory { keys, values }: &mut Memory,
        earlier: usize,
        sequence: &Range<usize>,
        key_head: usize,
    ) {
        let &Attention { heads, key_heads, head_width, .. } = self.shape;
        let width = self.kernel.width;
        let capacity = (earlier + sequence.len()).next_multiple_of(width);
        keys.grow_to(capacity * head_width);
        values.resize_with(head_width.div_ceil(width), Words::default);
        values.iter_mut().for_each(|panel| panel.grow_to(capacity * width));
        let mut key = vec![0.0; head_width];
        for (position, token) in (earlier..).zip(sequence.clone()) {
            self.rotate(&mut key, self.head(token, heads + key_head), position);
            let panel = &mut keys[position / width * width * head_width..];
            for (line, channel) in panel.chunks_exact_mut(width).zip(&key) {
                line[position % width] = channel.to_bits();
            }
            for (panel, channels) in
                values.iter_mut().zip(self.head(token, heads + key_heads + key_head).chunks(width))
            {
                let line = &mut panel[position * width..][..channels.len()];
                cast_slice_mut(line).copy_from_slice(channels);
            }
        }
    }

    /// Fills `out`, `[block, heads * head_width]`.
    fn attend_block(&self, block: Range<usize>, first_position: usize, memories: &[Memory], out: &mut [f32]) {
        let &Attention { heads, key_heads, head_width, scale, .. } = self.shape;
        let (kernel, width, group) = (self.kernel, self.kernel.width, heads / key_heads);
        // A row is one query of one head in the key head's group.
        let rows = block.len() * group;
        let position_of = |row: usize| first_position + row / group;
        let seen = first_position + block.len();
        let stride = seen.next_multiple_of(width);
        let (mut queries, mut mixed) = (vec![0.0; rows * head_width], vec![0.0; rows * head_width]);
        let (mut scores, mut totals) = (vec![0.0; rows * stride], vec![0.0; rows]);

        for (key_head, memory) in memories.iter().enumerate() {
            let head_of = |row: usize| key_head * group + row % group;
            for (row, query) in queries.chunks_mut(head_width).enumerate() {
                self.rotate(query, self.head(block.start + row / group, head_of(row)), position_of(row));
            }
            let query_rows: Vec<Row> = queries.chunks(head_width).map(Row::of_f32).collect();
            for (first, words) in (0..seen).step_by(width).zip(memory.keys.chunks(width * head_width)) {
                kernel.multiply(&query_rows, &Panel::of_f32(words, width), &mut scores[first..], stride);
            }

            for (row, scores) in scores.chunks_mut(stride).enumerate() {
                let (past, future) = scores.split_at_mut(position_of(row) + 1);
                totals[row] = vector::exponentiate(past, vector::largest(past), scale);
                future.fill(0.0);
            }

            let weight_rows: Vec<Row> = scores.chunks(stride).map(Row::of_f32).collect();
            for (first, words) in (0..head_width).step_by(width).zip(&memory.values) {
                let panel = Panel::of_f32(&words[..seen * width], width.min(head_width - first));
                kernel.multiply(&weight_rows, &panel, &mut mixed[first..], head_width);
            }
            for (row, mixed) in mixed.chunks(head_width).enumerate() {
                let head = &mut out[(row / group * heads + head_of(row)) * head_width..][..head_width];
                vector::add_scaled(head, mixed, totals[row].recip());
                if self.shape.is_gated {
                    let gates = self.head(block.start + row / group, heads + 2 * key_heads + head_of(row));
                    vector::sigmoid_gate(head, gates);
                }
            }
        }
    }
}
