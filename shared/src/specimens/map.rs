//! A flat map of a catalog, on which each specimen is pulled towards its nearest and pushed from others.

use super::{Index, Point, Status};

pub const MAP_POINTS: usize = 1500;
const LINKS: usize = 6;
const ROUNDS: usize = 150;
/// Random points that repel a specimen, for each link that pulls it.
const REPULSIONS: usize = 3;

impl Index {
    /// The tested specimens first, and an even sample of the rest. Both coordinates run from 0 to 1.
    pub fn map(&self) -> Vec<Point> {
        let (tested, rest): (Vec<usize>, Vec<usize>) = (0..self.rows.len())
            .filter(|&place| self.statuses[place] != Status::Control)
            .partition(|&place| self.trial(place).is_some());
        let sample = |all: &[usize], most: usize| {
            Vec::from_fn(most.min(all.len()), |at| all[at * all.len() / most.min(all.len())])
        };
        let mut places = sample(&tested, (MAP_POINTS / 3).max(MAP_POINTS.saturating_sub(rest.len())));
        places.extend(sample(&rest, MAP_POINTS - places.len()));
        let nearest = |own: usize| {
            let others = (0..places.len()).filter(|&other| other != own);
            let mut others: Vec<_> = others
                .map(|other| (self.profiles[places[own]].similarity(&self.profiles[places[other]]), other))
                .collect();
            if others.len() > LINKS {
                others.select_nth_unstable_by(LINKS, |a, b| b.0.total_cmp(&a.0));
            }
            // Relative to its nearest, so that a loner is held as firmly as one of a family.
            let best = others.iter().take(LINKS).map(|own| own.0).fold(f32::MIN_POSITIVE, f32::max);
            others
                .into_iter()
                .take(LINKS)
                .map(move |(similarity, other)| (own, other, (similarity.max(0.0) / best).powi(4)))
        };
        let spots = arrange(places.len(), &Vec::from_iter((0..places.len()).flat_map(nearest)));
        places.iter().zip(spots).map(|(&place, at)| self.point(place, at)).collect()
    }
}

/// Each link is two points and their pull, up to 1.
fn arrange(count: usize, links: &[(usize, usize, f32)]) -> Vec<[f32; 2]> {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut spots: Vec<[f32; 2]> = (0..count).map(|_| [rng.f32(), rng.f32()]).collect();
    for round in 0..ROUNDS {
        let rate = 1.0 - round as f32 / ROUNDS as f32;
        for &(own, other, pull) in links {
            let mut shove = |other: usize, force: &dyn Fn(f32) -> f32, reaction: f32| {
                let gap = [0, 1].map(|axis| spots[other][axis] - spots[own][axis]);
                let strength = force(gap[0] * gap[0] + gap[1] * gap[1]);
                for axis in 0..2 {
                    let step = (strength * gap[axis]).clamp(-2.0, 2.0) * rate;
                    spots[own][axis] += step;
                    spots[other][axis] -= reaction * step;
                }
            };
            shove(other, &|square| 2.0 * pull / (1.0 + square), 1.0);
            for _ in 0..REPULSIONS {
                shove(
                    rng.u32(..count as u32) as usize,
                    &|square| -0.3 * pull / ((0.01 + square) * (1.0 + square)),
                    0.0,
                );
            }
        }
    }
    for axis in 0..2 {
        // The few that drift far are set on the edge, so that they do not squeeze the rest.
        let mut sorted = Vec::from_iter(spots.iter().map(|spot| spot[axis]));
        sorted.sort_by(f32::total_cmp);
        let Some((&low, &high)) = sorted.get(count / 300).zip(sorted.iter().nth_back(count / 300)) else {
            break;
        };
        for spot in &mut spots {
            spot[axis] = if high > low { ((spot[axis] - low) / (high - low)).clamp(0.0, 1.0) } else { 0.5 };
        }
    }
    spots
}

#[cfg(test)]
mod tests {
    use super::super::profile::Profile;
    use super::super::{Measures, Push, Row, Site, Specimen};
    use super::*;

    #[test]
    fn families_of_profiles_land_together() {
        let (mut rng, mut index) = (fastrand::Rng::with_seed(1), Index::default());
        for neuron in 0..200 {
            let specimen = Specimen::single(Push::new(0, Site::Neuron(neuron), 1.0));
            let values = std::array::from_fn(|at| {
                rng.i8(-20..20) + if at % 5 == neuron as usize % 5 { 40 } else { 0 }
            });
            index.add(
                Row { specimen, measures: Measures::default(), lens: Default::default() },
                Profile::new(values),
            );
        }
        let map = index.map();
        for (own, point) in map.iter().enumerate() {
            let distance = |other: &usize| {
                ((map[*other].at[0] - point.at[0]).hypot(map[*other].at[1] - point.at[1]) * 1e6) as u32
            };
            assert_eq!((0..200).filter(|&other| other != own).min_by_key(distance).unwrap() % 5, own % 5);
        }
    }
}
