//! Word-quirk profiles. A specimen's steer lens is the output head applied to its mean shift of the
//! final state, so that shift says which words it pushes. Most of it is damage that any push does.
//! A profile is what is left without that, in a few bytes.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

pub const DIMENSIONS: usize = 512;
/// How many principal directions of the sample count as general damage.
pub const COMMON_DIRECTIONS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    pub values: [i8; DIMENSIONS],
    /// Zero for a shift of nothing.
    pub inverse_length: f32,
}

/// Fitted once to a sample of a catalog's shifts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// Orthonormal, each `[width]`.
    common: Vec<Vec<f32>>,
    /// `[width]`: what evens out the channels of the rest.
    weights: Vec<f32>,
}

impl Profile {
    pub fn new(values: [i8; DIMENSIONS]) -> Self {
        let length = (product(&values, &values) as f32).sqrt();
        Self { values, inverse_length: if length > 0.0 { length.recip() } else { 0.0 } }
    }

    /// The cosine, from −1 to 1.
    pub fn similarity(&self, other: &Self) -> f32 {
        (product(&self.values, &other.values) as f32 * self.inverse_length * other.inverse_length)
            .clamp(-1.0, 1.0)
    }
}

impl Recipe {
    pub fn fit(shifts: &[Vec<f32>]) -> Self {
        let mut rest: Vec<Vec<f32>> = shifts.iter().map(|shift| unit(shift.clone())).collect();
        let width = rest.first().map_or(0, Vec::len);
        let mut common = Vec::new();
        // A narrow model keeps most of its directions.
        for _ in 0..COMMON_DIRECTIONS.min(width / 8).min(rest.len() / 4) {
            let direction = principal(&rest);
            rest.iter_mut().for_each(|shift| remove(shift, &direction));
            common.push(direction);
        }
        let spread = |channel: usize| rest.iter().map(|shift| shift[channel].powi(2)).sum::<f32>();
        // The floor keeps a channel that hardly moves from being blown up.
        let floor = 0.1 * (0..width).map(spread).sum::<f32>() / width as f32 + f32::MIN_POSITIVE;
        Self {
            common,
            weights: unit((0..width).map(|channel| (floor / (spread(channel) + floor)).sqrt()).collect()),
        }
    }

    pub fn profile(&self, shift: &[f32]) -> Profile {
        let mut rest = unit(shift.into());
        self.common.iter().for_each(|direction| remove(&mut rest, direction));
        // Folding channels together with random signs keeps cosines, to within about 0.04.
        let mut folded = [0.0f32; DIMENSIONS];
        for (channel, (value, weight)) in rest.iter().zip(&self.weights).enumerate() {
            let sign = if xxh3_64(&(channel as u64).to_le_bytes()) & 1 == 0 { 1.0 } else { -1.0 };
            folded[channel % DIMENSIONS] += sign * value * weight;
        }
        let largest = folded.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
        Profile::new(folded.map(|value| (value / largest * 127.0).round() as i8))
    }
}

pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(&unit(a.into()), &unit(b.into()))
}

/// Zero stays zero.
pub fn unit(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt().max(f32::MIN_POSITIVE);
    vector.iter_mut().for_each(|value| *value /= length);
    vector
}

fn product(a: &[i8; DIMENSIONS], b: &[i8; DIMENSIONS]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn remove(vector: &mut [f32], direction: &[f32]) {
    let along = dot(vector, direction);
    vector.iter_mut().zip(direction).for_each(|(value, own)| *value -= along * own);
}

/// The direction that holds most of the vectors' squares, by power iteration.
fn principal(vectors: &[Vec<f32>]) -> Vec<f32> {
    let step = |direction: Vec<f32>, _| {
        let mut next = vec![0.0; direction.len()];
        for vector in vectors {
            let along = dot(vector, &direction);
            next.iter_mut().zip(vector).for_each(|(sum, value)| *sum += along * value);
        }
        unit(next)
    };
    let longest = vectors.iter().max_by(|a, b| dot(a, a).total_cmp(&dot(b, b)));
    (0..40).fold(longest.cloned().unwrap_or_default(), step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn profiles_find_a_quirk_under_damage_that_swamps_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut noise = |size: f32| Vec::from_iter((0..600).map(|_| size * (rng.f32() - 0.5)));
        let (damage, quirks) = ([noise(8.0), noise(4.0)], Vec::from_iter((0..100).map(|_| noise(1.0))));
        let shift = |index: usize, dose: f32| {
            let mix = (index % 7) as f32 / 7.0 * dose;
            Vec::from_iter(
                (0..600)
                    .map(|at| dose * quirks[index][at] + dose * dose * (damage[0][at] + mix * damage[1][at])),
            )
        };
        let recipe = Recipe::fit(&Vec::from_iter((50..100).map(|index| shift(index, 1.0))));
        let similarity = |a: Vec<f32>, b: Vec<f32>| recipe.profile(&a).similarity(&recipe.profile(&b));
        for index in 0..40 {
            assert!(cosine(&shift(index, 1.0), &shift(index + 7, 1.0)) > 0.97);
            assert!(similarity(shift(index, 1.0), shift(index + 7, 1.0)).abs() < 0.3);
            assert!(similarity(shift(index, 1.0), shift(index, 1.5)) > 0.9);
            assert!(similarity(shift(index, 1.0), shift(index, -1.0)) < -0.8);
        }
        assert_eq!(similarity(vec![0.0; 600], shift(0, 1.0)), 0.0);
    }
}
