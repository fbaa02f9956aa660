//! The reductions over the vocabulary.

use super::operand::Rows;
use super::{Packed, map_rows, rows_in, vector, with_values};
use crate::{Drift, Summary};
use candle_core::{Result, Tensor};
use rayon::prelude::*;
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
    with_values(moves, |moves| {
        with_values(expected_rows, |expected_rows| {
            let (mut drift, mut products) =
                (Drift { total: vec![0.0; width], expected_logit: 0.0 }, vec![0.0; width]);
            for (moved, expected) in moves.chunks(width).zip(expected_rows.chunks(width)) {
                vector::add_scaled(&mut drift.total, moved, 1.0);
                vector::scaled_product(&mut products, moved, 1.0, expected);
                drift.expected_logit += f64::from(vector::sum(&products));
            }
            drift
        })
    })?
}
