//! From an interval and a smallest meaningful effect to a plain verdict.

use serde::{Deserialize, Serialize};

/// The error rate of an interval or a family of tests.
pub const ALPHA: f64 = 0.05;
/// With fewer works than this on a side, a comparison has no verdict.
pub const LEAST_WORKS: usize = 5;

/// Every number that is present is finite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// `None` without data, and for a ratio with a zero count, which has only a bound.
    pub value: Option<f64>,
    /// `None` where the data set no limit.
    pub low: Option<f64>,
    pub high: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// No effect is 0.
    Difference,
    /// No effect is 1.
    Ratio,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    /// Only an increase counts as the effect.
    Above,
    Either,
}

/// What would count as an effect. It is fixed before the run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Threshold {
    pub scale: Scale,
    pub direction: Direction,
    /// Above the scale's value for no effect.
    pub smallest: f64,
}

/// On the statement that there is an effect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Supported,
    Negligible,
    Refuted,
    Inconclusive,
}

impl Scale {
    pub fn null(self) -> f64 {
        match self {
            Self::Difference => 0.0,
            Self::Ratio => 1.0,
        }
    }

    /// The effect of the same size in the other direction.
    pub fn mirrored(self, effect: f64) -> f64 {
        match self {
            Self::Difference => -effect,
            Self::Ratio => effect.recip(),
        }
    }
}

impl Threshold {
    /// Whether the interval lies clear of no effect, in a direction that counts.
    pub fn detects(self, Estimate { low, high, .. }: Estimate) -> bool {
        let null = self.scale.null();
        low.is_some_and(|low| low > null)
            || self.direction == Direction::Either && high.is_some_and(|high| high < null)
    }

    pub fn judge(self, estimate: Estimate) -> Verdict {
        let (low, high) = (estimate.low.unwrap_or(f64::NEG_INFINITY), estimate.high.unwrap_or(f64::INFINITY));
        let (null, mirror) = (self.scale.null(), self.scale.mirrored(self.smallest));
        let either = self.direction == Direction::Either;
        let (rises, falls) = (low > null, either && high < null);
        // A bound stands in for the estimate that a zero count lacks.
        if rises && estimate.value.unwrap_or(low) >= self.smallest
            || falls && estimate.value.unwrap_or(high) <= mirror
        {
            Verdict::Supported
        } else if high >= self.smallest || either && low <= mirror {
            Verdict::Inconclusive
        } else if self.detects(estimate) {
            Verdict::Negligible
        } else {
            Verdict::Refuted
        }
    }
}

impl Verdict {
    /// In the order in which they prevail when any of several effects would do.
    pub const ALL: [Self; 4] = [Self::Supported, Self::Inconclusive, Self::Negligible, Self::Refuted];

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Supported => "There is an effect, and its estimate is large enough to matter.",
            Self::Negligible => "There is an effect, but it is too small to matter.",
            Self::Refuted => "There is no such effect that is large enough to matter.",
            Self::Inconclusive => "The data cannot decide, or a control or a rule stands in the way.",
        }
    }

    pub fn label(self) -> &'static str {
        match self {
            Self::Supported => "Supported",
            Self::Negligible => "Detectable but negligible",
            Self::Refuted => "Refuted",
            Self::Inconclusive => "Inconclusive",
        }
    }

    /// On the statement that at least one of some effects is there, given simultaneous intervals.
    pub fn of_any(verdicts: &[Self]) -> Self {
        Self::ALL.into_iter().find(|verdict| verdicts.contains(verdict)).unwrap_or(Self::Inconclusive)
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::*;
    use super::*;

    #[test]
    fn each_place_of_an_interval_has_its_verdict() {
        for ([low, value, high], above, either) in [
            ([0.2, 1.5, 3.0], Supported, Supported),
            ([0.2, 0.7, 1.2], Inconclusive, Inconclusive),
            ([0.1, 0.4, 0.9], Negligible, Negligible),
            ([-0.5, 0.1, 0.9], Refuted, Refuted),
            ([-0.9, -0.5, -0.1], Refuted, Negligible),
            ([-3.0, -1.0, 0.5], Refuted, Inconclusive),
            ([-3.0, -2.0, -0.5], Refuted, Supported),
            ([-0.1, 2.0, 4.0], Inconclusive, Inconclusive),
        ] {
            for (scale, on_scale) in
                [(Scale::Difference, (|x| x) as fn(f64) -> f64), (Scale::Ratio, f64::exp)]
            {
                let [low, value, high] = [low, value, high].map(|number| Some(on_scale(number)));
                let judge = |direction| {
                    Threshold { scale, direction, smallest: on_scale(1.0) }.judge(Estimate {
                        value,
                        low,
                        high,
                    })
                };
                assert_eq!([Direction::Above, Direction::Either].map(judge), [above, either], "{value:?}");
            }
        }
    }

    #[test]
    fn a_bound_alone_can_decide_and_no_interval_cannot() {
        let threshold = Threshold { scale: Scale::Ratio, direction: Direction::Either, smallest: 1.25 };
        assert_eq!(threshold.judge(Estimate { low: Some(40.0), ..Estimate::default() }), Supported);
        assert_eq!(threshold.judge(Estimate { high: Some(0.1), ..Estimate::default() }), Supported);
        assert_eq!(threshold.judge(Estimate { value: Some(9.0), ..Estimate::default() }), Inconclusive);
    }
}
