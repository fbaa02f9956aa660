//! Reductions that need all of a token's logits at once. They hold those of one block of tokens.

use crate::cpu::{self, vector};
use crate::{Backend, Matrix, blocks, generic};
use candle_core::{Result, Tensor};
use rayon::prelude::*;
use routescope_shared::lens::{Prediction, TOP_TOKENS};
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
            match self {
                Self::Cpu(_) => predictions.par_extend(
                    (logits.to_vec2()?.into_par_iter().enumerate())
                        .map(|(row, logits)| predict(logits, scale, targets.get(row).copied())),
                ),
                Self::Generic(_) => {
                    predictions.extend(generic::predictions(&(logits * f64::from(scale))?, targets)?);
                }
            }
        }
        Ok(predictions)
    }

    /// For each row, from the prediction of `x` to that of `other`.
    pub fn shifts(&self, x: &Tensor, other: &Tensor, head: &Matrix, scale: f32) -> Result<Vec<Shift>> {
        let mut shifts = Vec::new();
        for block in blocks(0..x.dim(0)?, BLOCK_TOKENS, 1) {
            let (logits, other) = (self.logits(x, head, &block)?, self.logits(other, head, &block)?);
            match self {
                Self::Cpu(_) => shifts.par_extend(
                    (logits.to_vec2()?.into_par_iter().zip(other.to_vec2()?))
                        .map(|(logits, other)| shift(logits, other, scale)),
                ),
                Self::Generic(_) => {
                    shifts.extend(generic::shifts(
                        &(logits * f64::from(scale))?,
                        &(other * f64::from(scale))?,
                    )?);
                }
            }
        }
        Ok(shifts)
    }

    /// Each row's likeliest token, the lowest id among equals; `None` if a logit is not finite.
    pub fn likeliest(&self, x: &Tensor, head: &Matrix) -> Result<Vec<Option<u32>>> {
        let mut tokens = Vec::new();
        for block in blocks(0..x.dim(0)?, BLOCK_TOKENS, 1) {
            let logits = self.logits(x, head, &block)?;
            match self {
                Self::Cpu(_) => tokens.extend(cpu::likeliest(&logits)?),
                Self::Generic(_) => {
                    let zeros_or_nans = (&logits * 0.0)?.sum(1)?.to_vec1::<f32>()?;
                    let rows = logits.argmax(1)?.to_vec1::<u32>()?.into_iter().zip(zeros_or_nans);
                    tokens.extend(rows.map(|(top, check)| check.is_finite().then_some(top)));
                }
            }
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

fn predict(mut logits: Vec<f32>, scale: f32, target: Option<u32>) -> Prediction {
    let top = highest::<TOP_TOKENS>(logits.iter().copied());
    let (peak, target) = (top[0].1, target.map(|id| logits[id as usize]));
    let rank =
        target.map_or(0, |target| 1 + logits.iter().map(|&logit| u32::from(logit > target)).sum::<u32>());
    let total = vector::exponentiate(&mut logits, peak, scale);
    Prediction {
        top_ids: top.map(|(id, _)| id),
        top_probabilities: top.map(|(_, logit)| ((logit - peak) * scale).exp() / total),
        rank,
        nll: target.map_or(0.0, |target| (peak - target) * scale + total.ln()),
    }
}

fn shift(mut logits: Vec<f32>, mut other: Vec<f32>, scale: f32) -> Shift {
    let (peak, other_peak) = (vector::largest(&logits), vector::largest(&other));
    let agrees = logits.iter().position(|&logit| logit == peak).is_some_and(|top| other[top] == other_peak);
    let gaps: Vec<f32> = logits.iter().zip(&other).map(|(a, b)| (a - peak) - (b - other_peak)).collect();
    let total = f64::from(vector::exponentiate(&mut logits, peak, scale));
    let other_total = f64::from(vector::exponentiate(&mut other, other_peak, scale));
    let weighted: f64 = logits.iter().zip(gaps).map(|(weight, gap)| f64::from(weight * gap)).sum();
    Shift { kl: (weighted / total * f64::from(scale) + (other_total / total).ln()) as f32, agrees }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prediction_and_a_divergence_small_enough_to_check_by_hand() {
        let doubled_logs = |weights: [f32; 6]| weights.map(|weight| 2.0 * weight.ln()).to_vec();
        let logits = doubled_logs([1.0, 8.0, 2.0, 4.0, 0.25, 0.75]);
        let prediction = predict(logits.clone(), 0.5, Some(2));
        assert_eq!((prediction.top_ids, prediction.rank), ([1, 3, 2, 0, 5], 3));
        assert!(
            (prediction.top_probabilities[0] - 0.5).abs() < 1e-6 && (prediction.nll - 8f32.ln()).abs() < 1e-6
        );
        // 1/2 ln 2 + 1/4 ln (1/2).
        let swapped = doubled_logs([1.0, 4.0, 2.0, 8.0, 0.25, 0.75]);
        let Shift { kl, agrees } = shift(logits.clone(), swapped, 0.5);
        assert!((kl - 2f32.ln() / 4.0).abs() < 1e-6 && !agrees);
        assert_eq!(shift(logits.clone(), logits, 0.5), Shift { kl: 0.0, agrees: true });
    }
}
