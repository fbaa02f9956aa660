//! A weight packed once into the panels that its kernel reads.

use super::buffer::{Buffer, Words, footprint};
use super::operand::{Operand, Row, Rows};
use super::tile::{Kernel, Panel, Run};
use super::{quantised, vector, with_values};
use crate::{Format, Source, Storage, Strip, blocks};
use bytemuck::{Pod, cast_slice_mut};
use candle_core::{DType, Result, Tensor, WithDType, bail};
use half::{bf16, f16, slice::HalfFloatSliceExt};
use std::ops::Range;

/// The encoded rows of one block stay in a core's L2 cache while every panel passes them.
const BLOCK_BYTES: usize = 192 << 10;
/// Up to this many rows for each thread, a product waits for memory.
const FEW_ROWS: usize = 48;
/// The most tiles in a block. A quantised weight is widened again for each block, so it gets that many.
const MOST_TILES: usize = 32;

pub struct Packed {
    kernel: Kernel,
    pub inputs: usize,
    pub outputs: usize,
    panels: Panels,
}

/// `[panels, depth, width]`, the last panel padded with zeros.
enum Panels {
    Encoded {
        words: Buffer<u32>,
        scales: Vec<f32>,
    },
    /// 16-bit weights of an f32 kernel keep their size, and are widened a panel at a time.
    Bf16(Buffer<bf16>),
    F16(Buffer<f16>),
    /// So do these, for any kernel. The depths are a row's words of codes, and its scales.
    Quantised {
        format: Format,
        codes: Buffer<u32>,
        scales: Buffer<u8>,
    },
}

impl Packed {
    pub fn new(weight: &impl Source, kernel: Kernel) -> Result<Self> {
        let (outputs, inputs) = weight.shape();
        let panels = match (weight.storage(), kernel.operand) {
            (Storage::Quantised(format), _) => still_quantised(weight, format, kernel.width)?,
            (Storage::Plain(DType::BF16), Operand::F32) => Panels::Bf16(transposed(weight, kernel.width)?),
            (Storage::Plain(DType::F16), Operand::F32) => Panels::F16(transposed(weight, kernel.width)?),
            (Storage::Plain(DType::BF16), _) => encoded(weight, kernel, vector::widen_bf16)?,
            (Storage::Plain(DType::F16), _) => encoded(weight, kernel, widen_f16)?,
            (Storage::Plain(DType::F32), _) => encoded(weight, kernel, <[f32]>::copy_from_slice)?,
            (Storage::Plain(other), _) => bail!("a weight cannot be {other:?}"),
        };
        Ok(Self { kernel, inputs, outputs, panels })
    }

    /// What [`Self::new`] would occupy.
    pub fn bytes(weight: &impl Source, kernel: Kernel) -> usize {
        let (outputs, inputs) = weight.shape();
        let buffer = |row_bytes: usize| footprint(outputs.next_multiple_of(kernel.width) * row_bytes);
        match (weight.storage(), kernel.operand) {
            (Storage::Quantised(format), _) => {
                buffer(inputs / format.per_word() * size_of::<u32>()) + buffer(format.groups(inputs))
            }
            (plain, Operand::F32) => buffer(plain.row_bytes(inputs)),
            (_, operand) => buffer(operand.words_for(inputs) * size_of::<u32>()),
        }
    }

    fn is_quantised(&self) -> bool {
        matches!(self.panels, Panels::Quantised { .. })
    }

    pub(super) fn operand(&self) -> Operand {
        self.kernel.operand
    }

