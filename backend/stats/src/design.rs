//! Which units are compared, in which strata, and with what weights.

use std::collections::{BTreeMap, BTreeSet};

use routescope_shared::verdict::LEAST_WORKS;

use crate::{Tally, matching};

/// One passage, or one part of it.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    pub work: usize,
    /// 0 or 1. A unit with any other side is left out.
    pub side: usize,
    /// The value of a label to hold steady, such as the layout.
    pub block: usize,
    /// Digit tokens over tokens fed in.
    pub digit_density: f64,
}

impl Unit {
    /// Forced into `0..=1`.
    pub(crate) fn density(self) -> f64 {
        if self.digit_density > 0.0 { self.digit_density.min(1.0) } else { 0.0 }
    }
}

/// Why a comparison can have no verdict. Its numbers still describe the data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Obstacle {
    /// A side was given fewer than [`LEAST_WORKS`] works.
    TooFewWorks,
    /// Both sides had enough works, but too few have a match on the other side.
    Unbalanced,
}

/// What matching did to one side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Balance {
    /// Kept.
    pub works: usize,
    /// Kept.
    pub units: usize,
    pub works_given: usize,
    pub units_given: usize,
    /// The mean over the given works of their units' digit density.
    pub density_given: f64,
    /// Of the kept units, weighted as the estimates are.
    pub density: f64,
}

/// The kept units of one work on one side of one stratum.
#[derive(Clone, Debug)]
pub(crate) struct Share {
    pub work: usize,
    pub stratum: usize,
    pub side: usize,
    pub units: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct Design {
    /// Sorted by work, stratum and side.
    pub(crate) shares: Vec<Share>,
    /// For each stratum, in proportion. Both sides use the same, which is what holds density steady.
    pub(crate) weights: Vec<f64>,
    pub(crate) seed: u64,
    kept: Vec<bool>,
    balance: [Balance; 2],
    obstacle: Option<Obstacle>,
}

impl Design {
    /// Compares side 0 with side 1 within strata of block and digit density.
    ///
    /// If no stratum survives, all units are kept in one, and there is an obstacle.
    pub fn between(units: &[Unit], seed: u64) -> Self {
        let (given, strata) = (Self::unmatched(units, seed), matching::strata(units));
        if strata.is_empty() {
            return Self { obstacle: given.shortage(2).or(Some(Obstacle::Unbalanced)), ..given };
        }
        let mut design = Self::new(units, &strata, seed);
        for (balance, given) in design.balance.iter_mut().zip(given.balance) {
            *balance =
                Balance { works: balance.works, units: balance.units, density: balance.density, ..given };
        }
        Self { obstacle: design.shortage(2), ..design }
    }

    /// For versions of the same passages, given as several terms. All units are kept, on side 0.
    pub fn within(units: &[Unit], seed: u64) -> Self {
        let units: Vec<Unit> = units.iter().map(|&unit| Unit { side: 0, ..unit }).collect();
        let design = Self::unmatched(&units, seed);
        Self { obstacle: design.shortage(1), ..design }
    }

    pub fn is_kept(&self, unit: usize) -> bool {
        self.kept.get(unit) == Some(&true)
    }

    pub fn balance(&self, side: usize) -> Balance {
        self.balance.get(side).copied().unwrap_or_default()
    }

    pub fn strata(&self) -> usize {
        self.weights.len()
    }

    pub fn obstacle(&self) -> Option<Obstacle> {
        self.obstacle
    }

    fn unmatched(units: &[Unit], seed: u64) -> Self {
        Self::new(units, &[(0..units.len()).filter(|&unit| units[unit].side < 2).collect()], seed)
    }

    /// Takes the units of `strata` as both the given and the kept ones.
    fn new(units: &[Unit], strata: &[Vec<usize>], seed: u64) -> Self {
        let mut kept = vec![false; units.len()];
        let mut grouped: BTreeMap<[usize; 3], Vec<usize>> = BTreeMap::new();
        for (stratum, members) in strata.iter().enumerate() {
            for &unit in members {
                kept[unit] = true;
                grouped.entry([units[unit].work, stratum, units[unit].side]).or_default().push(unit);
            }
        }
        let shares: Vec<Share> = grouped
            .into_iter()
            .map(|([work, stratum, side], units)| Share { work, stratum, side, units })
            .collect();

        let mut works = vec![[0.0; 2]; strata.len()];
        shares.iter().for_each(|share| works[share.stratum][share.side] += 1.0);
        // The inverse of the variance of a difference of means. A lone stratum may have an empty side.
        let weight = |&[first, second]: &[f64; 2]| match first * second {
            0.0 => 1.0,
            product => product / (first + second),
        };
        let weights = works.iter().map(weight).collect();

        let mut design = Self { shares, weights, seed, kept, balance: Default::default(), obstacle: None };
        let densities: Vec<Tally> =
            units.iter().map(|unit| Tally { total: unit.density(), tokens: 1.0 }).collect();
        design.balance = [0, 1].map(|side| design.describe(side, &densities));
        design
    }

    fn describe(&self, side: usize, densities: &[Tally]) -> Balance {
        let shares = || self.shares.iter().filter(|share| share.side == side);
        let works = shares().map(|share| share.work).collect::<BTreeSet<_>>().len();
        let units = shares().map(|share| share.units.len()).sum();
        let density = self.mean(side, densities).unwrap_or(0.0);
        Balance { works, units, density, works_given: works, units_given: units, density_given: density }
    }

    fn shortage(&self, sides: usize) -> Option<Obstacle> {
        let balance = &self.balance[..sides];
        if balance.iter().any(|side| side.works_given < LEAST_WORKS) {
            Some(Obstacle::TooFewWorks)
        } else {
            balance.iter().any(|side| side.works < LEAST_WORKS).then_some(Obstacle::Unbalanced)
        }
    }
}
