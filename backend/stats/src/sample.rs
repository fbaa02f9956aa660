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
#[derive(Clone)]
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

    /// For each stratum, the factor from a reading's deviation to its work's pull on the mean.
    ///
    /// This is the jackknife that leaves out one work. With one stratum the squared pulls sum to `s² / n`.
    /// With works in several small strata that formula would come out too low.
    pub fn pull_factors(&self) -> Vec<f64> {
        let jackknife = (1.0 - (self.works() as f64).recip()).sqrt();
        let factor = |(weight, &size): (&f64, &usize)| jackknife * weight / (size as f64 - 1.0);
        self.weights.iter().zip(&self.sizes).map(factor).collect()
    }

    /// Drops the other strata, and gives their weight to these.
    pub fn keep_strata(&mut self, is_kept: impl Fn(usize) -> bool) {
        self.readings.retain(|reading| is_kept(reading.share.stratum));
        for stratum in (0..self.sizes.len()).filter(|&stratum| !is_kept(stratum)) {
            (self.sizes[stratum], self.weights[stratum]) = (0, 0.0);
        }
        let total: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= total);
    }

    pub fn allows_limits(&self) -> bool {
        self.works() >= LEAST_WORKS_FOR_LIMITS && !self.sizes.contains(&1)
    }
}

/// The readings of both sides, sorted by work, stratum and side.
pub fn merged<'a>(sides: [&Sample<'a>; 2]) -> Vec<Reading<'a>> {
    let mut readings = [&sides[0].readings[..], &sides[1].readings].concat();
    readings.sort_by_key(|reading| (reading.share.work, reading.share.stratum, reading.share.side));
    readings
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
        samples.iter_mut().for_each(|sample| sample.keep_strata(|stratum| smallest[stratum] >= needed));
        Some(samples)
    }

    /// Its weights do not yet sum to 1.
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
        Sample { readings, sizes, weights: self.weights.clone() }
    }
}
