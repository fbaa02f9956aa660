//! The positive control: knocking out the digit experts must hurt around digits. If the procedure
//! cannot find that effect, its finding no other means nothing.

use super::arms::{Planned, Role, tally};
use crate::experiments::bench::{Bench, titled};
use crate::experiments::observed::Observed;
use crate::experiments::sample::Sample;
use crate::experiments::scan::Scan;
use anyhow::Result;
use routescope_corpus::Passage;
use routescope_shared::format::counted;
use routescope_shared::report::{Finding, Unit};
use routescope_shared::rewrite::number_pair;
use routescope_shared::text::TokenClass::{Digit, Newline, Other, Word};
use routescope_shared::verdict::{Direction, Scale, Threshold};
use routescope_stats::Tally;
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Each layer loses one digit expert for every so many that a token uses. Fewer is no sure effect: the
/// others stand in for them.
const SLOTS_PER_EXPERT: usize = 4;
const MOST_WORKS: usize = 16;
/// A copy is cut after about this many bytes.
const COPY_BYTES: usize = 800;

pub struct PositiveControl {
    pub arm: Planned,
    /// By item.
    pub copies: BTreeMap<usize, Observed>,
}

pub(super) struct PositiveOutcome {
    pub finding: Finding,
    pub copies: Sample,
    /// For each item, around digits.
    pub damage: Vec<Tally>,
}

/// A numbered copy of the start of some works: those that take the most numbers. Each comes with the
/// work's first item.
pub fn copies(bench: &Bench) -> Vec<(usize, Passage)> {
    let mut starts: BTreeMap<usize, (usize, String)> = BTreeMap::new();
    for (index, item) in bench.items().iter().enumerate() {
        let (_, text) = starts.entry(item.work).or_insert((index, String::new()));
        if text.len() < COPY_BYTES {
            text.extend([item.passage.text.trim(), "\n\n"]);
        }
    }
    let copy = |(item, text): (usize, String)| {
        let [numbered, _] = number_pair(text[..text.floor_char_boundary(COPY_BYTES)].trim_end(), &[]);
        // With a digit as the first token, the knockout would break the attention sink and hurt everywhere.
        (item, titled(numbered.trim_prefix("1 ").into(), &bench.items()[item].passage))
    };
    let mut copies: Vec<_> = starts.into_values().map(copy).collect();
    copies.sort_by_key(|(_, own)| Reverse(own.text.matches(char::is_numeric).count()));
    copies.truncate(MOST_WORKS);
    copies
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
        let mut ranked =
            Vec::from_iter(scan.ranked.iter().map(|(id, own)| (*id, own.means[0] - own.means[1])));
        ranked.retain(|&(_, lead)| lead > 0.0);
        ranked.sort_by(|a, b| a.0.layer.cmp(&b.0.layer).then(b.1.total_cmp(&a.1)));
        let each = bench.geometry().top_k().div_ceil(SLOTS_PER_EXPERT);
        let experts = ranked
            .chunk_by(|a, b| a.0.layer == b.0.layer)
            .flat_map(|layer| layer.iter().take(each).map(|own| own.0));
        let arm = Planned {
            name: "Digit experts, around digits".into(),
            role: Role::Positive,
            experts: experts.collect(),
        };
        Ok(Self { arm, copies: observed })
    }

    /// Scored where a digit is predicted or read.
    pub(super) fn outcome(&self, bench: &Bench) -> Result<PositiveOutcome> {
        let [mut tallies, mut elsewhere] = [(); 2].map(|()| vec![Tally::default(); bench.items().len()]);
        for (&item, own) in &self.copies {
            let (damage, is_near) =
                (self.arm.effect(bench, own)?.damage, |at: usize| own.classes[at..=at + 1].contains(&Digit));
            (tallies[item], elsewhere[item]) = (tally(&damage, is_near), tally(&damage, |at| !is_near(at)));
        }
        let sample = Sample::within(bench, "numbered copies", self.copies.keys().copied());
        let statement = "knocking out the digit experts hurts around the digits of numbered copies".into();
        let (damage, threshold) = (sample.mean(0, &tallies), bench.loss_threshold(Direction::Above));
        let mut finding = Finding::new(
            "Positive control",
            statement,
            "Change in loss a token",
            Unit::Nats,
            damage,
            threshold,
        );
        let elsewhere =
            sample.mean(0, &elsewhere).value.map_or("undefined".into(), |own| Unit::Nats.number(own));
        let experts = counted(self.arm.experts.len() as u64, "expert");
        finding.remarks.push(format!(
            "They are the {experts} that most prefer digits, layer by layer. On \
            the other tokens the change is {elsewhere}."
        ));
        let finding = finding.unless(sample.obstacle(&tallies));
        Ok(PositiveOutcome { finding, copies: sample, damage: tallies })
    }
}
