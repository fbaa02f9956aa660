//! The passages of one comparison, on their sides and balanced on digit density.

use super::bench::Bench;
use routescope_shared::contrast::Contrast;
use routescope_shared::filter::folded;
use routescope_shared::format::counted;
use routescope_shared::report::NO_VERDICT;
use routescope_shared::verdict::{ALPHA, Estimate, LEAST_WORKS, Scale};
use routescope_stats::{Design, Obstacle, Tally, Term, Unit};
use std::collections::{BTreeMap, BTreeSet};

/// Tallies given to its methods have one entry for each item of the bench.
pub struct Sample {
    /// Of the sides. A sample of passages that are compared with versions of themselves has one.
    pub names: Vec<String>,
    pub design: Design,
    /// For each unit of the design, its item and its side.
    pub units: Vec<(usize, usize)>,
    /// The label that is held steady, if the passages differ in it.
    matched: Option<String>,
}

impl Sample {
    /// The two sides of the experiment's own contrast.
    pub fn of_contrast(bench: &Bench) -> Self {
        Self::between(bench, bench.contrast(), |_| true)
    }

    /// The two sides of a contrast that names its first, among the items that `takes` keeps.
    pub fn between(bench: &Bench, contrast: &Contrast, takes: impl Fn(usize) -> bool) -> Self {
        let side_of = |item: usize| {
            let value = bench.items()[item].label(&contrast.key).filter(|value| contrast.takes(value))?;
            Some((item, usize::from(Some(&value) != contrast.first.as_ref())))
        };
        let units = (0..bench.items().len()).filter(|&item| takes(item)).filter_map(side_of).collect();
        // A name such as Saturn is shown as its passages spell it.
        let spelled = |name: String| {
            let mut values = bench.items().iter().filter_map(|item| item.passage.label(&contrast.key));
            values.find(|value| folded(value) == name).map_or(name, |value| value.trim().into())
        };
        Self::new(bench, contrast.names().map(spelled).into(), units, |item| bench.digit_density(item))
    }

    /// Each item is on both sides, which are two parts or two versions of it. Pairing is what holds
    /// everything else steady.
    pub fn paired(bench: &Bench, names: [String; 2], items: impl Iterator<Item = usize>) -> Self {
        Self::new(bench, names.into(), items.flat_map(|item| [(item, 0), (item, 1)]).collect(), |_| 0.0)
    }

    pub fn within(bench: &Bench, name: &str, items: impl Iterator<Item = usize>) -> Self {
        let units = items.map(|item| (item, 0)).collect();
        Self::new(bench, vec![name.into()], units, |item| bench.digit_density(item))
    }

    fn new(
        bench: &Bench,
        names: Vec<String>,
        units: Vec<(usize, usize)>,
        density: impl Fn(usize) -> f64,
    ) -> Self {
        let (matched, mut blocks) = (bench.experiment.matched.as_ref(), BTreeMap::new());
        let mut unit = |&(item, side): &(usize, usize)| {
            let (own, next) = (&bench.items()[item], blocks.len());
            let block = *blocks.entry(matched.and_then(|key| own.label(key))).or_insert(next);
            Unit { work: own.work, side, block, digit_density: density(item) }
        };
        let described: Vec<Unit> = units.iter().map(&mut unit).collect();
        let make = if names.len() == 2 { Design::between } else { Design::within };
        let design = make(&described, bench.experiment.seed.into());
        Self { names, design, units, matched: matched.filter(|_| blocks.len() > 1).cloned() }
    }

    /// One comparison for each value that a `*` stands for, or else the one that the contrast names.
    pub fn each_value(bench: &Bench) -> Vec<Self> {
        let Contrast { key, first, second } = bench.contrast();
        let values: BTreeSet<String> = bench.items().iter().filter_map(|item| item.label(key)).collect();
        let is_first =
            |value: &String| first.as_ref().map_or(Some(value) != second.as_ref(), |own| own == value);
        let contrast = |value| Contrast { key: key.clone(), first: Some(value), second: second.clone() };
        values
            .into_iter()
            .filter(is_first)
            .map(|value| Self::between(bench, &contrast(value), |_| true))
            .collect()
    }

