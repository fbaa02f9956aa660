//! What is measured on a unit.

use std::iter::Sum;
use std::ops::Add;

/// A sum over some tokens of one unit: firings (`tokens` is their exposure), or a change of loss.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    pub total: f64,
    pub tokens: f64,
}

impl Tally {
    /// A tally without tokens, or with a number that is not finite, counts as not measured.
    pub(crate) fn is_measured(self) -> bool {
        self.tokens > 0.0 && self.tokens.is_finite() && self.total.is_finite()
    }
}

impl Add for Tally {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { total: self.total + other.total, tokens: self.tokens + other.tokens }
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        tallies.fold(Self::default(), Add::add)
    }
}
