//! How far apart two sets of passages are routed, layer by layer.
//!
//! The measure is the Jensen-Shannon divergence between the sets' shares of firings over a layer's
//! experts. Any two sets differ somewhat, so it is compared with sets made by shuffling the labels.

use serde::{Deserialize, Serialize};

pub const SHUFFLES: usize = 200;

/// `api/corpora/{id}/divergence`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    /// For each row, in bits.
    pub observed: Vec<f32>,
    /// For each row, the 2.5th and 97.5th percentiles under shuffled labels.
    pub band: Vec<[f32; 2]>,
    /// Of the rows: those that an import lacks are left out.
    pub layers: Vec<u16>,
    pub passages: [u64; 2],
    /// What was shuffled, such as `work`, and how many of them each set has.
    pub unit: String,
    pub units: [u64; 2],
}

/// Each unit is its firings, `[rows, experts]`. The first `first_units` are one set, the rest the other.
/// Returns the observed divergences and their band.
pub fn against_shuffles(units: &[Vec<u32>], first_units: usize, experts: usize) -> (Vec<f32>, Vec<[f32; 2]>) {
    let sum = |chosen: &[usize]| {
        let mut totals = vec![0; units[0].len()];
        for &unit in chosen {
            totals.iter_mut().zip(&units[unit]).for_each(|(total, count)| *total += count);
        }
        totals
    };
    let mut order: Vec<usize> = (0..units.len()).collect();
    let both = sum(&order);
    let by_row = |first: Vec<u32>| -> Vec<f32> {
        first
            .chunks(experts)
            .zip(both.chunks(experts))
            .map(|(first, both)| jensen_shannon(first, both))
            .collect()
    };
    let observed = by_row(sum(&order[..first_units]));

    let mut rng = fastrand::Rng::with_seed(0);
    let mut shuffle = |_| {
        rng.shuffle(&mut order);
        by_row(sum(&order[..first_units]))
    };
    let shuffled: Vec<Vec<f32>> = (0..SHUFFLES).map(&mut shuffle).collect();
    let band = |row: usize| {
        let mut values: Vec<f32> = shuffled.iter().map(|rows| rows[row]).collect();
        values.sort_by(f32::total_cmp);
        [values[SHUFFLES / 40], values[SHUFFLES - 1 - SHUFFLES / 40]]
    };
    let band = (0..observed.len()).map(band).collect();
    (observed, band)
}

/// In bits, between the shares of `first` and those of `both - first`.
fn jensen_shannon(first: &[u32], both: &[u32]) -> f32 {
    let total = |counts: &[u32]| counts.iter().map(|&count| u64::from(count)).sum::<u64>();
    let totals = [total(first), total(both) - total(first)].map(|total| total.max(1) as f32);
    let term = |(&first, &both): (&u32, &u32)| {
        let (p, q) = (first as f32 / totals[0], (both - first) as f32 / totals[1]);
        let part = |share: f32| if share > 0.0 { share * (2.0 * share / (p + q)).log2() } else { 0.0 };
        (part(p) + part(q)) / 2.0
    };
    first.iter().zip(both).map(term).sum::<f32>().max(0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_divergence_has_its_known_values() {
        assert_eq!([jensen_shannon(&[1, 3], &[3, 9]), jensen_shannon(&[5, 0], &[5, 2])], [0.0, 1.0]);
        // H(3/4, 1/4) - (H(1, 0) + H(1/2, 1/2)) / 2.
        assert!((jensen_shannon(&[4, 0], &[5, 1]) - 0.311_278).abs() < 1e-6);
    }

    #[test]
    fn a_planted_split_leaves_the_band_and_noise_does_so_one_time_in_twenty() {
        const ROWS: usize = 400;
        let mut rng = fastrand::Rng::with_seed(1);
        let mut count = |unit, cell| rng.u32(50..150) + if unit < 12 && cell == 0 { 150 } else { 0 };
        let units: Vec<Vec<u32>> =
            (0..30).map(|unit| (0..ROWS * 8).map(|cell| count(unit, cell)).collect()).collect();
        let (observed, band) = against_shuffles(&units, 12, 8);
        assert!(observed[0] > 2.0 * band[0][1]);
        let outside =
            (1..ROWS).filter(|&row| !(band[row][0]..=band[row][1]).contains(&observed[row])).count();
        assert!((10..=38).contains(&outside), "{outside}");
    }
}
