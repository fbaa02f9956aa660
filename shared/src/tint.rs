//! How strongly a token is tinted for a group's REAP.
//!
//! Where a quarter of the experts fire on every token, a group touches nearly all of them, and a
//! tint in proportion to REAP is a flat wash. So it stays faint up to a corpus's average. The scale
//! comes from the corpus and not from the passage, so that passages can be compared by eye.

use crate::sums::Sums;
use crate::text::TokenClass;

/// The strongest level. Level 0 means that no expert fired, and level 1 is at or below the average.
pub const TOP_LEVEL: u8 = 8;

/// Both ends are sums of REAP over the group, or else numbers of firings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TintScale {
    /// Of the corpus's tokens.
    pub average: f32,
    /// Where the tint is full.
    pub top: f32,
    pub by_reap: bool,
}

impl TintScale {
    /// The top is 4 standard deviations above the average, were the experts to fire independently and
    /// at their mean REAP; a real group varies more. In a group that seldom fires it is one typical firing.
    /// Unless `by_reap`, every firing counts as 1.
    pub fn new(corpus: &Sums, cells: impl Iterator<Item = usize>, by_reap: bool) -> Self {
        let (mut average, mut variance, mut strongest) = (0.0, 0.0, 0f64);
        for activity in cells.map(|cell| corpus.activity(cell, &TokenClass::ALL)) {
            let reap = if by_reap { activity.mean_reap() } else { Some(1.0) };
            let (Some(rate), Some(reap)) = (activity.firing_rate(), reap) else { continue };
            average += rate * reap;
            variance += rate * (1.0 - rate) * reap * reap;
            strongest = strongest.max(reap);
        }
        let top = (average + 4.0 * variance.sqrt()).max(strongest).max(2.0 * average);
        Self { average: average as f32, top: top as f32, by_reap }
    }

    /// `reap` is `None` where none of the group fired.
    pub fn level(&self, reap: Option<f32>) -> u8 {
        match reap {
            None => 0,
            Some(reap) if reap <= self.average => 1,
            Some(reap) => {
                let share = ((reap - self.average) / (self.top - self.average)).min(1.0);
                1 + (share * f32::from(TOP_LEVEL - 1)).round() as u8
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scale(firings: u32) -> TintScale {
        let reap = vec![[firings as f32 * 2.0, 0.0, 0.0, 0.0]; 4];
        let firings = vec![[firings, 0, 0, 0]; 4];
        TintScale::new(&Sums { tokens: [1000, 0, 0, 0], firings, reap, ..Sums::default() }, 0..4, true)
    }

    #[test]
    fn a_busy_group_is_faint_up_to_its_average_and_a_rare_firing_is_vivid() {
        let busy = scale(500);
        assert_eq!(busy, TintScale { average: 4.0, top: 12.0, by_reap: true });
        let levels =
            [None, Some(0.0), Some(4.0), Some(7.0), Some(12.0), Some(f32::MAX)].map(|reap| busy.level(reap));
        assert_eq!(levels, [0, 1, 1, 4, 8, 8]);
        assert_eq!(scale(1).level(Some(2.0)), TOP_LEVEL);
        assert_eq!(scale(0).level(Some(0.1)), TOP_LEVEL);
    }
}
