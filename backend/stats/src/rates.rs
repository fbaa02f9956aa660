//! The studentised difference of rates under any labelling, for a batch of outcomes at a time.

use std::array;

use crate::sample::{Reading, Sample, merged};

/// Outcomes in a batch. Their arithmetic is vectorised, and their rates stay in cache for all labellings.
pub const LANES: usize = 32;
pub type Lanes<T> = [T; LANES];

/// For each stratum and side, the variance that Poisson counts at a rate of 1 add to the difference.
pub type CountingNoise = Vec<[f32; 2]>;

/// What all outcomes share.
pub struct Comparison<'a> {
    /// Of both sides, sorted by work, stratum and side.
    pub readings: Vec<Reading<'a>>,
    /// For each stratum and side.
    cells: Vec<[Cell; 2]>,
}

/// The factors that a reading takes from the cell it is in.
#[derive(Clone, Copy, Default)]
struct Cell {
    /// In the cell's mean.
    share: f32,
    /// In the difference. Negative on side 1.
    weight: f32,
    /// From its deviation to its pull, whose square is its part of the variance.
    pull: f32,
}

/// The rates of up to [`LANES`] outcomes.
pub struct Batch<'a> {
    comparison: &'a Comparison<'a>,
    /// For each side, in firings for each token.
    pub means: [Lanes<f64>; 2],
    /// For each reading, less its stratum's mean, which keeps `f32` precise enough.
    rates: Vec<Lanes<f32>>,
    /// For each stratum, the mean rate of both sides, plus one firing so that it is never 0.
    pooled: Vec<Lanes<f32>>,
    /// Scratch: for each stratum and side.
    cell_means: Vec<[Lanes<f32>; 2]>,
}

/// Of the difference under one labelling.
pub struct Studentised {
    pub t: Lanes<f32>,
    pub error: Lanes<f32>,
}

impl<'a> Comparison<'a> {
    pub fn new(sides: [&Sample<'a>; 2]) -> Self {
        let pulls = sides.map(Sample::pull_factors);
        let cell = |stratum: usize, side: usize| {
            let (share, sign) = ((sides[side].sizes[stratum].max(1) as f64).recip(), [1.0, -1.0][side]);
            Cell {
                share: share as f32,
                weight: (sign * share * sides[side].weights[stratum]) as f32,
                pull: (sign * pulls[side][stratum]) as f32,
            }
        };
        let cells = (0..sides[0].sizes.len()).map(|stratum| [0, 1].map(|side| cell(stratum, side))).collect();
        Self { readings: merged(sides), cells }
    }

    pub fn counting_noise(&self, labels: &[u8]) -> CountingNoise {
        let mut noise = vec![[0.0; 2]; self.cells.len()];
        for (reading, &side) in self.readings.iter().zip(labels) {
            let (stratum, side) = (reading.share.stratum, usize::from(side));
            noise[stratum][side] += self.cells[stratum][side].weight.powi(2) / reading.tokens as f32;
        }
        noise
    }
}

impl<'a> Batch<'a> {
    /// `rates` has those of each reading of the comparison.
    pub fn new(comparison: &'a Comparison<'a>, sides: [&Sample; 2], rates: &[Lanes<f64>]) -> Self {
        let strata = comparison.cells.len();
        let mut means = [[0.0; LANES]; 2];
        let mut pooled = vec![[0.0; LANES]; strata];
        for (reading, rates) in comparison.readings.iter().zip(rates) {
            let (stratum, side) = (reading.share.stratum, reading.share.side);
            let weight = sides[side].weights[stratum] / sides[side].sizes[stratum] as f64;
            let both = (sides[0].sizes[stratum] + sides[1].sizes[stratum]) as f64;
            for (lane, rate) in rates.iter().enumerate() {
                means[side][lane] += weight * rate;
                pooled[stratum][lane] += rate / both;
            }
        }
        let centre = |(reading, rates): (&Reading, &Lanes<f64>)| {
            array::from_fn(|lane| (rates[lane] - pooled[reading.share.stratum][lane]) as f32)
        };
        let rates = comparison.readings.iter().zip(rates).map(centre).collect();
        let one_firing = comparison.readings.iter().map(|reading| reading.tokens).sum::<f64>().recip();
        let pooled = pooled.iter().map(|rates| rates.map(|rate| (rate + one_firing) as f32)).collect();
        Self { comparison, means, rates, pooled, cell_means: vec![[[0.0; LANES]; 2]; strata] }
    }

    /// The variance is that of an estimate, but at least the counting noise. Without that floor, rare
    /// outcomes whose few counts happen to agree would set the maximum.
    ///
    /// A side with few tokens that is low by chance also varies less than it would at the other side's
    /// rate. That hidden part of its counting noise is added back.
    pub fn studentise(&mut self, labels: &[u8], counting_noise: &CountingNoise) -> Studentised {
        let Comparison { readings, cells } = self.comparison;
        self.cell_means.fill([[0.0; LANES]; 2]);
        for ((reading, rates), &side) in readings.iter().zip(&self.rates).zip(labels) {
            add_scaled(&mut self.cell_means[reading.share.stratum][usize::from(side)], rates, 1.0);
        }
        let [mut difference, mut floor, mut hidden] = [[0.0; LANES]; 3];
        for (stratum, sums) in self.cell_means.iter_mut().enumerate() {
            for (sums, cell) in sums.iter_mut().zip(cells[stratum]) {
                add_scaled(&mut difference, sums, cell.weight);
                sums.iter_mut().for_each(|sum| *sum *= cell.share);
            }
            let [first, second] = counting_noise[stratum];
            add_scaled(&mut floor, &self.pooled[stratum], first + second);
            add_scaled(&mut hidden, &sums[0], second - first);
            add_scaled(&mut hidden, &sums[1], first - second);
        }

        let (mut variance, mut pull) = (hidden.map(|hidden| hidden.max(0.0)), [0.0; LANES]);
        for (index, (reading, rates)) in readings.iter().zip(&self.rates).enumerate() {
            let (stratum, side) = (reading.share.stratum, usize::from(labels[index]));
            let (means, factor) = (&self.cell_means[stratum][side], cells[stratum][side].pull);
            (0..LANES).for_each(|lane| pull[lane] += factor * (rates[lane] - means[lane]));
            if readings.get(index + 1).is_none_or(|next| next.share.work != reading.share.work) {
                (0..LANES).for_each(|lane| variance[lane] += pull[lane] * pull[lane]);
                pull = [0.0; LANES];
            }
        }
        let error: Lanes<f32> = array::from_fn(|lane| f32::max(variance[lane], floor[lane]).sqrt());
        Studentised { t: array::from_fn(|lane| difference[lane] / error[lane]), error }
    }
}

fn add_scaled(sums: &mut Lanes<f32>, values: &Lanes<f32>, factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}
