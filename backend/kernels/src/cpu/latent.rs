//! The parts of attention over one shared vector. Each token is worked out by itself: its many heads
//! make the products large enough.

use super::buffer::Words;
use super::operand::Row;
use super::packed::interleave;
use super::tile::{Kernel, Panel};
use super::{map_rows, rows_in, tensor_by_blocks, vector, with_all_values, with_values};
use crate::{Entries, Latent, Pooling, Turn, blocks};
use bytemuck::cast_slice;
use candle_core::{Result, Tensor};

/// Tokens in one task.
const BLOCK_TOKENS: usize = 4;

pub fn turn(x: &Tensor, turn: &Turn) -> Result<Tensor> {
    let (pairs, direction) = (turn.cos.dim(1)?, if turn.is_reversed { -1.0 } else { 1.0 });
    with_all_values([turn.cos, turn.sin], |[cos, sin]: [&[f32]; 2]| {
        map_rows(x, x.dim(1)?, |index, row, out| {
            out.copy_from_slice(row);
            let first = turn.positions[index] as usize * pairs;
            for head in out.chunks_mut(turn.head_width) {
                let turned = head[turn.head_width - 2 * pairs..].as_chunks_mut().0;
                for ([a, b], (cos, sin)) in turned.iter_mut().zip(cos[first..].iter().zip(&sin[first..])) {
                    (*a, *b) = (*a * cos - *b * sin * direction, *b * cos + *a * sin * direction);
                }
            }
        })
    })?
}

pub fn pool(x: &Tensor, pooling: &Pooling) -> Result<Tensor> {
    let ((tokens, channels), offsets) = (pooling.offsets.dims2()?, pooling.offsets.to_vec2::<f32>()?);
    let width = if pooling.overlaps { channels / 2 } else { channels };
    with_values(x, |values: &[f32]| {
        tensor_by_blocks(blocks(0..x.dim(0)? / tokens, 1, 1), width, |group, out| {
            // Each slot is a token, and the first of the channels that it gives.
            let slots_of =
                |group: usize, first| (group * tokens..(group + 1) * tokens).map(move |token| (token, first));
            let previous =
                group.start.checked_sub(1).filter(|_| pooling.overlaps).map(|group| slots_of(group, 0));
            let slots: Vec<_> =
                previous.into_iter().flatten().chain(slots_of(group.start, channels - width)).collect();
            let (mut gates, mut peaks, mut totals) = (Vec::new(), vec![f32::MIN; width], vec![0.0; width]);
            for &(token, first) in &slots {
                let mut gate = values[(2 * token + 1) * channels + first..][..width].to_vec();
                vector::add_scaled(&mut gate, &offsets[token % tokens][first..], 1.0);
                peaks.iter_mut().zip(&gate).for_each(|(peak, gate)| *peak = peak.max(*gate));
                gates.push(gate);
            }
            for ((token, first), mut weights) in slots.into_iter().zip(gates) {
                vector::add_scaled(&mut weights, &peaks, -1.0);
                vector::exponentiate(&mut weights, 0.0, 1.0);
                vector::add_scaled(&mut totals, &weights, 1.0);
                vector::add_product(out, &weights, &values[2 * token * channels + first..]);
            }
            out.iter_mut().zip(totals).for_each(|(out, total)| *out /= total);
        })
    })?
}

pub fn choose_entries(
    queries: &Tensor,
    weights: &Tensor,
    keys: Entries,
    count: usize,
    kernel: Kernel,
) -> Result<Tensor> {
    let ((entries, width), weights) = (keys.vectors.dims2()?, weights.to_vec2::<f32>()?);
    let stride = entries.next_multiple_of(kernel.width);
    let mut panels = Words::zeroed(stride * width);
    with_values(keys.vectors, |vectors: &[f32]| {
        for (panel, vectors) in
            panels.chunks_mut(kernel.width * width).zip(vectors.chunks(kernel.width * width))
        {
            interleave(panel, kernel.width, cast_slice(vectors).chunks(width));
        }
    })?;
    map_rows(queries, entries, |token, heads, chosen| {
        let (visible, heads) = (keys.visible_to(token), Vec::from_iter(heads.chunks(width).map(Row::of_f32)));
        if visible <= count {
            return chosen[..visible].fill(1.0);
        }
        let (mut scores, mut products) = (vec![0.0; stride], vec![0.0; heads.len() * kernel.width]);
        let panels = scores.chunks_mut(kernel.width).zip(panels.chunks(kernel.width * width));
        for (scores, words) in panels.take(visible.div_ceil(kernel.width)) {
            kernel.multiply(&heads, &Panel::of_f32(words, kernel.width), &mut products, kernel.width);
            products.iter_mut().for_each(|product| *product = product.max(0.0));
            vector::combine_rows(scores, &products, &weights[token]);
        }
        let mut ranked: Vec<usize> = (0..visible).collect();
        ranked.select_nth_unstable_by(count, |&a, &b| scores[b].total_cmp(&scores[a]).then(a.cmp(&b)));
        ranked[..count].iter().for_each(|&entry| chosen[entry] = 1.0);
    })
}

