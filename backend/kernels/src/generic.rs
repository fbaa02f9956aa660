//! The operations made of candle's own, for GPUs. Tests also run them on candle's CPU device.

use crate::{Assignment, Attention, GatedMlp, Matrix, Past, Summary, blocks};
use candle_core::{D, DType, Result, Tensor};
use candle_nn::ops::{log_softmax, softmax_last_dim};
use std::ops::Range;

/// Rows of attention scores or logits held at once.
const BLOCK_ROWS: usize = 512;
/// Rows of the head that are widened to f32 at once.
const WIDENED_ROWS: usize = 16_384;

pub fn add_to_rows(x: &Tensor, additions: &[(Range<usize>, &[f32])]) -> Result<Tensor> {
    let (mut places, mut sources, mut vectors) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (rows, vector)) in (0u32..).zip(additions) {
        places.extend(rows.clone().map(|row| row as u32));
        sources.resize(places.len(), index);
        vectors.extend_from_slice(vector);
    }
    let vectors = Tensor::from_vec(vectors, (additions.len(), x.dim(1)?), x.device())?;
    let added = vectors.index_select(&Tensor::new(sources, x.device())?, 0)?;
    x.index_add(&Tensor::new(places, x.device())?, &added, 0)
}

pub fn linear(x: &Tensor, matrix: &Matrix) -> Result<Tensor> {
    let weight = matrix.tensor();
    x.to_dtype(weight.dtype())?.matmul(&weight.t()?)?.to_dtype(DType::F32)
}

pub fn mlp_activations(x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
    let halves = linear(x, &mlp.gate_up)?.chunk(2, 1)?;
    halves[0].silu()? * &halves[1]
}

pub fn gated_mlp(x: &Tensor, mlp: &GatedMlp) -> Result<Tensor> {
    linear(&mlp_activations(x, mlp)?, &mlp.down)
}

pub fn attention(qkv: &Tensor, attention: &Attention, pasts: &mut [&mut Past]) -> Result<Tensor> {
    let &Attention { heads, key_heads, head_width, scale, cos, sin, sequences, settled } = attention;
    let positions = Tensor::arange(0, cos.dim(0)? as u32, qkv.device())?;
    let mut outputs = Vec::new();
    for ((sequence, &settled), past) in sequences.iter().zip(settled).zip(pasts) {
        let (earlier, length) = (past.tokens, sequence.len());
        let (cos, sin) = (&cos.narrow(0, earlier, length)?, &sin.narrow(0, earlier, length)?);
        let by_head =
            qkv.narrow(0, sequence.start, length)?.reshape((length, (), head_width))?.transpose(0, 1)?;
        let unrotated = by_head.narrow(0, 0, heads + key_heads)?.unsqueeze(0)?.contiguous()?;
        let rotated = candle_nn::rotary_emb::rope(&unrotated, cos, sin)?.squeeze(0)?;
        let (queries, keys) = (rotated.narrow(0, 0, heads)?, rotated.narrow(0, heads, key_heads)?);
        let mut memory = Tensor::cat(&[keys, by_head.narrow(0, heads + key_heads, key_heads)?], 0)?;
        if let Some(earlier) = &past.tensor {
            memory = Tensor::cat(&[earlier, &memory], 1)?;
        }
        let (keys, values) = (memory.narrow(0, 0, key_heads)?, memory.narrow(0, key_heads, key_heads)?);
        (past.tokens, past.tensor) = (earlier + length, Some(memory));
        for block in blocks(settled..length, BLOCK_ROWS, 1) {
            let (rows, seen) = (block.len(), earlier + block.end);
            // The query heads of one key head are stacked, so that keys need not be repeated.
            let stacked = queries.narrow(1, block.start, rows)?.reshape((key_heads, (), head_width))?;
            let scores =
                (stacked * f64::from(scale))?.matmul(&keys.narrow(1, 0, seen)?.contiguous()?.t()?)?;
            let query_positions = positions.narrow(0, earlier + block.start, rows)?.unsqueeze(1)?;
            let future = positions.narrow(0, 0, seen)?.unsqueeze(0)?.broadcast_gt(&query_positions)?;
            let mask = (future.to_dtype(DType::F32)? * -1e30)?;
            let weights = softmax_last_dim(&scores.reshape((heads, rows, seen))?.broadcast_add(&mask)?)?;
            let mixed =
                weights.reshape((key_heads, (), seen))?.matmul(&values.narrow(1, 0, seen)?.contiguous()?)?;
            outputs.push(mixed.reshape((heads, rows, head_width))?.transpose(0, 1)?.reshape((rows, ()))?);
        }
    }
    Tensor::cat(&outputs, 0)
}

