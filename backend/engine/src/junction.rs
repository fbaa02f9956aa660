//! Where a branch leaves the residual, and joins it again.

use crate::architecture::Architecture;
use crate::loader::Loader;
use crate::residency::Lazy;
use anyhow::Result;
use candle_core::Tensor;
use routescope_kernels::{Backend, Matrix, Streams};

pub struct Junction {
    norm: Tensor,
    norm_epsilon: f32,
    branch_scale: f32,
    /// For a residual of several streams.
    pub streams: Option<(Lazy<Matrix>, Streams)>,
}

impl Junction {
    pub fn new(loader: &Loader, model: &Architecture, norm: &str) -> Result<Self> {
        let norm = loader.norm(norm, model.width)?;
        Ok(Self { norm, norm_epsilon: model.norm_epsilon, branch_scale: model.scales.branch, streams: None })
    }

    /// The branch's input, `[tokens, width]`.
    pub fn read(&self, backend: &Backend, residual: &Tensor) -> Result<Tensor> {
        let one_stream = match &self.streams {
            Some((matrix, streams)) => &backend.read_streams(residual, &*matrix.get()?, streams)?,
            None => residual,
        };
        Ok(backend.rms_norm(one_stream, &self.norm, self.norm_epsilon)?)
    }

    /// The residual after the branch.
    pub fn write(&self, backend: &Backend, residual: &Tensor, branch: &Tensor) -> Result<Tensor> {
        Ok(match &self.streams {
            Some((matrix, streams)) => backend.write_streams(residual, branch, &*matrix.get()?, streams)?,
            None => backend.add_scaled(residual, branch, self.branch_scale)?,
        })
    }
}
