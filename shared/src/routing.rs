//! The routing rule: router logits -> selection scores -> chosen experts -> applied weights.

use serde::{Deserialize, Serialize};

/// How a router logit becomes an expert's score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scoring {
    Softmax,
    Sigmoid,
    SqrtSoftplus,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoutingRule {
    pub top_k: usize,
    pub scoring: Scoring,
    /// Whether the chosen scores are divided by their sum.
    pub normalised: bool,
    /// Multiplies every applied weight. Published REAP figures leave it out.
    pub route_scale: f32,
}

/// What shifts the choice of experts and leaves their scores alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct Selection<'a> {
    /// Added to each expert's score for the choice only.
    pub bias: Option<&'a [f32]>,
    /// Experts that may not be chosen. At least `top_k` others must remain.
    pub masked: &'a [u16],
}

impl RoutingRule {
    /// GraniteMoE's: a softmax over the chosen logits.
    pub const fn granite(top_k: usize) -> Self {
        Self { top_k, scoring: Scoring::Softmax, normalised: true, route_scale: 1.0 }
    }

    /// Routes one token: fills `experts` (ascending) and `gates`, each `top_k` long.
    ///
    /// Returns the margin: the weakest chosen selection score minus the best one not chosen, or 0
    /// if no candidate is left. Ties go to the lower id.
    pub fn route(&self, logits: &[f32], selection: Selection, experts: &mut [u16], gates: &mut [f32]) -> f32 {
        let scores = self.scores(logits);
        let mut ranked: Vec<(f32, u16)> = (0..logits.len() as u16)
            .filter(|expert| !selection.masked.contains(expert))
            .map(|expert| {
                let at = usize::from(expert);
                let selection_score = match (selection.bias, self.scoring) {
                    (Some(bias), _) => scores[at] + bias[at],
                    // Logits rank as their softmax does, and do not underflow into ties.
                    (None, Scoring::Softmax) => logits[at],
                    (None, _) => scores[at],
                };
                (selection_score, expert)
            })
            .collect();
        let (_, weakest, rest) =
            ranked.select_nth_unstable_by(self.top_k - 1, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let runner_up = rest.iter().map(|candidate| candidate.0).reduce(f32::max);
        let margin = runner_up.map_or(0.0, |best| weakest.0 - best);

        for (expert, chosen) in experts.iter_mut().zip(&ranked) {
            *expert = chosen.1;
        }
        self.weigh(&scores, experts, gates);
        margin
    }

    /// Sorts the chosen `experts`, and fills `gates` from every expert's score.
    pub fn weigh(&self, scores: &[f32], experts: &mut [u16], gates: &mut [f32]) {
        experts.sort_unstable();
        let score = |expert: &u16| scores[usize::from(*expert)];
        let total = if self.normalised { experts.iter().map(score).sum() } else { 1.0 };
        for (gate, expert) in gates.iter_mut().zip(&*experts) {
            *gate = score(expert) / total * self.route_scale;
        }
    }

    /// Every expert's score, before any selection bias.
    pub fn scores(&self, logits: &[f32]) -> Vec<f32> {
        match self.scoring {
            Scoring::Softmax => {
                let peak = logits.iter().copied().fold(f32::MIN, f32::max);
                let weights: Vec<f32> = logits.iter().map(|logit| (logit - peak).exp()).collect();
                let total: f32 = weights.iter().sum();
                weights.into_iter().map(|weight| weight / total).collect()
            }
            Scoring::Sigmoid => logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect(),
            Scoring::SqrtSoftplus => logits.iter().map(|&logit| softplus(logit).sqrt()).collect(),
        }
    }

    /// Logits that give these applied weights and this margin without a bias: one for each gate, and
    /// last the best expert's that was not chosen. Others could give the same.
    pub fn logits_behind(&self, gates: &[f32], margin: f32) -> Vec<f32> {
        const LEAST: f32 = 1e-4;
        let logit_of = |score: f32| match self.scoring {
            Scoring::Softmax => score.ln(),
            Scoring::Sigmoid => (score / (1.0 - score).max(LEAST)).ln(),
            Scoring::SqrtSoftplus => (score * score).exp_m1().ln(),
        };
        let scores = gates.iter().map(|gate| (gate / self.route_scale).max(LEAST));
        let weakest = scores.clone().fold(f32::MAX, f32::min);
        let runner_up = match self.scoring {
            Scoring::Softmax => weakest.ln() - margin,
            _ => logit_of((weakest - margin).max(LEAST)),
        };
        scores.map(logit_of).chain([runner_up]).collect()
    }

    /// Whether one token's applied weights can sum to `sum` under this rule.
    pub fn allows_gate_sum(&self, sum: f32) -> bool {
        const TOLERANCE: f32 = 2e-3; // Stored gates are f16.
        let share = sum / self.route_scale;
        match (self.normalised, self.scoring) {
            (true, _) => (share - 1.0).abs() <= TOLERANCE,
            (false, Scoring::Softmax) => share > 0.0 && share <= 1.0 + TOLERANCE,
            (false, _) => share > 0.0,
        }
    }
}

/// ln(1 + eˣ), without overflow.
#[inline]
pub fn softplus(x: f32) -> f32 {
    x.max(0.0) + (-x.abs()).exp().ln_1p()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::examples::TOP_2;

    fn check(rule: RoutingRule, selection: Selection, expected: ([u16; 2], [f32; 2], f32)) {
        let logits = [1f32.ln(), 4f32.ln(), 2f32.ln(), 3f32.ln()];
        let (mut experts, mut gates) = ([0; 2], [0.0; 2]);
        let margin = rule.route(&logits, selection, &mut experts, &mut gates);
        assert_eq!(experts, expected.0);
        for (got, wanted) in [(gates[0], expected.1[0]), (gates[1], expected.1[1]), (margin, expected.2)] {
            assert!((got - wanted).abs() < 1e-6, "{got} is not {wanted}");
        }
        assert!(rule.allows_gate_sum(gates.iter().sum()));
    }

    #[test]
    fn softmax_picks_the_largest_logits() {
        check(TOP_2, Selection::default(), ([1, 3], [4.0 / 7.0, 3.0 / 7.0], 1.5f32.ln()));
        let unnormalised = RoutingRule { normalised: false, ..TOP_2 };
        check(unnormalised, Selection::default(), ([1, 3], [0.4, 0.3], 1.5f32.ln()));
    }

    #[test]
    fn a_mask_forces_another_choice() {
        check(TOP_2, Selection { masked: &[1], bias: None }, ([2, 3], [0.4, 0.6], 2f32.ln()));
        check(TOP_2, Selection { masked: &[1, 2], bias: None }, ([0, 3], [0.25, 0.75], 0.0));
    }

    #[test]
    fn a_bias_changes_the_choice_and_not_the_weights() {
        // The sigmoids are 1/2, 4/5, 2/3 and 3/4.
        let rule = RoutingRule { scoring: Scoring::Sigmoid, route_scale: 2.6, ..TOP_2 };
        let selection = Selection { bias: Some(&[1.0, 0.0, 0.0, 0.0]), masked: &[] };
        check(rule, selection, ([0, 1], [1.0, 1.6], 0.05));
    }

    #[test]
    fn the_logits_behind_a_decision_give_it_again() {
        for scoring in [Scoring::Softmax, Scoring::Sigmoid, Scoring::SqrtSoftplus] {
            let rule = RoutingRule { scoring, route_scale: 1.5, ..TOP_2 };
            let (mut experts, mut gates) = ([0; 2], [0.0; 2]);
            let logits = rule.logits_behind(&[0.6, 0.9], 0.1);
            let margin = rule.route(&logits, Selection::default(), &mut experts, &mut gates);
            assert!(
                experts == [0, 1] && (gates[0] - 0.6).abs() < 1e-5 && (margin - 0.1).abs() < 1e-5,
                "{scoring:?}"
            );
        }
    }

    #[test]
    fn sqrt_softplus_scores() {
        let rule = RoutingRule { scoring: Scoring::SqrtSoftplus, normalised: false, ..TOP_2 };
        let (high, low) = (5f32.ln().sqrt(), 4f32.ln().sqrt());
        check(rule, Selection::default(), ([1, 3], [high, low], low - 3f32.ln().sqrt()));
    }
}
