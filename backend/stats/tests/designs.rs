//! Small designs with known answers, and degenerate ones.

use fastrand::Rng;
use routescope_shared::verdict::{ALPHA, Direction, Estimate, Scale};
use routescope_stats::{Design, Obstacle, Scanned, Tally, Term, Unit};

/// One unit for each work.
fn cell(works: std::ops::Range<usize>, side: usize, block: usize, digit_density: f64) -> Vec<Unit> {
    works.map(|work| Unit { work, side, block, digit_density }).collect()
}

fn two_sides(first: usize, second: usize) -> Vec<Unit> {
    [cell(0..first, 0, 0, 0.0), cell(first..first + second, 1, 0, 0.0)].concat()
}

fn difference(design: &Design, tallies: &[Tally]) -> Estimate {
    let terms = [(1.0, 0), (-1.0, 1)].map(|(coefficient, side)| Term { coefficient, side, tallies });
    design.estimate(&terms, Scale::Difference, ALPHA)
}

fn random_scan(units: &[Unit], outcomes: usize, direction: Direction) -> Vec<Scanned> {
    let mut rng = Rng::with_seed(0);
    let totals: Vec<Vec<u32>> =
        units.iter().map(|_| (0..outcomes).map(|_| rng.u32(..50)).collect()).collect();
    Design::between(units, 0).scan(&totals, &vec![200.0; units.len()], direction, ALPHA)
}

#[test]
fn works_count_equally_whatever_their_size() {
    let units = [cell(0..1, 0, 0, 0.0), cell(0..3, 0, 0, 0.0)].concat();
    let tallies = [(100.0, 900.0), (0.0, 100.0), (5.0, 10.0), (0.0, 0.0)]
        .map(|(total, tokens)| Tally { total, tokens });
    let design = Design::within(&units, 0);
    assert_eq!((design.mean(0, &tallies), design.works_with_tokens(0, &tallies)), (Some(0.3), 2));
    let estimate =
        design.estimate(&[Term { coefficient: 1.0, side: 0, tallies: &tallies }], Scale::Difference, ALPHA);
    assert_eq!(estimate, Estimate { value: Some(0.3), low: None, high: None });
}

#[test]
fn strata_weigh_the_same_on_both_sides_and_drop_out_of_both() {
    // The blocks' weights are 6 * 6 / 12 and 2 * 2 / 4. Block 2 has no match.
    let blocks = [two_sides(6, 6), cell(0..2, 0, 1, 0.0), cell(6..8, 1, 1, 0.0), cell(0..6, 0, 2, 0.0)];
    let units = blocks.concat();
    let design = Design::between(&units, 0);
    assert_eq!((design.strata(), design.is_kept(15), design.is_kept(16)), (2, true, false));
    assert_eq!((design.balance(0).units, design.balance(0).units_given), (8, 14));
    let mut tallies: Vec<Tally> =
        units.iter().map(|unit| Tally { total: unit.block as f64, tokens: 1.0 }).collect();
    assert_eq!([0, 1].map(|side| design.mean(side, &tallies)), [Some(0.25); 2]);
    tallies[14..16].fill(Tally::default());
    assert_eq!(difference(&design, &tallies).value, Some(0.0));
}

#[test]
fn obstacles_tell_too_few_works_from_too_few_matches() {
    let obstacle = |units: &[Unit]| Design::between(units, 0).obstacle();
    assert_eq!(obstacle(&two_sides(5, 5)), None);
    assert_eq!(obstacle(&two_sides(9, 4)), Some(Obstacle::TooFewWorks));
    assert_eq!(obstacle(&[two_sides(9, 4), cell(20..25, 1, 0, 0.1)].concat()), Some(Obstacle::Unbalanced));
    let within = |works| Design::within(&two_sides(works, 0), 0).obstacle();
    assert_eq!([within(4), within(5)], [Some(Obstacle::TooFewWorks), None]);
}

#[test]
fn trimming_brings_the_densities_together() {
    let mut rng = Rng::with_seed(0);
    let unit = |index: usize| {
        let digit_density = 0.3 * rng.f64().powf([0.5, 3.0][index % 2]);
        Unit { work: index % 40, side: index % 2, block: 0, digit_density }
    };
    let design = Design::between(&(0..10_000).map(unit).collect::<Vec<_>>(), 0);
    let [first, second] = [0, 1].map(|side| design.balance(side));
    assert!(first.density_given > 2.0 * second.density_given);
    assert!((first.density / second.density - 1.0).abs() < 0.05 && first.works + second.works == 40);
}

#[test]
fn no_change_at_all_is_exactly_zero() {
    let estimate =
        difference(&Design::between(&two_sides(5, 6), 0), &[Tally { total: 0.0, tokens: 9.0 }; 11]);
    assert_eq!(estimate, Estimate { value: Some(0.0), low: Some(0.0), high: Some(0.0) });
}

