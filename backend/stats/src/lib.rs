//! Intervals and tests for comparisons of passages.
//!
//! Passages of a work resemble each other, so the work is what is counted, resampled and permuted.
//! A [`Design`] decides from the labels alone which passages are compared with which. Its methods then
//! take what was measured. They accept any input, and every number they return is finite.

mod bootstrap;
mod design;
mod estimate;
mod matching;
mod rates;
mod relabel;
mod sample;
mod scan;
mod student;
mod tally;

pub use design::{Balance, Design, Obstacle, Unit};
pub use estimate::Term;
pub use scan::Scanned;
pub use tally::Tally;

fn finite(number: f64) -> Option<f64> {
    number.is_finite().then_some(number)
}

fn is_error_rate(alpha: f64) -> bool {
    alpha > 0.0 && alpha < 1.0
}

/// Enough random draws to put 25 beyond the critical value, within what can be afforded.
fn draws_for(alpha: f64, least: usize) -> usize {
    ((25.0 / alpha) as usize).clamp(least, 50_000)
}
