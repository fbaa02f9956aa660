//! From the tallies of units to the values of works, over strata that all terms share.

use crate::design::Share;
use crate::matching::LEAST_WORKS_IN_CELL;
use crate::{Design, Tally, finite};

/// With fewer works than this in a term, there is a value but no interval.
const LEAST_WORKS_FOR_LIMITS: usize = 3;

/// What one work measured on one side of one stratum.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub share: &'a Share,
    /// For each token.
    pub value: f64,
    pub tokens: f64,
}

/// The readings of one term.
pub struct Sample<'a> {
    /// Sorted by work and stratum.
    pub readings: Vec<Reading<'a>>,
    /// For each stratum, its number of readings.
    pub sizes: Vec<usize>,
    /// For each stratum. They sum to 1.
    pub weights: Vec<f64>,
}

impl Sample<'_> {
    pub fn works(&self) -> usize {
        self.readings.chunk_by(|a, b| a.share.work == b.share.work).count()
    }

    pub fn stratum_means(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.sizes.len()];
        self.readings.iter().for_each(|reading| sums[reading.share.stratum] += reading.value);
        sums.iter().zip(&self.sizes).map(|(sum, &size)| sum / size.max(1) as f64).collect()
    }

    pub fn mean(&self) -> f64 {
        self.stratum_means().iter().zip(&self.weights).map(|(mean, weight)| mean * weight).sum()
    }

    pub fn allows_limits(&self) -> bool {
        self.works() >= LEAST_WORKS_FOR_LIMITS && !self.sizes.contains(&1)
    }
}

impl Design {
    /// The kept works of a side that have tokens in these tallies.
    pub fn works_with_tokens(&self, side: usize, tallies: &[Tally]) -> usize {
        self.sample(side, tallies).works()
    }

    /// For each token, with works counting equally within a stratum. `None` without tokens.
    pub fn mean(&self, side: usize, tallies: &[Tally]) -> Option<f64> {
        finite(self.comparable_samples(&[(side, tallies)])?[0].mean())
    }

    /// A sample for each side and its tallies, all over the same strata with the same weights.
    ///
    /// A stratum where one of them has too few works with tokens is dropped from all. If that leaves none,
    /// one work is enough, which gives a value without an interval.
    pub(crate) fn comparable_samples(&self, terms: &[(usize, &[Tally])]) -> Option<Vec<Sample<'_>>> {
        let mut samples: Vec<Sample> =
            terms.iter().map(|&(side, tallies)| self.sample(side, tallies)).collect();
        let smallest = |stratum: usize| samples.iter().map(|sample| sample.sizes[stratum]).min().unwrap_or(0);
        let smallest: Vec<usize> = (0..self.strata()).map(smallest).collect();
        let needed = smallest.iter().copied().max().filter(|&size| size > 0)?.min(LEAST_WORKS_IN_CELL);
        let is_used = |stratum: usize| smallest[stratum] >= needed;
        let total: f64 = (0..self.strata()).filter(|&s| is_used(s)).map(|s| self.weights[s]).sum();
        for sample in &mut samples {
            sample.readings.retain(|reading| is_used(reading.share.stratum));
            for stratum in 0..self.strata() {
                if is_used(stratum) {
                    sample.weights[stratum] = self.weights[stratum] / total;
                } else {
                    sample.sizes[stratum] = 0;
                }
            }
        }
        Some(samples)
    }

    /// Its weights are still 0.
    fn sample(&self, side: usize, tallies: &[Tally]) -> Sample<'_> {
        let mut sizes = vec![0; self.strata()];
        let mut readings = Vec::new();
        for share in self.shares.iter().filter(|share| share.side == side) {
            let own = share.units.iter().filter_map(|&unit| tallies.get(unit).copied());
            let sum: Tally = own.filter(|tally| tally.is_measured()).sum();
            if let Some(value) = finite(sum.total / sum.tokens) {
                sizes[share.stratum] += 1;
                readings.push(Reading { share, value, tokens: sum.tokens });
            }
        }
        Sample { readings, sizes, weights: vec![0.0; self.strata()] }
    }
}
