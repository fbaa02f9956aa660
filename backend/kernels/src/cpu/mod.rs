//! The operations on a CPU. Each cuts the tokens into blocks that rayon's threads share.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod amx;
mod attention;
mod buffer;
mod delta;
mod head;
mod isa;
mod latent;
mod mlp;
mod operand;
mod packed;
mod quantised;
mod streams;
mod tile;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

pub use attention::{Memory, attention};
pub use delta::{Recurrent, delta_net};
pub use head::{drift, likeliest, predictions, probabilities, shifts, summaries};
pub use isa::Isa;
pub use latent::{choose_entries, latent_attention, pool, turn};
pub use mlp::{experts, gated_mlp, mlp_activations};
pub use packed::Packed;
pub use streams::{read_streams, write_streams};

use crate::blocks;
use candle_core::{Device, Result, Storage, Tensor, WithDType, bail};
use operand::{Operand, Rows};
use rayon::prelude::*;
use std::{mem::MaybeUninit, ops::Range};

/// Tokens in one task of an element-wise operation.
const ELEMENTWISE_ROWS: usize = 32;

pub fn norm_columns(x: &Tensor, parts: &[(Range<usize>, Tensor)], epsilon: f32) -> Result<Tensor> {
    let weights = parts.iter().map(|(_, weight)| weight.to_vec1()).collect::<Result<Vec<Vec<f32>>>>()?;
    map_rows(x, x.dim(1)?, |_, row, out| {
        out.copy_from_slice(row);
        for ((columns, _), weight) in parts.iter().zip(&weights) {
            for (out, run) in
                out[columns.clone()].chunks_mut(weight.len()).zip(row[columns.clone()].chunks(weight.len()))
            {
                vector::scaled_product(out, run, vector::inverse_rms(run, epsilon), weight);
            }
        }
    })
}

pub fn add_gated(total: &Tensor, branch: &Tensor, gates: &Tensor) -> Result<Tensor> {
    let (width, gates) = (total.dim(1)?, gates.flatten_all()?.to_vec1()?);
    with_values(branch, |branch| {
        map_rows(total, width, |token, row, out| {
            out.copy_from_slice(row);
            vector::add_scaled(out, &branch[token * width..], vector::sigmoid(gates[token]));
        })
    })?
}

pub fn rounded(x: &Tensor, operand: Operand) -> Result<Tensor> {
    map_rows(x, x.dim(1)?, |_, row, out| operand.round(row, out))
}

pub fn add_to_rows(x: &Tensor, additions: &[(Range<usize>, &[f32])]) -> Result<Tensor> {
    map_rows(x, x.dim(1)?, |index, row, out| {
        out.copy_from_slice(row);
        for (_, vector) in additions.iter().filter(|(rows, _)| rows.contains(&index)) {
            vector::add_scaled(out, vector, 1.0);
        }
    })
}

pub fn add_scaled(residual: &Tensor, branch: &Tensor, scale: f32) -> Result<Tensor> {
    let (tokens, width) = residual.dims2()?;
    with_all_values([residual, branch], |[residual, branch]| {
        tensor_by_blocks(blocks(0..tokens, ELEMENTWISE_ROWS, 1), width, |block, out| {
            let values = block.start * width..block.end * width;
            out.copy_from_slice(&residual[values.clone()]);
            vector::add_scaled(out, &branch[values], scale);
        })
    })?
}

pub fn linear(x: &Tensor, matrix: &Packed) -> Result<Tensor> {
    let (tokens, width) = x.dims2()?;
    with_values(x, |x| {
        if matrix.shares_columns(tokens) {
            return linear_by_columns(&Rows::encoded(matrix.operand(), width, x.chunks(width)), matrix);
        }
        tensor_by_blocks(matrix.shared_blocks(tokens), matrix.outputs, |block, out| {
            let rows = Rows::encoded(matrix.operand(), width, rows_in(x, width, block));
            matrix.multiply(&rows.all(), 0..matrix.outputs, out);
        })
    })?
}

