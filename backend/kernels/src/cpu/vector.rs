//! Loops over one row, written so that the compiler vectorises them for each set of instructions.
//! Reductions run in a fixed number of lanes, so their order is the same on every processor.

use half::bf16;

const LANES: usize = 32;
/// Adding this to an f32 under 2^22 leaves the nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

macro_rules! vectorised {
    ($($function:item)*) => {
        $(
            #[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512vl", "x86_64+avx2"))]
            $function
        )*
    };
}
pub(super) use vectorised;

pub fn inverse_rms(values: &[f32], epsilon: f32) -> f32 {
    (sum_of_squares(values) / values.len() as f32 + epsilon).sqrt().recip()
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

vectorised! {
    pub fn sum(values: &[f32]) -> f32 {
        reduce(values, 0.0, |value| value, |a, b| a + b)
    }

    pub fn is_finite(values: &[f32]) -> bool {
        reduce(values, 0.0, |value| value * 0.0, |a, b| a + b) == 0.0
    }

    pub fn sum_of_squares(values: &[f32]) -> f32 {
        reduce(values, 0.0, |value| value * value, |a, b| a + b)
    }

    pub fn largest_magnitude(values: &[f32]) -> f32 {
        reduce(values, 0.0, f32::abs, larger)
    }

    pub fn largest(values: &[f32]) -> f32 {
        reduce(values, f32::MIN, |value| value, larger)
    }

    /// Replaces each value by `exp(scale * (value - peak))`, and returns their sum.
    pub fn exponentiate(values: &mut [f32], peak: f32, scale: f32) -> f32 {
        for value in values.iter_mut() {
            *value = exp((*value - peak) * scale);
        }
        reduce(values, 0.0, |value| value, |a, b| a + b)
    }

    /// The sums of `exp(a)` and of `a * exp(a)`, where `a = scale * (value - peak)`.
    pub fn exponential_sums(values: &[f32], peak: f32, scale: f32) -> (f32, f32) {
        let (mut totals, mut moments) = ([0.0; LANES], [0.0; LANES]);
        let (chunks, rest) = values.as_chunks::<LANES>();
        for chunk in chunks {
            add_exponentials(&mut totals, &mut moments, chunk, peak, scale);
        }
        add_exponentials(&mut totals, &mut moments, rest, peak, scale);
        (join_lanes(totals, |a, b| a + b), join_lanes(moments, |a, b| a + b))
    }

    /// `gate = silu(min(gate, limit)) * clamp(up, -limit, limit)`. A NaN passes through.
    pub fn silu_gate(gate: &mut [f32], up: &[f32], limit: f32) {
        for (gate, &up) in gate.iter_mut().zip(up) {
            let capped = -larger(-limit, -*gate);
            *gate = capped / (1.0 + exp(-capped)) * larger(-limit, -larger(-limit, -up));
        }
    }

    pub fn silu(values: &mut [f32]) {
        for value in values {
            *value /= 1.0 + exp(-*value);
        }
    }

    /// `values *= sigmoid(gates)`.
    pub fn sigmoid_gate(values: &mut [f32], gates: &[f32]) {
        for (value, &gate) in values.iter_mut().zip(gates) {
            *value *= sigmoid(gate);
        }
    }

    pub fn add_product(out: &mut [f32], values: &[f32], weights: &[f32]) {
        for ((out, value), weight) in out.iter_mut().zip(values).zip(weights) {
            *out += value * weight;
        }
    }

    /// Sets `out` to the weighted sum of the rows of `matrix`.
    pub fn combine_rows(out: &mut [f32], matrix: &[f32], weights: &[f32]) {
        let width = out.len();
        let (strips, rest) = out.as_chunks_mut::<{ 2 * LANES }>();
        for (index, out) in strips.iter_mut().enumerate() {
            // A local array stays in registers.
            let mut sums = [0.0; 2 * LANES];
            add_rows(&mut sums, matrix, width, index * 2 * LANES, weights);
            *out = sums;
        }
        rest.fill(0.0);
        add_rows(rest, matrix, width, width - rest.len(), weights);
    }

    /// `matrix[i][j] = decay * matrix[i][j] + left[i] * right[j]`.
    pub fn decay_and_add_outer(matrix: &mut [f32], decay: f32, left: &[f32], right: &[f32]) {
        for (row, left) in matrix.chunks_exact_mut(right.len()).zip(left) {
            for (value, right) in row.iter_mut().zip(right) {
                *value = decay * *value + left * right;
            }
        }
    }

    pub fn scaled_product(out: &mut [f32], values: &[f32], scale: f32, weights: &[f32]) {
        for ((out, value), weight) in out.iter_mut().zip(values).zip(weights) {
            *out = value * scale * weight;
        }
    }

    pub fn add_scaled(out: &mut [f32], values: &[f32], scale: f32) {
        for (out, value) in out.iter_mut().zip(values) {
            *out += value * scale;
        }
    }

    /// Turns channel `j` with channel `j + cos.len()`, and copies the channels after those.
    pub fn rotate(out: &mut [f32], head: &[f32], cos: &[f32], sin: &[f32]) {
        out[2 * cos.len()..].copy_from_slice(&head[2 * cos.len()..]);
        let ((low, high), (out_low, out_high)) = (head.split_at(cos.len()), out.split_at_mut(cos.len()));
        let pairs = low.iter().zip(high).zip(cos.iter().zip(sin));
        for ((out_low, out_high), ((low, high), (cos, sin))) in out_low.iter_mut().zip(out_high).zip(pairs) {
            (*out_low, *out_high) = (low * cos - high * sin, high * cos + low * sin);
        }
    }

    pub fn widen_bf16(out: &mut [f32], values: &[bf16]) {
        for (out, value) in out.iter_mut().zip(values) {
            *out = f32::from_bits(u32::from(value.to_bits()) << 16);
        }
    }

    /// To nearest, ties to even.
    pub fn round_to_bf16(out: &mut [u16], values: &[f32]) {
        for (out, value) in out.iter_mut().zip(values) {
            let bits = value.to_bits();
            *out = (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16;
        }
    }

    /// Each `value * scale` must fit an i16.
    pub fn round_to_i16(out: &mut [u16], values: &[f32], scale: f32) {
        for (out, value) in out.iter_mut().zip(values) {
            *out = (value * scale + ROUNDER).to_bits() as u16;
        }
    }
}

/// Adds the weighted rows, from their column `first` on.
#[inline(always)]
fn add_rows(sums: &mut [f32], matrix: &[f32], width: usize, first: usize, weights: &[f32]) {
    for (row, weight) in matrix.chunks_exact(width).zip(weights) {
        let row = &row[first..first + sums.len()];
        for (sum, value) in sums.iter_mut().zip(row) {
            *sum += value * weight;
        }
    }
}

#[inline(always)]
fn reduce(values: &[f32], start: f32, map: impl Fn(f32) -> f32, join: impl Fn(f32, f32) -> f32) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in chunks {
        for (lane, &value) in lanes.iter_mut().zip(chunk) {
            *lane = join(*lane, map(value));
        }
    }
    for (lane, &value) in lanes.iter_mut().zip(rest) {
        *lane = join(*lane, map(value));
    }
    join_lanes(lanes, join)
}

#[inline(always)]
fn join_lanes(mut lanes: [f32; LANES], join: impl Fn(f32, f32) -> f32) -> f32 {
    for half in [16, 8, 4, 2, 1] {
        for lane in 0..half {
            lanes[lane] = join(lanes[lane], lanes[lane + half]);
        }
    }
    lanes[0]
}

#[inline(always)]
fn add_exponentials(
    totals: &mut [f32; LANES],
    moments: &mut [f32; LANES],
    values: &[f32],
    peak: f32,
    scale: f32,
) {
    for ((total, moment), value) in totals.iter_mut().zip(moments).zip(values) {
        let exponent = (value - peak) * scale;
        let weight = exp(exponent);
        *total += weight;
        *moment += weight * exponent;
    }
}

/// One instruction, unlike `f32::max`. If either is NaN, it gives `b`.
#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Within 3e-7 of `exp`, relatively. The argument is clamped to ±60, which keeps later products of
/// the result clear of slow subnormal numbers.
#[inline(always)]
fn exp(x: f32) -> f32 {
    // ln 2 in two parts, the first short enough for an exact product.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    let x = x.clamp(-60.0, 60.0);
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let power = shifted - ROUNDER;
    let r = x - power * LN_2_HIGH - power * LN_2_LOW;
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let series = 1.0 + r * (1.0 + r * (0.5 + r * tail));
    series * f32::from_bits(shifted.to_bits().wrapping_add(127) << 23)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_matches_the_standard_library() {
        for step in -60_000..=60_000 {
            let x = step as f32 / 1000.0;
            assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7, "{x}");
        }
        assert!(exp(0.0) == 1.0 && exp(f32::NAN).is_nan());
    }

    #[test]
    fn bf16_rounding_matches_the_half_crate() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut values: Vec<f32> = (0..10_000).map(|_| (rng.f32() - 0.5) * 1e4).collect();
        values.extend([0x3f80_8000, 0x3f81_8000].map(f32::from_bits)); // Ties.
        let mut rounded = vec![0; values.len()];
        round_to_bf16(&mut rounded, &values);
        assert_eq!(rounded, values.iter().map(|&value| bf16::from_f32(value).to_bits()).collect::<Vec<_>>());
    }
}
