//! Reductions that need all of a token's logits at once. They hold those of one block of tokens.

use crate::{Backend, Matrix, blocks, cpu, generic};
use candle_core::{Result, Tensor};
use routescope_shared::lens::Prediction;
use std::ops::Range;

const BLOCK_TOKENS: usize = 192;

/// How one position's prediction differs between two runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shift {
    /// The KL divergence from the first to the second, in nats.
    pub kl: f32,
    /// Whether the likeliest token is the same.
    pub agrees: bool,
}

impl Backend {
    /// From the logits `scale * head(x)`. Rows past the end of `targets` have no true token.
    pub fn predictions(
        &self,
        x: &Tensor,
        head: &Matrix,
        scale: f32,
        targets: &[u32],
    ) -> Result<Vec<Prediction>> {
        let mut predictions = Vec::new();
        for block in blocks(0..x.dim(0)?, BLOCK_TOKENS, 1) {
            let (logits, targets) =
                (self.logits(x, head, &block)?, &targets[block.start.min(targets.len())..]);
            predictions.extend(match self {
                Self::Cpu(_) => cpu::predictions(&logits, scale, targets)?,
                Self::Generic(_) => generic::predictions(&(logits * f64::from(scale))?, targets)?,
            });
        }
        Ok(predictions)
    }

    /// For each row, from the prediction of `x` to that of `other`.
    pub fn shifts(&self, x: &Tensor, other: &Tensor, head: &Matrix, scale: f32) -> Result<Vec<Shift>> {
        let mut shifts = Vec::new();
        for block in blocks(0..x.dim(0)?, BLOCK_TOKENS, 1) {
            let (logits, other) = (self.logits(x, head, &block)?, self.logits(other, head, &block)?);
            shifts.extend(match self {
                Self::Cpu(_) => cpu::shifts(&logits, &other, scale)?,
                Self::Generic(_) => {
                    generic::shifts(&(logits * f64::from(scale))?, &(other * f64::from(scale))?)?
                }
            });
        }
        Ok(shifts)
    }

    /// Each row's likeliest token, the lowest id among equals; `None` if a logit is not finite.
    pub fn likeliest(&self, x: &Tensor, head: &Matrix) -> Result<Vec<Option<u32>>> {
        let mut tokens = Vec::new();
        for block in blocks(0..x.dim(0)?, BLOCK_TOKENS, 1) {
            let logits = self.logits(x, head, &block)?;
            tokens.extend(match self {
                Self::Cpu(_) => cpu::likeliest(&logits)?,
                Self::Generic(_) => generic::likeliest(&logits)?,
            });
        }
        Ok(tokens)
    }

    fn logits(&self, x: &Tensor, head: &Matrix, rows: &Range<usize>) -> Result<Tensor> {
        self.linear(&x.narrow(0, rows.start, rows.len())?, head)
    }
}

/// The `COUNT` highest values with their indices, the highest first.
pub fn highest<const COUNT: usize>(values: impl Iterator<Item = f32>) -> [(u32, f32); COUNT] {
    let mut top = [(0, f32::MIN); COUNT];
    for (id, value) in (0..).zip(values) {
        if value > top[COUNT - 1].1 {
            let place = top.partition_point(|best| best.1 >= value);
            top[place..].rotate_right(1);
            top[place] = (id, value);
        }
    }
    top
}
