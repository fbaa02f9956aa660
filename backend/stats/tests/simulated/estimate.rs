//! Intervals for one effect.

use routescope_shared::verdict::{ALPHA, Direction, Scale, Threshold, Verdict};
use routescope_stats::{Design, Tally, Term};

use crate::world::{RATE, SHAPES, SPREAD, World, at_most, contrast, excludes, normal, rates, shape};

const TRIALS: u64 = 2000;

#[test]
fn sides_that_mean_nothing_differ_at_the_stated_rate() {
    for shape in SHAPES {
        let measured =
            rates(&format!("no effect, {}", shape.name), ["difference", "ratio"], TRIALS, |seed| {
                let mut world = World::new(shape, seed);
                let (design, tallies) = (world.design(), world.firings(SPREAD, |_| RATE));
                [Scale::Difference, Scale::Ratio]
                    .map(|scale| excludes(contrast(&design, &tallies, scale, ALPHA), scale.null()))
            });
        for rate in measured {
            assert!((0.003..at_most(ALPHA, TRIALS)).contains(&rate), "{}: {rate}", shape.name);
        }
    }
}

#[test]
fn so_do_rare_firings_where_a_side_may_have_none() {
    for shape in [SHAPES[0], SHAPES[1], SHAPES[5]] {
        let [rate] = rates(&format!("no effect, rare firings, {}", shape.name), ["ratio"], TRIALS, |seed| {
            let mut world = World::new(shape, seed);
            let (design, tallies) = (world.design(), world.firings(SPREAD, |_| RATE / 100.0));
            [excludes(contrast(&design, &tallies, Scale::Ratio, ALPHA), 1.0)]
        });
        assert!(rate < at_most(ALPHA, TRIALS), "{}: {rate}", shape.name);
    }
}

#[test]
fn a_bonferroni_share_of_alpha_holds_too() {
    let [rate] = rates("no effect, 9 v 10, alpha 0.5%", ["ratio"], 4000, |seed| {
        let mut world = World::new(SHAPES[1], seed);
        let (design, tallies) = (world.design(), world.firings(SPREAD, |_| RATE));
        [excludes(contrast(&design, &tallies, Scale::Ratio, 0.005), 1.0)]
    });
    assert!(rate < at_most(0.005, 4000), "{rate}");
}

#[test]
fn factorial_effects_of_versions_are_covered() {
    let events = ["main effect missed", "interaction missed"];
    let measured = rates("2 x 2 versions of 8 works", events, TRIALS, |seed| {
        let mut world = World::new(shape("", [8, 0, 0]), seed);
        let design = Design::within(&world.units, seed);
        let difficulty = world.work_factors(SPREAD);
        let versions = [0.3, 0.2, 0.1, 0.0].map(|effect| -> Vec<Tally> {
            let own = world.work_factors(SPREAD);
            let loss = |(unit, &tokens): (usize, &f64)| {
                let mean = 3.0 * difficulty[unit] + effect + 0.1 * own[unit];
                Tally { total: mean * tokens + normal(&mut world.rng) * tokens.sqrt(), tokens }
            };
            world.tokens.iter().enumerate().map(loss).collect()
        });
        [([0.5, 0.5, -0.5, -0.5], 0.2), ([1.0, -1.0, -1.0, 1.0], 0.0)].map(|(coefficients, truth)| {
            let term = |(coefficient, tallies)| Term { coefficient, side: 0, tallies };
            let terms: Vec<Term> =
                coefficients.into_iter().zip(versions.iter().map(|v| &v[..])).map(term).collect();
            excludes(design.estimate(&terms, Scale::Difference, ALPHA), truth)
        })
    });
    assert!(measured.iter().all(|rate| (0.01..at_most(ALPHA, TRIALS)).contains(rate)), "{measured:?}");
}

/// Nothing cancels the skew of a lone mean, and a few works often hold none from the long tail.
#[test]
fn a_lone_skewed_mean_is_missed_somewhat_too_often() {
    for (works, most) in [(5, 0.11), (10, 0.10), (25, 0.08)] {
        let [rate] = rates(&format!("mean of {works} works"), ["missed"], TRIALS, |seed| {
            let mut world = World::new(shape("", [works, 0, 0]), seed);
            let tallies = &world.firings(SPREAD, |_| RATE);
            let terms = [Term { coefficient: 1.0, side: 0, tallies }];
            [excludes(Design::within(&world.units, seed).estimate(&terms, Scale::Difference, ALPHA), RATE)]
        });
        assert!(rate < most, "{works}: {rate}");
    }
}

fn verdict(world: &mut World, spread: f64, ratio: f64, smallest: f64) -> Verdict {
    let tallies = world.firings(spread, |unit| RATE * [ratio, 1.0][unit.side]);
    let estimate = contrast(&world.design(), &tallies, Scale::Ratio, ALPHA);
    Threshold { scale: Scale::Ratio, direction: Direction::Either, smallest }.judge(estimate)
}

#[test]
fn a_planted_effect_is_supported() {
    for (shape, least) in
        [(SHAPES[0], 0.5), (SHAPES[1], 0.85), (SHAPES[2], 0.98), (SHAPES[3], 0.7), (SHAPES[7], 0.9)]
    {
        let [rate] = rates(&format!("ratio of 4, {}", shape.name), ["supported"], 500, |seed| {
            [verdict(&mut World::new(shape, seed), SPREAD, 4.0, 1.25) == Verdict::Supported]
        });
        assert!(rate > least, "{}: {rate}", shape.name);
    }
}

#[test]
fn an_effect_at_the_bound_is_seldom_ruled_out_and_no_effect_often_is() {
    let is_ruled_out = |verdict| matches!(verdict, Verdict::Refuted | Verdict::Negligible);
    for shape in [SHAPES[0], SHAPES[1], SHAPES[4]] {
        let events = ["ruled out at the bound", "ruled out with no effect"];
        let [wrongly, rightly] = rates(&format!("bound of 2, {}", shape.name), events, TRIALS, |seed| {
            [2.0, 1.0].map(|ratio| is_ruled_out(verdict(&mut World::new(shape, seed), 0.2, ratio, 2.0)))
        });
        assert!(wrongly < at_most(ALPHA / 2.0, TRIALS) && rightly > 0.6, "{}", shape.name);
    }
}
