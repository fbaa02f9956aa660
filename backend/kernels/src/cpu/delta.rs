//! The gated delta net, token by token. Each key head of each sequence is a task.

use super::vector::{self, sigmoid};
use super::{rows_in, tensor_by_blocks, with_values};
use crate::{DeltaNet, Pasts, Positions};
use candle_core::{Result, Tensor};
use rayon::prelude::*;
use routescope_shared::routing::softplus;
use std::ops::Range;

/// What one key head keeps between tokens.
#[derive(Clone, Default)]
pub struct Recurrent {
    /// `[taps, channels]`: the last inputs of its query, its key and its values.
    window: Vec<f32>,
    /// `[its value heads, key_width, value_width]`.
    states: Vec<f32>,
}

struct Inputs<'a> {
    net: &'a DeltaNet,
    x: &'a [f32],
    convolution: Vec<Vec<f32>>,
    decay_rate: Vec<f32>,
    decay_bias: Vec<f32>,
    norm: Vec<f32>,
}

pub fn delta_net(x: &Tensor, net: &DeltaNet, at: &Positions, pasts: Pasts) -> Result<Tensor> {
    let (convolution, norm) = (net.convolution.to_vec2()?, net.norm.to_vec1()?);
    let (decay_rate, decay_bias) = (net.decay_rate.to_vec1()?, net.decay_bias.to_vec1()?);
    let mut kept: Vec<Option<&mut Recurrent>> = Vec::new();
    for (past, rows) in pasts.iter_mut().zip(&at.sequences) {
        past.tokens += rows.len();
        past.recurrent.resize_with(net.key_heads, Recurrent::default);
        kept.extend(past.recurrent.iter_mut().map(Some));
    }
    kept.resize_with(at.sequences.len() * net.key_heads, || None);
    let parts: Vec<Vec<f32>> = with_values(x, |x| {
        let inputs = Inputs { net, x, convolution, decay_rate, decay_bias, norm };
        let run = |(task, kept): (usize, Option<&mut Recurrent>)| {
            let (sequence, key_head) = (task / net.key_heads, task % net.key_heads);
            let (rows, settled) = (at.sequences[sequence].clone(), at.settled[sequence]);
            inputs.run(rows, settled, key_head, kept.unwrap_or(&mut Recurrent::default()))
        };
        kept.into_par_iter().enumerate().with_max_len(1).map(run).collect()
    })?;

    let (width, outputs) =
        (net.value_heads * net.value_width, Positions::new(at.unsettled().map(|rows| rows.len())));
    tensor_by_blocks(outputs.sequences.iter().cloned(), width, |rows, out| {
        let sequence = outputs.sequences.partition_point(|other| other.end <= rows.start);
        for (place, out) in out.chunks_mut(width / net.key_heads).enumerate() {
            let part = &parts[sequence * net.key_heads + place % net.key_heads];
            out.copy_from_slice(&part[place / net.key_heads * out.len()..][..out.len()]);
        }
    })
}

impl Inputs<'_> {
    /// `[unsettled tokens, the key head's value heads, value_width]`.
    fn run(&self, rows: Range<usize>, settled: usize, key_head: usize, kept: &mut Recurrent) -> Vec<f32> {
        let &DeltaNet { key_heads, value_heads, key_width, value_width, norm_epsilon, .. } = self.net;
        let (columns, row_width, group) =
            (self.net.columns(), self.net.input_width(), value_heads / key_heads);
        let own = [columns.queries, columns.keys, columns.values].map(|all| {
            let width = all.len() / key_heads;
            all.start + key_head * width..all.start + (key_head + 1) * width
        });
        let channels = 2 * key_width + group * value_width;
        let taps: Vec<Vec<f32>> =
            self.convolution.iter().map(|tap| own.clone().map(|own| &tap[own]).concat()).collect();
        kept.window.resize(taps.len() * channels, 0.0);
        kept.states.resize(group * key_width * value_width, 0.0);

        let (mut convolved, mut update, mut output) =
            (vec![0.0; channels], vec![0.0; value_width], vec![0.0; value_width]);
        let mut outputs = Vec::with_capacity((rows.len() - settled) * group * value_width);
        for (position, row) in rows_in(self.x, row_width, rows).enumerate() {
            kept.window.drain(..channels);
            own.iter().for_each(|own| kept.window.extend(&row[own.clone()]));
            convolved.fill(0.0);
            for (inputs, tap) in kept.window.chunks(channels).zip(&taps) {
                vector::add_product(&mut convolved, inputs, tap);
            }
            vector::silu(&mut convolved);
            let (query, rest) = convolved.split_at_mut(key_width);
            let (key, values) = rest.split_at_mut(key_width);
            set_length(query, (key_width as f32).sqrt().recip());
            set_length(key, 1.0);

            let states = kept.states.chunks_mut(key_width * value_width).zip(values.chunks(value_width));
            for (head, (state, value)) in (key_head * group..).zip(states) {
                let decay = self.decay(head, row[columns.a.start + head]);
                let strength = sigmoid(row[columns.b.start + head]);
                vector::combine_rows(&mut update, state, key);
                for (update, value) in update.iter_mut().zip(value) {
                    *update = strength * (value - decay * *update);
                }
                vector::decay_and_add_outer(state, decay, key, &update);
                if position >= settled {
                    vector::combine_rows(&mut output, state, query);
                    let inverse_rms = vector::inverse_rms(&output, norm_epsilon);
                    vector::scaled_product(&mut update, &output, inverse_rms, &self.norm);
                    output.copy_from_slice(&row[columns.gates.start + head * value_width..][..value_width]);
                    vector::silu_gate(&mut output, &update, f32::INFINITY);
                    outputs.extend(&output);
                }
            }
        }
        outputs
    }

    /// What a value head's state is multiplied by at a token.
    fn decay(&self, head: usize, a: f32) -> f32 {
        let decay = (self.decay_rate[head] * softplus(a + self.decay_bias[head])).exp();
        // A state that has all but gone would become slow subnormal numbers.
        if decay < 1e-12 { 0.0 } else { decay }
    }
}

fn set_length(values: &mut [f32], length: f32) {
    let scale = length / (vector::sum_of_squares(values) + DeltaNet::UNIT_EPSILON).sqrt();
    values.iter_mut().for_each(|value| *value *= scale);
}
