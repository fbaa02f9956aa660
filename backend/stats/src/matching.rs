//! Strata within which the two sides have the same block and nearly the same digit density.

use std::collections::{BTreeMap, VecDeque};

use crate::Unit;

/// Upper edges. Digits route very differently from words, so passages without any have their own band.
const BAND_EDGES: [f64; 8] = [0.0, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32];
/// The largest gap between the sides' mean densities in a stratum, relative to the higher one.
const TOLERANCE: f64 = 0.05;
/// Trimming stops just inside its tolerance, always with the same side higher, and steady works can show
/// that as an effect. So this gap is taken instead where it costs no work and at most half the units.
const CLOSE_TOLERANCE: f64 = 0.01;
/// One work alone says nothing about how works vary.
pub const LEAST_WORKS_IN_CELL: usize = 2;

/// For each stratum that survives, the indices of its units.
pub fn strata(units: &[Unit]) -> Vec<Vec<usize>> {
    let mut bands: BTreeMap<(usize, usize), [Vec<usize>; 2]> = BTreeMap::new();
    for (index, unit) in units.iter().enumerate().filter(|(_, unit)| unit.side < 2) {
        let band = BAND_EDGES.partition_point(|&edge| edge < unit.density());
        bands.entry((unit.block, band)).or_default()[unit.side].push(index);
    }
    bands.into_values().filter_map(|sides| matched(sides.map(|side| Cell::new(units, side)))).collect()
}

fn matched(cells: [Cell; 2]) -> Option<Vec<usize>> {
    let size = |cells: &[Cell; 2]| {
        (cells[0].works.len() + cells[1].works.len(), cells[0].by_density.len() + cells[1].by_density.len())
    };
    let loose = trim(cells, TOLERANCE)?;
    let (works, units) = size(&loose);
    let close =
        trim(loose.clone(), CLOSE_TOLERANCE).filter(|close| size(close) >= (works, units.div_ceil(2)));
    Some(close.unwrap_or(loose).into_iter().flat_map(|cell| cell.by_density).collect())
}

/// Drops units from the two ends that keep the sides apart, the one furthest from the middle first.
fn trim(mut cells: [Cell; 2], tolerance: f64) -> Option<[Cell; 2]> {
    if cells.iter().any(|cell| cell.works.len() < LEAST_WORKS_IN_CELL) {
        return None;
    }
    loop {
        if cells[0].density() > cells[1].density() {
            cells.swap(0, 1);
        }
        let [lower, higher] = &mut cells;
        if higher.density() - lower.density() <= tolerance * higher.density().abs() {
            return Some(cells);
        }
        let middle = lower.density().midpoint(higher.density());
        let below = lower.distance_if_spare(*lower.by_density.front()?, middle);
        let above = higher.distance_if_spare(*higher.by_density.back()?, middle);
        if above > below {
            let unit = higher.by_density.pop_back()?;
            higher.forget(unit);
        } else if below.is_some() {
            let unit = lower.by_density.pop_front()?;
            lower.forget(unit);
        } else {
            return None;
        }
    }
}

/// One side of a stratum, with its mean density kept up to date as units leave.
#[derive(Clone)]
struct Cell<'a> {
    units: &'a [Unit],
    by_density: VecDeque<usize>,
    /// For each work, the sum of its units' densities and their number.
    works: BTreeMap<usize, (f64, usize)>,
    sum_of_work_means: f64,
}

impl<'a> Cell<'a> {
    fn new(units: &'a [Unit], mut chosen: Vec<usize>) -> Self {
        chosen.sort_by(|&a, &b| units[a].density().total_cmp(&units[b].density()));
        let mut works: BTreeMap<usize, (f64, usize)> = BTreeMap::new();
        for &unit in &chosen {
            let (sum, count) = works.entry(units[unit].work).or_default();
            *sum += units[unit].density();
            *count += 1;
        }
        let sum_of_work_means = works.values().map(|&(sum, count)| sum / count as f64).sum();
        Self { units, by_density: chosen.into(), works, sum_of_work_means }
    }

    /// Works count equally, as they do in an estimate.
    fn density(&self) -> f64 {
        self.sum_of_work_means / self.works.len() as f64
    }

    /// `None` if the cell would have too few works without this unit.
    fn distance_if_spare(&self, unit: usize, middle: f64) -> Option<f64> {
        let unit = self.units[unit];
        let is_spare = self.works.len() > LEAST_WORKS_IN_CELL || self.works[&unit.work].1 > 1;
        is_spare.then(|| (unit.density() - middle).abs())
    }

    fn forget(&mut self, unit: usize) {
        let unit = self.units[unit];
        let Some((sum, count)) = self.works.remove(&unit.work) else { return };
        self.sum_of_work_means -= sum / count as f64;
        if count > 1 {
            let rest = sum - unit.density();
            self.sum_of_work_means += rest / (count - 1) as f64;
            self.works.insert(unit.work, (rest, count - 1));
        }
    }
}