    /// The most rows to multiply at once.
    pub(super) fn block_rows(&self) -> usize {
        let row_bytes = self.operand().words_for(self.inputs) * size_of::<u32>();
        let tiles =
            if self.is_quantised() { MOST_TILES } else { BLOCK_BYTES / row_bytes / self.kernel.height };
        tiles.clamp(8, MOST_TILES) * self.kernel.height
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
        let most = match self.is_quantised() {
            true => threads * self.block_rows(),
            false => self.block_rows().min(threads * FEW_ROWS),
        };
        threads > 1 && (1..=most).contains(&tokens)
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
                Panels::Quantised { format, codes, scales } => {
                    let panel = |depth: usize| first * depth..(first + width) * depth;
                    let codes = &codes[panel(self.inputs / format.per_word())];
                    let scales = &scales[panel(format.groups(self.inputs))];
                    quantised::widen(&mut widened, codes, scales, width, *format, self.operand());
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

fn encoded<T: WithDType>(
    weight: &impl Source,
    kernel: Kernel,
    widen: fn(&mut [f32], &[T]),
) -> Result<Panels> {
    let (outputs, inputs) = weight.shape();
    let (padded, depth) = (outputs.next_multiple_of(kernel.width), kernel.operand.words_for(inputs));
    let (mut words, mut scales) = (Buffer::zeroed(padded * depth)?, Vec::new());
    let (mut wide, mut rows) = (vec![0.0; kernel.width * inputs], Rows::default());
    for (strip, panel) in strips(weight, kernel.width).zip(words.chunks_mut(kernel.width * depth)) {
        with_values(&plain(strip?), |source: &[T]| {
            let wide = &mut wide[..source.len()];
            widen(wide, source);
            rows.replace(kernel.operand, inputs, wide.chunks(inputs));
        })?;
        let rows = rows.all();
        interleave(panel, kernel.width, rows.iter().map(|row| row.words));
        scales.extend(rows.iter().map(|row| row.scale));
    }
    scales.resize(padded, 0.0);
    Ok(Panels::Encoded { words, scales })
}

fn transposed<T: WithDType + Pod>(weight: &impl Source, width: usize) -> Result<Buffer<T>> {
    let (outputs, inputs) = weight.shape();
    let mut panels = Buffer::zeroed(outputs.next_multiple_of(width) * inputs)?;
    for (strip, panel) in strips(weight, width).zip(panels.chunks_mut(width * inputs)) {
        with_values(&plain(strip?), |source: &[T]| interleave(panel, width, source.chunks(inputs)))?;
    }
    Ok(panels)
}

fn still_quantised(weight: &impl Source, format: Format, width: usize) -> Result<Panels> {
    let (outputs, inputs) = weight.shape();
    let (padded, words, groups) =
        (outputs.next_multiple_of(width), inputs / format.per_word(), format.groups(inputs));
    let (mut all_codes, mut all_scales) = (Buffer::zeroed(padded * words)?, Buffer::zeroed(padded * groups)?);
    let panels = all_codes.chunks_mut(width * words).zip(all_scales.chunks_mut(width * groups));
    for (strip, (code_panel, scale_panel)) in strips(weight, width).zip(panels) {
        let Strip::Quantised { codes, scales } = strip? else { panic!("a source keeps to its storage") };
        interleave(code_panel, width, codes.chunks(words));
        interleave(scale_panel, width, scales.chunks(groups));
    }
    Ok(Panels::Quantised { format, codes: all_codes, scales: all_scales })
}

/// The rows of each panel in turn.
fn strips(weight: &impl Source, width: usize) -> impl Iterator<Item = Result<Strip>> {
    let (outputs, _) = weight.shape();
    (0..outputs).step_by(width).map(move |first| weight.strip(first..outputs.min(first + width)))
}

fn plain(strip: Strip) -> Tensor {
    let Strip::Plain(tensor) = strip else { panic!("a source keeps to its storage") };
    tensor
}

/// Writes each source row as a column of a `[depth, width]` panel, a few lines at a time so that they
/// stay in the first cache.
pub(super) fn interleave<'a, T: Copy + 'a>(
    panel: &mut [T],
    width: usize,
    rows: impl Iterator<Item = &'a [T]> + Clone,
) {
    const LINES: usize = 32;
    for (block, lines) in panel.chunks_mut(LINES * width).enumerate() {
        for (column, row) in rows.clone().enumerate() {
            for (line, &value) in lines.chunks_exact_mut(width).zip(&row[block * LINES..]) {
                line[column] = value;
            }
        }
    }
}
