//! Widening one panel of a quantised weight into the words of an f32 or bf16 kernel. Both hold every
//! value exactly.

use super::operand::{LINE_WORDS, Operand};
use super::vector::vectorised;
use crate::Format;
use crate::weight::scale_of;

vectorised! {
    /// From codes `[words, width]` and scales `[groups, width]` to the start of `[depth, width]`.
    pub fn widen(out: &mut [u32], codes: &[u32], scales: &[u8], width: usize, format: Format, operand: Operand) {
        // Spelled out so that each case is compiled with its own constants.
        match (format, operand) {
            (Format::Fp4, Operand::Bf16) => widen_as::<4>(out, codes, scales, width, Format::Fp4),
            (Format::Fp4, Operand::F32) => widen_as::<8>(out, codes, scales, width, Format::Fp4),
            (Format::Fp8, Operand::Bf16) => widen_as::<2>(out, codes, scales, width, Format::Fp8),
            (Format::Fp8, Operand::F32) => widen_as::<4>(out, codes, scales, width, Format::Fp8),
            (_, Operand::Int16) => panic!("quantised weights have a floating-point kernel"),
        }
    }
}

/// Each word of codes becomes `WORDS` words, one under another.
#[inline(always)]
fn widen_as<const WORDS: usize>(out: &mut [u32], codes: &[u32], scales: &[u8], width: usize, format: Format) {
    let lines = width / LINE_WORDS;
    for (index, (out, codes)) in
        out.chunks_exact_mut(WORDS * width).zip(codes.chunks_exact(width)).enumerate()
    {
        let scales = &scales[index * format.per_word() / format.group() * width..][..width];
        let (out, codes, scales) = (
            out.as_chunks_mut::<LINE_WORDS>().0,
            codes.as_chunks::<LINE_WORDS>().0,
            scales.as_chunks::<LINE_WORDS>().0,
        );
        for (line, (codes, scales)) in codes.iter().zip(scales).enumerate() {
            for word in 0..WORDS {
                let out = &mut out[word * lines + line];
                for lane in 0..LINE_WORDS {
                    let (code, scale) = (codes[lane], scale_of(scales[lane]));
                    out[lane] = if WORDS == format.per_word() {
                        (format.value(code, word) * scale).to_bits()
                    } else {
                        (format.value(code, 2 * word) * scale).to_bits() >> 16
                            | (format.value(code, 2 * word + 1) * scale).to_bits() & 0xffff_0000
                    };
                }
            }
        }
    }
}
