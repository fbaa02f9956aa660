//! The bf16 matrix product on Intel's AMX unit. Its intrinsics are not stable, so it is in assembly.
//!
//! A tile register holds 16 lines of 16 words. Registers 0 to 3 hold the sums of 32 rows and 32
//! columns, 4 and 5 the rows, and 6 and 7 the weights. As in the other kernels, each output is summed
//! over the depth in order, whatever is beside it.

use super::buffer::Words;
use super::operand::{LINE_WORDS, Row};
use std::arch::asm;
use std::arch::x86_64::{__cpuid_count, _MM_HINT_T1, _mm_prefetch};
use std::cell::RefCell;

/// Rows, and also columns, in the four tiles of sums.
pub const SIDE: usize = 32;
const TILE_LINES: usize = 16;
/// Words of either operand in one step along the depth: two tiles.
const STEP_WORDS: usize = SIDE * LINE_WORDS;

/// Linux hands out the tile registers only to a process that asks for them.
pub fn is_available() -> bool {
    const AMX_BF16_AND_TILE: u32 = 1 << 22 | 1 << 24;
    const ARCH_REQ_XCOMP_PERM: libc::c_long = 0x1023;
    const XFEATURE_XTILEDATA: libc::c_long = 18;
    // AVX-512 implies that CPUID has a leaf 7.
    is_x86_feature_detected!("avx512f")
        && __cpuid_count(7, 0).edx & AMX_BF16_AND_TILE == AMX_BF16_AND_TILE
        // SAFETY: this request takes no pointer.
        && unsafe { libc::syscall(libc::SYS_arch_prctl, ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA) } == 0
}

/// Fills `out`, `[rows, columns]`, from `panels`, `[columns / 32, depth, 32]`.
///
/// # Safety
/// [`is_available`] has returned true.
pub unsafe fn multiply(rows: &[Row], panels: &[u32], columns: usize, out: &mut [f32]) {
    thread_local!(static GATHERED: RefCell<Words> = RefCell::new(Words::zeroed(0)));
    let depth = rows[0].words.len();
    assert!(depth.is_multiple_of(LINE_WORDS) && out.len() >= rows.len() * columns);
    GATHERED.with_borrow_mut(|gathered| {
        gather(rows, gathered);
        // SAFETY: the caller vouches for the instructions, and `store` gets room for 32 x 32 sums.
        unsafe {
            configure();
            let mut edge = [0.0; SIDE * SIDE];
            let lines_ahead = (STEP_WORDS / LINE_WORDS).div_ceil(rows.len().div_ceil(SIDE));
            for (left, panel) in (0..columns).step_by(SIDE).zip(panels.chunks_exact(SIDE * depth)) {
                // Panels are stored in order of use. Each band of rows prefetches its share of the next.
                let mut ahead = panel.as_ptr_range().end;
                for (top, band) in (0..rows.len()).step_by(SIDE).zip(gathered.chunks_exact(SIDE * depth)) {
                    let (height, width) = (SIDE.min(rows.len() - top), SIDE.min(columns - left));
                    sum(band, panel, height > TILE_LINES, &mut ahead, lines_ahead);
                    let out = &mut out[top * columns + left..];
                    if (height, width) == (SIDE, SIDE) {
                        store(out.as_mut_ptr(), columns);
                    } else {
                        store(edge.as_mut_ptr(), SIDE);
                        for (out, sums) in out.chunks_mut(columns).zip(edge.chunks(SIDE)).take(height) {
                            out[..width].copy_from_slice(&sums[..width]);
                        }
                    }
                }
            }
            asm!("tilerelease", options(nomem, nostack, preserves_flags));
        }
    });
}

/// Copies rows to `[bands, steps, 32 rows, 16 words]`. What lies past the last row is never output.
fn gather(rows: &[Row], gathered: &mut Words) {
    let band_words = SIDE * rows[0].words.len();
    if gathered.len() < rows.len().div_ceil(SIDE) * band_words {
        *gathered = Words::zeroed(rows.len().div_ceil(SIDE) * band_words);
    }
    for (rows, band) in rows.chunks(SIDE).zip(gathered.chunks_mut(band_words)) {
        for (index, row) in rows.iter().enumerate() {
            let steps = band.as_chunks_mut::<LINE_WORDS>().0.as_chunks_mut::<SIDE>().0.iter_mut();
            for (step, line) in steps.zip(row.words.as_chunks().0) {
                step[index] = *line;
            }
        }
    }
}

unsafe fn configure() {
    // Palette 1; then the bytes in a line of each register, as u16; then each one's lines.
    let mut config = [0u8; 64];
    config[0] = 1;
    for register in 0..8 {
        (config[16 + 2 * register], config[48 + register]) = (64, TILE_LINES as u8);
    }
    unsafe { asm!("ldtilecfg [{}]", in(reg) config.as_ptr(), options(readonly, nostack, preserves_flags)) }
}

/// Leaves the product of a band and a panel in registers 0 to 3; in 0 and 1 alone unless `is_tall`.
#[inline(always)]
unsafe fn sum(band: &[u32], panel: &[u32], is_tall: bool, ahead: &mut *const u32, lines_ahead: usize) {
    unsafe {
        asm!("tilezero tmm0", "tilezero tmm1", "tilezero tmm2", "tilezero tmm3", options(nomem, nostack));
        for (rows, weights) in band.as_chunks::<STEP_WORDS>().0.iter().zip(panel.as_chunks::<STEP_WORDS>().0)
        {
            asm!(
                "tileloadd tmm6, [{weights} + {line} * 2]",
                "tileloaddt1 tmm4, [{rows} + {line}]",
                "tdpbf16ps tmm0, tmm4, tmm6",
                "tileloadd tmm7, [{weights} + {line} * 2 + 64]",
                "tdpbf16ps tmm1, tmm4, tmm7",
                rows = in(reg) rows.as_ptr(),
                weights = in(reg) weights.as_ptr(),
                line = in(reg) 64usize,
                options(readonly, nostack, preserves_flags),
            );
            if is_tall {
                asm!(
                    "tileloaddt1 tmm5, [{rows} + {line} + 1024]",
                    "tdpbf16ps tmm2, tmm5, tmm6",
                    "tdpbf16ps tmm3, tmm5, tmm7",
                    rows = in(reg) rows.as_ptr(),
                    line = in(reg) 64usize,
                    options(readonly, nostack, preserves_flags),
                );
            }
            for _ in 0..lines_ahead {
                _mm_prefetch::<_MM_HINT_T1>(ahead.cast());
                *ahead = ahead.wrapping_add(LINE_WORDS);
            }
        }
    }
}

/// Writes 32 rows of 32 sums, `stride` values apart.
#[inline(always)]
unsafe fn store(out: *mut f32, stride: usize) {
    unsafe {
        asm!(
            "tilestored [{upper} + {stride}], tmm0",
            "tilestored [{upper} + {stride} + 64], tmm1",
            "tilestored [{lower} + {stride}], tmm2",
            "tilestored [{lower} + {stride} + 64], tmm3",
            upper = in(reg) out,
            lower = in(reg) out.add(TILE_LINES * stride),
            stride = in(reg) stride * size_of::<f32>(),
            options(nostack, preserves_flags),
        );
    }
}
