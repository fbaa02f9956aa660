//! The atlas's numbers: one measure for every expert, on one set of passages or as a difference.

use routescope_shared::corpus::CorpusTotals;
use routescope_shared::format::{counted, fine_percent, signed, significant};
use routescope_shared::sums::Activity;
use routescope_shared::text::TokenClass;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Rate,
    Reap,
    Contribution,
}

impl Measure {
    /// Each one's name in the address and its label, in the order above.
    pub const OPTIONS: [(&str, &str); 3] =
        [("rate", "Firing rate"), ("reap", "Mean REAP"), ("contribution", "Contribution")];

    pub fn named(name: &str) -> Self {
        [Self::Reap, Self::Contribution]
            .into_iter()
            .find(|measure| measure.name() == name)
            .unwrap_or(Self::Rate)
    }

    pub fn name(self) -> &'static str {
        Self::OPTIONS[self as usize].0
    }

    pub fn label(self) -> &'static str {
        Self::OPTIONS[self as usize].1
    }

    pub fn unit(self) -> &'static str {
        ["firings per token", "gate × norm per firing", "REAP per token"][self as usize]
    }

    fn of(self, activity: Activity) -> Option<f64> {
        [activity.firing_rate(), activity.mean_reap(), activity.contribution()][self as usize]
    }
}

#[derive(PartialEq)]
pub struct Measured {
    pub measure: Measure,
    /// One set, or the two of a contrast.
    pub sets: Vec<(String, Arc<CorpusTotals>)>,
    /// For each cell: the measure, or the first set's minus the second's.
    pub values: Vec<Option<f64>>,
}

impl Measured {
    pub fn new(measure: Measure, sets: Vec<(String, Arc<CorpusTotals>)>) -> Self {
        let mut measured = Self { measure, sets, values: Vec::new() };
        let value = |cell| {
            if measured.is_contrast() {
                Some(measured.in_set(0, cell)? - measured.in_set(1, cell)?)
            } else {
                measured.in_set(0, cell)
            }
        };
        measured.values = (0..measured.sets[0].1.sums.firings.len()).map(value).collect();
        measured
    }

    pub fn is_contrast(&self) -> bool {
        self.sets.len() > 1
    }

    pub fn activity(&self, set: usize, cell: usize) -> Activity {
        self.sets[set].1.sums.activity(cell, &TokenClass::ALL)
    }

    pub fn is_captured(&self, cell: usize) -> bool {
        self.sets.iter().all(|set| set.1.sums.is_captured(cell))
    }

    /// One cell's value in a set, or without one its value on the map.
    pub fn cell_text(&self, set: Option<usize>, cell: usize) -> String {
        match set {
            Some(set) if self.sets[set].1.sums.is_captured(cell) => self.text(self.in_set(set, cell), false),
            None if self.is_captured(cell) => self.text(self.values[cell], self.is_contrast()),
            _ => "not captured".into(),
        }
    }

    pub fn in_set(&self, set: usize, cell: usize) -> Option<f64> {
        self.measure.of(self.activity(set, cell))
    }

    /// The cells with the highest values and those with the lowest, each from its end.
    pub fn extremes(&self, count: usize) -> [Vec<usize>; 2] {
        let mut cells: Vec<(usize, f64)> =
            self.values.iter().enumerate().filter_map(|(cell, value)| Some((cell, (*value)?))).collect();
        cells.sort_by(|a, b| b.1.total_cmp(&a.1));
        let ranked = || cells.iter().map(|&(cell, _)| cell);
        [ranked().take(count).collect(), ranked().rev().take(count).collect()]
    }

    /// A sentence on the size of each set.
    pub fn sizes(&self, with_passages: bool) -> String {
        let size = |(name, totals): &(String, Arc<CorpusTotals>)| {
            let [tokens, bare] =
                [totals.sums.tokens, totals.sums.bare_tokens].map(|all| u64::from(all.iter().sum::<u32>()));
            let mut text = format!("{name}: {}", counted(tokens, "token"));
            if with_passages {
                text += &format!(" in {}", counted(totals.passages, "passage"));
            }
            if bare > 0 && self.measure != Measure::Rate {
                text += &format!(", with REAP for {}", counted(tokens - bare, "token"));
            }
            text + ". "
        };
        self.sets.iter().map(size).collect()
    }

    /// Such as `prose − verse`.
    pub fn subject(&self) -> String {
        Vec::from_iter(self.sets.iter().map(|set| set.0.as_str())).join(" − ")
    }

    pub fn text(&self, value: Option<f64>, is_difference: bool) -> String {
        match (value, self.measure, is_difference) {
            (None, ..) => "undefined".into(),
            (Some(value), Measure::Rate, false) => fine_percent(value),
            (Some(value), Measure::Rate, true) => format!("{}%", signed(100.0 * value, 3)),
            (Some(value), _, false) => significant(value, 3),
            (Some(value), _, true) => signed(value, 3),
        }
    }
}
