//! Totals for every expert, from which the three measures follow without rescanning tokens.

use crate::capture::Routing;
use crate::geometry::Geometry;
use crate::text::TokenClass;
use serde::{Deserialize, Serialize};
use std::ops::Range;

pub const CLASSES: usize = TokenClass::ALL.len();

/// Totals over the tokens of one or many passages, by token class. A passage's first token is an
/// attention sink with outsized norms, and is left out, except from totals that were imported as such.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sums {
    pub tokens: [u32; CLASSES],
    /// For each cell of the geometry.
    pub firings: Vec<[u32; CLASSES]>,
    /// For each cell, the sum of REAP. Empty if no token came with any.
    pub reap: Vec<[f32; CLASSES]>,
    /// The part of `tokens` and `firings` that was imported without REAP. The firings are empty if none was.
    pub bare_tokens: [u32; CLASSES],
    pub bare_firings: Vec<[u32; CLASSES]>,
    /// The cells of layers that an import lacks.
    pub uncaptured: Vec<Range<usize>>,
}

/// One expert over some tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub tokens: u32,
    pub firings: u32,
    pub reap: f64,
    /// The part of the tokens and firings whose REAP is unknown.
    pub bare_tokens: u32,
    pub bare_firings: u32,
}

impl Activity {
    pub fn add_token(&mut self, has_reap: bool) {
        self.tokens += 1;
        self.bare_tokens += u32::from(!has_reap);
    }

    pub fn add_firing(&mut self, reap: Option<f32>) {
        self.firings += 1;
        self.bare_firings += u32::from(reap.is_none());
        self.reap += f64::from(reap.unwrap_or(0.0));
    }

    /// Firings per token.
    pub fn firing_rate(&self) -> Option<f64> {
        (self.tokens > 0).then(|| f64::from(self.firings) / f64::from(self.tokens))
    }

    /// The mean over the tokens routed to the expert: undefined with none.
    pub fn mean_reap(&self) -> Option<f64> {
        (self.firings > self.bare_firings).then(|| self.reap / f64::from(self.firings - self.bare_firings))
    }

    /// Firing rate times mean REAP.
    pub fn contribution(&self) -> Option<f64> {
        (self.tokens > self.bare_tokens).then(|| self.reap / f64::from(self.tokens - self.bare_tokens))
    }
}

impl std::ops::AddAssign for Activity {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.tokens += other.tokens;
        self.firings += other.firings;
        self.reap += other.reap;
        self.bare_tokens += other.bare_tokens;
        self.bare_firings += other.bare_firings;
    }
}

impl std::iter::Sum for Activity {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let mut total = Self::default();
        parts.for_each(|part| total += part);
        total
    }
}

/// How many experts, all equally busy, would spread their firings as evenly: the exponential of the entropy.
pub fn effective_experts(firings: &[u32]) -> Option<f64> {
    let total: f64 = firings.iter().map(|&count| f64::from(count)).sum();
    let shares = firings.iter().filter(|&&count| count > 0).map(|&count| f64::from(count) / total);
    (total > 0.0).then(|| shares.map(|share| -share * share.ln()).sum::<f64>().exp())
}

impl Sums {
    pub fn zero(geometry: &Geometry) -> Self {
        let cells = geometry.cells();
        Self { firings: vec![[0; CLASSES]; cells], reap: vec![[0.0; CLASSES]; cells], ..Self::default() }
    }

    /// The totals of one passage, given the class of each of its tokens.
    pub fn of(routing: &Routing, classes: &[TokenClass], geometry: &Geometry) -> Self {
        let mut sums = Self::zero(geometry);
        for (token, &class) in classes.iter().enumerate().skip(1) {
            sums.tokens[class as usize] += 1;
            for row in 0..geometry.rows() {
                for firing in routing.firings(geometry, token, row) {
                    let cell = row * geometry.experts + usize::from(firing.expert);
                    sums.firings[cell][class as usize] += 1;
                    sums.reap[cell][class as usize] += firing.reap();
                }
            }
        }
        sums
    }

    pub fn add(&mut self, other: &Self) {
        fn add_to<T: Copy + Default + std::ops::AddAssign>(
            totals: &mut Vec<[T; CLASSES]>,
            parts: &[[T; CLASSES]],
        ) {
            totals.resize(totals.len().max(parts.len()), [T::default(); CLASSES]);
            totals
                .as_flattened_mut()
                .iter_mut()
                .zip(parts.as_flattened())
                .for_each(|(total, &part)| *total += part);
        }
        for class in 0..CLASSES {
            self.tokens[class] += other.tokens[class];
            self.bare_tokens[class] += other.bare_tokens[class];
        }
        add_to(&mut self.firings, &other.firings);
        add_to(&mut self.reap, &other.reap);
        add_to(&mut self.bare_firings, &other.bare_firings);
        // The passages of one corpus lack the same layers.
        self.uncaptured.clone_from(&other.uncaptured);
    }

