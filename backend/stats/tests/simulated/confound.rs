//! Firings that follow digit density alone, with sides that differ in density.

use routescope_shared::verdict::{ALPHA, Direction, Scale};
use routescope_stats::{Design, Obstacle, Unit};

use crate::world::{RATE, Shape, World, at_most, contrast, excludes, rates, shape};

const SHAPE: Shape = Shape { digits: [0.8, 0.3], ..shape("", [15, 15, 0]) };

/// An expert that fires on every digit, and seldom otherwise.
fn rate(unit: &Unit) -> f64 {
    RATE / 10.0 + unit.digit_density
}

fn blind_to_density(world: &World) -> Design {
    let units: Vec<Unit> = world.units.iter().map(|&unit| Unit { digit_density: 0.0, ..unit }).collect();
    Design::between(&units, 0)
}

#[test]
fn an_estimate_does_not_take_density_for_an_effect() {
    let events = ["matched", "density ignored", "obstacle"];
    let [matched, ignored, blocked] = rates("digit confound, 15 v 15", events, 1000, |seed| {
        let mut world = World::new(SHAPE, seed);
        let (design, tallies) = (world.design(), world.firings(0.3, rate));
        let finds = |design: &Design| excludes(contrast(design, &tallies, Scale::Ratio, ALPHA), 1.0);
        [finds(&design), finds(&blind_to_density(&world)), design.obstacle().is_some()]
    });
    assert!(matched < at_most(ALPHA, 1000) && ignored > 0.7 && blocked < 0.01);
}

/// Only the trimming can remove this confound.
#[test]
fn nor_a_difference_of_density_inside_one_band() {
    let [matched, ignored] =
        rates("digit confound in one band, 15 v 15", ["matched", "density ignored"], 1000, |seed| {
            let mut world = World::new(SHAPE, seed);
            for unit in &mut world.units {
                unit.digit_density = 0.04 + 0.04 * world.rng.f64().powf([0.4, 2.5][unit.side]).max(0.001);
            }
            let tallies = world.firings(0.1, rate);
            [world.design(), blind_to_density(&world)]
                .map(|design| excludes(contrast(&design, &tallies, Scale::Ratio, ALPHA), 1.0))
        });
    assert!(matched < at_most(ALPHA, 1000) && ignored > 0.8);
}

#[test]
fn nor_does_a_scan() {
    let [matched, ignored] =
        rates("scan, digit confound, 15 v 15", ["matched", "density ignored"], 300, |seed| {
            let mut world = World::new(SHAPE, seed);
            let totals = world.outcomes(30, 0.3, |unit, _| rate(unit));
            [world.design(), blind_to_density(&world)].map(|design| {
                let scanned = design.scan(&totals, &world.tokens, Direction::Either, ALPHA);
                scanned.iter().any(|outcome| excludes(outcome.difference, 0.0))
            })
        });
    assert!(matched < at_most(ALPHA, 300) && ignored > 0.8);
}

#[test]
fn densities_that_do_not_overlap_are_an_obstacle() {
    // In different bands, then at the two ends of one.
    for least in [[0.1, 0.0], [0.07, 0.041]] {
        let mut world = World::new(SHAPE, 1);
        for unit in &mut world.units {
            unit.digit_density = least[unit.side] + 0.005 * world.rng.f64();
        }
        let (design, tallies) = (world.design(), world.firings(0.3, rate));
        assert_eq!((design.obstacle(), design.strata()), (Some(Obstacle::Unbalanced), 1));
        assert!(design.mean(0, &tallies) > design.mean(1, &tallies));
    }
}
