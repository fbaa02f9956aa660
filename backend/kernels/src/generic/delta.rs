//! The gated delta net, a chunk of many sequences at a time.
//!
//! A past holds the last inputs of the convolution, `[taps - 1, channels]`, and the states,
//! `[value_heads, key_width, value_width]`.

use crate::mixing::DeltaColumns;
use crate::{DeltaNet, Pasts, Positions, columns, rows_of};
use candle_core::{DType, Device, Result, Tensor};
use candle_nn::ops::{rms_norm, sigmoid};
use std::ops::Range;

/// A power of two.
const CHUNK_TOKENS: usize = 64;
/// Sequences whose states are held at once.
const BATCH_SEQUENCES: usize = 64;

/// What the recurrence reads, each `[rows, value_heads, ...]` or, in a chunk, `[sequences * value_heads,
/// tokens, ...]`. The last axis of `strength` and `log_decay` is 1.
struct Steps {
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    strength: Tensor,
    log_decay: Tensor,
}

pub fn delta_net(x: &Tensor, net: &DeltaNet, at: &Positions, pasts: Pasts) -> Result<Tensor> {
    let gates = net.columns().gates;
    let (tails, steps) = {
        let (convolved, tails) = convolve(&columns(x, 0..gates.start)?, net, at, pasts)?;
        (tails, Steps::new(x, &convolved, net)?)
    };
    let (heads, padding) = (net.value_heads, x.dim(0)?);
    let empty = Tensor::zeros((heads, net.key_width, net.value_width), DType::F32, x.device())?;
    let mut order: Vec<usize> = (0..at.sequences.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(at.sequences[index].len()));

    let (mut outputs, mut place_of_row, mut places) = (Vec::new(), vec![0; padding + 1], 0..);
    for batch in order.chunks(BATCH_SEQUENCES) {
        let state_of =
            |&index: &usize| pasts.get(index).and_then(|past| past.tensors.get(1)).unwrap_or(&empty);
        let mut states = Tensor::cat(&Vec::from_iter(batch.iter().map(state_of)), 0)?;
        let (longest, mut done) = (at.sequences[batch[0]].len(), 0);
        while done < longest {
            // Those that still have tokens come first.
            let active = &batch[..batch.partition_point(|&index| at.sequences[index].len() > done)];
            let tokens = (longest - done).next_power_of_two().min(CHUNK_TOKENS);
            let rows: Vec<usize> = (active.iter())
                .flat_map(|&index| {
                    at.sequences[index].clone().chain([padding; CHUNK_TOKENS]).skip(done).take(tokens)
                })
                .collect();
            rows.iter().zip(&mut places).for_each(|(&row, place)| place_of_row[row] = place);
            let output;
            (output, states) =
                steps.chunk(&rows, tokens)?.run(&states.narrow(0, 0, active.len() * heads)?)?;
            let by_token = output.reshape((active.len(), heads, tokens, ()))?.transpose(1, 2)?;
            outputs.push(by_token.reshape((rows.len(), ()))?);
            done += tokens;
            for (place, &index) in active.iter().enumerate() {
                if let Some(past) = pasts.get_mut(index).filter(|_| at.sequences[index].len() <= done) {
                    // Copies, so that a past does not keep the whole batch alive.
                    let state = states.narrow(0, place * heads, heads)?.force_contiguous()?;
                    past.tensors = vec![tails.get(index)?, state];
                    past.tokens += at.sequences[index].len();
                }
            }
        }
    }
    let mixed = rows_of(&Tensor::cat(&outputs, 0)?, at.unsettled().flatten().map(|row| place_of_row[row]))?;
    let gates = rows_of(&columns(x, gates)?, at.unsettled().flatten())?;
    rms_norm(&mixed.reshape(((), net.value_width))?, &net.norm, net.norm_epsilon)?.reshape(gates.shape())?
        * gates.silu()?
}

/// Also gives each sequence's last inputs, `[sequences, taps - 1, channels]`.
fn convolve(x: &Tensor, net: &DeltaNet, at: &Positions, pasts: Pasts) -> Result<(Tensor, Tensor)> {
    let (taps, channels) = net.convolution.dims2()?;
    let zeros = Tensor::zeros((taps - 1, channels), DType::F32, x.device())?;
    let tails = pasts.iter().map(|past| past.tensors.first().unwrap_or(&zeros));
    let source = Tensor::cat(&Vec::from_iter([x, &zeros].into_iter().chain(tails)), 0)?;
    // Each sequence's rows in `source`, after those of its tail.
    let extended = at.sequences.iter().enumerate().map(|(index, rows)| {
        let tail = x.dims()[0] + (taps - 1) * if pasts.is_empty() { 0 } else { index + 1 };
        ((tail..tail + taps - 1).chain(rows.clone()), rows.len())
    });
    let mut sum = x.zeros_like()?;
    for tap in 0..taps {
        let inputs = rows_of(&source, extended.clone().flat_map(|(rows, own)| rows.skip(tap).take(own)))?;
        sum = (sum + inputs.broadcast_mul(&net.convolution.get(tap)?)?)?;
    }
    let tails = rows_of(&source, extended.flat_map(|(rows, own)| rows.skip(own)))?;
    Ok((sum.silu()?, tails.reshape((at.sequences.len(), taps - 1, channels))?))
}

