//! Every expert at once on one comparison, with the error rate held over all of them.

use super::bench::Bench;
use super::sample::Sample;
use anyhow::Result;
use routescope_shared::format::{counted, grouped};
use routescope_shared::ids::ExpertId;
use routescope_shared::report::{Finding, NO_VERDICT, Plot, PlotRow, Unit};
use routescope_shared::row;
use routescope_shared::table::{Cell, Table};
use routescope_shared::verdict::{ALPHA, Direction, Threshold, Verdict};
use routescope_stats::{Scanned, Tally};

/// How many experts a plot of a scan shows.
pub const SHOWN: usize = 12;

pub struct Scan<'a> {
    sample: &'a Sample,
    /// Names the comparison in a table.
    pub title: String,
    /// Those that pass the test first, and then by the size of the difference. A ratio would favour
    /// experts that seldom fire, whose rates are mostly noise.
    pub ranked: Vec<(ExpertId, Scanned)>,
    threshold: Threshold,
    obstacle: Option<String>,
}

impl<'a> Scan<'a> {
    /// `firings` gives every expert's firings and the number of tokens, for an item on a side.
    pub fn new(
        bench: &Bench,
        sample: &'a Sample,
        threshold: Threshold,
        firings: impl Fn(usize, usize) -> Result<(Vec<u32>, usize)>,
    ) -> Result<Self> {
        let read = sample
            .units
            .iter()
            .map(|&(item, side)| firings(item, side).map(|(own, tokens)| (own, tokens as f64)));
        let (totals, tokens): (Vec<_>, Vec<_>) = read.collect::<Result<_>>()?;
        let obstacle =
            sample.obstacle_with(&Vec::from_iter(tokens.iter().map(|&tokens| Tally { total: 0.0, tokens })));
        let scanned =
            sample.design.scan(&totals, &tokens, threshold.direction, ALPHA).into_iter().enumerate();
        let mut ranked: Vec<_> = scanned.map(|(cell, own)| (bench.geometry().expert_at(cell), own)).collect();
        ranked.retain(|(id, _)| bench.is_captured(*id));
        for (_, Scanned { difference, .. }) in &mut ranked {
            // Two rates differ by 1 at most.
            (difference.low, difference.high) =
                (difference.low.map(|own| own.max(-1.0)), difference.high.map(|own| own.min(1.0)));
        }
        let size = |own: &Scanned| match (threshold.direction, own.means[0] - own.means[1]) {
            (Direction::Above, difference) => difference,
            (Direction::Either, difference) => difference.abs(),
        };
        ranked.sort_by(|(_, a), (_, b)| passes(b).cmp(&passes(a)).then(size(b).total_cmp(&size(a))));
        Ok(Self { sample, title: sample.title(), ranked, threshold, obstacle })
    }

    /// None does where there can be no verdict.
    pub fn passing(&self) -> impl Iterator<Item = ExpertId> {
        self.ranked.iter().filter(|(_, own)| self.obstacle.is_none() && passes(own)).map(|(id, _)| *id)
    }

    pub fn top(&self, count: usize) -> Vec<ExpertId> {
        self.ranked.iter().take(count).map(|(id, _)| *id).collect()
    }

    /// On the statement that some expert differs. It shows the expert that decides.
    pub fn finding(&self, name: &str, statement: String) -> Finding {
        let verdicts: Vec<Verdict> =
            self.ranked.iter().map(|(_, own)| self.threshold.judge(own.difference)).collect();
        let verdict =
            if self.obstacle.is_some() { Verdict::Inconclusive } else { Verdict::of_any(&verdicts) };
        let shown = self
            .ranked
            .get(verdicts.iter().position(|&own| own == verdict && self.obstacle.is_none()).unwrap_or(0));
        let is_testable = shown.is_some_and(|(_, own)| own.difference.low.or(own.difference.high).is_some());
        let remark = match (&self.obstacle, is_testable) {
            (Some(obstacle), _) => obstacle.clone(),
            (None, false) => {
                format!("{NO_VERDICT} these works can be permuted in too few ways for a test.")
            }
            (None, true) => format!(
                "The difference holds for {} of {}, at a family-wise error rate of 5%.",
                grouped(self.passing().count() as u64),
                counted(self.ranked.len() as u64, "expert")
            ),
        };
        let expert = shown.map_or_default(|(id, _)| id.to_string());
        Finding {
            name: name.into(),
            statement,
            verdict,
            measure: format!("{expert}'s firing rate, {}", self.sample.names.join(" minus ")),
            unit: Unit::Points,
            estimate: shown.map_or_default(|(_, own)| own.difference),
            threshold: self.threshold,
            remarks: vec![remark],
        }
    }

    /// The first `count`, of which `main` are in bold.
    pub fn forest(&self, count: usize, main: usize) -> Plot {
        let row = |(rank, (id, own)): (usize, &(ExpertId, Scanned))| PlotRow {
            label: id.to_string(),
            estimates: vec![own.difference],
            is_main: rank < main,
        };
        let rows = self.ranked.iter().take(count).enumerate().map(row);
        let measure = format!("Firing rate, {}", self.sample.names.join(" minus "));
        Plot::forest("Expert", &measure, Unit::Points, rows).shading(self.threshold)
    }

    pub fn table(&self, count: usize) -> Table {
        let row = |(id, own): &(ExpertId, Scanned)| {
            let rates = [Some(own.means[0]), Some(own.means[1]), own.difference.low, own.difference.high];
            [row![self.title.clone(), id.to_string()], rates.map(Cell::Share).into(), row![own.adjusted_p]]
                .concat()
        };
        let columns = [
            "Comparison",
            "Expert",
            "First rate",
            "Second rate",
            "Difference, low",
            "Difference, high",
            "Adjusted p",
        ];
        Table::new(columns, self.ranked.iter().take(count).map(row))
    }
}

fn passes(scanned: &Scanned) -> bool {
    scanned.adjusted_p.is_some_and(|p| p <= ALPHA)
}
