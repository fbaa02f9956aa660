//! The decoder's coarse operations on candle tensors.
//!
//! Activations are contiguous f32 `[tokens, width]` tensors, with many sequences end to end. On a
//! CPU each operation is fused and vectorised, and a token's result depends neither on the other
//! sequences nor on the number of threads. On other devices it is made of candle's operations.

mod cpu;
mod generic;
mod readout;
mod summary;
#[cfg(test)]
mod tests;

use candle_core::{DType, Device, Result, Tensor, bail};
use std::ops::Range;

pub use cpu::Isa;
pub use readout::{Shift, highest};
pub use summary::{Drift, Summary};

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

/// An `[outputs, inputs]` weight, laid out for the backend that made it.
pub enum Matrix {
    Packed(cpu::Packed),
    Tensor(Tensor),
}

/// `down(silu(gate(x)) * up(x))`.
pub struct GatedMlp {
    /// The rows of `gate`, then those of `up`.
    pub gate_up: Matrix,
    pub down: Matrix,
}

/// Causal attention with grouped keys and rotary positions.
pub struct Attention<'a> {
    pub heads: usize,
    pub key_heads: usize,
    pub head_width: usize,
    /// Multiplies each query-key product.
    pub scale: f32,
    /// `[positions, head_width / 2]`. Channel `j` turns with channel `j + head_width / 2`.
    pub cos: &'a Tensor,
    pub sin: &'a Tensor,
    /// The tokens of each sequence. Together they cover the input, in order.
    pub sequences: &'a [Range<usize>],
    /// For each sequence, how many of its first tokens give keys and values but get no output.
    pub settled: &'a [usize],
}

/// What one layer's attention keeps of a sequence's tokens so far. A clone continues by itself.
#[derive(Clone, Default)]
pub struct Past {
    tokens: usize,
    /// On a CPU, by key head.
    packed: Vec<cpu::Memory>,
    /// Elsewhere, the rotated keys and then the values: `[2 * key_heads, tokens, head_width]`.
    tensor: Option<Tensor>,
}

impl Past {
    /// Its memory grows in steps of at most this many tokens: the widest kernel's panel.
    pub const GROWTH_TOKENS: usize = 64;
}

/// Which experts each token goes to.
pub struct Assignment<'a> {
    pub top_k: usize,
    /// `[tokens, top_k]`, ascending along the last axis.
    pub experts: &'a [u16],
    /// What each slot's output is multiplied by.
    pub weights: &'a [f32],
    /// By expert id. One that no token uses may be `None`.
    pub mlps: &'a [Option<&'a GatedMlp>],
}

impl Assignment<'_> {
    /// For each expert that `tokens` use, in id order: its weights and its slots.
    fn by_expert(&self, tokens: Range<usize>) -> Vec<(&GatedMlp, Vec<usize>)> {
        let mut slots = vec![Vec::new(); self.mlps.len()];
        for slot in tokens.start * self.top_k..tokens.end * self.top_k {
            slots[usize::from(self.experts[slot])].push(slot);
        }
        let used = self.mlps.iter().zip(slots).filter(|(_, slots)| !slots.is_empty());
        used.map(|(mlp, slots)| (mlp.expect("an expert with tokens is loaded"), slots)).collect()
    }
}

impl Backend {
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
                format!("{name} {}", generic_dtype(precision).as_str())
            }
        }
    }

    /// Prepares a bf16, f16 or f32 weight that is in host memory.
    pub fn matrix(&self, weight: &Tensor, precision: Precision) -> Result<Matrix> {
        Ok(match self {
            Self::Cpu(isa) => Matrix::Packed(cpu::Packed::new(weight, isa.kernel(precision))?),
            Self::Generic(device) => {
                Matrix::Tensor(weight.to_device(device)?.to_dtype(generic_dtype(precision))?)
            }
        })
    }

    pub fn rms_norm(&self, x: &Tensor, weight: &Tensor, epsilon: f32) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::rms_norm(x, weight, epsilon),
            Self::Generic(_) => candle_nn::ops::rms_norm(x, weight, epsilon),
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
            Self::Generic(_) => generic::linear(x, matrix),
        }
    }

    /// From `[tokens, queries + keys + values]`, before rotation, to `[tokens, heads * head_width]`
    /// without the settled tokens. Memory grows linearly with a sequence's length.
    ///
    /// Each sequence follows its past, and is appended to it.
    pub fn attention(&self, qkv: &Tensor, attention: &Attention, pasts: &mut [&mut Past]) -> Result<Tensor> {
        assert_eq!(pasts.len(), attention.sequences.len());
        if qkv.dim(1)? != (attention.heads + 2 * attention.key_heads) * attention.head_width {
            bail!("attention: {:?} does not hold the stated heads", qkv.shape());
        }
        match self {
            Self::Cpu(isa) => cpu::attention(qkv, attention, pasts, isa.kernel(Precision::Exact)),
            Self::Generic(_) => generic::attention(qkv, attention, pasts),
        }
    }

    /// The input of the MLP's `down`.
    pub fn mlp_activations(&self, x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::mlp_activations(x, mlp),
            Self::Generic(_) => generic::mlp_activations(x, mlp),
        }
    }

    pub fn gated_mlp(&self, x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
        match self {
            Self::Cpu(_) => cpu::gated_mlp(x, mlp),
            Self::Generic(_) => generic::gated_mlp(x, mlp),
        }
    }

    /// Each token's weighted sum of its experts, and the L2 norm of each slot's unweighted output.
    pub fn experts(&self, x: &Tensor, assignment: &Assignment) -> Result<(Tensor, Vec<f32>)> {
        match self {
            Self::Cpu(_) => cpu::experts(x, assignment),
            Self::Generic(_) => generic::experts(x, assignment),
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

fn generic_dtype(precision: Precision) -> DType {
    match precision {
        Precision::Fast => DType::BF16,
        Precision::Exact => DType::F32,
    }
}

impl Matrix {
    fn packed(&self) -> &cpu::Packed {
        let Self::Packed(packed) = self else { panic!("a matrix of another backend") };
        packed
    }

    fn tensor(&self) -> &Tensor {
        let Self::Tensor(tensor) = self else { panic!("a matrix of another backend") };
        tensor
    }
}

/// Cuts `range` into the fewest blocks of at most `longest`. All but the last have one length, a
/// multiple of `unit` if `longest` is.
pub fn blocks(range: Range<usize>, longest: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
    let count = range.len().div_ceil(longest).max(1);
    let length = range.len().div_ceil(count).next_multiple_of(unit).clamp(1, longest);
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}
