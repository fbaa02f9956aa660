//! Families of outcomes.

use routescope_shared::verdict::{ALPHA, Direction, Scale, Threshold, Verdict};
use routescope_stats::Scanned;

use crate::world::{RATE, SHAPES, SPREAD, Shape, World, at_most, excludes, rates};

const OUTCOMES: usize = 60;
const TRIALS: u64 = 600;

/// From [`RATE`] down to a few firings in the whole corpus.
fn base_rate(outcome: usize) -> f64 {
    RATE / 4f64.powi(outcome as i32 % 6)
}

/// Outcome 0 is `ratio` times as frequent on side 0.
fn scan(shape: Shape, seed: u64, spread: f64, ratio: f64, direction: Direction) -> Vec<Scanned> {
    let mut world = World::new(shape, seed);
    let planted = |side, outcome| if side == 0 && outcome == 0 { ratio } else { 1.0 };
    let totals =
        world.outcomes(OUTCOMES, spread, |unit, outcome| base_rate(outcome) * planted(unit.side, outcome));
    let scanned = world.design().scan(&totals, &world.tokens, direction, ALPHA);
    for outcome in &scanned {
        let falls = direction == Direction::Either && outcome.difference.high.is_some_and(|high| high < 0.0);
        let rises = outcome.difference.low.is_some_and(|low| low > 0.0);
        assert_eq!(rises || falls, is_found(outcome), "{outcome:?}");
    }
    scanned
}

fn is_found(outcome: &Scanned) -> bool {
    outcome.adjusted_p.is_some_and(|p| p <= ALPHA)
}

#[test]
fn a_family_without_effects_has_a_finding_at_the_stated_rate() {
    for shape in SHAPES {
        let events = ["either", "above", "no limits"];
        let [either, above, _] = rates(&format!("scan, no effect, {}", shape.name), events, TRIALS, |seed| {
            let [either, above] =
                [Direction::Either, Direction::Above].map(|way| scan(shape, seed, SPREAD, 1.0, way));
            [either.iter().any(is_found), above.iter().any(is_found), either[0].difference.low.is_none()]
        });
        assert!(either.max(above) < at_most(ALPHA, TRIALS), "{}", shape.name);
    }
}

#[test]
fn a_planted_outcome_is_supported_and_all_limits_hold_together() {
    let threshold = Threshold { scale: Scale::Difference, direction: Direction::Above, smallest: RATE / 2.0 };
    let truth = |outcome| if outcome == 0 { 3.0 * RATE } else { 0.0 };
    for (shape, least) in [
        (SHAPES[0], 0.4),
        (SHAPES[1], 0.9),
        (SHAPES[4], 0.4),
        (SHAPES[7], 0.5),
        (SHAPES[8], 0.0),
        (SHAPES[9], 0.0),
    ] {
        let events = ["supported", "a high limit too low", "a low limit too high"];
        let name = format!("scan, ratio of 4, {}", shape.name);
        let [supported, too_low, too_high] = rates(&name, events, TRIALS, |seed| {
            let scanned = scan(shape, seed, 0.3, 4.0, Direction::Above);
            let misses = |below: bool| {
                scanned.iter().map(|outcome| outcome.difference).enumerate().any(|(outcome, estimate)| {
                    excludes(estimate, truth(outcome)) && (estimate.value < Some(truth(outcome))) == below
                })
            };
            [threshold.judge(scanned[0].difference) == Verdict::Supported, misses(true), misses(false)]
        });
        assert!(supported > least && too_low.max(too_high) < at_most(ALPHA, TRIALS), "{}", shape.name);
    }
}

/// Such a side has noisier and more skewed rates, so the sides are not exchangeable even without an effect.
#[test]
fn a_side_with_few_tokens_is_not_found_lower_too_often() {
    for few in [0.05, 0.01] {
        let shape = Shape { measured: [1.0 - few, few], ..SHAPES[5] };
        let name = format!("scan, no effect, paired 10, side 1 has {few} of the tokens");
        let measured = rates(&name, ["either", "above"], TRIALS, |seed| {
            [Direction::Either, Direction::Above]
                .map(|way| scan(shape, seed, SPREAD, 1.0, way).iter().any(is_found))
        });
        assert!(measured.iter().all(|&rate| rate < at_most(ALPHA, TRIALS)), "{measured:?}");
    }
}