fn linear_by_columns(rows: &Rows, matrix: &Packed) -> Result<Tensor> {
    let (rows, shares) = (rows.all(), Vec::from_iter(matrix.shared_columns()));
    let product = |columns: &Range<usize>| {
        let mut part = vec![0.0; rows.len() * columns.len()];
        matrix.multiply(&rows, columns.clone(), &mut part);
        part
    };
    let parts: Vec<Vec<f32>> = shares.par_iter().with_max_len(1).map(product).collect();
    tensor_by_blocks(blocks(0..rows.len(), ELEMENTWISE_ROWS, 1), matrix.outputs, |block, out| {
        for (row, out) in block.zip(out.chunks_mut(matrix.outputs)) {
            for (columns, part) in shares.iter().zip(&parts) {
                out[columns.clone()].copy_from_slice(&part[row * columns.len()..][..columns.len()]);
            }
        }
    })
}

/// Makes a `[tokens, outputs]` tensor. `fill` gets each row's index, its values in `x` and its output.
fn map_rows(x: &Tensor, outputs: usize, fill: impl Fn(usize, &[f32], &mut [f32]) + Sync) -> Result<Tensor> {
    let (tokens, width) = x.dims2()?;
    with_values(x, |x| {
        tensor_by_blocks(blocks(0..tokens, ELEMENTWISE_ROWS, 1), outputs, |block, out| {
            for (index, out) in block.zip(out.chunks_mut(outputs)) {
                fill(index, &x[index * width..][..width], out);
            }
        })
    })?
}

fn rows_in(values: &[f32], width: usize, block: Range<usize>) -> std::slice::Chunks<'_, f32> {
    values[block.start * width..block.end * width].chunks(width)
}

/// Lends the values of a contiguous tensor in host memory.
fn with_values<T: WithDType, R>(tensor: &Tensor, read: impl FnOnce(&[T]) -> R) -> Result<R> {
    with_all_values([tensor], |[values]| read(values))
}

/// The same for several at once.
fn with_all_values<T: WithDType, R, const N: usize>(
    tensors: [&Tensor; N],
    read: impl FnOnce([&[T]; N]) -> R,
) -> Result<R> {
    let (locked, mut values): (_, [&[T]; N]) = (tensors.map(Tensor::storage_and_layout), [&[]; N]);
    for (index, (storage, layout)) in locked.iter().enumerate() {
        let (Storage::Cpu(storage), Some((start, end))) = (&**storage, layout.contiguous_offsets()) else {
            bail!("a CPU kernel needs a contiguous tensor in host memory, not {:?}", tensors[index])
        };
        values[index] = &storage.as_slice()?[start..end];
    }
    Ok(read(values))
}

/// Makes a `[tokens, width]` tensor in parallel. `fill` gets each block's rows as zeros, written by
/// its own thread so that they are in its cache.
fn tensor_by_blocks(
    blocks: impl Iterator<Item = Range<usize>>,
    width: usize,
    fill: impl Fn(Range<usize>, &mut [f32]) + Sync,
) -> Result<Tensor> {
    let blocks: Vec<_> = blocks.collect();
    let tokens: usize = blocks.iter().map(Range::len).sum();
    let mut values = Vec::<f32>::with_capacity(tokens * width);
    let mut rest = values.spare_capacity_mut();
    let mut take =
        |block: &Range<usize>| rest.split_off_mut(..block.len() * width).expect("sized to the blocks");
    let parts: Vec<_> = blocks.into_iter().map(|block| (take(&block), block)).collect();
    parts.into_par_iter().with_max_len(1).for_each(|(part, block)| {
        part.fill(MaybeUninit::new(0.0));
        // SAFETY: the line above initialised the part.
        fill(block, unsafe { part.assume_init_mut() });
    });
    // SAFETY: the parts cover these values.
    unsafe { values.set_len(tokens * width) };
    Tensor::from_vec(values, (tokens, width), &Device::Cpu)
}
