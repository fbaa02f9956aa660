//! Rows of f32 encoded as the words that a kernel multiplies.

use super::vector;
use bytemuck::{cast_slice, cast_slice_mut};

/// Words in a cache line.
pub const LINE_WORDS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    F32,
    /// Two to a word, summed in f32.
    Bf16,
    /// Two to a word, with a scale for the row, summed exactly in i32. On processors without bf16
    /// products this has twice the throughput of f32, and it rounds less than bf16 does.
    Int16,
}

impl Operand {
    pub fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::Bf16 => "bf16",
            Self::Int16 => "int16",
        }
    }

    /// Rows of 16-bit numbers are padded with zeros to whole lines.
    pub fn words_for(self, values: usize) -> usize {
        if self == Self::F32 { values } else { values.div_ceil(2).next_multiple_of(LINE_WORDS) }
    }

    /// Encodes one row, and returns the scale that restores it.
    fn encode(self, row: &[f32], words: &mut [u32]) -> f32 {
        if self != Self::F32 {
            words[row.len() / 2..].fill(0);
        }
        match self {
            Self::F32 => words.copy_from_slice(cast_slice(row)),
            Self::Bf16 => vector::round_to_bf16(cast_slice_mut(words), row),
            Self::Int16 => {
                // By Cauchy-Schwarz, two rows with norms under sqrt(2^31) have a product that fits
                // i32, and partial sums may wrap. Rounding adds at most sqrt(length) / 2 to a norm.
                let norm_limit = 46_340.0 - (row.len() as f32).sqrt();
                let for_norm = vector::sum_of_squares(row).sqrt() / norm_limit;
                let for_peak = vector::largest_magnitude(row) / f32::from(i16::MAX);
                // Written so that a NaN reaches the scale, and through it the result.
                let scale = if for_peak > for_norm { for_peak } else { for_norm };
                // The squares of a smaller row underflow, so that its norm is unknown: it counts as zero.
                let inverse = if scale > 1e-21 { scale.recip() } else { 0.0 };
                vector::round_to_i16(cast_slice_mut(words), row, inverse);
                return scale;
            }
        }
        1.0
    }

    /// Fills `out` with the values that the encoding of `row` stands for.
    pub(super) fn round(self, row: &[f32], out: &mut [f32]) {
        let mut words = vec![0; self.words_for(row.len())];
        let scale = self.encode(row, &mut words);
        match self {
            Self::F32 => out.copy_from_slice(row),
            Self::Bf16 => vector::widen_bf16(out, cast_slice(&words)),
            Self::Int16 => {
                for (out, &value) in out.iter_mut().zip(cast_slice::<_, i16>(&words)) {
                    *out = f32::from(value) * scale;
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub words: &'a [u32],
    pub scale: f32,
}

impl<'a> Row<'a> {
    pub fn of_f32(values: &'a [f32]) -> Self {
        Self { words: cast_slice(values), scale: 1.0 }
    }
}

/// Encoded rows of one length.
#[derive(Default)]
pub struct Rows {
    words: Vec<u32>,
    scales: Vec<f32>,
    depth: usize,
}

impl Rows {
    /// Keeps rows of a power-of-two length out of each other's cache sets.
    const GAP_WORDS: usize = LINE_WORDS;

    pub fn encoded<'a>(
        operand: Operand,
        length: usize,
        rows: impl ExactSizeIterator<Item = &'a [f32]>,
    ) -> Self {
        let mut encoded = Self::default();
        encoded.replace(operand, length, rows);
        encoded
    }

    /// Encodes other rows into the same memory.
    pub fn replace<'a>(
        &mut self,
        operand: Operand,
        length: usize,
        rows: impl ExactSizeIterator<Item = &'a [f32]>,
    ) {
        self.depth = operand.words_for(length);
        let stride = self.depth + Self::GAP_WORDS;
        self.words.resize(rows.len() * stride, 0);
        self.scales.clear();
        for (row, words) in rows.zip(self.words.chunks_mut(stride)) {
            self.scales.push(operand.encode(row, &mut words[..self.depth]));
        }
    }

    pub fn row(&self, index: usize) -> Row<'_> {
        Row {
            words: &self.words[index * (self.depth + Self::GAP_WORDS)..][..self.depth],
            scale: self.scales[index],
        }
    }

    pub fn all(&self) -> Vec<Row<'_>> {
        (0..self.scales.len()).map(|index| self.row(index)).collect()
    }
}
