//! A weight as a checkpoint holds it, and as a backend does.

use crate::{Backend, Precision, cpu, generic};
use candle_core::{DType, Result, Tensor};
use std::ops::Range;

/// How the values of an `[outputs, inputs]` weight are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// bf16, f16 or f32.
    Plain(DType),
    Quantised(Format),
}

/// Small floats, each multiplied by a power of two that it shares with its neighbours in the row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// E2M1, two to a byte and the low half first.
    Fp4,
    /// E4M3 without infinities.
    Fp8,
}

/// Some rows of a weight, in host memory.
pub enum Strip {
    Plain(Tensor),
    Quantised {
        /// `[rows, inputs / Format::per_word]`, little-endian.
        codes: Vec<u32>,
        /// `[rows, Format::groups]`. A byte `b` means `2^(b - 127)`.
        scales: Vec<u8>,
    },
}

/// Gives a weight a few rows at a time, so that it is never in memory twice.
pub trait Source {
    /// `(outputs, inputs)`.
    fn shape(&self) -> (usize, usize);
    fn storage(&self) -> Storage;
    fn strip(&self, rows: Range<usize>) -> Result<Strip>;
}

/// A weight, laid out for the backend that made it. A quantised one stays so, and is widened in use.
pub enum Matrix {
    Packed(cpu::Packed),
    Generic(generic::Weight),
}

impl Backend {
    pub fn matrix(&self, weight: &impl Source, precision: Precision) -> Result<Matrix> {
        Ok(match self {
            Self::Cpu(isa) => {
                Matrix::Packed(cpu::Packed::new(weight, isa.kernel_for(weight.storage(), precision))?)
            }
            Self::Generic(device) => Matrix::Generic(generic::Weight::new(weight, precision, device)?),
        })
    }

    /// What [`Self::matrix`] would occupy.
    pub fn matrix_bytes(&self, weight: &impl Source, precision: Precision) -> usize {
        let ((outputs, inputs), storage) = (weight.shape(), weight.storage());
        match (self, storage) {
            (Self::Cpu(isa), _) => cpu::Packed::bytes(weight, isa.kernel_for(storage, precision)),
            (Self::Generic(_), Storage::Quantised(_)) => outputs * storage.row_bytes(inputs),
            (Self::Generic(_), _) => outputs * inputs * generic::dtype(precision).size_in_bytes(),
        }
    }
}

impl Storage {
    pub fn row_bytes(self, inputs: usize) -> usize {
        match self {
            Self::Plain(dtype) => inputs * dtype.size_in_bytes(),
            Self::Quantised(format) => inputs / format.per_word() * size_of::<u32>() + format.groups(inputs),
        }
    }
}

impl Format {
    /// Values in 32 bits. A row is a whole number of words.
    pub const fn per_word(self) -> usize {
        match self {
            Self::Fp4 => 8,
            Self::Fp8 => 4,
        }
    }

    /// Inputs that share a scale.
    pub const fn group(self) -> usize {
        match self {
            Self::Fp4 => 32,
            Self::Fp8 => 128,
        }
    }

    /// Scales in a row.
    pub const fn groups(self, inputs: usize) -> usize {
        inputs.div_ceil(self.group())
    }

    /// The value number `place` of a word, before its scale. Without branches or tables, to vectorise.
    #[inline(always)]
    pub(crate) fn value(self, word: u32, place: usize) -> f32 {
        let (bits, mantissa, bias) = match self {
            Self::Fp4 => (4, 1, 1),
            Self::Fp8 => (8, 3, 7),
        };
        let code = word >> (bits * place);
        let magnitude = code & ((1 << (bits - 1)) - 1);
        let normal = f32::from_bits((magnitude << (23 - mantissa)) + ((127 - bias) << 23));
        // With an exponent of 0, `normal` has gained a leading 1 and is half as large otherwise.
        let subnormal = 2.0 * normal - f32::from_bits((128 - bias) << 23);
        let value = if magnitude >> mantissa == 0 { subnormal } else { normal };
        let value = if self == Self::Fp8 && magnitude == 0x7f { f32::NAN } else { value };
        f32::from_bits(value.to_bits() | code >> (bits - 1) << 31)
    }
}

/// The least scale, 2^-127, counts as 0, and the byte for NaN as infinity.
#[inline(always)]
pub(crate) fn scale_of(byte: u8) -> f32 {
    f32::from_bits(u32::from(byte) << 23)
}

impl Source for Tensor {
    fn shape(&self) -> (usize, usize) {
        self.dims2().expect("a weight is a matrix")
    }

    fn storage(&self) -> Storage {
        Storage::Plain(self.dtype())
    }

    fn strip(&self, rows: Range<usize>) -> Result<Strip> {
        self.narrow(0, rows.start, rows.len()).map(Strip::Plain)
    }
}

impl Matrix {
    pub(crate) fn packed(&self) -> &cpu::Packed {
        let Self::Packed(packed) = self else { panic!("a matrix of another backend") };
        packed
    }

    pub(crate) fn generic(&self) -> &generic::Weight {
        let Self::Generic(weight) = self else { panic!("a matrix of another backend") };
        weight
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use candle_core::Device;

    #[test]
    fn fp4_has_its_sixteen_values_with_the_low_half_of_a_byte_first() {
        let sizes = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];
        assert_eq!(std::array::from_fn(|place| Format::Fp4.value(0x7654_3210, place)), sizes);
        assert_eq!(std::array::from_fn(|place| -Format::Fp4.value(0xfedc_ba98, place)), sizes);
        assert_eq!([0, 1].map(|place| Format::Fp4.value(0x21, place) * scale_of(0x80)), [1.0, 2.0]);
    }

    #[test]
    fn fp8_has_the_values_that_candle_gives_it() {
        let bytes: Vec<u8> = (0..=255).collect();
        let wanted = Tensor::from_raw_buffer(&bytes, DType::F8E4M3, &[256], &Device::Cpu).unwrap();
        for (byte, wanted) in (0..).zip(wanted.to_dtype(DType::F32).unwrap().to_vec1::<f32>().unwrap()) {
            let got = Format::Fp8.value(byte << 16 | 0xab00_cdef, 2);
            assert!(got == wanted || got.is_nan() && wanted.is_nan(), "{byte:#x}: {got} is not {wanted}");
        }
    }
}