pub fn latent_attention(queries: &Tensor, latent: &Latent, kernel: Kernel) -> Result<Tensor> {
    let ((tokens, row_width), sinks) = (queries.dims2()?, latent.sinks.to_vec1()?);
    let (earlier, width) = (latent.recent.dim(0)? - tokens, latent.recent.dim(1)?);
    let chosen = latent.chosen.map(Tensor::to_vec2::<f32>).transpose()?;
    // Without entries none is read, so any tensor will do.
    let entries = latent.entries.map_or(latent.recent, |entries| entries.vectors);
    with_all_values([queries, latent.recent, entries], |[queries, recent, entries]: [&[f32]; 3]| {
        tensor_by_blocks(blocks(0..tokens, BLOCK_TOKENS, 1), row_width, |block, out| {
            let mut scratch = Scratch::default();
            for (token, out) in block.zip(out.chunks_mut(row_width)) {
                let end = earlier + token + 1;
                let near = rows_in(recent, width, end.saturating_sub(latent.window)..end);
                let far = (0..latent.entries.map_or(0, |entries| entries.visible_to(token)))
                    .filter(|&entry| chosen.as_ref().is_none_or(|chosen| chosen[token][entry] > 0.0))
                    .map(|entry| &entries[entry * width..][..width]);
                let seen: Vec<Row> = near.chain(far).map(Row::of_f32).collect();
                scratch.attend(&queries[token * row_width..][..row_width], &seen, &sinks, kernel, out);
            }
        })
    })?
}

#[derive(Default)]
struct Scratch {
    panel: Words,
    /// `[seen, a panel's heads]`.
    scores: Vec<f32>,
    /// `[heads, seen]`.
    weights: Vec<f32>,
}

impl Scratch {
    /// The queries are the first product's panels, so that the vectors need no packing for it.
    fn attend(&mut self, queries: &[f32], seen: &[Row], sinks: &[f32], kernel: Kernel, out: &mut [f32]) {
        let (width, lanes) = (queries.len() / sinks.len(), kernel.width);
        let scale = (width as f32).sqrt().recip();
        self.panel.grow_to(self.panel.len().max(width.max(seen.len()) * lanes));
        self.scores.resize(seen.len() * lanes, 0.0);
        self.weights.clear();
        for heads in queries.chunks(lanes * width) {
            let words = &mut self.panel[..lanes * width];
            interleave(words, lanes, cast_slice(heads).chunks(width));
            kernel.multiply(seen, &Panel::of_f32(words, lanes), &mut self.scores, lanes);
            for head in 0..heads.len() / width {
                self.weights.extend(self.scores.chunks_exact(lanes).map(|scores| scores[head] * scale));
            }
        }
        for (weights, &sink) in self.weights.chunks_mut(seen.len()).zip(sinks) {
            let peak = vector::largest(weights).max(sink);
            let share = (vector::exponentiate(weights, peak, 1.0) + (sink - peak).exp()).recip();
            weights.iter_mut().for_each(|weight| *weight *= share);
        }
        let weights: Vec<Row> = self.weights.chunks(seen.len()).map(Row::of_f32).collect();
        for first in (0..width).step_by(lanes) {
            let (words, columns) = (&mut self.panel[..seen.len() * lanes], lanes.min(width - first));
            for (line, vector) in words.chunks_mut(lanes).zip(seen) {
                line[..columns].copy_from_slice(&vector.words[first..first + columns]);
            }
            kernel.multiply(&weights, &Panel::of_f32(words, columns), &mut out[first..], width);
        }
    }
}
