//! Causal attention in f32, a few queries at a time.

use super::operand::Row;
use super::packed::Words;
use super::tile::{Kernel, Panel, TILE_ROWS};
use super::{tensor_by_blocks, vector, with_values};
use crate::{Attention, blocks};
use bytemuck::cast_slice_mut;
use candle_core::{Result, Tensor};
use rayon::prelude::*;
use std::ops::Range;

/// Queries whose scores are held at once.
const BLOCK_QUERIES: usize = 24;

/// One key head of one sequence, as the kernel's panels.
struct Memory {
    /// Rotated: `[position panels, head_width, kernel width]`.
    keys: Words,
    /// `[channel panels, positions, kernel width]`.
    values: Words,
}

struct Inputs<'a> {
    shape: &'a Attention<'a>,
    kernel: Kernel,
    qkv: &'a [f32],
    cos: &'a [f32],
    sin: &'a [f32],
}

pub fn attention(qkv: &Tensor, shape: &Attention, kernel: Kernel) -> Result<Tensor> {
    with_values(qkv, |qkv| {
        with_values(shape.cos, |cos| {
            with_values(shape.sin, |sin| Inputs { shape, kernel, qkv, cos, sin }.attend())
        })
    })???
}

impl Inputs<'_> {
    fn attend(&self) -> Result<Tensor> {
        let &Attention { heads, key_heads, head_width, sequences, settled, .. } = self.shape;
        let memories: Vec<Memory> = (0..sequences.len() * key_heads)
            .into_par_iter()
            .map(|index| self.memory(&sequences[index / key_heads], index % key_heads))
            .collect();
        let query_blocks = (sequences.iter().zip(settled)).flat_map(|(sequence, settled)| {
            blocks(sequence.start + settled..sequence.end, BLOCK_QUERIES, TILE_ROWS)
        });
        tensor_by_blocks(query_blocks, heads * head_width, |block, out| {
            let index = sequences.partition_point(|sequence| sequence.end <= block.start);
            self.attend_block(&sequences[index], block, &memories[index * key_heads..][..key_heads], out);
        })
    }

    /// Heads count through the queries, then the keys, then the values.
    fn head(&self, token: usize, head: usize) -> &[f32] {
        let &Attention { heads, key_heads, head_width, .. } = self.shape;
        &self.qkv[(token * (heads + 2 * key_heads) + head) * head_width..][..head_width]
    }

    fn rotate(&self, out: &mut [f32], head: &[f32], position: usize) {
        let angles = position * head.len() / 2..(position + 1) * head.len() / 2;
        vector::rotate(out, head, &self.cos[angles.clone()], &self.sin[angles]);
    }

    fn memory(&self, sequence: &Range<usize>, key_head: usize) -> Memory {
        let &Attention { heads, key_heads, head_width, .. } = self.shape;
        let (width, length) = (self.kernel.width, sequence.len());
        let mut keys = Words::zeroed(length.next_multiple_of(width) * head_width);
        let mut values = Words::zeroed(head_width.next_multiple_of(width) * length);
        let mut key = vec![0.0; head_width];
        for (position, token) in sequence.clone().enumerate() {
            self.rotate(&mut key, self.head(token, heads + key_head), position);
            let panel = &mut keys[position / width * width * head_width..];
            for (line, channel) in panel.chunks_exact_mut(width).zip(&key) {
                line[position % width] = channel.to_bits();
            }
            for (panel, channels) in self.head(token, heads + key_heads + key_head).chunks(width).enumerate()
            {
                let line = &mut values[(panel * length + position) * width..][..channels.len()];
                cast_slice_mut(line).copy_from_slice(channels);
            }
        }
        Memory { keys, values }
    }

    /// Fills `out`, `[block, heads * head_width]`.
    fn attend_block(
        &self,
        sequence: &Range<usize>,
        block: Range<usize>,
        memories: &[Memory],
        out: &mut [f32],
    ) {
        let &Attention { heads, key_heads, head_width, scale, .. } = self.shape;
        let (kernel, width, group) = (self.kernel, self.kernel.width, heads / key_heads);
        // A row is one query of one head in the key head's group.
        let rows = block.len() * group;
        let position_of = |row: usize| block.start - sequence.start + row / group;
        let seen = block.end - sequence.start;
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
                let panel = Panel { words, scales: &[], columns: width };
                kernel.multiply(&query_rows, &panel, &mut scores[first..], stride);
            }

            for (row, scores) in scores.chunks_mut(stride).enumerate() {
                let (past, future) = scores.split_at_mut(position_of(row) + 1);
                totals[row] = vector::exponentiate(past, vector::largest(past), scale);
                future.fill(0.0);
            }

            let weight_rows: Vec<Row> = scores.chunks(stride).map(Row::of_f32).collect();
            for (first, words) in
                (0..head_width).step_by(width).zip(memory.values.chunks(width * sequence.len()))
            {
                let panel = Panel {
                    words: &words[..seen * width],
                    scales: &[],
                    columns: width.min(head_width - first),
                };
                kernel.multiply(&weight_rows, &panel, &mut mixed[first..], head_width);
            }
            for (row, mixed) in mixed.chunks(head_width).enumerate() {
                let head = &mut out[(row / group * heads + head_of(row)) * head_width..][..head_width];
                vector::add_scaled(head, mixed, totals[row].recip());
            }
        }
    }
}
