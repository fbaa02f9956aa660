//! Does switching a group off hurt one side of a contrast more than the other? Knockout is the primary
//! edit and mask the secondary. A verdict needs a silent sham and a positive control that works, and
//! support also needs the group to outrank its matched random controls.

mod arms;
mod controls;
mod figures;
mod places;
pub mod positive;
mod tables;

pub use arms::{Planned, maskable, plan};

use super::bench::Bench;
use super::draft::Draft;
use super::sample::Sample;
use crate::run::{Mode, capture};
use crate::shards::Shard;
use anyhow::Result;
use arms::{Role, tally};
use positive::{PositiveControl, PositiveOutcome};
use routescope_engine::{Model, Report};
use routescope_shared::edits::Edits;
use routescope_shared::format::{counted, significant};
use routescope_shared::ids::ExpertId;
use routescope_shared::report::{Finding, NO_VERDICT, Unit};
use routescope_shared::sums::{Activity, Sums};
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
    noise: Noise,
    positive: PositiveOutcome,
}

/// How far the sham moved the loss at a token, in nats.
struct Noise {
    largest: f64,
    mean: f64,
}

impl Setup {
    pub fn new(bench: &Bench) -> Result<Self> {
        let (sides, positive) = (Sample::of_contrast(bench), PositiveControl::new(bench)?);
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
        let share = shard.map_or(&passages[..], |shard| shard.of(&passages, |own| own.tokens.len()));
        arms::run(bench, model, arms, share, report)?;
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
    let PositiveOutcome { finding, copies, damage } = &ablation.positive;
    draft.findings.push(finding.clone());
    ablation.draw(bench, draft);
    places::draw(bench, draft, &ablation)?;
    ablation.tabulate(bench, draft)?;
    draft.count(copies, &ablation.setup.positive.arm.name, damage);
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

impl Ablation {
    fn read(bench: &Bench, setup: Setup) -> Result<Self> {
        let observed = bench.plain();
        let (mut outcomes, mut sham) = (Vec::new(), Vec::new());
        for arm in &setup.arms {
            let mut damage = vec![Tally::default(); observed.len()];
            for (item, _) in setup.sides.kept() {
                let effect = arm.effect(bench, &observed[item])?;
                damage[item] = tally(&effect.damage, |at| observed[item].predicts_word(at));
                if arm.role == Role::Sham {
                    sham.extend(effect.damage.iter().map(|change| change.abs()));
                }
            }
            outcomes.push(Outcome {
                arm: arm.clone(),
                gap: setup.sides.gap(&damage, Scale::Difference),
                damage,
            });
        }
        let noise = Noise {
            largest: sham.iter().copied().fold(0.0, f64::max),
            mean: sham.iter().sum::<f64>() / sham.len().max(1) as f64,
        };
        Ok(Self { positive: setup.positive.outcome(bench)?, setup, outcomes, noise })
    }

    fn of_role(&self, role: Role) -> impl Iterator<Item = &Outcome> {
        self.outcomes.iter().filter(move |outcome| outcome.arm.role == role)
    }

    /// The knockout of the whole group, and any mask.
    fn edits(&self) -> impl Iterator<Item = &Outcome> {
        self.of_role(Role::Knockout).chain(self.of_role(Role::Mask))
    }

    /// Some experts' mean firing rate, and their REAP a firing, on the first side's words.
    fn matched_on(&self, bench: &Bench, experts: &[ExpertId]) -> [f64; 2] {
        let of_expert = |&id| controls::activity(&self.setup.sums, bench.geometry(), id);
        let all: Activity = experts.iter().map(of_expert).sum();
        [all.firing_rate(), all.mean_reap()].map(|measure| measure.unwrap_or(0.0))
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

        let sham_is_silent = if bench.manifest.device.starts_with("cuda") {
            let gap = self.outcome(Role::Sham).gap.value;
            gap.is_some_and(|gap| gap.abs() <= GPU_NOISE_SHARE * threshold.smallest)
        } else {
            self.noise.largest == 0.0
        };
        let control_works = self.positive.finding.verdict == Verdict::Supported;
        let obstacles = [
            sides.obstacle(&outcome.damage),
            (!sham_is_silent).then(|| {
                format!(
                    "{NO_VERDICT} the sham changed a loss by {} nats.",
                    significant(self.noise.largest, 2)
                )
            }),
            (!control_works).then(|| format!("{NO_VERDICT} the positive control did not show its effect.")),
        ];
        if role == Role::Knockout {
            let [rank, of] = self.rank();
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
