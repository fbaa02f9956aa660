//! The operations made of candle's own, for GPUs. Tests also run them on candle's CPU device.

mod attention;
mod delta;
mod head;
mod latent;
mod mlp;
mod streams;
mod weight;

pub use attention::attention;
pub use delta::delta_net;
pub use head::{drift, likeliest, nll, predictions, probabilities, shifts, summaries};
pub use latent::{choose_entries, latent_attention, pool, turn};
pub use mlp::{experts, mlp_activations};
pub use streams::{read_streams, write_streams};
pub use weight::Weight;

use crate::{Precision, columns};
use candle_core::{DType, Device, Result, Tensor};
use std::ops::Range;

/// What a hidden score is lowered by. Finite, so that 0 times it is 0.
const HIDDEN: f64 = -1e30;

/// Of the operands of large products.
pub fn dtype(precision: Precision) -> DType {
    match precision {
        Precision::Fast => DType::BF16,
        Precision::Exact => DType::F32,
    }
}

pub fn indices(values: impl IntoIterator<Item = usize>, device: &Device) -> Result<Tensor> {
    Tensor::from_iter(values.into_iter().map(|value| value as u32), device)
}

/// The parts end to end along an axis.
fn joined(parts: impl Iterator<Item = Result<Tensor>>, axis: usize) -> Result<Tensor> {
    Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, axis)
}

/// To add to scores: very low where a comparison gave 1.
fn hiding(hidden: &Tensor) -> Result<Tensor> {
    hidden.to_dtype(DType::F32)? * HIDDEN
}

pub fn add_to_rows(x: &Tensor, additions: &[(Range<usize>, &[f32])]) -> Result<Tensor> {
    let (mut places, mut sources, mut vectors) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (rows, vector)) in (0u32..).zip(additions) {
        places.extend(rows.clone().map(|row| row as u32));
        sources.resize(places.len(), index);
        vectors.extend_from_slice(vector);
    }
    let vectors = Tensor::from_vec(vectors, (additions.len(), x.dim(1)?), x.device())?;
    let added = vectors.index_select(&Tensor::new(sources, x.device())?, 0)?;
    x.index_add(&Tensor::new(places, x.device())?, &added, 0)
}

/// The parts are in order.
pub fn norm_columns(x: &Tensor, parts: &[(Range<usize>, Tensor)], epsilon: f32) -> Result<Tensor> {
    let ((tokens, width), mut pieces, mut done) = (x.dims2()?, Vec::new(), 0);
    for (range, weight) in parts {
        if done < range.start {
            pieces.push(columns(x, done..range.start)?);
        }
        let runs = columns(x, range.clone())?.reshape(((), weight.dim(0)?))?;
        pieces.push(candle_nn::ops::rms_norm(&runs, weight, epsilon)?.reshape((tokens, ()))?);
        done = range.end;
    }
    if done < width {
        pieces.push(columns(x, done..width)?);
    }
    Tensor::cat(&pieces, 1)
}
