//! The parts of attention over one shared vector.

use super::{HIDDEN, hiding, indices, joined};
use crate::{Entries, Latent, Pooling, Turn, blocks, columns};
use candle_core::{DType, Result, Tensor};
use candle_nn::ops::{softmax, softmax_last_dim};
use std::ops::Range;

/// Tokens whose scores are held at once, for every head.
const BLOCK_TOKENS: usize = 128;

pub fn turn(x: &Tensor, turn: &Turn) -> Result<Tensor> {
    let (rows, turned) = (x.dim(0)?, 2 * turn.cos.dim(1)?);
    let positions = Tensor::new(turn.positions, x.device())?;
    let angles = |table: &Tensor| table.index_select(&positions, 0)?.unsqueeze(1);
    let sin = (angles(turn.sin)? * if turn.is_reversed { -1.0 } else { 1.0 })?;
    let (heads, still) = (x.reshape(((), turn.head_width))?, turn.head_width - turned);
    let last = columns(&heads, still..turn.head_width)?.reshape((rows, (), 1, turned))?;
    let last = candle_nn::rotary_emb::rope_i(&last, &angles(turn.cos)?, &sin)?.reshape(((), turned))?;
    match still {
        0 => last.reshape(x.shape()),
        _ => Tensor::cat(&[columns(&heads, 0..still)?, last], 1)?.reshape(x.shape()),
    }
}

pub fn pool(x: &Tensor, pooling: &Pooling) -> Result<Tensor> {
    let (tokens, channels) = pooling.offsets.dims2()?;
    let groups = |first: usize| columns(x, first..first + channels)?.reshape(((), tokens, channels));
    let (mut values, mut gates) = (groups(0)?, groups(channels)?.broadcast_add(&pooling.offsets)?);
    if pooling.overlaps {
        let with_previous = |x: &Tensor, before_first: f64| {
            let [early, late] = &x.chunk(2, 2)?[..] else { panic!("two halves") };
            let first = (early.narrow(0, 0, 1)?.zeros_like()? + before_first)?;
            let previous = Tensor::cat(&[first, early.contiguous()?], 0)?.narrow(0, 0, x.dim(0)?)?;
            Tensor::cat(&[previous, late.contiguous()?], 1)
        };
        (values, gates) = (with_previous(&values, 0.0)?, with_previous(&gates, HIDDEN)?);
    }
    (values * softmax(&gates, 1)?)?.sum(1)
}

pub fn choose_entries(queries: &Tensor, weights: &Tensor, keys: Entries, count: usize) -> Result<Tensor> {
    let (entries, width) = keys.vectors.dims2()?;
    let choose = |block: Range<usize>| {
        let of_block = |x: &Tensor| x.narrow(0, block.start, block.len());
        let products = of_block(queries)?.reshape(((), width))?.matmul(&keys.vectors.t()?)?.relu()?;
        let scores =
            of_block(weights)?.unsqueeze(1)?.matmul(&products.reshape((block.len(), (), entries))?)?;
        let scores = (scores.squeeze(1)? + hiding(&unseen(&keys, &block)?)?)?;
        // The sort keeps a row in shared memory, which has room for the longest passage's 8,192 entries.
        let best = columns(&scores.arg_sort_last_dim(false)?, 0..count.min(entries))?;
        scores.zeros_like()?.scatter(&best, &best.ones_like()?.to_dtype(DType::F32)?, 1)
    };
    joined(blocks(0..queries.dim(0)?, BLOCK_TOKENS, 1).map(choose), 0)
}

pub fn latent_attention(queries: &Tensor, latent: &Latent) -> Result<Tensor> {
    let (tokens, heads, device) = (queries.dim(0)?, latent.sinks.dim(0)?, queries.device());
    let (earlier, width) = (latent.recent.dim(0)? - tokens, latent.recent.dim(1)?);
    let attend = |block: Range<usize>| {
        let own = earlier + block.start..earlier + block.end;
        let near = (own.start + 1).saturating_sub(latent.window)..own.end;
        let (own, others) = (indices(own, device)?.unsqueeze(1)?, indices(near.clone(), device)?);
        let distances = own.to_dtype(DType::F32)?.broadcast_sub(&others.to_dtype(DType::F32)?)?;
        let mut masks = vec![hiding(&(distances.lt(0.0)? + distances.ge(latent.window as f64)?)?)?];
        let mut vectors = vec![latent.recent.narrow(0, near.start, near.len())?];
        if let Some(entries) = &latent.entries {
            let mut hidden = unseen(entries, &block)?;
            if let Some(chosen) = latent.chosen {
                hidden = (hidden + chosen.narrow(0, block.start, block.len())?.eq(0.0)?)?;
            }
            masks.push(hiding(&hidden)?);
            vectors.push(entries.vectors.clone());
        }
        let (vectors, mask) = (Tensor::cat(&vectors, 0)?, Tensor::cat(&masks, 1)?.unsqueeze(1)?);
        let (seen, rows) = (vectors.dim(0)?, block.len() * heads);
        let stacked = queries.narrow(0, block.start, block.len())?.reshape((rows, width))?;
        let scores = (stacked.matmul(&vectors.t()?)? / (width as f64).sqrt())?;
        let scores =
            scores.reshape((block.len(), heads, seen))?.broadcast_add(&mask)?.reshape((rows, seen))?;
        let sinks = latent.sinks.broadcast_as((block.len(), heads))?.reshape((rows, 1))?;
        let weights = softmax_last_dim(&Tensor::cat(&[scores, sinks], 1)?)?;
        columns(&weights, 0..seen)?.matmul(&vectors)?.reshape((block.len(), ()))
    };
    joined(blocks(0..tokens, BLOCK_TOKENS, 1).map(attend), 0)
}

/// `[rows, entries]`: 1 where the group is not complete yet.
fn unseen(entries: &Entries, rows: &Range<usize>) -> Result<Tensor> {
    let device = entries.vectors.device();
    let visible = indices(rows.clone().map(|row| entries.visible_to(row)), device)?.unsqueeze(1)?;
    indices(0..entries.vectors.dim(0)?, device)?.broadcast_ge(&visible)
}
