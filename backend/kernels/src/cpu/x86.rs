//! Vectors of x86-64 processors.

use super::isa::Isa;
use super::operand::{Operand, Row};
use super::tile::{Kernel, Lanes, Panel, multiply};
use std::arch::x86_64::*;

/// Defines a function that returns the kernel for one kind of vector, if this processor has it.
macro_rules! kernel {
    (
        $name:ident: $vectors:literal x $vector:ty, $operand:ident, [$($feature:tt),+],
        splat: |$word:ident| $splat:expr,
        add_product: |$sum:ident, $a:ident, $b:ident| $add_product:expr,
        to_f32: $to_f32:expr,
    ) => {
        fn $name() -> Option<Kernel> {
            #[derive(Clone, Copy)]
            struct Vector($vector);

            impl Lanes for Vector {
                const COUNT: usize = size_of::<$vector>() / size_of::<u32>();
                const OPERAND: Operand = Operand::$operand;

                #[inline(always)]
                unsafe fn splat($word: u32) -> Self {
                    Self(unsafe { $splat })
                }

                #[inline(always)]
                unsafe fn load(words: *const u32) -> Self {
                    Self(unsafe { words.cast::<$vector>().read_unaligned() })
                }

                #[inline(always)]
                unsafe fn add_product(self, Self($a): Self, Self($b): Self) -> Self {
                    let Self($sum) = self;
                    Self(unsafe { $add_product })
                }

                #[inline(always)]
                unsafe fn store(self, out: *mut f32, column_scales: *const f32, row_scale: f32) {
                    unsafe { std::ptr::write_unaligned(out.cast(), $to_f32(self.0, column_scales, row_scale)) }
                }

                #[inline(always)]
                unsafe fn prefetch(address: *const u8) {
                    unsafe { _mm_prefetch::<_MM_HINT_T1>(address.cast()) }
                }
            }

            $(#[target_feature(enable = $feature)])+
            unsafe fn run(rows: &[Row], panel: &Panel, out: *mut f32, stride: usize) {
                unsafe { multiply::<Vector, $vectors>(rows, panel, out, stride) }
            }

            // SAFETY: the features that `run` enables are the ones detected.
            ($(is_x86_feature_detected!($feature))&&+).then(|| unsafe { Kernel::new::<Vector, $vectors>(run) })
        }
    };
}

kernel! {
    avx512_bf16: 4 x __m512, Bf16, ["avx512f", "avx512bf16"],
    splat: |word| _mm512_castsi512_ps(_mm512_set1_epi32(word as i32)),
    add_product: |sum, a, b| {
        let pairs = std::mem::transmute::<__m512, __m512bh>;
        _mm512_dpbf16_ps(sum, pairs(a), pairs(b))
    },
    to_f32: unscaled,
}

kernel! {
    avx512_f32: 4 x __m512, F32, ["avx512f"],
    splat: |word| _mm512_set1_ps(f32::from_bits(word)),
    add_product: |sum, a, b| _mm512_fmadd_ps(a, b, sum),
    to_f32: unscaled,
}

kernel! {
    avx512_int16: 4 x __m512i, Int16, ["avx512f", "avx512vnni"],
    splat: |word| _mm512_set1_epi32(word as i32),
    add_product: |sum, a, b| _mm512_dpwssd_epi32(sum, a, b),
    to_f32: scaled_512,
}

kernel! {
    avx2_int16: 1 x [__m256i; 2], Int16, ["avx2"],
    splat: |word| [_mm256_set1_epi32(word as i32); 2],
    add_product: |sum, a, b| add_pair_products(sum, a[0], b),
    to_f32: scaled_256,
}

kernel! {
    avx2_f32: 2 x __m256, F32, ["avx2", "fma"],
    splat: |word| _mm256_set1_ps(f32::from_bits(word)),
    add_product: |sum, a, b| _mm256_fmadd_ps(a, b, sum),
    to_f32: unscaled,
}

#[inline(always)]
fn unscaled<V>(sums: V, _: *const f32, _: f32) -> V {
    sums
}

#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn scaled_512(sums: __m512i, column_scales: *const f32, row_scale: f32) -> __m512 {
    let scales = _mm512_mul_ps(unsafe { _mm512_loadu_ps(column_scales) }, _mm512_set1_ps(row_scale));
    _mm512_mul_ps(_mm512_cvtepi32_ps(sums), scales)
}

#[inline]
#[target_feature(enable = "avx2")]
unsafe fn scaled_256(sums: [__m256i; 2], column_scales: *const f32, row_scale: f32) -> [__m256; 2] {
    let scales = unsafe { column_scales.cast::<[__m256; 2]>().read_unaligned() };
    let half = |sums, scales| {
        _mm256_mul_ps(_mm256_cvtepi32_ps(sums), _mm256_mul_ps(scales, _mm256_set1_ps(row_scale)))
    };
    [half(sums[0], scales[0]), half(sums[1], scales[1])]
}

/// In assembly, because the compiler regroups integer sums until they spill out of the registers.
/// Two products and then two sums ran 14% faster on Zen 3 than alternating them.
#[inline]
#[target_feature(enable = "avx2")]
fn add_pair_products(
    [mut low, mut high]: [__m256i; 2],
    input: __m256i,
    weights: [__m256i; 2],
) -> [__m256i; 2] {
    // SAFETY: these touch only the named registers.
    unsafe {
        std::arch::asm!(
            "vpmaddwd {products}, {input}, {low_weights}",
            "vpmaddwd {input}, {input}, {high_weights}",
            "vpaddd {low}, {low}, {products}",
            "vpaddd {high}, {high}, {input}",
            input = inout(ymm_reg) input => _,
            low_weights = in(ymm_reg) weights[0],
            high_weights = in(ymm_reg) weights[1],
            low = inout(ymm_reg) low,
            high = inout(ymm_reg) high,
            products = out(ymm_reg) _,
            options(nomem, nostack, preserves_flags),
        );
    }
    [low, high]
}

fn amx_bf16() -> Option<Kernel> {
    #[cfg(target_os = "linux")]
    if super::amx::is_available() {
        let (side, run) = (super::amx::SIDE, super::tile::Run::MatrixUnit(super::amx::multiply));
        return Some(Kernel { operand: Operand::Bf16, width: side, height: side, run });
    }
    None
}

/// The fastest first.
pub fn available() -> impl Iterator<Item = Isa> {
    [
        ("amx", avx512_f32(), amx_bf16(), avx512_bf16()),
        ("avx512", avx512_f32(), avx512_bf16(), avx512_bf16()),
        ("avx512-vnni", avx512_f32(), avx512_int16(), None),
        ("avx2", avx2_f32(), avx2_int16(), None),
    ]
    .into_iter()
    .filter_map(|(name, exact, fast, bf16)| {
        Some(Isa { name, exact: exact?, fast: fast?, widening: bf16.or(exact)? })
    })
}
