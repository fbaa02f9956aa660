//! Simulated corpora in which works differ strongly from each other, in rate and in size.

use std::f64::consts::TAU;

use fastrand::Rng;
use rayon::prelude::*;
use routescope_shared::verdict::{Estimate, Scale};
use routescope_stats::{Design, Tally, Term, Unit};

/// Firings for each token, on average over works.
pub const RATE: f64 = 0.03;
/// The standard deviation of the logarithm of works' rates: the middle 95% span a factor of 15.
pub const SPREAD: f64 = 0.7;

/// How works lie on the sides.
#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    /// Works only on side 0, only on side 1, and on both.
    pub works: [usize; 3],
    /// For each side, the chance that a passage has digits.
    pub digits: [f64; 2],
    /// For each side, the share of a passage's tokens that is measured.
    pub measured: [f64; 2],
}

pub const fn shape(name: &'static str, works: [usize; 3]) -> Shape {
    Shape { name, works, digits: [0.0; 2], measured: [1.0; 2] }
}

pub const SHAPES: [Shape; 10] = [
    shape("5 v 5", [5, 5, 0]),
    shape("9 v 10", [9, 10, 0]),
    shape("22 v 25", [22, 25, 0]),
    shape("5 v 20", [5, 20, 0]),
    shape("paired 6", [0, 0, 6]),
    Shape { measured: [0.05, 0.95], ..shape("paired 10, 5% v 95% of tokens", [0, 0, 10]) },
    shape("mixed 6 v 7 and 3 on both", [6, 7, 3]),
    Shape { digits: [0.4, 0.2], ..shape("stratified 12 v 14", [12, 14, 0]) },
    Shape { digits: [0.4, 0.2], ..shape("stratified 9 v 10", [9, 10, 0]) },
    Shape { digits: [0.4, 0.2], ..shape("stratified 5 v 5", [5, 5, 0]) },
];

pub struct World {
    pub units: Vec<Unit>,
    pub tokens: Vec<f64>,
    pub rng: Rng,
}

impl World {
    /// A work has 2 to 30 passages on each of its sides.
    pub fn new(shape: Shape, seed: u64) -> Self {
        let mut world = Self { units: Vec::new(), tokens: Vec::new(), rng: Rng::with_seed(seed) };
        let sides = [&[0][..], &[1], &[0, 1]].into_iter().zip(shape.works);
        for (work, sides) in sides.flat_map(|(sides, works)| vec![sides; works]).enumerate() {
            let passages = (2.0 * 15f64.powf(world.rng.f64())) as usize;
            for side in sides.repeat(passages) {
                let has_digits = world.rng.f64() < shape.digits[side];
                let digit_density = if has_digits { 0.0025 * 16f64.powf(world.rng.f64()) } else { 0.0 };
                world.units.push(Unit { work, side, block: 0, digit_density });
                world.tokens.push((world.rng.usize(100..400) as f64 * shape.measured[side]).ceil());
            }
        }
        world
    }

    pub fn design(&mut self) -> Design {
        Design::between(&self.units, self.rng.u64(..))
    }

    /// For each unit, a log-normal factor with mean 1. Half of its log-variance is the work's, and half is
    /// the work's on that side, so pairing does not remove all of it.
    pub fn work_factors(&mut self, spread: f64) -> Vec<f64> {
        let works = self.units.last().map_or(0, |unit| unit.work + 1);
        let mut draw = || skewed(&mut self.rng, spread / 2f64.sqrt());
        let factors: Vec<[f64; 3]> = (0..works).map(|_| [draw(), draw(), draw()]).collect();
        self.units.iter().map(|unit| factors[unit.work][2] * factors[unit.work][unit.side]).collect()
    }

    /// Poisson counts at `rate` times the work's factor.
    pub fn firings(&mut self, spread: f64, rate: impl Fn(&Unit) -> f64) -> Vec<Tally> {
        let factors = self.work_factors(spread);
        let tally = |((unit, &tokens), factor)| Tally {
            total: poisson(&mut self.rng, rate(unit) * factor * tokens).into(),
            tokens,
        };
        self.units.iter().zip(&self.tokens).zip(factors).map(tally).collect()
    }

    /// `[units, outcomes]`. Outcomes share work factors in groups of ten, and so are correlated.
    pub fn outcomes(
        &mut self,
        count: usize,
        spread: f64,
        rate: impl Fn(&Unit, usize) -> f64,
    ) -> Vec<Vec<u32>> {
        let mut totals = vec![vec![0; count]; self.units.len()];
        let mut shared = Vec::new();
        for outcome in 0..count {
            if outcome % 10 == 0 {
                shared = self.work_factors(spread * 0.8);
            }
            let own = self.work_factors(spread * 0.6);
            for (index, (unit, totals)) in self.units.iter().zip(&mut totals).enumerate() {
                let mean = rate(unit, outcome) * shared[index] * own[index] * self.tokens[index];
                totals[outcome] = poisson(&mut self.rng, mean);
            }
        }
        totals
    }
}

pub fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos()
}

/// Log-normal with mean 1.
pub fn skewed(rng: &mut Rng, spread: f64) -> f64 {
    (spread * normal(rng) - spread * spread / 2.0).exp()
}

/// By inversion, and for large means by the normal approximation.
fn poisson(rng: &mut Rng, mean: f64) -> u32 {
    if mean > 30.0 {
        return (mean + mean.sqrt() * normal(rng)).round() as u32;
    }
    let (mut count, mut chance, mut left) = (0, (-mean).exp(), rng.f64());
    while left > chance && chance > 0.0 {
        left -= chance;
        count += 1;
        chance *= mean / f64::from(count);
    }
    count
}

/// Side 0 against side 1.
pub fn contrast(design: &Design, tallies: &[Tally], scale: Scale, alpha: f64) -> Estimate {
    let terms = [(1.0, 0), (-1.0, 1)].map(|(coefficient, side)| Term { coefficient, side, tallies });
    design.estimate(&terms, scale, alpha)
}

pub fn excludes(estimate: Estimate, truth: f64) -> bool {
    estimate.low.is_some_and(|low| low > truth) || estimate.high.is_some_and(|high| high < truth)
}

/// How often each of some events happens over seeded trials. It is printed too.
pub fn rates<const N: usize>(
    name: &str,
    events: [&str; N],
    trials: u64,
    trial: impl Fn(u64) -> [bool; N] + Sync,
) -> [f64; N] {
    let mut seeds = Rng::with_seed(trials);
    let seeds: Vec<u64> = (0..trials).map(|_| seeds.u64(..)).collect();
    let results: Vec<[bool; N]> = seeds.into_par_iter().map(&trial).collect();
    let rates: [f64; N] = std::array::from_fn(|event| {
        results.iter().filter(|result| result[event]).count() as f64 / trials as f64
    });
    let shown: Vec<String> =
        events.iter().zip(rates).map(|(event, rate)| format!("{event} {:.1}%", 100.0 * rate)).collect();
    println!("{name} ({trials} trials): {}", shown.join(", "));
    rates
}

/// The highest measured rate that is within three standard errors of `rate`.
pub fn at_most(rate: f64, trials: u64) -> f64 {
    rate + 3.0 * (rate * (1.0 - rate) / trials as f64).sqrt()
}
