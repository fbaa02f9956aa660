//! How far apart two sets of passages are routed, layer by layer.
//!
//! The measure is the Jensen-Shannon divergence between the sets' shares of firings over a layer's
//! experts. Any two sets differ somewhat, so it is compared with sets made by shuffling the labels.

use crate::api::Labels;
use crate::filter::label_in;
use crate::geometry::Geometry;
use crate::imported::Origin;
use crate::verdict::LEAST_WORKS;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

pub const SHUFFLES: usize = 200;
/// Beyond this many in a set, neighbouring units are shuffled together.
const MOST_UNITS: usize = 100;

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

/// What is shuffled. Passages of one work resemble each other, so that is whole works where there are enough.
pub struct Units {
    name: String,
    counts: [usize; 2],
    /// For each member of each set, its unit.
    places: [Vec<usize>; 2],
    firings: Vec<Vec<u32>>,
}

impl Units {
    /// From the labels of each set's members, in the corpus's order. `member` says what one is.
    pub fn new(sets: &[Vec<&Labels>; 2], member: &str, geometry: &Geometry) -> Result<Self, String> {
        geometry.rule.ok_or("this model is dense and has no routing")?;
        if sets.iter().any(Vec::is_empty) {
            return Err("each of the two sets needs a captured passage".into());
        }
        let (name, mut places) = match sets.each_ref().map(|set| by_work(set)) {
            [Some(first), Some(second)] => ("work", [first, second]),
            _ => (member, sets.each_ref().map(|set| (0..set.len()).collect())),
        };
        let counts = places.each_ref().map(|own| own.iter().max().map_or(0, |last| last + 1));
        let block = counts[0].max(counts[1]).div_ceil(MOST_UNITS);
        let counts = counts.map(|count| count.div_ceil(block));
        for (places, first) in places.iter_mut().zip([0, counts[0]]) {
            places.iter_mut().for_each(|place| *place = first + *place / block);
        }
        let name = if block > 1 { format!("{block}-{name} block") } else { name.into() };
        Ok(Self { name, counts, places, firings: vec![vec![0; geometry.cells()]; counts[0] + counts[1]] })
    }

    pub fn place(&self, set: usize, member: usize) -> usize {
        self.places[set][member]
    }

    /// For each cell.
    pub fn add(&mut self, place: usize, firings: impl IntoIterator<Item = u32>) {
        self.firings[place].iter_mut().zip(firings).for_each(|(total, count)| *total += count);
    }

    pub fn compare(
        self,
        geometry: &Geometry,
        origin: Option<&Origin>,
        passages: [u64; 2],
    ) -> Result<Divergence, String> {
        let (first, second) = self.firings.split_at(self.counts[0]);
        if [first, second].iter().any(|units| units.iter().flatten().all(|&count| count == 0)) {
            return Err("one of the sets has no tokens of this kind".into());
        }
        let (observed, band) = against_shuffles(&self.firings, self.counts[0], geometry.experts);
        let rows = geometry.routed_layers.iter().copied().zip(observed.into_iter().zip(band));
        let is_missing = |layer| origin.is_some_and(|origin| origin.missing_layers.contains(&layer));
        let (layers, (observed, band)) = rows.filter(|row| !is_missing(row.0)).unzip();
        Ok(Divergence {
            observed,
            band,
            layers,
            passages,
            unit: self.name,
            units: self.counts.map(|own| own as u64),
        })
    }
}

/// Each member's work, numbered in the order of their names.
fn by_work(members: &[&Labels]) -> Option<Vec<usize>> {
    let works: Vec<String> = members.iter().map(|labels| label_in(labels, "work")).collect::<Option<_>>()?;
    let names = Vec::from_iter(BTreeSet::from_iter(&works));
    (names.len() >= LEAST_WORKS)
        .then(|| works.iter().map(|work| names.partition_point(|own| *own < work)).collect())
}

/// Each unit is its firings, `[rows, experts]`. The first `first_units` are one set, the rest the other.
/// Returns the observed divergences and their band.
fn against_shuffles(units: &[Vec<u32>], first_units: usize, experts: usize) -> (Vec<f32>, Vec<[f32; 2]>) {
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
        // `shuffle` draws other numbers in a browser, whose words have 32 bits.
        (1..order.len()).for_each(|last| order.swap(last, rng.u32(..=last as u32) as usize));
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
