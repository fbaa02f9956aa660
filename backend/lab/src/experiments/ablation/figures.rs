//! An ablation's forest and dose plots, and its table of arms.

use super::arms::{Effect, Role, tally};
use super::controls::activity;
use super::{Ablation, Outcome, predicts_word};
use crate::experiments::bench::Bench;
use crate::experiments::draft::Draft;
use crate::experiments::sample::Sample;
use anyhow::Result;
use routescope_shared::contrast::Contrast;
use routescope_shared::format::{counted, significant};
use routescope_shared::ids::ExpertId;
use routescope_shared::report::{Body, Plot, PlotRow, Unit};
use routescope_shared::row;
use routescope_shared::sums::Activity;
use routescope_shared::table::{Cell, Table};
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
        let [largest, mean] = self.noise.map(|noise| significant(noise, 2));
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

    pub fn tabulate(&self, bench: &Bench, draft: &mut Draft) -> Result<()> {
        let (sides, observed) = (&self.setup.sides, bench.plain());
        let mut firings = vec![Vec::new(); observed.len()];
        for (item, _) in sides.kept() {
            firings[item] = observed[item]
                .firings_at(
                    &Vec::from_iter(
                        (1..observed[item].nll.len()).filter(|&at| predicts_word(&observed[item], at)),
                    ),
                    bench.geometry(),
                )?
                .0;
        }
        let mut rows = vec![
            [
                row!["Baseline", ""],
                vec![Cell::Share(None), Cell::Number(None)],
                vec![0.0.into(); 3],
                vec![Cell::Number(None); 4],
            ]
            .concat(),
        ];
        for Outcome { arm, damage, gap } in &self.outcomes {
            let cells =
                arm.experts.iter().map(|&id| bench.geometry().cell_of(id)).collect::<Result<Vec<_>, _>>()?;
            let per_firing = [0, 1].map(|side| {
                let fired: u32 = sides
                    .kept_on(side)
                    .flat_map(|item| cells.iter().map(move |&cell| (item, cell)))
                    .map(|(item, cell)| firings[item][cell])
                    .sum();
                sides.kept_on(side).map(|item| damage[item].total).sum::<f64>() / f64::from(fired)
            });
            let ([rate, reap], means) =
                (self.matched_on(bench, &arm.experts), [0, 1].map(|side| sides.mean(side, damage).value));
            let (name, experts) = (arm.name.clone(), ExpertId::join(&arm.experts).replace(',', " "));
            rows.push(row![
                name,
                experts,
                Cell::Share(Some(rate)),
                reap,
                means[0],
                means[1],
                gap.value,
                gap.low,
                gap.high,
                per_firing[0],
                per_firing[1]
            ]);
            match arm.role {
                Role::Knockout | Role::Mask | Role::Sham => draft.count(sides, &arm.name, damage),
                _ => draft.count_in_download(sides, &arm.name, damage),
            }
        }
        let [first, second] = [&sides.names[0], &sides.names[1]];
        let columns = [
            "Arm",
            "Experts",
            "Firing rate",
            "Mean REAP",
            &format!("Damage, {first}"),
            &format!("Damage, {second}"),
            "Difference",
            "Low",
            "High",
            &format!("A firing, {first}"),
            &format!("A firing, {second}"),
        ];
        let caption = format!(
            "Damage is the change in loss, in nats a word token, and the last two columns divide it by the \
             arm's firings instead. Rate and REAP are those in {first}, on which the controls are matched."
        );
        draft.section("arms", "Every arm", &caption, Body::Table(Table::new(columns, rows)));
        let digit_experts = self.setup.positive.arm.experts.iter().map(|id| row![id.to_string()]);
        draft.download("positive-control", "a digit expert", Table::new(["Expert"], digit_experts));
        self.tabulate_shifts(bench, draft)
    }

    fn tabulate_shifts(&self, bench: &Bench, draft: &mut Draft) -> Result<()> {
        let (sides, observed, mut rows) = (&self.setup.sides, bench.plain(), Vec::new());
        for arm in self.edits().map(|own| &own.arm) {
            let mut tallies = [(); 3].map(|()| vec![Tally::default(); observed.len()]);
            for (item, _) in sides.kept() {
                let Effect { kl, agrees, .. } = arm.effect(bench, &observed[item])?;
                for (tallies, values) in tallies.iter_mut().zip([&observed[item].nll, &kl, &agrees]) {
                    tallies[item] = tally(values, |at| predicts_word(&observed[item], at));
                }
            }
            for (side, name) in sides.names.iter().enumerate() {
                let [baseline, kl, agreement] = tallies.each_ref().map(|own| sides.mean(side, own).value);
                rows.push(row![arm.name.clone(), name.clone(), baseline, kl, Cell::Share(agreement)]);
            }
        }
        let table = Table::new(["Arm", "Side", "Baseline loss", "KL", "Same top token"], rows);
        let caption =
            "A prediction can change without the loss on the true token changing. Losses and KL are in nats.";
        draft.section("predictions", "How far the predictions move", caption, Body::Table(table));
        Ok(())
    }

    /// Some experts' mean firing rate, and their REAP a firing, on the first side's words.
    fn matched_on(&self, bench: &Bench, experts: &[ExpertId]) -> [f64; 2] {
        let all: Activity = experts.iter().map(|&id| activity(&self.setup.sums, bench.geometry(), id)).sum();
        [all.firing_rate(), all.mean_reap()].map(|measure| measure.unwrap_or(0.0))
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
                let sample = Sample::within(
                    bench,
                    name,
                    sides.kept_on(side).filter(|&item| value.is_none() || value_of(item) == value),
                );
                let (works, part) = (
                    counted(sample.design.balance(0).works as u64, "work"),
                    value.map(|value| format!(", {value}")),
                );
                cells.push((format!("{name}{} ({works})", part.unwrap_or_default()), sample));
            }
        }
        cells
    }
}

fn gap_row(outcome: &Outcome) -> PlotRow {
    PlotRow { is_main: outcome.arm.role == Role::Knockout, ..PlotRow::new(&outcome.arm.name, [outcome.gap]) }
}
