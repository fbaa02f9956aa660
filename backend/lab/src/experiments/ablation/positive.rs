//! The positive control: knocking out the digit experts must hurt around digits. If the procedure
//! cannot find that effect, its finding no other means nothing.

use super::arms::{Planned, Role, tally};
use crate::experiments::bench::{Bench, titled};
use crate::experiments::observed::Observed;
use crate::experiments::sample::Sample;
use crate::experiments::scan::Scan;
use crate::experiments::versions::Version;
use anyhow::Result;
use routescope_corpus::Passage;
use routescope_shared::report::{Finding, Unit};
use routescope_shared::text::TokenClass::{Digit, Newline, Other, Word};
use routescope_shared::verdict::{Direction, Scale, Threshold};
use routescope_stats::Tally;
use std::collections::BTreeMap;

const DIGIT_EXPERTS: usize = 6;
const MOST_WORKS: usize = 16;
/// A copy is cut after about this many bytes.
const COPY_BYTES: usize = 800;

pub struct PositiveControl {
    pub arm: Planned,
    /// By item.
    pub copies: BTreeMap<usize, Observed>,
}

/// A numbered copy of one passage from each of some works: those that take the most numbers.
pub fn copies(bench: &Bench) -> Vec<(usize, Passage)> {
    let mut best: BTreeMap<usize, (usize, usize, String)> = BTreeMap::new();
    for (index, item) in bench.items().iter().enumerate() {
        let mut text = Version::Numbered.text(&item.passage, 0);
        text.truncate(text.floor_char_boundary(COPY_BYTES));
        let digits = text.matches(char::is_numeric).count();
        if best.get(&item.work).is_none_or(|own| own.0 < digits) {
            best.insert(item.work, (digits, index, text));
        }
    }
    let mut best: Vec<_> = best.into_values().collect();
    best.sort_by_key(|own| std::cmp::Reverse(own.0));
    best.into_iter()
        .take(MOST_WORKS)
        .map(|(_, item, text)| (item, titled(text, &bench.items()[item].passage)))
        .collect()
}

impl PositiveControl {
    /// From the copies that are captured. The experts are chosen by routing, and judged by loss.
    pub fn new(bench: &Bench) -> Result<Self> {
        let mut observed = BTreeMap::new();
        for (item, copy) in copies(bench) {
            observed.extend(bench.observe(copy.text)?.map(|own| (item, own)));
        }
        let sides = [&[Digit][..], &[Word, Newline, Other]];
        let pairs = Sample::paired(bench, ["digits".into(), "the rest".into()], observed.keys().copied());
        let any = Threshold { scale: Scale::Difference, direction: Direction::Above, smallest: 0.0 };
        let scan = Scan::new(bench, &pairs, any, |item, side| observed[&item].firings(sides[side]))?;
        let arm = Planned {
            name: "Digit experts, around digits".into(),
            role: Role::Positive,
            experts: scan.top(DIGIT_EXPERTS),
        };
        Ok(Self { arm, copies: observed })
    }

    /// Scored where a digit is predicted or read. Returns the finding, and the copies with their damage.
    pub fn finding(&self, bench: &Bench) -> Result<(Finding, Sample, Vec<Tally>)> {
        let mut tallies = vec![Tally::default(); bench.items().len()];
        for (&item, own) in &self.copies {
            tallies[item] =
                tally(&self.arm.effect(bench, own)?.damage, |at| own.classes[at..=at + 1].contains(&Digit));
        }
        let sample = Sample::within(bench, "numbered copies", self.copies.keys().copied());
        let statement = "knocking out the digit experts hurts around the digits of numbered copies".into();
        let (damage, threshold) = (sample.mean(0, &tallies), bench.loss_threshold(Direction::Above));
        let finding = Finding::new(
            "Positive control",
            statement,
            "Change in loss a token",
            Unit::Nats,
            damage,
            threshold,
        );
        Ok((finding.unless(sample.obstacle(&tallies)), sample, tallies))
    }
}
