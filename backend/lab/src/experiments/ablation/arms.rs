//! The arms of an ablation, and the losses that they give.

use crate::experiments::bench::Bench;
use crate::experiments::observed::Observed;
use crate::store::to_json;
use anyhow::Result;
use routescope_engine::{Arm, Model, Pause, Reached, Report};
use routescope_shared::edits::Edits;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::job::Phase;
use routescope_stats::Tally;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Recomputes all that the knockout does, and drops nothing.
    Sham,
    Single,
    /// The group's first experts.
    Dose,
    Knockout,
    Mask,
    Control,
    /// The digit experts, on numbered copies.
    Positive,
}

#[derive(Clone)]
pub struct Planned {
    pub name: String,
    pub role: Role,
    pub experts: Vec<ExpertId>,
}

/// What an arm did to one passage. Each list has an entry for every token but the last, about the
/// prediction made there.
#[derive(Clone, Default)]
pub struct Effect {
    /// The change in loss, in nats.
    pub damage: Vec<f64>,
    /// These two are empty unless the arm measures them.
    pub kl: Vec<f32>,
    pub agrees: Vec<f32>,
}

/// A layer that routes by token id has no next best expert to choose.
pub fn maskable(group: &[ExpertId], geometry: &Geometry) -> Vec<ExpertId> {
    group.iter().copied().filter(|id| !geometry.hashed_layers.contains(&id.layer)).collect()
}

/// Every arm on the corpus, in the order of the report. There is no mask if no expert can be masked.
pub fn plan(group: &[ExpertId], geometry: &Geometry, controls: Vec<Vec<ExpertId>>) -> Vec<Planned> {
    let arm = |name: String, role, experts: &[ExpertId]| Planned { name, role, experts: experts.into() };
    let mut arms = vec![arm("Knockout".into(), Role::Knockout, group)];
    let masked = maskable(group, geometry);
    arms.extend((!masked.is_empty()).then(|| arm("Mask".into(), Role::Mask, &masked)));
    arms.push(arm("Sham".into(), Role::Sham, group));
    if group.len() > 1 {
        arms.extend(group.iter().map(|&id| arm(format!("{id} alone"), Role::Single, &[id])));
    }
    let half = group.len().div_ceil(2);
    arms.extend((half > 1).then(|| arm(format!("First {half}"), Role::Dose, &group[..half])));
    arms.extend(
        (1..).zip(controls).map(|(number, own)| arm(format!("Control {number}"), Role::Control, &own)),
    );
    arms
}

impl Planned {
    pub fn arm(&self) -> Arm {
        let experts = self.experts.iter().copied().collect();
        let edits = match self.role {
            Role::Mask => Edits { mask: experts, ..Edits::default() },
            _ => Edits { knockout: experts, ..Edits::default() },
        };
        Arm {
            edits,
            is_sham: self.role == Role::Sham,
            measures_shift: matches!(self.role, Role::Knockout | Role::Mask),
        }
    }

    /// Names its losses in the store.
    pub fn series(&self) -> String {
        to_json(&self.arm())
    }

    pub fn effect(&self, bench: &Bench, observed: &Observed) -> Result<Effect> {
        let mut rows = bench.series(&self.series(), observed)?.into_iter();
        let [losses, kl, agrees] = [(); 3].map(|()| rows.next().unwrap_or_default());
        let damage =
            losses.iter().zip(&observed.nll).map(|(&after, &before)| f64::from(after) - f64::from(before));
        Ok(Effect { damage: damage.collect(), kl, agrees })
    }
}

/// Sums the values at the positions that `keeps` takes. The first position, an attention sink, is left out.
pub fn tally<T: Copy + Into<f64>>(values: &[T], keeps: impl Fn(usize) -> bool) -> Tally {
    (1..values.len()).filter(|&at| keeps(at)).map(|at| Tally { total: values[at].into(), tokens: 1.0 }).sum()
}

/// Runs and stores whatever these passages lack of these arms.
pub fn run(
    bench: &Bench,
    model: &Model,
    arms: &[Planned],
    passages: &[&Observed],
    report: Report,
) -> Result<()> {
    model.load(report)?;
    let (names, arms): (Vec<String>, Vec<Arm>) = arms.iter().map(|arm| (arm.series(), arm.arm())).unzip();
    let compute = |wave: &[&Observed], wanted: &[usize], pause: Pause| {
        let tokens: Vec<&[u32]> = wave.iter().map(|own| &own.tokens[..]).collect();
        // More arms than fit take turns.
        let at_once = (model.held_tokens() / tokens.iter().map(|own| own.len()).sum::<usize>()).max(1);
        let mut series = Vec::new();
        for turn in wanted.chunks(at_once) {
            let (turn, done): (Vec<&Arm>, _) =
                (turn.iter().map(|&index| &arms[index]).collect(), series.len() as f64);
            let reached = model.run_arms(&tokens, &turn, &mut |share| {
                pause((done + share * turn.len() as f64) / wanted.len() as f64)
            })?;
            for (arm, reached) in turn.iter().zip(reached) {
                series.push(
                    wave.iter().zip(reached).map(|(observed, own)| dense(arm, observed, own)).collect(),
                );
            }
        }
        Ok(series)
    };
    // Half-size waves lose no speed, and less is lost when a run is stopped.
    bench.fill(&names, passages, (Phase::Ablating, model.wave_tokens() / 2), &compute, report)
}

/// The losses at every position, and then any KL divergences and agreements.
fn dense(arm: &Arm, observed: &Observed, reached: Reached) -> Vec<f32> {
    let length = observed.nll.len();
    let mut values = observed.nll.clone();
    if arm.measures_shift {
        values.extend([0.0, 1.0].into_iter().flat_map(|unchanged| vec![unchanged; length]));
    }
    for (place, &at) in reached.positions.iter().enumerate() {
        values[at] = reached.nll[place];
        if let Some(shift) = reached.shifts.get(place) {
            (values[length + at], values[2 * length + at]) = (shift.kl, shift.agrees.into());
        }
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mask_leaves_out_layers_that_route_by_token_id() {
        let geometry = Geometry { hashed_layers: vec![0, 1], ..Geometry::default() };
        let edits = |list: &str| {
            let arms = plan(&ExpertId::parse_list(list).unwrap(), &geometry, Vec::new()).into_iter();
            let edits = arms.filter(|arm| matches!(arm.role, Role::Knockout | Role::Mask));
            Vec::from_iter(edits.map(|arm| format!("{} {}", arm.name, ExpertId::join(&arm.experts))))
        };
        assert_eq!(edits("L1e2,L2e5"), ["Knockout L1e2,L2e5", "Mask L2e5"]);
        assert_eq!(edits("L0e3"), ["Knockout L0e3"]);
    }
}
