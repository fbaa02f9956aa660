//! Does switching a group off hurt one side of a contrast more than the other? Knockout is the primary
//! edit and mask the secondary. A verdict needs a silent sham and a positive control that works, and
//! support also needs the group to outrank its matched random controls.

mod arms;
mod controls;
mod figures;
mod places;
pub mod positive;

pub use arms::{Planned, maskable, plan};

use super::bench::Bench;
use super::draft::Draft;
use super::observed::Observed;
use super::sample::Sample;
use crate::run::{Mode, capture};
use crate::shards::Shard;
use anyhow::Result;
use arms::{Role, tally};
use positive::PositiveControl;
use routescope_engine::{Model, Report};
use routescope_shared::edits::Edits;
use routescope_shared::format::{counted, significant};
use routescope_shared::ids::ExpertId;
use routescope_shared::report::{Finding, NO_VERDICT, Unit};
use routescope_shared::sums::Sums;
use routescope_shared::text::TokenClass;
use routescope_shared::verdict::{ALPHA, Direction, Estimate, Scale, Verdict};
use routescope_stats::Tally;

/// On a GPU a sham's mean change may be this share of the smallest meaningful effect. On a CPU it is zero.
const GPU_NOISE_SHARE: f64 = 0.1;

/// Everything that is decided before an arm runs.
pub struct Setup {
    pub sides: Sample,
    pub arms: Vec<Planned>,
    pub positive: PositiveControl,
    /// Over the first side's words.
    sums: Sums,
}

/// One arm on the corpus.
struct Outcome {
    arm: Planned,
    /// For each item, on the predictions of words.
    damage: Vec<Tally>,
    /// The first side's damage minus the second's.
    gap: Estimate,
}

struct Ablation {
    setup: Setup,
    outcomes: Vec<Outcome>,
    /// The sham's largest and mean change at any token, in nats.
    noise: [f64; 2],
    positive: (Finding, Sample, Vec<Tally>),
}

impl Setup {
    pub fn new(bench: &Bench) -> Result<Self> {
        let (sides, positive) =
            (Sample::between(bench, bench.contrast(), |_| true), PositiveControl::new(bench)?);
        let (experiment, mut sums) = (bench.experiment, Sums::zero(bench.geometry()));
        for item in sides.kept_on(0) {
            sums.add(&bench.plain()[item].word_sums()?);
        }
        let (group, barred) = (experiment.experts(), &positive.arm.experts);
        let controls =
            controls::draw(group, barred, &sums, bench.geometry(), experiment.controls, experiment.seed);
        Ok(Self { arms: plan(group, bench.geometry(), controls), sides, positive, sums })
    }
}

/// All of the model's work: the positive control, and the arms on the passages or on a shard's share of them.
pub fn run(bench: &Bench, model: &Model, shard: Option<Shard>, report: Report) -> Result<Setup> {
    let copies: Vec<_> = positive::copies(bench).into_iter().map(|(_, copy)| copy).collect();
    capture(bench.lab, model, &copies, &Edits::default(), Mode::Resume, report)?;
    let setup = Setup::new(bench)?;
    let (copies, kept) = (
        Vec::from_iter(setup.positive.copies.values()),
        Vec::from_iter(setup.sides.kept().map(|(item, _)| &bench.plain()[item])),
    );
    for (arms, passages) in [(std::slice::from_ref(&setup.positive.arm), copies), (&setup.arms, kept)] {
        arms::run(
            bench,
            model,
            arms,
            shard.map_or(&passages, |own| own.of(&passages, |own| own.tokens.len())),
            report,
        )?;
    }
    Ok(setup)
}

pub fn analyse(bench: &Bench, setup: Setup, draft: &mut Draft) -> Result<()> {
    let ablation = Ablation::read(bench, setup)?;
    let [first, second] = bench.contrast().names();
    draft.question =
        format!("Does switching {} off hurt {first} more than {second}?", bench.experiment.group_name());
    draft.summed_loss = Some("Change in loss, nats");
    for edit in ablation.edits() {
        ablation.conclude(bench, draft, &edit.arm.name, edit.arm.role);
    }
    let masked = maskable(bench.experiment.experts(), bench.geometry());
    let unmasked =
        Vec::from_iter(bench.experiment.experts().iter().copied().filter(|id| !masked.contains(id)));
    if !unmasked.is_empty() {
        let outcome = if masked.is_empty() { "There is no mask of" } else { "The mask leaves out" };
        let experts = ExpertId::join(&unmasked).replace(',', ", ");
        draft.note(format!(
            "{outcome} {experts}: a layer that routes by token id cannot choose another expert."
        ));
    }
    let (finding, copies, tallies) = &ablation.positive;
    draft.findings.push(finding.clone());
    ablation.draw(bench, draft);
    places::draw(bench, draft, &ablation)?;
    ablation.tabulate(bench, draft)?;
    draft.count(copies, &ablation.setup.positive.arm.name, tallies);
    draft.balance(&ablation.setup.sides);
    Ok(())
}