/// The slots' order goes to the device once, and the norms come back once.
pub fn experts(x: &Tensor, assignment: &Assignment) -> Result<(Tensor, Vec<f32>)> {
    let (tokens, width) = x.dims2()?;
    let (top_k, device) = (assignment.top_k, x.device());
    let groups = assignment.by_expert(0..tokens);
    let sorted: Vec<usize> = groups.iter().flat_map(|(_, slots)| slots).copied().collect();
    let mut place_of_slot = vec![0u32; sorted.len()];
    for (place, &slot) in sorted.iter().enumerate() {
        place_of_slot[slot] = place as u32;
    }
    let token_at_place = Tensor::from_iter(sorted.iter().map(|slot| (slot / top_k) as u32), device)?;
    let inputs = x.index_select(&token_at_place, 0)?;

    let (mut outputs, mut start) = (Vec::new(), 0);
    for (mlp, slots) in &groups {
        outputs.push(gated_mlp(&inputs.narrow(0, start, slots.len())?, mlp)?);
        start += slots.len();
    }
    let outputs = Tensor::cat(&outputs, 0)?.index_select(&Tensor::new(place_of_slot, device)?, 0)?;
    let norms = outputs.sqr()?.sum(1)?.sqrt()?.to_vec1()?;
    let weights = Tensor::from_slice(assignment.weights, (tokens, 1, top_k), device)?;
    Ok((weights.matmul(&outputs.reshape((tokens, top_k, width))?)?.squeeze(1)?, norms))
}

pub fn nll(x: &Tensor, head: &Matrix, scale: f32, targets: &[u32]) -> Result<Vec<f32>> {
    let rows = targets.len();
    let targets = Tensor::from_slice(targets, (rows, 1), x.device())?;
    let block_nll = |block: Range<usize>| {
        let logits = (linear(&x.narrow(0, block.start, block.len())?, head)? * f64::from(scale))?;
        log_softmax(&logits, D::Minus1)?.gather(&targets.narrow(0, block.start, block.len())?, 1)?.neg()
    };
    let parts = blocks(0..rows, BLOCK_ROWS, 1).map(block_nll).collect::<Result<Vec<_>>>()?;
    Tensor::cat(&parts, 0)?.squeeze(1)?.to_vec1()
}

/// The logits are f32 at every precision: rounding them to 16 bits would swamp a small divergence.
pub fn summaries(x: &Tensor, head: &Matrix, scale: f32, targets: &[u32]) -> Result<Vec<Summary>> {
    let (head, mut summaries) = (head.tensor(), Vec::new());
    for block in blocks(0..targets.len(), BLOCK_ROWS, 1) {
        let x = x.narrow(0, block.start, block.len())?.to_dtype(head.dtype())?.to_dtype(DType::F32)?;
        let tile =
            |ids: Range<usize>| x.matmul(&head.narrow(0, ids.start, ids.len())?.to_dtype(DType::F32)?.t()?);
        let logits =
            Tensor::cat(&blocks(0..head.dim(0)?, WIDENED_ROWS, 1).map(tile).collect::<Result<Vec<_>>>()?, 1)?;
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
