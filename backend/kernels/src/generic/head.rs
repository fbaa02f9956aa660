//! The reductions over the vocabulary. Only a few numbers for each token leave the device.

use super::joined;
use crate::{Drift, Matrix, Shift, Summary, blocks};
use candle_core::{D, DType, Result, Tensor};
use candle_nn::ops::log_softmax;
use routescope_shared::lens::{Prediction, TOP_TOKENS};
use std::ops::Range;

/// Rows of logits held at once.
const BLOCK_ROWS: usize = 512;
/// Rows of the head that are widened to f32 at once.
const WIDENED_ROWS: usize = 16_384;

pub fn nll(x: &Tensor, head: &Matrix, scale: f32, targets: &[u32]) -> Result<Vec<f32>> {
    let rows = targets.len();
    let targets = Tensor::from_slice(targets, (rows, 1), x.device())?;
    let block_nll = |block: Range<usize>| {
        let logits = (head.generic().multiply(&x.narrow(0, block.start, block.len())?)? * f64::from(scale))?;
        log_softmax(&logits, D::Minus1)?.gather(&targets.narrow(0, block.start, block.len())?, 1)?.neg()
    };
    joined(blocks(0..rows, BLOCK_ROWS, 1).map(block_nll), 0)?.squeeze(1)?.to_vec1()
}

/// The logits are f32 at every precision: rounding them to 16 bits would swamp a small divergence.
pub fn summaries(x: &Tensor, head: &Matrix, scale: f32, targets: &[u32]) -> Result<Vec<Summary>> {
    let (head, mut summaries) = (head.generic().widened(0..head.generic().outputs)?, Vec::new());
    for block in blocks(0..targets.len(), BLOCK_ROWS, 1) {
        let x = x.narrow(0, block.start, block.len())?.to_dtype(head.dtype())?.to_dtype(DType::F32)?;
        let tile =
            |ids: Range<usize>| x.matmul(&head.narrow(0, ids.start, ids.len())?.to_dtype(DType::F32)?.t()?);
        let logits = joined(blocks(0..head.dim(0)?, WIDENED_ROWS, 1).map(tile), 1)?;
        let peaks = logits.max_keepdim(1)?;
        let exponents = (logits.broadcast_sub(&peaks)? * f64::from(scale))?;
        let weights = exponents.exp()?;
        let targets = Tensor::from_slice(&targets[block.clone()], (block.len(), 1), x.device())?;
        let columns =
            [peaks, sum_by_row(&weights)?, sum_by_row(&(weights * exponents)?)?, logits.gather(&targets, 1)?];
        let rows = Tensor::cat(&columns, 1)?.to_vec2::<f32>()?.into_iter().zip(logits.argmax(1)?.to_vec1()?);
        summaries.extend(rows.map(|(row, top)| Summary {
            scale,
            top,
            peak: row[0],
            total: row[1],
            moment: row[2],
            target: row[3],
        }));
    }
    Ok(summaries)
}

/// Summed in f64, because a running f32 sum drops the many small terms of a vocabulary.
fn sum_by_row(x: &Tensor) -> Result<Tensor> {
    x.to_dtype(DType::F64)?.sum_keepdim(1)?.to_dtype(DType::F32)
}

pub fn likeliest(logits: &Tensor) -> Result<Vec<Option<u32>>> {
    let zeros_or_nans = (logits * 0.0)?.sum(1)?.to_vec1::<f32>()?;
    let rows = logits.argmax(1)?.to_vec1::<u32>()?.into_iter().zip(zeros_or_nans);
    Ok(rows.map(|(top, check)| check.is_finite().then_some(top)).collect())
}

/// From some of the logits that each row's summary was made of.
pub fn probabilities(logits: &Tensor, summaries: &[Summary]) -> Result<Tensor> {
    let column =
        |of: fn(&Summary) -> f32| Tensor::from_iter(summaries.iter().map(of), logits.device())?.unsqueeze(1);
    let exponents =
        logits.broadcast_sub(&column(|row| row.peak)?)?.broadcast_mul(&column(|row| row.scale)?)?;
    exponents.exp()?.broadcast_div(&column(|row| row.total)?)
}

pub fn drift(moves: &Tensor, expected_rows: &Tensor) -> Result<Drift> {
    Ok(Drift {
        total: moves.sum(0)?.to_vec1()?,
        expected_logit: (moves * expected_rows)?.to_dtype(DType::F64)?.sum_all()?.to_scalar()?,
    })
}

/// From scaled logits. Rows past the end of `targets` have no true token.
pub fn predictions(logits: &Tensor, targets: &[u32]) -> Result<Vec<Prediction>> {
    let ((rows, vocabulary), device) = (logits.dims2()?, logits.device());
    let logs = log_softmax(logits, D::Minus1)?;
    let padded = Tensor::from_iter((0..rows).map(|row| targets.get(row).copied().unwrap_or(0)), device)?;
    let target = logs.gather(&padded.unsqueeze(1)?, 1)?;
    let above = logs.broadcast_gt(&target)?.to_dtype(DType::F32)?.sum_keepdim(1)?;
    // candle's sort needs a row to fit in shared memory, so the best are taken out one by one.
    let (ids, mut left) = (Tensor::arange(0, vocabulary as u32, device)?.unsqueeze(0)?, logs.clone());
    let mut tops = Vec::new();
    for _ in 0..TOP_TOKENS {
        let top = left.argmax_keepdim(1)?;
        left = (left - (ids.broadcast_eq(&top)?.to_dtype(DType::F32)? * 1e30)?)?;
        tops.push(top);
    }
    let tops = Tensor::cat(&tops, 1)?;
    let numbers = Tensor::cat(&[target, above, logs.gather(&tops, 1)?.exp()?], 1)?.to_vec2::<f32>()?;
    let predict = |(row, (numbers, ids)): (usize, (Vec<f32>, Vec<u32>))| Prediction {
        top_ids: std::array::from_fn(|place| ids[place]),
        top_probabilities: std::array::from_fn(|place| numbers[2 + place]),
        rank: if row < targets.len() { 1 + numbers[1] as u32 } else { 0 },
        nll: if row < targets.len() { -numbers[0] } else { 0.0 },
    };
    Ok(numbers.into_iter().zip(tops.to_vec2()?).enumerate().map(predict).collect())
}

/// From scaled logits.
pub fn shifts(logits: &Tensor, other: &Tensor) -> Result<Vec<Shift>> {
    let (logs, other_logs) = (log_softmax(logits, D::Minus1)?, log_softmax(other, D::Minus1)?);
    let kl = sum_by_row(&(logs.exp()? * (&logs - other_logs)?)?)?;
    let agrees = other.gather(&logits.argmax_keepdim(1)?, 1)?.eq(&other.max_keepdim(1)?)?;
    let rows = Tensor::cat(&[kl, agrees.to_dtype(DType::F32)?], 1)?.to_vec2::<f32>()?;
    Ok(rows.iter().map(|row| Shift { kl: row[0], agrees: row[1] > 0.0 }).collect())
}