/// The knockout's finding and its controls, for a report that is about more.
pub fn conclude_only(bench: &Bench, model: &Model, draft: &mut Draft, report: Report) -> Result<()> {
    let ablation = Ablation::read(bench, run(bench, model, None, report)?)?;
    ablation.conclude(bench, draft, "Causal importance", Role::Knockout);
    ablation.draw_controls(bench, draft);
    Ok(())
}

fn predicts_word(observed: &Observed, at: usize) -> bool {
    observed.classes[at + 1] == TokenClass::Word
}

impl Ablation {
    fn read(bench: &Bench, setup: Setup) -> Result<Self> {
        let observed = bench.plain();
        let (mut outcomes, mut sham) = (Vec::new(), Vec::new());
        for arm in &setup.arms {
            let mut damage = vec![Tally::default(); observed.len()];
            for (item, _) in setup.sides.kept() {
                let effect = arm.effect(bench, &observed[item])?;
                damage[item] = tally(&effect.damage, |at| predicts_word(&observed[item], at));
                sham.extend(
                    effect.damage.iter().filter(|_| arm.role == Role::Sham).map(|change| change.abs()),
                );
            }
            outcomes.push(Outcome {
                arm: arm.clone(),
                gap: setup.sides.gap(&damage, Scale::Difference),
                damage,
            });
        }
        let noise =
            [sham.iter().copied().fold(0.0, f64::max), sham.iter().sum::<f64>() / sham.len().max(1) as f64];
        Ok(Self { positive: setup.positive.finding(bench)?, setup, outcomes, noise })
    }

    fn of_role(&self, role: Role) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(move |outcome| outcome.arm.role == role)
    }

    /// The knockout of the whole group, and any mask.
    fn edits(&self) -> impl Iterator<Item = &Outcome> {
        self.of_role(Role::Knockout).chain(self.of_role(Role::Mask))
    }

    /// For a role that this ablation has once.
    fn outcome(&self, role: Role) -> &Outcome {
        self.of_role(role).next().expect("the plan has this arm")
    }

    /// The knockout's place among itself and the controls, from 1, and their number. A tie counts against it.
    fn rank(&self) -> [usize; 2] {
        let own = self.outcome(Role::Knockout).gap.value;
        let ahead = self.of_role(Role::Control).filter(|control| control.gap.value >= own).count();
        [ahead + 1, self.of_role(Role::Control).count() + 1]
    }

    fn conclude(&self, bench: &Bench, draft: &mut Draft, name: &str, role: Role) {
        let (sides, outcome) = (&self.setup.sides, self.outcome(role));
        let (threshold, group) = (bench.loss_threshold(Direction::Above), bench.experiment.group_name());
        let verb = if role == Role::Mask { "routing around" } else { "knocking out" };
        let (edited, all) = (outcome.arm.experts.len(), bench.experiment.experts().len());
        let group = if edited < all { format!("{edited} of the {all} experts") } else { group };
        let statement = format!("{verb} {group} hurts {}", sides.names.join(" more than "));
        let measure = format!("Change in loss a token, {}", sides.names.join(" minus "));
        let mut finding = Finding::new(name, statement, &measure, Unit::Nats, outcome.gap, threshold);

        let sham_is_silent = match bench.manifest.device.starts_with("cuda") {
            true => self
                .outcome(Role::Sham)
                .gap
                .value
                .is_some_and(|gap| gap.abs() <= GPU_NOISE_SHARE * threshold.smallest),
            false => self.noise[0] == 0.0,
        };
        let control_works = self.positive.0.verdict == Verdict::Supported;
        let obstacles = [
            sides.obstacle(&outcome.damage),
            (!sham_is_silent).then(|| {
                format!("{NO_VERDICT} the sham changed a loss by {} nats.", significant(self.noise[0], 2))
            }),
            (!control_works).then(|| format!("{NO_VERDICT} the positive control did not show its effect.")),
        ];
        let [rank, of] = self.rank();
        if role == Role::Knockout {
            let p = rank as f64 / of as f64;
            let controls = counted(of as u64 - 1, "matched random control");
            finding.remarks.push(format!(
                "Among itself and {controls} it ranks {rank} of {of} (p = {}).",
                significant(p, 2)
            ));
            if finding.verdict == Verdict::Supported && p > ALPHA {
                finding.verdict = Verdict::Inconclusive;
                finding.remarks.push(
                    "The effect is there, but it is not shown to be particular to these experts.".into(),
                );
            }
        } else {
            finding.remarks.push("The controls are knockouts, so this is not ranked among them.".into());
        }
        draft.conclude(finding, obstacles.into_iter().flatten());
    }
}