impl Steps {
    /// With a last row of zeros for padding, which leaves a state as it is.
    fn new(x: &Tensor, convolved: &Tensor, net: &DeltaNet) -> Result<Self> {
        let (DeltaColumns { queries, keys, values, b, a, .. }, rows) = (net.columns(), x.dim(0)?);
        let unit = |range: Range<usize>| {
            let heads = columns(convolved, range)?.reshape((rows, net.key_heads, 1, ()))?;
            let lengths = (heads.sqr()?.sum_keepdim(3)? + f64::from(DeltaNet::UNIT_EPSILON))?.sqrt()?;
            let group = net.value_heads / net.key_heads;
            heads.broadcast_div(&lengths)?.broadcast_as((rows, net.key_heads, group, net.key_width))
        };
        let a = columns(x, a)?.broadcast_add(&net.decay_bias)?;
        let softplus = (a.relu()? + (a.abs()?.neg()?.exp()? + 1.0)?.log()?)?;
        let padded = |step: Tensor| step.reshape((rows, net.value_heads, ()))?.pad_with_zeros(0, 0, 1);
        Ok(Self {
            queries: padded((unit(queries)? / (net.key_width as f64).sqrt())?)?,
            keys: padded(unit(keys)?)?,
            values: padded(columns(convolved, values)?)?,
            strength: padded(sigmoid(&columns(x, b)?)?)?,
            log_decay: padded(softplus.broadcast_mul(&net.decay_rate)?)?,
        })
    }

    /// `rows` has `tokens` for each sequence.
    fn chunk(&self, rows: &[usize], tokens: usize) -> Result<Self> {
        let rows = super::indices(rows.iter().copied(), self.keys.device())?;
        let of_rows = |step: &Tensor| {
            let (_, heads, width) = step.dims3()?;
            let by_head =
                step.index_select(&rows, 0)?.reshape(((), tokens, heads, width))?.transpose(1, 2)?;
            by_head.reshape(((), tokens, width))
        };
        Ok(Self {
            queries: of_rows(&self.queries)?,
            keys: of_rows(&self.keys)?,
            values: of_rows(&self.values)?,
            strength: of_rows(&self.strength)?,
            log_decay: of_rows(&self.log_decay)?,
        })
    }

    /// A chunk's outputs, and the states after it. Each token's update `u = strength * (value - key .
    /// state)` depends linearly on those before it, so all of them come from one triangular system.
    fn run(&self, states: &Tensor) -> Result<(Tensor, Tensor)> {
        let Self { queries, keys, values, strength, log_decay } = self;
        let (tokens, device) = (keys.dim(1)?, keys.device());
        let causal = pattern(tokens, device, |row, column| column <= row)?;
        let total = log_decay.squeeze(2)?.matmul(&causal.t()?)?.unsqueeze(2)?;
        let between =
            total.broadcast_sub(&total.t()?)?.broadcast_mul(&causal)?.exp()?.broadcast_mul(&causal)?;
        let (since_start, last) = (total.exp()?, total.narrow(1, tokens - 1, 1)?);

        let overlaps = (keys.matmul(&keys.t()?)? * &between)?.broadcast_mul(strength)?;
        let errors = (values - keys.matmul(states)?.broadcast_mul(&since_start)?)?;
        let updates = unit_lower_inverse(&overlaps)?.matmul(&errors.broadcast_mul(strength)?)?;
        let within = (queries.matmul(&keys.t()?)? * between)?.matmul(&updates)?;
        let outputs = (queries.matmul(states)?.broadcast_mul(&since_start)? + within)?;
        let written = keys.broadcast_mul(&last.broadcast_sub(&total)?.exp()?)?.t()?.matmul(&updates)?;
        Ok((outputs, (states.broadcast_mul(&last.exp()?)? + written)?))
    }
}

/// The inverse of the identity plus what `x` has below its diagonal, from blocks that double in size.
/// Summing powers instead would cancel badly where keys repeat.
fn unit_lower_inverse(x: &Tensor) -> Result<Tensor> {
    let (size, device) = (x.dim(1)?, x.device());
    let mut inverse =
        pattern(size, device, |row, column| row == column)?.broadcast_as(x.shape())?.contiguous()?;
    for half in (0..size.ilog2()).map(|power| 1 << power) {
        let corners =
            pattern(size, device, |row, column| row / half % 2 == 1 && column / half + 1 == row / half)?;
        inverse = (&inverse - inverse.matmul(&x.broadcast_mul(&corners)?)?.matmul(&inverse)?)?;
    }
    Ok(inverse)
}

fn pattern(size: usize, device: &Device, is_one: impl Fn(usize, usize) -> bool) -> Result<Tensor> {
    let cells = (0..size * size).map(|cell| f32::from(is_one(cell / size, cell % size)));
    Tensor::from_iter(cells, device)?.reshape((size, size))
}
