//! Comparing many predictions with one, without holding the logits of either.
//!
//! With logits `z = scale * head(x)`, `KL(p || q) = lse(z_q) - lse(z_p) - scale * (x_q - x_p) . e`,
//! where `e` is the mean of the head's rows under `p`. The terms nearly cancel, so all of them use the
//! operands as the head's product rounds them. That makes it the divergence of two real distributions.

use crate::{Backend, Matrix, Precision, cpu, generic};
use candle_core::{DType, Result, Tensor};

/// One position's softmax. Logits here are before the scale.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub(crate) scale: f32,
    /// The likeliest token, the lowest id among equals.
    pub top: u32,
    /// Its logit.
    pub(crate) peak: f32,
    /// The sum of `exp(a)`, where `a = scale * (logit - peak)`.
    pub(crate) total: f32,
    /// The sum of `a * exp(a)`.
    pub(crate) moment: f32,
    /// The target's logit.
    pub(crate) target: f32,
}

/// All in nats.
impl Summary {
    pub fn nll(&self) -> f32 {
        (self.peak - self.target) * self.scale + self.total.ln()
    }

    pub fn entropy(&self) -> f32 {
        self.total.ln() - self.moment / self.total
    }

    pub fn log_sum_exp(&self) -> f64 {
        f64::from(self.peak) * f64::from(self.scale) + f64::from(self.total).ln()
    }
}

/// How the head's inputs moved, summed over the positions.
pub struct Drift {
    /// `[width]`.
    pub total: Vec<f32>,
    /// Of each position's move times its expected row.
    pub expected_logit: f64,
}

impl Backend {
    /// Of `softmax(scale * head(x))`, row by row.
    pub fn summaries(&self, x: &Tensor, head: &Matrix, scale: f32, targets: &[u32]) -> Result<Vec<Summary>> {
        match self {
            Self::Cpu(_) => cpu::summaries(x, head.packed(), scale, targets),
            Self::Generic(_) => generic::summaries(x, head, scale, targets),
        }
    }

    /// The values that a product at this precision takes the rows of `x` for, as f32.
    pub fn rounded(&self, x: &Tensor, precision: Precision) -> Result<Tensor> {
        match self {
            Self::Cpu(isa) => cpu::rounded(&x.to_dtype(DType::F32)?, isa.kernel(precision).operand),
            Self::Generic(device) => {
                x.to_device(device)?.to_dtype(generic::dtype(precision))?.to_dtype(DType::F32)
            }
        }
    }

    /// `[positions, width]`: the sum of some `rows` of the head, each times its token's probability
    /// at that position. Both tensors are [rounded](Self::rounded).
    pub fn expected_rows(&self, x: &Tensor, summaries: &[Summary], rows: &Tensor) -> Result<Tensor> {
        let logits = self.linear(x, &self.matrix(rows, Precision::Exact)?)?;
        let probabilities = match self {
            Self::Cpu(_) => cpu::probabilities(&logits, summaries)?,
            Self::Generic(_) => generic::probabilities(&logits, summaries)?,
        };
        self.linear(&probabilities, &self.matrix(&rows.t()?.contiguous()?, Precision::Exact)?)
    }

    /// All three are `[positions, width]`, and the first two are [rounded](Self::rounded).
    pub fn drift(&self, before: &Tensor, after: &Tensor, expected_rows: &Tensor) -> Result<Drift> {
        let moves = self.add_scaled(after, before, -1.0)?;
        match self {
            Self::Cpu(_) => cpu::drift(&moves, expected_rows),
            Self::Generic(_) => generic::drift(&moves, expected_rows),
        }
    }
}
