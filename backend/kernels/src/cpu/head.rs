//! The reductions over the vocabulary.

use super::operand::Rows;
use super::{Packed, map_rows, rows_in, vector, with_all_values, with_values};
use crate::{Drift, Shift, Summary, highest};
use candle_core::{Result, Tensor};
use rayon::prelude::*;
use routescope_shared::lens::{Prediction, TOP_TOKENS};
use std::ops::Range;

/// Logits held at once for each token. A multiple of every kernel's width.
const TILE_COLUMNS: usize = 512;

pub fn summaries(x: &Tensor, head: &Packed, scale: f32, targets: &[u32]) -> Result<Vec<Summary>> {
    let (tokens, width) = x.dims2()?;
    let empty = Summary { scale, top: 0, peak: f32::MIN, total: 0.0, moment: 0.0, target: f32::NAN };
    with_values(x, |x| {
        let of_block = |block: Range<usize>| {
            let rows = Rows::encoded(head.operand(), width, rows_in(x, width, block.clone()));
            let rows = rows.all();
            let (mut logits, mut summaries) =
                (vec![0.0; block.len() * TILE_COLUMNS], vec![empty; block.len()]);
            for start in (0..head.outputs).step_by(TILE_COLUMNS) {
                let columns = start..head.outputs.min(start + TILE_COLUMNS);
                head.multiply(&rows, columns.clone(), &mut logits);
                let tokens = summaries.iter_mut().zip(&targets[block.clone()]);
                for ((summary, &target), logits) in tokens.zip(logits.chunks(columns.len())) {
                    if columns.contains(&(target as usize)) {
                        summary.target = logits[target as usize - start];
                    }
                    include(summary, start, logits);
                }
            }
            summaries
        };
        let blocks: Vec<_> = head.shared_blocks(tokens).collect();
        blocks.into_par_iter().with_max_len(1).flat_map_iter(of_block).collect()
    })
}

/// Adds the tokens from `first_id` on to a summary of those before.
fn include(summary: &mut Summary, first_id: usize, logits: &[f32]) {
    let peak = vector::largest(logits);
    if peak > summary.peak {
        // Bounded so that the first tile's fall, from the lowest f32, cannot make 0 times infinity.
        let fall = ((summary.peak - peak) * summary.scale).max(f32::MIN);
        summary.total *= fall.exp();
        summary.moment = summary.moment * fall.exp() + summary.total * fall;
        (summary.peak, summary.top) = (peak, (first_id + place_of(peak, logits)) as u32);
    }
    let (total, moment) = vector::exponential_sums(logits, summary.peak, summary.scale);
    summary.total += total;
    summary.moment += moment;
}

fn place_of(peak: f32, logits: &[f32]) -> usize {
    logits.iter().position(|&logit| logit == peak).unwrap_or(0)
}

pub fn likeliest(logits: &Tensor) -> Result<Vec<Option<u32>>> {
    let vocabulary = logits.dim(1)?;
    let of_row = |row: &[f32]| vector::is_finite(row).then(|| place_of(vector::largest(row), row) as u32);
    with_values(logits, |logits| logits.par_chunks(vocabulary).map(of_row).collect())
}

/// From some of the logits that each row's summary was made of.
pub fn probabilities(logits: &Tensor, summaries: &[Summary]) -> Result<Tensor> {
    map_rows(logits, logits.dim(1)?, |row, logits, out| {
        let Summary { peak, scale, total, .. } = summaries[row];
        out.copy_from_slice(logits);
        vector::exponentiate(out, peak, scale);
        out.iter_mut().for_each(|weight| *weight /= total);
    })
}

pub fn drift(moves: &Tensor, expected_rows: &Tensor) -> Result<Drift> {
    let width = moves.dim(1)?;
    with_all_values([moves, expected_rows], |[moves, expected_rows]| {
        let mut drift = Drift { total: vec![0.0; width], expected_logit: 0.0 };
        let mut products = vec![0.0; width];
        for (moved, expected) in moves.chunks(width).zip(expected_rows.chunks(width)) {
            vector::add_scaled(&mut drift.total, moved, 1.0);
            vector::scaled_product(&mut products, moved, 1.0, expected);
            drift.expected_logit += f64::from(vector::sum(&products));
        }
        drift
    })
}

/// Rows past the end of `targets` have no true token.
pub fn predictions(logits: &Tensor, scale: f32, targets: &[u32]) -> Result<Vec<Prediction>> {
    let rows = logits.to_vec2()?.into_par_iter().enumerate();
    Ok(rows.map(|(row, logits)| predict(logits, scale, targets.get(row).copied())).collect())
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

pub fn shifts(logits: &Tensor, other: &Tensor, scale: f32) -> Result<Vec<Shift>> {
    let rows = logits.to_vec2()?.into_par_iter().zip(other.to_vec2()?);
    Ok(rows.map(|(logits, other)| shift(logits, other, scale)).collect())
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