    /// The other classes go to zero.
    pub fn keep_only(&mut self, classes: &[TokenClass]) {
        for class in TokenClass::ALL.into_iter().filter(|class| !classes.contains(class)) {
            let counts = [&mut self.tokens, &mut self.bare_tokens].into_iter();
            counts
                .chain(&mut self.firings)
                .chain(&mut self.bare_firings)
                .for_each(|own| own[class as usize] = 0);
            self.reap.iter_mut().for_each(|own| own[class as usize] = 0.0);
        }
    }

    pub fn has_reap(&self) -> bool {
        self.tokens != self.bare_tokens
    }

    pub fn is_captured(&self, cell: usize) -> bool {
        !self.uncaptured.iter().any(|cells| cells.contains(&cell))
    }

    /// The mean firing rate of some cells.
    pub fn group_firing_rate(&self, cells: &[usize], classes: &[TokenClass]) -> Option<f64> {
        let total: Option<f64> = cells.iter().map(|&cell| self.activity(cell, classes).firing_rate()).sum();
        total.filter(|_| !cells.is_empty()).map(|total| total / cells.len() as f64)
    }

    /// An expert that was not captured has no tokens, and so no measure.
    pub fn activity(&self, cell: usize, classes: &[TokenClass]) -> Activity {
        if !self.is_captured(cell) {
            return Activity::default();
        }
        let classes = || classes.iter().map(|&class| class as usize);
        let count = |counts: &[u32; CLASSES]| classes().map(|class| counts[class]).sum();
        Activity {
            tokens: count(&self.tokens),
            firings: count(&self.firings[cell]),
            reap: self.reap.get(cell).map_or(0.0, |own| classes().map(|class| f64::from(own[class])).sum()),
            bare_tokens: count(&self.bare_tokens),
            bare_firings: self.bare_firings.get(cell).map_or(0, count),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use TokenClass::{Digit, Word};

    #[test]
    fn even_use_of_some_experts_counts_those_experts() {
        assert!((effective_experts(&[7, 0, 7, 7]).unwrap() - 3.0).abs() < 1e-12);
        assert_eq!([effective_experts(&[0, 9]), effective_experts(&[0, 0])], [Some(1.0), None]);
    }

    #[test]
    fn passages_without_reap_count_in_the_rate_alone() {
        let (tokens, firings) = ([10, 0, 0, 0], vec![[4, 0, 0, 0]; 2]);
        let weighed =
            Sums { tokens, firings: firings.clone(), reap: vec![[8.0, 0.0, 0.0, 0.0]; 2], ..Sums::default() };
        let bare_firings = vec![[1, 0, 0, 0]; 2];
        let mut sums = Sums {
            tokens,
            firings: bare_firings.clone(),
            bare_tokens: tokens,
            bare_firings,
            ..Sums::default()
        };
        let measures = |a: Activity| (a.firing_rate(), a.mean_reap(), a.contribution());
        assert_eq!(measures(sums.activity(0, &[Word])), (Some(0.1), None, None));
        sums.add(&weighed);
        assert_eq!(measures(sums.activity(0, &[Word])), (Some(0.25), Some(2.0), Some(0.8)));
        sums.uncaptured.push(1..2);
        assert_eq!(measures(sums.activity(1, &[Word])), (None, None, None));
    }

    #[test]
    fn the_three_measures_leave_out_the_first_token() {
        let geometry = Geometry { routed_layers: vec![1], ..crate::examples::geometry(3, 1) };
        let routing = Routing {
            experts: vec![2, 0, 1, 0, 0],
            gates: vec![1.0, 0.5, 1.0, 1.0, 1.0],
            norms: vec![9e9, 4.0, 1.0, 4.0, 6.0],
            margins: vec![0.0; 5],
        };
        let mut sums = Sums::of(&routing, &[Word, Word, Word, Word, Digit], &geometry);
        sums.add(&sums.clone());
        let measures = |a: Activity| (a.firing_rate(), a.mean_reap(), a.contribution());
        assert_eq!(measures(sums.activity(0, &TokenClass::ALL)), (Some(0.75), Some(4.0), Some(3.0)));
        assert_eq!(measures(sums.activity(0, &[Digit])), (Some(1.0), Some(6.0), Some(6.0)));
        assert_eq!(measures(sums.activity(2, &TokenClass::ALL)), (Some(0.0), None, Some(0.0)));
    }
}
