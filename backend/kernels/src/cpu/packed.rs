//! A weight packed once into the panels that its kernel reads.

use super::operand::{LINE_WORDS, Operand, Row, Rows};
use super::tile::{Kernel, Panel, Run};
use super::{vector, with_values};
use crate::blocks;
use bytemuck::{Pod, Zeroable, cast_slice, cast_slice_mut};
use candle_core::{DType, Result, Tensor, WithDType, bail};
use half::{bf16, f16, slice::HalfFloatSliceExt};
use std::ops::Range;

/// The encoded rows of one block stay in a core's L2 cache while every panel passes them.
const BLOCK_BYTES: usize = 192 << 10;
/// Up to this many rows for each thread, a product waits for memory.
const FEW_ROWS: usize = 48;

pub struct Packed {
    kernel: Kernel,
    pub inputs: usize,
    pub outputs: usize,
    panels: Panels,
}

/// `[panels, depth, width]`, the last panel padded with zeros.
enum Panels {
    Encoded {
        words: Words,
        scales: Vec<f32>,
    },
    /// 16-bit weights of an f32 kernel keep their size, and are widened a panel at a time.
    Bf16(Vec<bf16>),
    F16(Vec<f16>),
}

impl Packed {
    pub fn new(weight: &Tensor, kernel: Kernel) -> Result<Self> {
        let (outputs, inputs) = weight.dims2()?;
        let panels = match (weight.dtype(), kernel.operand) {
            (DType::BF16, Operand::F32) => Panels::Bf16(transposed(weight, kernel.width)?),
            (DType::F16, Operand::F32) => Panels::F16(transposed(weight, kernel.width)?),
            (DType::BF16, _) => encoded(weight, kernel, vector::widen_bf16)?,
            (DType::F16, _) => encoded(weight, kernel, widen_f16)?,
            (DType::F32, _) => encoded(weight, kernel, <[f32]>::copy_from_slice)?,
            (other, _) => bail!("a weight cannot be {other:?}"),
        };
        Ok(Self { kernel, inputs, outputs, panels })
    }

    pub(super) fn operand(&self) -> Operand {
        self.kernel.operand
    }

    /// The most rows to multiply at once.
    pub(super) fn block_rows(&self) -> usize {
        let row_bytes = self.operand().words_for(self.inputs) * size_of::<u32>();
        let tiles = BLOCK_BYTES / row_bytes / self.kernel.height;
        tiles.clamp(8, 32) * self.kernel.height
    }

    /// Cuts `rows` into the fewest blocks.
    pub(super) fn blocks(&self, rows: usize) -> impl Iterator<Item = Range<usize>> {
        blocks(0..rows, self.block_rows(), self.kernel.height)
    }

    /// Blocks of `tokens`, in a number that the threads can share evenly.
    pub(super) fn shared_blocks(&self, tokens: usize) -> impl Iterator<Item = Range<usize>> {
        let count = tokens.div_ceil(self.block_rows()).max(1).next_multiple_of(rayon::current_num_threads());
        let height = self.kernel.height;
        blocks(0..tokens, tokens.div_ceil(count).max(1).next_multiple_of(height), height)
    }

    /// With few tokens the time goes into reading the weight, so each thread should read a part.
    pub(super) fn shares_columns(&self, tokens: usize) -> bool {
        let threads = rayon::current_num_threads();
        threads > 1 && (1..=self.block_rows().min(threads * FEW_ROWS)).contains(&tokens)
    }

    /// The columns in one run of whole panels for each thread.
    pub(super) fn shared_columns(&self) -> impl Iterator<Item = Range<usize>> {
        let (width, threads) = (self.kernel.width, rayon::current_num_threads());
        blocks(0..self.outputs, self.outputs.div_ceil(threads).next_multiple_of(width), width)
    }

