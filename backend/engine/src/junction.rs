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

/// A residual that a branch has read, and has yet to write.
pub struct Rejoin<'a> {
    residual: Tensor,
    branch_scale: f32,
    /// With the residual's products with the junction's matrix, which weigh both the read and the write.
    streams: Option<(Tensor, &'a Streams)>,
}

impl Junction {
    pub fn new(loader: &Loader, model: &Architecture, norm: &str) -> Result<Self> {
        let norm = loader.norm(norm, model.width)?;
        Ok(Self { norm, norm_epsilon: model.norm_epsilon, branch_scale: model.scales.branch, streams: None })
    }

    /// The branch's input, `[tokens, width]`, and the way back for its output.
    pub fn read(&self, backend: &Backend, residual: &Tensor) -> Result<(Tensor, Rejoin<'_>)> {
        let streams = match &self.streams {
            Some((matrix, streams)) => Some((backend.linear(residual, &*matrix.get()?)?, streams)),
            None => None,
        };
        let one_stream = match &streams {
            Some((products, streams)) => &backend.read_streams(residual, products, streams)?,
            None => residual,
        };
        let input = backend.rms_norm(one_stream, &self.norm, self.norm_epsilon)?;
        Ok((input, Rejoin { residual: residual.clone(), branch_scale: self.branch_scale, streams }))
    }
}

impl Rejoin<'_> {
    /// The residual after the branch.
    pub fn write(self, backend: &Backend, branch: &Tensor) -> Result<Tensor> {
        Ok(match self.streams {
            Some((products, streams)) => backend.write_streams(&self.residual, branch, &products, streams)?,
            None => backend.add_scaled(&self.residual, branch, self.branch_scale)?,
        })
    }
}
