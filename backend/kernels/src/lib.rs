//! The decoder's coarse operations on candle tensors.
//!
//! Activations are contiguous f32 `[tokens, width]` tensors, with many sequences end to end. On a
//! CPU each operation is fused and vectorised, and a token's result depends neither on the other
//! sequences nor on the number of threads. On other devices it is made of candle's operations.

mod allocator;
mod cpu;
mod generic;
mod latent;
mod mixing;
mod mlp;
mod readout;
mod streams;
mod summary;
#[cfg(test)]
mod tests;
mod weight;

use candle_core::{Device, Result, Tensor};
use std::ops::Range;

pub use allocator::{Allocator, release_freed_memory};
pub use cpu::Isa;
pub use latent::{Entries, Latent, Pooling, Turn};
pub use mixing::{Attention, DeltaNet, Past, Pasts, Positions};
pub use mlp::{Assignment, GatedMlp};
pub use readout::{Shift, highest};
pub use streams::Streams;
pub use summary::{Drift, Summary};
pub use weight::{Format, Matrix, Source, Storage, Strip};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 16-bit operands in the large matrix products, where the hardware is faster at those.
    Fast,
    /// f32 throughout.
    Exact,
}

impl Precision {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fast => "fast",
            Self::Exact => "exact",
        }
    }
}

/// Where the operations run.
#[derive(Clone, Debug)]
pub enum Backend {
    Cpu(Isa),
    /// candle's own operations on any of its devices.
    Generic(Device),
}

impl Backend {
    /// The first GPU. All threads share one stream, so that what one uploads is ready for another.
    pub fn cuda() -> Result<Self> {
        let device = Device::new_cuda_with_stream(0)?;
        // SAFETY: the events only order work between streams, and there is one.
        #[cfg(feature = "cuda")]
        unsafe {
            device.as_cuda_device()?.disable_event_tracking();
        }
        Ok(Self::Generic(device))
    }

    /// The bytes free on a GPU; `None` for host memory.
    pub fn free_device_bytes(&self) -> Result<Option<usize>> {
        #[cfg(feature = "cuda")]
        if let Device::Cuda(device) = self.device() {
            let (free, _) =
                device.cuda_stream().context().mem_get_info().map_err(candle_core::Error::wrap)?;
            return Ok(Some(free));
        }
        Ok(None)
    }

    pub fn device(&self) -> &Device {
        match self {
            Self::Cpu(_) => &Device::Cpu,
            Self::Generic(device) => device,
        }
    }

    /// The device and the operands of its large products, such as `cpu avx2 int16`.
    pub fn describe(&self, precision: Precision) -> String {
        match self {
            Self::Cpu(isa) => format!("cpu {} {}", isa.name(), isa.kernel(precision).operand.name()),
            Self::Generic(device) => {
                let name = if device.is_cuda() { "cuda" } else { "cpu candle" };
                format!("{name} {}", generic::dtype(precision).as_str())
            }
        }
    }

    pub fn rms_norm(&self, x: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::norm_columns(x, &[(0..x.dim(1)?, weight.clone())], epsilon),
            Self::Generic(_) => candle_nn::ops::rms_norm(x, weight, epsilon),
        }
    }

    /// Norms some columns in runs as long as their weight, and leaves the others.
    pub fn norm_columns(&self, x: &Tensor, parts: &[(Range<usize>, Tensor)], epsilon: f32) -> Result<Tensor> {
        match self {
            _ if parts.is_empty() => Ok(x.clone()),
            Self::Cpu(_) => cpu::norm_columns(x, parts, epsilon),
            Self::Generic(_) => generic::norm_columns(x, parts, epsilon),
        }
    }

    /// `total + sigmoid(gate) * branch`, with one gate for each row.
    pub fn add_gated(&self, total: &Tensor, branch: &Tensor, gates: &Tensor) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::add_gated(total, branch, gates),
            Self::Generic(_) => total + branch.broadcast_mul(&candle_nn::ops::sigmoid(gates)?)?,
        }
    }

    /// `residual + scale * branch`.
    pub fn add_scaled(&self, residual: &Tensor, branch: &Tensor, scale: f32) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::add_scaled(residual, branch, scale),
            Self::Generic(_) => residual + (branch * f64::from(scale))?,
        }
    }

    /// Adds each vector, in order, to every one of its rows.
    pub fn add_to_rows(&self, x: &Tensor, additions: &[(Range<usize>, &[f32])]) -> Result<Tensor> {
        match self {
            _ if additions.is_empty() => Ok(x.clone()),
            Self::Cpu(_) => cpu::add_to_rows(x, additions),
            Self::Generic(_) => generic::add_to_rows(x, additions),
        }
    }

    pub fn linear(&self, x: &Tensor, matrix: &Matrix) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::linear(x, matrix.packed()),
            Self::Generic(_) => matrix.generic().multiply(x),
        }
    }

    /// Each row's `-log softmax(scale * head(x))[target]`. The logits are never held whole.
    pub fn nll(&self, x: &Tensor, head: &Matrix, scale: f32, targets: &[u32]) -> Result<Vec<f32>> {
        match self {
            Self::Cpu(_) => Ok(self.summaries(x, head, scale, targets)?.iter().map(Summary::nll).collect()),
            Self::Generic(_) => generic::nll(x, head, scale, targets),
        }
    }
}

/// Cuts `range` into the fewest blocks of at most `longest`. All but the last have one length, a
/// multiple of `unit` if `longest` is.
pub fn blocks(range: Range<usize>, longest: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let count = range.len().div_ceil(longest).max(1);
    let length = range.len().div_ceil(count).next_multiple_of(unit).clamp(1, longest);
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

/// Those columns of a matrix, as a contiguous one.
pub fn columns(x: &Tensor, columns: Range<usize>) -> Result<Tensor> {
    x.narrow(1, columns.start, columns.len())?.contiguous()
}

/// Those rows of a contiguous tensor, in that order.
pub fn rows_of(x: &Tensor, rows: impl IntoIterator<Item = usize>) -> Result<Tensor> {
    x.index_select(&generic::indices(rows, x.device())?, 0)
}
