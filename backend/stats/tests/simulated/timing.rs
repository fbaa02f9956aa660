//! Times at the usual and the largest sizes. Run with `--ignored --nocapture`.

use std::time::Instant;

use routescope_shared::verdict::{ALPHA, Direction, Scale};

use crate::world::{RATE, SPREAD, Shape, World, contrast, shape};

fn timed<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    println!("  {name}: {:.1?}", start.elapsed());
    result
}

#[test]
#[ignore = "a benchmark"]
fn large_inputs_get_limits() {
    for (works, digits) in [(20, 0.0), (50, 0.0), (50, 0.3), (2000, 0.0)] {
        let mut world = World::new(Shape { digits: [digits; 2], ..shape("", [works / 2, works / 2, 0]) }, 0);
        println!("{works} works, {} units, share with digits {digits}", world.units.len());
        let (design, tallies) = (timed("design", || world.design()), world.firings(SPREAD, |_| RATE));
        for alpha in [ALPHA, 0.005] {
            let estimate =
                timed(&format!("estimate at {alpha}"), || contrast(&design, &tallies, Scale::Ratio, alpha));
            assert!(estimate.low.is_some());
        }
        let totals: Vec<Vec<u32>> =
            tallies.iter().map(|_| (0..11_000).map(|_| world.rng.u32(..20)).collect()).collect();
        let scanned =
            timed("scan of 11,000", || design.scan(&totals, &world.tokens, Direction::Either, ALPHA));
        assert!(scanned[0].difference.low.is_some());
    }
}
