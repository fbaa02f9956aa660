//! One verdict with its estimate, and estimates in words.

use crate::format::{sentence, signed, significant};
use crate::table::Cell;
use crate::verdict::{Direction, Estimate, Threshold, Verdict};
use serde::{Deserialize, Serialize};

/// How a remark starts that says why a finding has none.
pub const NO_VERDICT: &str = "There is no verdict:";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub name: String,
    /// What the verdict is on.
    pub statement: String,
    pub verdict: Verdict,
    /// What was estimated.
    pub measure: String,
    pub unit: Unit,
    pub estimate: Estimate,
    pub threshold: Threshold,
    /// Sentences: why there is no verdict, or what else bears on it.
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Nats,
    /// A share, shown as a percentage.
    Rate,
    /// A difference of shares, shown in percentage points.
    Points,
    Ratio,
    Count,
}

impl Finding {
    /// With the verdict of its interval.
    pub fn new(
        name: &str,
        statement: String,
        measure: &str,
        unit: Unit,
        estimate: Estimate,
        threshold: Threshold,
    ) -> Self {
        let (name, measure, verdict) = (name.into(), measure.into(), threshold.judge(estimate));
        Self { name, statement, verdict, measure, unit, estimate, threshold, remarks: Vec::new() }
    }

    /// Any obstacle, which is a sentence, takes the verdict away.
    pub fn unless(self, obstacles: impl IntoIterator<Item = String>) -> Self {
        let obstacles: Vec<String> = obstacles.into_iter().collect();
        let verdict = if obstacles.is_empty() { self.verdict } else { Verdict::Inconclusive };
        Self { verdict, remarks: [obstacles, self.remarks].concat(), ..self }
    }

    /// Sentences: how the interval gives the verdict, unless a rule overrode that, and what else bears on it.
    pub fn reasons(&self) -> String {
        let Self { threshold, estimate, .. } = *self;
        let is_own = threshold.judge(estimate) == self.verdict
            && !self.remarks.iter().any(|own| own.starts_with(NO_VERDICT));
        let reading = match self.verdict {
            Verdict::Inconclusive if threshold.detects(estimate) => {
                "There is an effect, but it may be too small to matter."
            }
            Verdict::Inconclusive => "There may be no effect, or one that matters.",
            verdict => verdict.meaning(),
        };
        let reading = is_own.then(|| reading.to_string());
        Vec::from_iter(reading.into_iter().chain(self.remarks.clone()).chain([self.threshold_sentence()]))
            .join(" ")
    }

    fn threshold_sentence(&self) -> String {
        let Threshold { scale, direction, smallest } = self.threshold;
        let [low, high] = [scale.mirrored(smallest), smallest].map(|effect| self.unit.number(effect));
        let from = if direction == Direction::Above { "under".into() } else { format!("{low} to") };
        format!("Fixed beforehand as too small to matter: {from} {high}{}.", self.unit.suffix())
    }

    /// The numbers behind the verdict, and its reasons.
    pub fn explanation(&self) -> String {
        let numbers = sentence(&format!("{}: {}", self.measure, self.unit.estimate(self.estimate)));
        format!("{numbers} {}", self.reasons())
    }
}

impl Unit {
    pub fn number(self, value: f64) -> String {
        match self {
            Self::Nats => signed(value, 3),
            Self::Rate => Cell::Share(Some(value)).to_string(),
            Self::Points => signed(value * 100.0, 3),
            Self::Ratio => significant(value, 3),
            Self::Count => format!("{value:.0}"),
        }
    }

    /// What follows a number in a sentence.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Nats => " nats",
            Self::Points => " points",
            Self::Ratio => "×",
            Self::Rate | Self::Count => "",
        }
    }

    /// The value, or its bound if it has none.
    pub fn value(self, estimate: Estimate) -> String {
        let shown = |words: &str, value| format!("{words}{}{}", self.number(value), self.suffix());
        match estimate {
            Estimate { value: Some(value), .. } => shown("", value),
            Estimate { low: Some(low), .. } => shown("over ", low),
            Estimate { high: Some(high), .. } => shown("under ", high),
            _ => "undefined".into(),
        }
    }

    pub fn interval(self, estimate: Estimate) -> Option<String> {
        match (estimate.value?, estimate.low, estimate.high) {
            (_, Some(low), Some(high)) => Some(format!("{} to {}", self.number(low), self.number(high))),
            (_, Some(low), None) => Some(format!("over {}", self.number(low))),
            (_, None, high) => Some(format!("under {}", self.number(high?))),
        }
    }

    /// Such as `1.31× (1.10 to 1.56)`.
    pub fn estimate(self, estimate: Estimate) -> String {
        let interval = self.interval(estimate).map(|interval| format!(" ({interval})"));
        self.value(estimate) + &interval.unwrap_or_default()
    }
}
