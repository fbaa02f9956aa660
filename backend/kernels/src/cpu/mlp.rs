//! Gated MLPs, alone and as routed experts.

use super::operand::{Row, Rows};
use super::{linear, map_rows, rows_in, tensor_by_blocks, vector, with_values};
use crate::{Assignment, GatedMlp, blocks};
use candle_core::{Result, Tensor};
use rayon::prelude::*;
use std::{ops::Range, sync::Mutex};

/// The mean rows for each expert, when one thread takes some tokens through all of them. Fewer than the
/// least would spend their time reading weights; more than the most would push their sums out of the cache.
const SHARE_ROWS: Range<usize> = 64..256;

/// One block's way through an MLP. The buffers are reused from block to block.
#[derive(Default)]
struct Scratch {
    projected: Vec<f32>,
    hidden: Rows,
    output: Vec<f32>,
}

impl Scratch {
    /// Leaves `[rows, outputs]` at the start of `self.output`.
    fn run(&mut self, mlp: &GatedMlp, rows: &[Row]) {
        let (gate_up, down) = (mlp.gate_up.packed(), mlp.down.packed());
        let projected = grown_to(&mut self.projected, rows.len() * gate_up.outputs);
        gate_up.multiply(rows, 0..gate_up.outputs, projected);
        let activated = projected.chunks_mut(gate_up.outputs).map(|row| {
            let (gate, up) = row.split_at_mut(down.inputs);
            vector::silu_gate(gate, up, mlp.limit);
            &*gate
        });
        self.hidden.replace(down.operand(), down.inputs, activated);
        down.multiply(
            &self.hidden.all(),
            0..down.outputs,
            grown_to(&mut self.output, rows.len() * down.outputs),
        );
    }
}

/// The start of a buffer that only grows.
fn grown_to(buffer: &mut Vec<f32>, length: usize) -> &mut [f32] {
    buffer.resize(buffer.len().max(length), 0.0);
    &mut buffer[..length]
}

pub fn mlp_activations(x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
    let neurons = mlp.down.packed().inputs;
    map_rows(&linear(x, mlp.gate_up.packed())?, neurons, |_, projected, out| {
        let (gate, up) = projected.split_at(neurons);
        out.copy_from_slice(gate);
        vector::silu_gate(out, up, mlp.limit);
    })
}

pub fn gated_mlp(x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
    let (tokens, width) = x.dims2()?;
    let gate_up = mlp.gate_up.packed();
    if gate_up.shares_columns(tokens) {
        return linear(&mlp_activations(x, mlp)?, mlp.down.packed());
    }
    with_values(x, |x| {
        tensor_by_blocks(gate_up.shared_blocks(tokens), width, |block, out| {
            let mut scratch = Scratch::default();
            scratch.run(mlp, &Rows::encoded(gate_up.operand(), width, rows_in(x, width, block)).all());
            out.copy_from_slice(&scratch.output);
        })
    })?
}

/// A bank is one expert. Threads share the tokens when there are enough, and otherwise the experts. Either way
/// a token's experts are added in id order.
pub fn experts(x: &Tensor, assignment: &Assignment) -> Result<(Tensor, Vec<f32>)> {
    let (tokens, width) = x.dims2()?;
    let threads = rayon::current_num_threads();
    let rows = (tokens * assignment.top_k).div_ceil(assignment.banks.len());
    let (shares, blocks_at_once) = if rows >= threads * SHARE_ROWS.start {
        (rows.div_ceil(SHARE_ROWS.end).next_multiple_of(threads), 1)
    } else {
        (rows.div_ceil(SHARE_ROWS.end), 16 * threads)
    };
    let norms = Mutex::new(vec![0.0; assignment.experts.len()]);
    let sums = with_values(x, |x| {
        tensor_by_blocks(blocks(0..tokens, tokens.div_ceil(shares), 1), width, |share, sums| {
            let share_norms = add_experts(x, width, assignment, share.clone(), blocks_at_once, sums);
            let slots = share.start * assignment.top_k..share.end * assignment.top_k;
            norms.lock().expect("no holder panics")[slots].copy_from_slice(&share_norms);
        })
    })??;
    Ok((sums, norms.into_inner().expect("no holder panics")))
}

/// Adds the experts of the tokens in `share` to their `sums`, and returns the norms of their slots.
fn add_experts(
    x: &[f32],
    width: usize,
    assignment: &Assignment,
    share: Range<usize>,
    blocks_at_once: usize,
    sums: &mut [f32],
) -> Vec<f32> {
    let groups = assignment.by_bank(share.clone());
    let sample = groups[0].0.gate_up.packed();
    let inputs = Rows::encoded(sample.operand(), width, rows_in(x, width, share.clone()));
    let work: Vec<(&GatedMlp, &[usize])> = groups
        .iter()
        .flat_map(|(mlp, slots)| sample.blocks(slots[0].len()).map(|b| (*mlp, &slots[0][b])))
        .collect();

    let (top_k, first_slot) = (assignment.top_k, share.start * assignment.top_k);
    let row_of = |slot: usize| (slot - first_slot) / top_k;
    let mut norms = vec![0.0; share.len() * top_k];
    let mut scratches: Vec<Scratch> = (0..blocks_at_once).map(|_| Scratch::default()).collect();
    for batch in work.chunks(blocks_at_once) {
        batch.par_iter().zip(&mut scratches).with_max_len(1).for_each(|((mlp, slots), scratch)| {
            scratch.run(mlp, &slots.iter().map(|&slot| inputs.row(row_of(slot))).collect::<Vec<_>>());
        });
        for ((_, slots), scratch) in batch.iter().zip(&scratches) {
            for (&slot, output) in slots.iter().zip(scratch.output.chunks(width)) {
                norms[slot - first_slot] = vector::sum_of_squares(output).sqrt();
                vector::add_scaled(
                    &mut sums[row_of(slot) * width..][..width],
                    output,
                    assignment.weights[slot],
                );
            }
        }
    }
    norms
}
