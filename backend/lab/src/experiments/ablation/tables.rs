//! An ablation's tables: of every arm, and of how far the predictions move.

use super::arms::{Effect, Role, tally};
use super::{Ablation, Outcome};
use crate::experiments::bench::Bench;
use crate::experiments::draft::Draft;
use anyhow::Result;
use routescope_shared::ids::ExpertId;
use routescope_shared::report::Body;
use routescope_shared::row;
use routescope_shared::table::{Cell, Table};
use routescope_stats::Tally;

impl Ablation {
    pub fn tabulate(&self, bench: &Bench, draft: &mut Draft) -> Result<()> {
        let (sides, observed) = (&self.setup.sides, bench.plain());
        let mut firings = vec![Vec::new(); observed.len()];
        for (item, _) in sides.kept() {
            let own = &observed[item];
            let scored = Vec::from_iter((1..own.nll.len()).filter(|&at| own.predicts_word(at)));
            firings[item] = own.firings_at(&scored, bench.geometry())?.0;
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
                let in_item = |item: usize| cells.iter().map(|&cell| firings[item][cell]).sum::<u32>();
                let fired: u32 = sides.kept_on(side).map(in_item).sum();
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
                    tallies[item] = tally(values, |at| observed[item].predicts_word(at));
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
}