#[test]
fn five_paired_works_reach_alpha_in_one_direction_only() {
    let units = [cell(0..5, 0, 0, 0.0), cell(0..5, 1, 0, 0.0)].concat();
    let has_limits = |direction| random_scan(&units, 3, direction)[0].difference.low.is_some();
    assert_eq!([Direction::Above, Direction::Either].map(has_limits), [true, false]);
}

#[test]
fn a_scan_leaves_out_strata_that_keep_works_from_being_exchanged() {
    // Two more blocks give the five works of side 0 other strata than nearly all of side 1.
    let extra = [cell(0..2, 0, 1, 0.0), cell(5..9, 1, 1, 0.0), cell(2..5, 0, 2, 0.0), cell(5..7, 1, 2, 0.0)];
    let scan = |units: &[Unit]| random_scan(units, 3, Direction::Either);
    assert_eq!(scan(&[two_sides(5, 5), extra.concat()].concat()), scan(&two_sides(5, 5)));
}

#[test]
fn a_scan_does_not_depend_on_the_threads() {
    let with_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| random_scan(&two_sides(9, 10), 500, Direction::Either))
    };
    assert_eq!(with_threads(1), with_threads(5));
}

fn assert_sound(estimate: Estimate) {
    let numbers: Vec<f64> = [estimate.low, estimate.value, estimate.high].into_iter().flatten().collect();
    assert!(numbers.iter().all(|number| number.is_finite()), "{estimate:?}");
    assert!(estimate.low.zip(estimate.high).is_none_or(|(low, high)| low <= high), "{estimate:?}");
}

#[test]
fn degenerate_input_gives_finite_numbers() {
    const ODD: [f64; 10] = [0.0, 0.0, 1.0, -1.0, 1e-300, 5e-324, 1e30, f64::MAX, f64::INFINITY, f64::NAN];
    for seed in 0..3000 {
        let rng = &mut Rng::with_seed(seed);
        let (oddness, works, sides) =
            (rng.choice([0.0, 0.05, 0.5, 1.0]).unwrap(), rng.usize(1..14), rng.usize(1..4));
        let number =
            |rng: &mut Rng, usual: f64| if rng.f64() < oddness { ODD[rng.usize(..10)] } else { usual };
        let unit = |_| {
            let usual = if rng.bool() { 0.0 } else { 0.02 * rng.f64() };
            let digit_density = number(rng, usual);
            Unit { work: rng.usize(..works), side: rng.usize(..sides), block: rng.usize(..2), digit_density }
        };
        let units: Vec<Unit> = (0..seed % 60).map(unit).collect();
        let design = if seed % 7 == 0 { Design::within(&units, seed) } else { Design::between(&units, seed) };
        // At times there are fewer measurements than units.
        let (measured, most) =
            (units.len().saturating_sub(rng.usize(..20) / 19), rng.choice([0, 1, 9]).unwrap());
        let tally = |_| {
            let total = rng.u32(..=most).into();
            Tally { total: number(rng, total), tokens: number(rng, 10.0) }
        };
        let tallies: Vec<Tally> = (0..measured).map(tally).collect();
        let alpha = number(rng, ALPHA).max(if seed % 10 == 0 { 0.0 } else { ALPHA });

        for side in 0..3 {
            let balance = design.balance(side);
            assert!(balance.density.is_finite() && balance.density_given.is_finite());
            assert!(design.mean(side, &tallies).is_none_or(f64::is_finite));
            assert!(design.works_with_tokens(side, &tallies) <= balance.works);
        }
        let term = |index: usize| Term {
            coefficient: number(rng, [1.0, -1.0][index % 2]),
            side: index % 3,
            tallies: &tallies,
        };
        let terms: Vec<Term> = (0..[0, 1, 2, 2, 2, 4][seed as usize % 6]).map(term).collect();
        for scale in [Scale::Difference, Scale::Ratio] {
            assert_sound(design.estimate(&terms, scale, alpha));
        }

        let counts = |tally: &Tally| [0, tally.total as u32, rng.u32(..=most)][..rng.usize(2..4)].to_vec();
        let totals: Vec<Vec<u32>> = tallies.iter().map(counts).collect();
        let tokens: Vec<f64> = tallies.iter().map(|tally| tally.tokens).collect();
        for outcome in
            design.scan(&totals, &tokens, rng.choice([Direction::Above, Direction::Either]).unwrap(), alpha)
        {
            assert_sound(outcome.difference);
            assert!(outcome.means.iter().all(|mean| mean.is_finite()));
            assert!(outcome.adjusted_p.is_none_or(|p| p > 0.0 && p <= 1.0), "{seed} {outcome:?}");
        }
    }
}
