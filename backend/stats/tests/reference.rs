//! Agreement with SciPy. `tools/make_statistics_fixture.py` writes the fixture.

use routescope_shared::verdict::{ALPHA, Direction, Scale};
use routescope_stats::{Design, Scanned, Tally, Term, Unit};
use serde_json::{Value, from_value};

fn fixture(key: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("reference.json")).unwrap()[key].take()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// One unit for each row of each side.
fn units<T>(sides: &[Vec<T>; 2], block: usize, paired: bool) -> Vec<Unit> {
    let offset = if paired { 0 } else { sides[0].len() };
    let unit = move |side, row| Unit { work: row + side * offset, side, block, digit_density: 0.0 };
    (0..2).flat_map(|side| (0..sides[side].len()).map(move |row| unit(side, row))).collect()
}

fn scan(units: &[Unit], totals: &[Vec<u32>], direction: Direction) -> Vec<Scanned> {
    Design::between(units, 0).scan(totals, &vec![number(&fixture("tokens")); units.len()], direction, ALPHA)
}

fn contrast(tallies: &[Tally]) -> [Term<'_>; 2] {
    [(1.0, 0), (-1.0, 1)].map(|(coefficient, side)| Term { coefficient, side, tallies })
}

#[test]
fn an_interval_is_the_widest_of_the_t_intervals_and_the_bootstrap() {
    for case in fixture("intervals").as_array().unwrap() {
        let sides: [Vec<f64>; 2] = from_value(case["sides"].clone()).unwrap();
        let units = units(&sides, 0, case["paired"] == true);
        let tallies: Vec<Tally> =
            sides.concat().into_iter().map(|total| Tally { total, tokens: 1.0 }).collect();
        let half_width = |seed| {
            let design = Design::between(&units, seed);
            let estimate = design.estimate(&contrast(&tallies), Scale::Difference, number(&case["alpha"]));
            assert!((estimate.value.unwrap() - number(&case["difference"])).abs() < 1e-12);
            (estimate.high.unwrap() - estimate.low.unwrap()) / 2.0
        };
        let mut widths: Vec<f64> = (0..101).map(half_width).collect();
        widths.sort_by(f64::total_cmp);
        // A t interval is a floor, which the bootstrap's noise exceeds with some seeds.
        let (ours, tolerance) =
            if case["name"] == "bootstrap" { (widths[50], 0.02) } else { (widths[0], 1e-4) };
        let error = ours / number(&case["half_width"]) - 1.0;
        println!("{}: relative error {error:.1e}", case["name"]);
        assert!(error.abs() < tolerance, "{}: {error}", case["name"]);
    }
}

#[test]
fn adjusted_p_values_are_the_exact_ones() {
    for case in fixture("families").as_array().unwrap() {
        let sides: [Vec<Vec<u32>>; 2] = from_value(case["sides"].clone()).unwrap();
        for (key, direction) in [("above", Direction::Above), ("either", Direction::Either)] {
            let scanned = scan(&units(&sides, 0, case["paired"] == true), &sides.concat(), direction);
            assert_eq!(scanned.len(), case[key].as_array().unwrap().len());
            for (outcome, ours) in scanned.iter().enumerate() {
                assert!(
                    (ours.adjusted_p.unwrap() - number(&case[key][outcome])).abs() < 1e-12,
                    "{key} {ours:?}"
                );
            }
        }
    }
}

#[test]
fn standard_errors_over_strata_are_the_jackknifes() {
    let case = fixture("strata");
    let blocks: [[Vec<Vec<u32>>; 2]; 2] = from_value(case["blocks"].clone()).unwrap();
    let units = [0, 1].map(|block| units(&blocks[block], block, true)).concat();
    let scanned = scan(&units, &blocks.map(|sides| sides.concat()).concat(), Direction::Either);
    // All outcomes share one critical value, so widths are in proportion to standard errors.
    let critical = |outcome: usize| {
        let difference = scanned[outcome].difference;
        (difference.high.unwrap() - difference.low.unwrap()) / number(&case["errors"][outcome])
    };
    for (outcome, ours) in scanned.iter().enumerate() {
        assert!((ours.difference.value.unwrap() - number(&case["differences"][outcome])).abs() < 1e-12);
        assert!((critical(outcome) / critical(0) - 1.0).abs() < 1e-5);
    }
}

#[test]
fn a_side_without_firings_gives_the_poisson_bound() {
    let design = Design::between(&units(&[vec![(); 5], vec![(); 5]], 0, false), 0);
    let ratio = |totals: [f64; 2]| {
        let tallies = totals.map(|total| [Tally { total, tokens: 100.0 }; 5]).concat();
        design.estimate(&contrast(&tallies), Scale::Ratio, ALPHA)
    };
    // The other side has 40 firings in the same exposure, and no variance.
    let bound = number(&fixture("most_expected_after_zero")) / 40.0;
    let (falls, rises) = (ratio([0.0, 8.0]), ratio([8.0, 0.0]));
    assert_eq!([falls.value, falls.low, rises.value, rises.high], [None; 4]);
    assert!((falls.high.unwrap() - bound).abs() < 1e-12 && (rises.low.unwrap() * bound - 1.0).abs() < 1e-12);
    assert_eq!(ratio([0.0, 0.0]), Default::default());
}
