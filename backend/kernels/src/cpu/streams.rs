//! Reading and writing a residual of several streams.

use super::vector::{self, sigmoid};
use super::{map_rows, with_values};
use crate::Streams;
use candle_core::{Result, Tensor};

pub fn read_streams(residual: &Tensor, products: &Tensor, streams: &Streams) -> Result<Tensor> {
    let width = residual.dim(1)? / streams.count;
    map_with_logits(residual, products, streams, width, |_, row, logits, out| {
        for (stream, &logit) in row.chunks(width).zip(&*logits) {
            vector::add_scaled(out, stream, sigmoid(logit) + streams.epsilon);
        }
    })
}

pub fn write_streams(
    residual: &Tensor,
    branch: &Tensor,
    products: &Tensor,
    streams: &Streams,
) -> Result<Tensor> {
    let (count, width) = (streams.count, branch.dim(1)?);
    with_values(branch, |branch: &[f32]| {
        map_with_logits(residual, products, streams, count * width, |token, row, logits, out| {
            let (written, remix) = logits[count..].split_at_mut(count);
            balance(remix, streams);
            for (to, out) in out.chunks_mut(width).enumerate() {
                for (from, stream) in row.chunks(width).enumerate() {
                    vector::add_scaled(out, stream, remix[from * count + to]);
                }
                vector::add_scaled(out, &branch[token * width..][..width], 2.0 * sigmoid(written[to]));
            }
        })
    })?
}

/// As `map_rows`, and `fill` also gets the token's logits.
fn map_with_logits(
    residual: &Tensor,
    products: &Tensor,
    streams: &Streams,
    outputs: usize,
    fill: impl Fn(usize, &[f32], &mut [f32], &mut [f32]) + Sync,
) -> Result<Tensor> {
    let (scales, offsets) = (streams.scales.to_vec1::<f32>()?, streams.offsets.to_vec1::<f32>()?);
    with_values(products, |products: &[f32]| {
        map_rows(residual, outputs, |token, row, out| {
            let (inverse_rms, mut logits) = (vector::inverse_rms(row, streams.norm_epsilon), offsets.clone());
            for ((logit, product), scale) in
                logits.iter_mut().zip(&products[token * scales.len()..]).zip(&scales)
            {
                *logit += product * inverse_rms * scale;
            }
            fill(token, row, &mut logits, out);
        })
    })?
}

/// A softmax along each row of a square, then columns and rows in turn divided by their sums.
fn balance(square: &mut [f32], &Streams { count, epsilon, sinkhorn_rounds, .. }: &Streams) {
    for row in square.chunks_mut(count) {
        let total = vector::exponentiate(row, vector::largest(row), 1.0);
        row.iter_mut().for_each(|weight| *weight = *weight / total + epsilon);
    }
    for (across, along) in [(1, count), (count, 1)].into_iter().cycle().take(2 * sinkhorn_rounds - 1) {
        for line in 0..count {
            let cells = (0..count).map(|place| line * across + place * along);
            let total = cells.clone().map(|cell| square[cell]).sum::<f32>() + epsilon;
            cells.for_each(|cell| square[cell] /= total);
        }
    }
}