    /// Fills `out`, `[rows, columns]`. The first column is a multiple of the kernel's width.
    pub(super) fn multiply(&self, rows: &[Row], columns: Range<usize>, out: &mut [f32]) {
        let (width, depth) = (self.kernel.width, self.operand().words_for(self.inputs));
        assert!(columns.start.is_multiple_of(width) && rows[0].words.len() == depth);
        if let (Run::MatrixUnit(run), Panels::Encoded { words, .. }) = (self.kernel.run, &self.panels) {
            // SAFETY: a kernel exists only on a processor that runs it.
            return unsafe { run(rows, &words[columns.start * depth..], columns.len(), out) };
        }
        let mut widened =
            Words::zeroed(if let Panels::Encoded { .. } = self.panels { 0 } else { width * depth });
        for first in columns.clone().step_by(width) {
            let range = first * depth..(first + width) * depth;
            let (words, scales): (&[u32], &[f32]) = match &self.panels {
                Panels::Encoded { words, scales } => (&words[range], &scales[first..]),
                Panels::Bf16(values) => {
                    vector::widen_bf16(cast_slice_mut(&mut widened), &values[range]);
                    (&widened, &[])
                }
                Panels::F16(values) => {
                    widen_f16(cast_slice_mut(&mut widened), &values[range]);
                    (&widened, &[])
                }
            };
            let panel = Panel { words, scales, columns: width.min(columns.end - first) };
            self.kernel.multiply(rows, &panel, &mut out[first - columns.start..], columns.len());
        }
    }
}

fn widen_f16(out: &mut [f32], values: &[f16]) {
    values.convert_to_f32_slice(out);
}

fn encoded<T: WithDType>(weight: &Tensor, kernel: Kernel, widen: fn(&mut [f32], &[T])) -> Result<Panels> {
    let (outputs, inputs) = weight.dims2()?;
    let (padded, depth) = (outputs.next_multiple_of(kernel.width), kernel.operand.words_for(inputs));
    let (mut words, mut scales) = (Words::zeroed(padded * depth), Vec::new());
    let (mut wide, mut rows) = (vec![0.0; kernel.width * inputs], Rows::default());
    with_values(weight, |values: &[T]| {
        for (source, panel) in
            values.chunks(kernel.width * inputs).zip(words.chunks_mut(kernel.width * depth))
        {
            let wide = &mut wide[..source.len()];
            widen(wide, source);
            rows.replace(kernel.operand, inputs, wide.chunks(inputs));
            let rows = rows.all();
            interleave(panel, kernel.width, rows.iter().map(|row| row.words));
            scales.extend(rows.iter().map(|row| row.scale));
        }
    })?;
    scales.resize(padded, 0.0);
    Ok(Panels::Encoded { words, scales })
}

fn transposed<T: WithDType + Pod>(weight: &Tensor, width: usize) -> Result<Vec<T>> {
    let (outputs, inputs) = weight.dims2()?;
    let mut panels = bytemuck::zeroed_vec(outputs.next_multiple_of(width) * inputs);
    with_values(weight, |values: &[T]| {
        for (source, panel) in values.chunks(width * inputs).zip(panels.chunks_mut(width * inputs)) {
            interleave(panel, width, source.chunks(inputs));
        }
    })?;
    Ok(panels)
}

/// Writes each source row as a column of a `[depth, width]` panel.
fn interleave<'a, T: Copy + 'a>(panel: &mut [T], width: usize, rows: impl Iterator<Item = &'a [T]>) {
    for (column, row) in rows.enumerate() {
        for (line, &value) in panel.chunks_exact_mut(width).zip(row) {
            line[column] = value;
        }
    }
}

/// Words that start on a cache line, so that no vector load straddles two.
#[derive(Clone, Default)]
pub(super) struct Words(Vec<Line>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Line([u32; LINE_WORDS]);

impl Words {
    /// Every panel width is a whole number of lines.
    pub fn zeroed(count: usize) -> Self {
        Self(bytemuck::zeroed_vec(count.div_ceil(LINE_WORDS)))
    }

    /// Appends zeros, and allocates no more than it needs.
    pub fn grow_to(&mut self, count: usize) {
        let lines = count.div_ceil(LINE_WORDS);
        self.0.reserve_exact(lines - self.0.len());
        self.0.resize(lines, Line::zeroed());
    }
}

impl std::ops::Deref for Words {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        cast_slice(&self.0)
    }
}

impl std::ops::DerefMut for Words {
    fn deref_mut(&mut self) -> &mut [u32] {
        cast_slice_mut(&mut self.0)
    }
}
