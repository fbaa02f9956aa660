//! Reading and writing a residual of several streams.

use crate::{Streams, columns};
use candle_core::{Result, Tensor};
use candle_nn::ops::{sigmoid, softmax_last_dim};

pub fn read_streams(residual: &Tensor, products: &Tensor, streams: &Streams) -> Result<Tensor> {
    let logits = columns(&logits(residual, products, streams)?, 0..streams.count)?;
    let weights = (sigmoid(&logits)? + f64::from(streams.epsilon))?.unsqueeze(1)?;
    weights.matmul(&residual.reshape((residual.dim(0)?, streams.count, ()))?)?.squeeze(1)
}

pub fn write_streams(
    residual: &Tensor,
    branch: &Tensor,
    products: &Tensor,
    streams: &Streams,
) -> Result<Tensor> {
    let (tokens, count, epsilon) = (residual.dim(0)?, streams.count, f64::from(streams.epsilon));
    let logits = logits(residual, products, streams)?;
    let written = (sigmoid(&columns(&logits, count..2 * count)?)? * 2.0)?.unsqueeze(2)?;
    let pairs = columns(&logits, 2 * count..(2 + count) * count)?.reshape((tokens, count, count))?;
    let mut remix = (softmax_last_dim(&pairs)? + epsilon)?;
    for axis in [1, 2].into_iter().cycle().take(2 * streams.sinkhorn_rounds - 1) {
        remix = remix.broadcast_div(&(remix.sum_keepdim(axis)? + epsilon)?)?;
    }
    let remixed = remix.t()?.matmul(&residual.reshape((tokens, count, ()))?)?;
    (remixed + written.broadcast_mul(&branch.unsqueeze(1)?)?)?.reshape(residual.shape())
}

fn logits(residual: &Tensor, products: &Tensor, streams: &Streams) -> Result<Tensor> {
    let rms = (residual.sqr()?.mean_keepdim(1)? + f64::from(streams.norm_epsilon))?.sqrt()?;
    products.broadcast_div(&rms)?.broadcast_mul(&streams.scales)?.broadcast_add(&streams.offsets)
}