    /// Such as `prose against verse`.
    pub fn title(&self) -> String {
        self.names.join(" against ")
    }

    /// Such as `verse (12 works)`, with the works that the first side kept.
    pub fn with_works(&self, label: &str) -> String {
        format!("{label} ({})", counted(self.design.balance(0).works as u64, "work"))
    }

    /// The items that balancing kept, each with its side.
    pub fn kept(&self) -> impl Iterator<Item = (usize, usize)> {
        self.units.iter().enumerate().filter(|(unit, _)| self.design.is_kept(*unit)).map(|(_, &unit)| unit)
    }

    pub fn kept_on(&self, side: usize) -> impl Iterator<Item = usize> {
        self.kept().filter(move |unit| unit.1 == side).map(|(item, _)| item)
    }

    /// Each term is a coefficient, a side and its tallies.
    pub fn estimate(&self, terms: &[(f64, usize, &[Tally])], scale: Scale) -> Estimate {
        let by_unit: Vec<Vec<Tally>> = terms.iter().map(|term| self.by_unit(term.2)).collect();
        let term = |(&(coefficient, side, _), tallies)| Term { coefficient, side, tallies };
        let terms: Vec<Term> = terms.iter().zip(by_unit.iter().map(Vec::as_slice)).map(term).collect();
        self.design.estimate(&terms, scale, ALPHA)
    }

    pub fn mean(&self, side: usize, tallies: &[Tally]) -> Estimate {
        self.estimate(&[(1.0, side, tallies)], Scale::Difference)
    }

    /// A mean that cannot leave 0 to 1.
    pub fn rate(&self, side: usize, tallies: &[Tally]) -> Estimate {
        let mean = self.mean(side, tallies);
        Estimate { low: mean.low.map(|low| low.max(0.0)), high: mean.high.map(|high| high.min(1.0)), ..mean }
    }

    /// The first side against the second.
    pub fn gap(&self, tallies: &[Tally], scale: Scale) -> Estimate {
        self.estimate(&[(1.0, 0, tallies), (-1.0, 1, tallies)], scale)
    }

    /// One version against another, averaged over the sides.
    pub fn change(&self, [first, second]: [&[Tally]; 2], scale: Scale) -> Estimate {
        let share = 1.0 / self.names.len() as f64;
        let terms = (0..self.names.len()).flat_map(|side| [(share, side, first), (-share, side, second)]);
        self.estimate(&Vec::from_iter(terms), scale)
    }

    /// The first side's change against the second's.
    pub fn interaction(&self, [first, second]: [&[Tally]; 2], scale: Scale) -> Estimate {
        self.estimate(&[(1.0, 0, first), (-1.0, 0, second), (-1.0, 1, first), (1.0, 1, second)], scale)
    }

    /// Why these tallies can have no verdict, as a sentence.
    pub fn obstacle(&self, tallies: &[Tally]) -> Option<String> {
        self.obstacle_with(&self.by_unit(tallies))
    }

    /// From a tally for each unit.
    pub fn obstacle_with(&self, tallies: &[Tally]) -> Option<String> {
        if self.design.obstacle() == Some(Obstacle::Unbalanced) {
            let label = self.matched.as_ref().map_or_default(|key| format!(" and the label {key},"));
            return Some(format!(
                "{NO_VERDICT} the two sides cannot be balanced on digit density{label} and keep \
                 {LEAST_WORKS} works each."
            ));
        }
        let works = |side: usize| (self.design.works_with_tokens(side, tallies), &self.names[side]);
        let (fewest, name) = (0..self.names.len()).map(works).min()?;
        let (has, place) =
            (counted(fewest as u64, "work"), if self.names.len() > 1 { " a side" } else { "" });
        (fewest < LEAST_WORKS || self.design.obstacle().is_some())
            .then(|| format!("{NO_VERDICT} it takes {LEAST_WORKS} works{place}, and “{name}” has {has}."))
    }

    fn by_unit(&self, tallies: &[Tally]) -> Vec<Tally> {
        self.units.iter().map(|&(item, _)| tallies[item]).collect()
    }
}
