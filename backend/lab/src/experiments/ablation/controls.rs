//! Random groups that are like the tested one: an expert from each of its layers, about as busy and
//! as strong on the first side's words.

use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::sums::{Activity, Sums};
use routescope_shared::text::TokenClass;
use std::collections::BTreeSet;

/// Each expert's stand-ins are drawn from at least this many of its nearest.
const LEAST_POOL: usize = 4;

pub fn activity(sums: &Sums, geometry: &Geometry, id: ExpertId) -> Activity {
    sums.activity(geometry.cell_of(id).expect("the experiment was checked"), &[TokenClass::Word])
}

/// Up to `count` distinct groups, with none of the group's own experts or of `barred`. The pools grow
/// only as far as that many groups need.
pub fn draw(
    group: &[ExpertId],
    barred: &[ExpertId],
    sums: &Sums,
    geometry: &Geometry,
    count: usize,
    seed: u32,
) -> Vec<Vec<ExpertId>> {
    let place = |id| {
        let own = activity(sums, geometry, id);
        // Half a firing keeps the logarithms of a silent expert finite.
        [f64::from(own.firings) + 0.5, own.mean_reap().unwrap_or(0.0) + 1e-9].map(f64::ln)
    };
    let nearest = |&member: &ExpertId| {
        let distance = |id| place(id).iter().zip(place(member)).map(|(a, b)| (a - b).powi(2)).sum::<f64>();
        let layer = (0..geometry.experts as u16).map(|expert| ExpertId { expert, ..member });
        let mut others: Vec<ExpertId> =
            layer.filter(|id| !group.contains(id) && !barred.contains(id)).collect();
        others.sort_by(|&a, &b| distance(a).total_cmp(&distance(b)));
        others
    };
    let candidates: Vec<Vec<ExpertId>> = group.iter().map(nearest).collect();
    let (mut rng, mut seen, mut controls) =
        (fastrand::Rng::with_seed(seed.into()), BTreeSet::new(), Vec::new());
    for pool in LEAST_POOL.min(geometry.experts)..=geometry.experts {
        for _ in 0..50 * count {
            if controls.len() == count {
                return controls;
            }
            let mut control: Vec<ExpertId> = Vec::new();
            for candidates in &candidates {
                let free: Vec<_> =
                    candidates.iter().filter(|id| !control.contains(id)).take(pool).copied().collect();
                control.extend(rng.choice(free));
            }
            if control.len() == group.len() && seen.insert(BTreeSet::from_iter(control.clone())) {
                controls.push(control);
            }
        }
    }
    controls
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_shared::routing::{RoutingRule, Scoring};

    #[test]
    fn controls_are_near_distinct_and_as_many_as_there_can_be() {
        let rule = RoutingRule { top_k: 2, scoring: Scoring::Softmax, normalised: true, route_scale: 1.0 };
        let geometry = Geometry {
            layers: 3,
            routed_layers: vec![0, 1, 2],
            experts: 32,
            rule: Some(rule),
            ..Geometry::default()
        };
        let mut sums = Sums::zero(&geometry);
        for cell in 0..geometry.cells() {
            sums.firings[cell][0] = 100 + cell as u32 % 32;
            sums.reap[cell][0] = sums.firings[cell][0] as f32;
        }
        let ids = |list| ExpertId::parse_list(list).unwrap();
        let controls = draw(&ids("L0e10,L2e20,L2e21"), &ids("L0e11"), &sums, &geometry, 20, 0);
        assert_eq!(BTreeSet::from_iter(controls.iter().map(BTreeSet::from_iter)).len(), 20);
        for control in controls {
            assert_eq!(Vec::from_iter(control.iter().map(|id| id.layer)), [0, 2, 2]);
            assert!([8, 9, 12, 13].contains(&control[0].expert) && control[1] != control[2], "{control:?}");
            assert!(
                control[1..]
                    .iter()
                    .all(|id| (17..=24).contains(&id.expert) && ![20, 21].contains(&id.expert))
            );
        }
        assert_eq!(draw(&ids("L1e0"), &ids("L1e5"), &sums, &geometry, 100, 0).len(), 30);
    }
}
