//! An ablation's forest and dose plots.

use super::arms::Role;
use super::{Ablation, Outcome};
use crate::experiments::bench::Bench;
use crate::experiments::draft::Draft;
use crate::experiments::sample::Sample;
use routescope_shared::contrast::Contrast;
use routescope_shared::format::{counted, significant};
use routescope_shared::report::{Plot, PlotRow, Unit};
use routescope_shared::verdict::{Direction, Scale};
use routescope_stats::Tally;
use std::collections::{BTreeMap, BTreeSet};

/// Controls beyond this many are left to the table.
const SHOWN_CONTROLS: usize = 30;
pub const DAMAGE: &str = "Change in loss a token";

impl Ablation {
    pub fn draw(&self, bench: &Bench, draft: &mut Draft) {
        let (sides, knockout) = (&self.setup.sides, self.outcome(Role::Knockout));
        let mut rows: Vec<PlotRow> =
            self.outcomes.iter().filter(|own| own.arm.role != Role::Control).map(gap_row).collect();
        rows.extend(self.beyond_controls().map(|own| {
            PlotRow::new("Knockout, less the controls' mean", [sides.gap(&own, Scale::Difference)])
        }));
        let [largest, mean] = [self.noise.largest, self.noise.mean].map(|noise| significant(noise, 2));
        let caption = format!(
            "On the predictions of words, with 95% intervals over works. The sham recomputes all that the \
             knockout does and drops nothing. It gives the noise floor: at most {largest} nats at any \
             token, and {mean} on average."
        );
        draft.plot("forest", "Each arm", &caption, self.gap_forest(bench, rows));
        self.draw_controls(bench, draft);

        let doses = self.outcomes.iter().filter(|own| match own.arm.role {
            Role::Single => own.arm.experts[..] == knockout.arm.experts[..1],
            role => matches!(role, Role::Sham | Role::Dose | Role::Knockout),
        });
        let dose = |own: &Outcome| if own.arm.role == Role::Sham { 0 } else { own.arm.experts.len() as u16 };
        let doses: BTreeMap<u16, _> = doses
            .map(|own| (dose(own), vec![sides.mean(0, &own.damage), sides.mean(1, &own.damage)]))
            .collect();
        let plot = Plot::curves("Experts knocked out", DAMAGE, Unit::Nats, doses).of_series(&sides.names);
        draft.plot(
            "doses",
            "Dose and response",
            "The group's experts are added in its own order. None is the sham.",
            plot,
        );

        let cell = |(label, sample): (String, Sample)| {
            PlotRow::new(&label, self.edits().map(|own| sample.mean(0, &own.damage)))
        };
        let plot = Plot::forest("Cell", DAMAGE, Unit::Nats, self.cells(bench).into_iter().map(cell));
        draft.plot(
            "cells",
            "Each cell",
            "With 95% intervals over works.",
            plot.of_series(&["knockout", "mask"][..self.edits().count()]),
        );
    }

    pub fn draw_controls(&self, bench: &Bench, draft: &mut Draft) {
        let mut controls: Vec<&Outcome> = self.of_role(Role::Control).collect();
        let by_gap =
            |a: &&Outcome, b: &&Outcome| b.gap.value.unwrap_or(0.0).total_cmp(&a.gap.value.unwrap_or(0.0));
        controls.sort_by(by_gap);
        let contribution = |own: &Outcome| self.matched_on(bench, &own.arm.experts).iter().product::<f64>();
        let (knockout, count) = (self.outcome(Role::Knockout), controls.len());
        let theirs = controls.iter().map(|own| contribution(own)).sum::<f64>() / count as f64;
        let caption = format!(
            "Each control has an expert from each of the group's layers, matched on firing rate and REAP in \
             {}. There their mean contribution is {}, against the group's {}.",
            self.setup.sides.names[0],
            significant(theirs, 3),
            significant(contribution(knockout), 3),
        );
        controls.truncate(SHOWN_CONTROLS);
        controls.push(knockout);
        controls.sort_by(by_gap);
        if count > 0 {
            let title = format!("The knockout among {}", counted(count as u64, "random control"));
            draft.plot(
                "controls",
                &title,
                &caption,
                self.gap_forest(bench, controls.into_iter().map(gap_row)),
            );
        }
    }

    fn gap_forest(&self, bench: &Bench, rows: impl IntoIterator<Item = PlotRow>) -> Plot {
        let measure = format!("Damage, {}", self.setup.sides.names.join(" minus "));
        Plot::forest("Arm", &measure, Unit::Nats, rows).shading(bench.loss_threshold(Direction::Above))
    }

    /// For each item, the knockout's damage minus the mean of the controls'.
    fn beyond_controls(&self) -> Option<Vec<Tally>> {
        let count = self.of_role(Role::Control).count() as f64;
        let beyond = |(item, own): (usize, &Tally)| {
            let theirs: f64 = self.of_role(Role::Control).map(|control| control.damage[item].total).sum();
            Tally { total: own.total - theirs / count, ..*own }
        };
        (count > 0.0).then(|| self.outcome(Role::Knockout).damage.iter().enumerate().map(beyond).collect())
    }

    /// Each side, and within it each value of the label that is held steady.
    fn cells(&self, bench: &Bench) -> Vec<(String, Sample)> {
        let (sides, mut cells) = (&self.setup.sides, Vec::new());
        let value_of = |item: usize| {
            let key = bench.experiment.matched.as_ref()?;
            Some(Contrast::naming(key, &bench.items()[item].label(key)?))
        };
        for (side, name) in sides.names.iter().enumerate() {
            let values: BTreeSet<String> = sides.kept_on(side).filter_map(value_of).collect();
            for value in [None].into_iter().chain(values.into_iter().map(Some)) {
                let items = sides.kept_on(side).filter(|&item| value.is_none() || value_of(item) == value);
                let sample = Sample::within(bench, name, items);
                let label = value.map_or(name.clone(), |value| format!("{name}, {value}"));
                cells.push((sample.with_works(&label), sample));
            }
        }
        cells
    }
}

fn gap_row(outcome: &Outcome) -> PlotRow {
    PlotRow { is_main: outcome.arm.role == Role::Knockout, ..PlotRow::new(&outcome.arm.name, [outcome.gap]) }
}
