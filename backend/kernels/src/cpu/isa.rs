//! Which kernels this processor runs.

use super::operand::Operand;
use super::tile::{Kernel, Lanes, multiply};
use crate::{Precision, Storage};

/// A set of instructions that this processor has.
#[derive(Clone, Copy)]
pub struct Isa {
    pub(super) name: &'static str,
    pub(super) exact: Kernel,
    pub(super) fast: Kernel,
    /// What `fast` is for quantised weights, which are widened to a panel of floats at a time.
    pub(super) widening: Kernel,
}

impl Isa {
    /// The fastest first.
    pub fn available() -> Vec<Self> {
        let plain = portable::<4, 4, false>();
        let mut sets = Vec::new();
        #[cfg(target_arch = "x86_64")]
        sets.extend(super::x86::available());
        sets.push(Self { name: "portable", exact: plain, fast: plain, widening: plain });
        sets
    }

    /// The tiles and rounding of the AVX-512 kernels in plain Rust, to check them on any processor.
    pub fn emulated_avx512() -> Self {
        let fast = portable::<16, 4, true>();
        Self { name: "emulated-avx512", exact: portable::<16, 4, false>(), fast, widening: fast }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn kernel_for(&self, storage: Storage, precision: Precision) -> Kernel {
        match (storage, precision) {
            (Storage::Quantised(_), Precision::Fast) => self.widening,
            _ => self.kernel(precision),
        }
    }

    pub(crate) fn kernel(&self, precision: Precision) -> Kernel {
        match precision {
            Precision::Fast => self.fast,
            Precision::Exact => self.exact,
        }
    }
}

impl std::fmt::Debug for Isa {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name)
    }
}

fn portable<const LANES: usize, const VECTORS: usize, const BF16: bool>() -> Kernel {
    // SAFETY: arrays need no special instructions.
    unsafe { Kernel::new::<Array<LANES, BF16>, VECTORS>(multiply::<Array<LANES, BF16>, VECTORS>) }
}

/// Lanes that the compiler maps to the target's baseline vectors, such as NEON.
#[derive(Clone, Copy)]
struct Array<const LANES: usize, const BF16: bool>([f32; LANES]);

impl<const LANES: usize, const BF16: bool> Lanes for Array<LANES, BF16> {
    const COUNT: usize = LANES;
    const OPERAND: Operand = if BF16 { Operand::Bf16 } else { Operand::F32 };

    #[inline(always)]
    unsafe fn splat(word: u32) -> Self {
        Self([f32::from_bits(word); LANES])
    }

    #[inline(always)]
    unsafe fn load(words: *const u32) -> Self {
        Self(unsafe { words.cast::<[f32; LANES]>().read() })
    }

    #[inline(always)]
    unsafe fn add_product(mut self, a: Self, b: Self) -> Self {
        let high = |pair: f32| f32::from_bits(pair.to_bits() & 0xffff_0000);
        let low = |pair: f32| f32::from_bits(pair.to_bits() << 16);
        for ((sum, a), b) in self.0.iter_mut().zip(a.0).zip(b.0) {
            *sum = if BF16 {
                *sum + high(a) * high(b) + low(a) * low(b)
            } else if cfg!(target_arch = "aarch64") {
                a.mul_add(b, *sum)
            } else {
                // Without the instruction, `mul_add` is a slow library call.
                *sum + a * b
            };
        }
        self
    }

    #[inline(always)]
    unsafe fn store(self, out: *mut f32, _: *const f32, _: f32) {
        unsafe { out.cast::<[f32; LANES]>().write(self.0) }
    }
}
