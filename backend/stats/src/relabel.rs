//! The ways to give works other sides that leave every cell its size.
//!
//! In strata where a work is on both sides, its two readings may trade places, in all those strata at
//! once. Elsewhere a work changes side only in exchange for one with the same strata on the other side.

use std::collections::BTreeMap;

use routescope_shared::verdict::LEAST_WORKS;

use crate::sample::{Reading, Sample, merged};

/// With fewer labellings, only the most extreme of them could give a p of 5%. Five works a side have 252.
const ENOUGH_WAYS: f64 = 100.0;

/// For each reading, the side it is given.
pub type Labelling = Vec<u8>;

/// Bundles of readings, each of which changes side as a whole.
struct Class {
    /// For each bundle, its readings, and the side of each while the bundle is not turned.
    bundles: Vec<Vec<(usize, u8)>>,
    /// How many of the bundles are turned in any labelling.
    turned: usize,
}

pub struct Relabellings {
    /// The observed labels come first.
    pub labels: Vec<Labelling>,
    /// Whether each labelling's opposite is there too, so that two-sided statistics come in ties.
    pub is_mirrored: bool,
}

/// All labellings if there are at most `most`, else the observed one and random ones.
/// The readings are sorted by work, stratum and side.
pub fn relabellings(readings: &[Reading], most: usize, seed: u64) -> Relabellings {
    let observed: Labelling = readings.iter().map(|reading| reading.share.side as u8).collect();
    let classes = classes(readings);
    if ways(&classes) > most as f64 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut labels = vec![observed; most];
        for labels in &mut labels[1..] {
            classes.iter().for_each(|class| class.shuffle(labels, &mut rng));
        }
        return Relabellings { labels, is_mirrored: false };
    }
    let mut labels = vec![observed.clone()];
    for class in &classes {
        labels = labels.iter().flat_map(|labels| class.every_way(labels)).collect();
    }
    labels.sort_by_key(|labels| *labels != observed);
    Relabellings { labels, is_mirrored: classes.iter().all(|class| 2 * class.turned == class.bundles.len()) }
}

fn ways(classes: &[Class]) -> f64 {
    classes.iter().map(Class::ways).product()
}

/// The two sides without their lightest strata, as far as that is needed to get enough labellings.
///
/// With several strata and few works, hardly two works have the same strata, and none can be exchanged.
pub fn exchangeable(mut sides: Vec<Sample>) -> Vec<Sample> {
    let ways = |sides: &[Sample]| ways(&classes(&merged([&sides[0], &sides[1]])));
    let mut lightest_first: Vec<usize> =
        (0..sides[0].sizes.len()).filter(|&s| sides[0].sizes[s] > 0).collect();
    lightest_first.sort_by(|&a, &b| sides[0].weights[a].total_cmp(&sides[0].weights[b]));
    let (mut best, mut most_ways) = (sides.clone(), ways(&sides));
    for dropped in lightest_first {
        sides.iter_mut().for_each(|side| side.keep_strata(|stratum| stratum != dropped));
        if most_ways >= ENOUGH_WAYS || sides.iter().any(|side| side.works() < LEAST_WORKS) {
            break;
        }
        let ways = ways(&sides);
        if ways > most_ways {
            (best, most_ways) = (sides.clone(), ways);
        }
    }
    best
}

fn classes(readings: &[Reading]) -> Vec<Class> {
    let mut classes = Vec::new();
    // Keyed by the strata with both sides, and by the other strata with their sides before turning.
    let mut by_pattern = BTreeMap::new();
    let share = |reading: usize| readings[reading].share;
    let indices: Vec<usize> = (0..readings.len()).collect();
    for work in indices.chunk_by(|&a, &b| share(a).work == share(b).work) {
        let (mut paired, mut single) = (Vec::new(), Vec::new());
        for stratum in work.chunk_by(|&a, &b| share(a).stratum == share(b).stratum) {
            let list = if stratum.len() == 2 { &mut paired } else { &mut single };
            list.extend(stratum.iter().map(|&reading| (reading, share(reading).side as u8)));
        }
        let pattern = |bundle: &[(usize, u8)]| -> Vec<(usize, u8)> {
            bundle.iter().map(|&(reading, side)| (share(reading).stratum, side)).collect()
        };
        if let Some(&(_, turn)) = single.first() {
            single.iter_mut().for_each(|(_, side)| *side ^= turn);
            let class = by_pattern
                .entry((pattern(&paired), pattern(&single)))
                .or_insert(Class { bundles: Vec::new(), turned: 0 });
            class.bundles.push(single);
            class.turned += usize::from(turn);
        }
        if !paired.is_empty() {
            // A free flip is an exchange with a bundle that holds nothing.
            classes.push(Class { bundles: vec![paired, Vec::new()], turned: 1 });
        }
    }
    classes.extend(by_pattern.into_values());
    classes
}

impl Class {
    fn ways(&self) -> f64 {
        let fewer = self.turned.min(self.bundles.len() - self.turned);
        (0..fewer).fold(1.0, |ways, taken| ways * (self.bundles.len() - taken) as f64 / (taken + 1) as f64)
    }

    /// For each bundle, 1 if it is turned: the first arrangement in lexicographic order.
    fn first_turns(&self) -> Vec<u8> {
        (0..self.bundles.len()).rev().map(|from_end| u8::from(from_end < self.turned)).collect()
    }

    fn apply(&self, turns: &[u8], labels: &mut Labelling) {
        for (bundle, turn) in self.bundles.iter().zip(turns) {
            bundle.iter().for_each(|&(reading, side)| labels[reading] = side ^ turn);
        }
    }

    fn shuffle(&self, labels: &mut Labelling, rng: &mut fastrand::Rng) {
        let mut turns = self.first_turns();
        rng.shuffle(&mut turns);
        self.apply(&turns, labels);
    }

    fn every_way(&self, labels: &Labelling) -> Vec<Labelling> {
        let next = |turns: &Vec<u8>| {
            let rise = turns.windows(2).rposition(|pair| pair == [0, 1])?;
            let mut turns = turns.clone();
            turns.swap(rise, rise + 1);
            turns[rise + 1..].sort_unstable();
            Some(turns)
        };
        let relabel = |turns: Vec<u8>| {
            let mut labels = labels.clone();
            self.apply(&turns, &mut labels);
            labels
        };
        std::iter::successors(Some(self.first_turns()), next).map(relabel).collect()
    }
}
