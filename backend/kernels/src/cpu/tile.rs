//! The one matrix-product loop, generic over a processor's vectors.
//!
//! Both operands are 32-bit words that hold one f32 or two 16-bit numbers. A panel is some columns
//! of the weight, `[depth, width]`. Every output is summed over the depth in order in one lane, so
//! it does not depend on the rows or columns beside it.

use super::operand::{Operand, Row};

/// Rows in a register tile.
pub const TILE_ROWS: usize = 6;
const UNROLL: usize = 4;

/// One vector of words. All methods need the instructions that the implementation names.
pub trait Lanes: Copy {
    const COUNT: usize;
    const OPERAND: Operand;

    unsafe fn splat(word: u32) -> Self;
    unsafe fn load(words: *const u32) -> Self;
    /// Adds each lane's product (of two pairs: their dot product) to `self`.
    unsafe fn add_product(self, a: Self, b: Self) -> Self;
    /// Writes the sums as f32. Only integer sums read the scales, and are multiplied by both.
    unsafe fn store(self, out: *mut f32, column_scales: *const f32, row_scale: f32);
    unsafe fn prefetch(_address: *const u8) {}
}

pub struct Panel<'a> {
    /// `[depth, width]`.
    pub words: &'a [u32],
    /// One for each column of an `Int16` panel; otherwise unused.
    pub scales: &'a [f32],
    /// How many of the panel's columns are written.
    pub columns: usize,
}

impl<'a> Panel<'a> {
    pub fn of_f32(words: &'a [u32], columns: usize) -> Self {
        Self { words, scales: &[], columns }
    }
}

/// A matrix product that this processor can run.
#[derive(Clone, Copy)]
pub struct Kernel {
    pub operand: Operand,
    /// Columns in a panel.
    pub width: usize,
    /// Rows in a tile.
    pub height: usize,
    pub(super) run: Run,
}

type OnePanel = unsafe fn(&[Row], &Panel, *mut f32, usize);

#[derive(Clone, Copy)]
pub(super) enum Run {
    Vectors(OnePanel),
    /// Takes the rows, all the panels, the columns and the output, since it first rearranges the rows.
    #[cfg_attr(not(all(target_arch = "x86_64", target_os = "linux")), expect(dead_code))]
    MatrixUnit(unsafe fn(&[Row], &[u32], usize, &mut [f32])),
}

impl Kernel {
    /// # Safety
    /// `run` is [`multiply`] for `L` and `VECTORS`, and this processor has its instructions.
    pub const unsafe fn new<L: Lanes, const VECTORS: usize>(run: OnePanel) -> Self {
        Self { operand: L::OPERAND, width: L::COUNT * VECTORS, height: TILE_ROWS, run: Run::Vectors(run) }
    }

    /// Sets `out[r * stride + c]` to the product of row `r` and the panel's column `c`.
    pub fn multiply(&self, rows: &[Row], panel: &Panel, out: &mut [f32], stride: usize) {
        if panel.columns < self.width {
            let mut whole = vec![0.0; rows.len() * self.width];
            self.multiply(rows, &Panel { columns: self.width, ..*panel }, &mut whole, self.width);
            for (out, whole) in out.chunks_mut(stride).zip(whole.chunks(self.width)) {
                out[..panel.columns].copy_from_slice(&whole[..panel.columns]);
            }
            return;
        }
        let Run::Vectors(run) = self.run else { panic!("a matrix unit takes whole matrices") };
        let depth = panel.words.len() / self.width;
        assert!(rows.iter().all(|row| row.words.len() >= depth));
        assert!(self.operand != Operand::Int16 || panel.scales.len() >= self.width);
        assert!(!rows.is_empty() && out.len() >= (rows.len() - 1) * stride + self.width);
        // SAFETY: the assertions bound every access, and `new` vouches for the instructions.
        unsafe { run(rows, panel, out.as_mut_ptr(), stride) }
    }
}

/// The body of [`Kernel::multiply`], to be inlined where the instructions of `L` are enabled.
#[inline(always)]
pub unsafe fn multiply<L: Lanes, const VECTORS: usize>(
    rows: &[Row],
    panel: &Panel,
    out: *mut f32,
    stride: usize,
) {
    // Panels are stored in order of use. Each tile prefetches its share of the next one.
    let tiles = rows.len().div_ceil(TILE_ROWS);
    let step = (UNROLL * VECTORS * L::COUNT * size_of::<u32>()).div_ceil(tiles).min(64);
    let mut ahead = Prefetch { address: panel.words.as_ptr_range().end.cast(), step };
    for (index, rows) in rows.chunks(TILE_ROWS).enumerate() {
        unsafe {
            let out = out.add(index * TILE_ROWS * stride);
            match rows.len() {
                1 => tile::<L, 1, VECTORS>(rows, panel, out, stride, &mut ahead),
                2 => tile::<L, 2, VECTORS>(rows, panel, out, stride, &mut ahead),
                3 => tile::<L, 3, VECTORS>(rows, panel, out, stride, &mut ahead),
                4 => tile::<L, 4, VECTORS>(rows, panel, out, stride, &mut ahead),
                5 => tile::<L, 5, VECTORS>(rows, panel, out, stride, &mut ahead),
                _ => tile::<L, TILE_ROWS, VECTORS>(rows, panel, out, stride, &mut ahead),
            }
        }
    }
}

struct Prefetch {
    /// Only ever a hint, so it may point anywhere.
    address: *const u8,
    /// Bytes for each unrolled step.
    step: usize,
}

#[inline(always)]
unsafe fn tile<L: Lanes, const ROWS: usize, const VECTORS: usize>(
    rows: &[Row],
    panel: &Panel,
    out: *mut f32,
    stride: usize,
    ahead: &mut Prefetch,
) {
    let width = VECTORS * L::COUNT;
    let depth = panel.words.len() / width;
    let starts: [*const u32; ROWS] = std::array::from_fn(|row| rows[row].words.as_ptr());
    unsafe {
        let mut sums = [[L::splat(0); VECTORS]; ROWS];
        let unrolled = depth - depth % UNROLL;
        let mut word = 0;
        while word < unrolled {
            L::prefetch(ahead.address);
            ahead.address = ahead.address.wrapping_add(ahead.step);
            for offset in 0..UNROLL {
                accumulate(&mut sums, &starts, panel.words.as_ptr(), word + offset);
            }
            word += UNROLL;
        }
        for word in unrolled..depth {
            accumulate(&mut sums, &starts, panel.words.as_ptr(), word);
        }

        for (row, sums) in sums.into_iter().enumerate() {
            for (vector, sum) in sums.into_iter().enumerate() {
                let (out, first) = (out.add(row * stride + vector * L::COUNT), vector * L::COUNT);
                sum.store(out, panel.scales.as_ptr().wrapping_add(first), rows.get_unchecked(row).scale);
            }
        }
    }
}

#[inline(always)]
unsafe fn accumulate<L: Lanes, const ROWS: usize, const VECTORS: usize>(
    sums: &mut [[L; VECTORS]; ROWS],
    rows: &[*const u32; ROWS],
    panel: *const u32,
    word: usize,
) {
    unsafe {
        let mut weights = [L::splat(0); VECTORS];
        for (vector, weight) in weights.iter_mut().enumerate() {
            *weight = L::load(panel.add((word * VECTORS + vector) * L::COUNT));
        }
        for (sums, row) in sums.iter_mut().zip(rows) {
            let input = L::splat(*row.add(word));
            for (sum, weight) in sums.iter_mut().zip(weights) {
                *sum = sum.add_product(input, weight);
            }
        }
    }
}
