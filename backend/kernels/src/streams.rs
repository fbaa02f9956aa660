//! A residual of several streams, `[tokens, streams * width]`. A branch reads a weighted sum of them, and
//! is added to a remix of them. The weights depend on the token.

use crate::{Backend, cpu, generic};
use candle_core::{Result, Tensor};

/// How the weights follow from `matrix . rms(residual)`, which has one logit for each stream that is
/// read and then, unless nothing is written, one for each that is written and one for each pair.
pub struct Streams {
    pub count: usize,
    /// For each logit, its factor and what is added to it.
    pub scales: Tensor,
    pub offsets: Tensor,
    pub norm_epsilon: f32,
    /// Keeps the weights above 0.
    pub epsilon: f32,
    /// How often the remix is brought toward rows and columns that sum to 1.
    pub sinkhorn_rounds: usize,
}

impl Backend {
    /// `[tokens, width]`. `products` is `matrix . residual`, `[tokens, logits]`.
    pub fn read_streams(&self, residual: &Tensor, products: &Tensor, streams: &Streams) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::read_streams(residual, products, streams),
            Self::Generic(_) => generic::read_streams(residual, products, streams),
        }
    }

    /// The next residual, from the same `products`.
    pub fn write_streams(
        &self,
        residual: &Tensor,
        branch: &Tensor,
        products: &Tensor,
        streams: &Streams,
    ) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::write_streams(residual, branch, products, streams),
            Self::Generic(_) => generic::write_streams(residual, branch, products, streams),
        }
    }
}
