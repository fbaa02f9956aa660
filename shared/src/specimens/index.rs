//! A whole catalog in memory, about 750 bytes a specimen. Every query is one exact pass over it.

use super::profile::Profile;
use super::trial::{Trial, WordIndex};
use super::{Band, Entry, Funnel, Specimen, SpecimenView, Status, Tier};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

/// Kept of each end of the steer lens.
pub const LENS_TOKENS: usize = 8;
pub const NEIGHBOURS: usize = 10;
const MOST_COUSINS: usize = 50;

/// Means over the reference's positions. KL, the change in loss and entropy are in nats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Measures {
    pub kl: f32,
    pub agreement: f32,
    pub delta_nll: f32,
    pub entropy: f32,
}

/// One quick scan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub specimen: Specimen,
    pub measures: Measures,
    /// The most boosted tokens and the most suppressed, each with its mean change in log-probability.
    pub lens: [[(u32, f32); LENS_TOKENS]; 2],
}

/// A specimen's place is its position in `rows`.
#[derive(Default)]
pub struct Index {
    pub band: Band,
    /// Each token's spelling.
    pub vocabulary: Vec<String>,
    pub(super) rows: Vec<Row>,
    pub(super) profiles: Vec<Profile>,
    pub(super) statuses: Vec<Status>,
    pub(super) trials: BTreeMap<usize, Trial>,
    pub(super) places: HashMap<Specimen, usize>,
    pub(super) picks: BTreeSet<usize>,
    /// For each token id, how many of the catalog's `size` rows have it as a word quirk.
    pub(super) quirk_counts: Vec<u32>,
    pub(super) size: usize,
    /// Of the trials, once it is needed.
    pub(super) words: OnceLock<WordIndex>,
}

impl Index {
    pub fn add(&mut self, row: Row, profile: Profile) {
        self.places.insert(row.specimen, self.rows.len());
        self.quirk_counts.resize(self.vocabulary.len(), 0);
        for (id, _) in row.lens[0] {
            self.quirk_counts.get_mut(id as usize).into_iter().for_each(|count| *count += 1);
        }
        self.size += 1;
        self.profiles.push(profile);
        self.push(row);
    }

    pub(super) fn push(&mut self, row: Row) {
        self.rows.push(row);
        self.statuses.push(self.status(self.rows.len() - 1));
    }

    /// Adds or replaces some.
    pub fn set_trials(&mut self, trials: Vec<(Specimen, Trial)>) {
        if trials.is_empty() {
            return;
        }
        for (specimen, trial) in trials {
            let Some(place) = self.place(specimen) else { continue };
            self.trials.insert(place, trial);
            self.statuses[place] = self.status(place);
        }
        self.words.take();
    }

    pub fn set_triage(&mut self, band: Band, picks: &[Specimen]) {
        let picks = picks.iter().filter_map(|&specimen| self.place(specimen)).collect();
        if (band, &picks) != (self.band, &self.picks) {
            (self.band, self.picks) = (band, picks);
            self.statuses = (0..self.rows.len()).map(|place| self.status(place)).collect();
        }
    }

    pub fn place(&self, specimen: Specimen) -> Option<usize> {
        self.places.get(&specimen).copied()
    }

    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    pub fn profile(&self, place: usize) -> &Profile {
        &self.profiles[place]
    }

    pub fn trial(&self, place: usize) -> Option<&Trial> {
        self.trials.get(&place)
    }

    pub fn entry(&self, place: usize) -> Entry {
        let Row { specimen, measures, lens } = self.rows[place];
        let spelled = |(id, change): (u32, f32)| {
            (self.vocabulary.get(id as usize).cloned().unwrap_or_default(), change)
        };
        let [boosted, suppressed] = lens.map(|end| end.map(spelled).into());
        let (status, score) = (self.statuses[place], self.trial(place).and_then(Trial::last));
        Entry { specimen, measures, boosted, suppressed, status, score, is_picked: self.is_picked(place) }
    }

    pub(super) fn is_picked(&self, place: usize) -> bool {
        self.picks.contains(&place)
    }

    /// Hand picks first, then by the last test's good replies, and then by how distinctive the quirks are.
    pub fn waiting_for(&self, tier: Tier) -> Vec<Specimen> {
        let places = (0..self.rows.len()).filter(|&place| self.statuses[place] == Status::Waiting(tier));
        let mut keyed = Vec::from_iter(
            places.map(|place| (self.merit(place) + 2.0 * f64::from(self.is_picked(place)), place)),
        );
        keyed.sort_by(|a, b| b.0.total_cmp(&a.0));
        keyed.into_iter().map(|(_, place)| self.rows[place].specimen).collect()
    }

    /// The nearest to a profile, each with its similarity, leaving out the controls and `apart`.
    pub fn nearest(&self, profile: &Profile, apart: &[Specimen]) -> Vec<(usize, f32)> {
        self.best(self.profiles.iter().map(|other| profile.similarity(other)).enumerate(), apart)
    }

    /// Among the specimens that have finished a test.
    fn nearest_by_replies(&self, place: usize, apart: &[Specimen]) -> Vec<(usize, f32)> {
        let Some(own) = self.trial(place).filter(|own| own.last().is_some()) else { return Vec::new() };
        let words = self.words.get_or_init(|| WordIndex::new(&Vec::from_iter(self.trials.values())));
        let others =
            self.trials.iter().zip(words.similarities(own)).filter(|((_, other), _)| other.last().is_some());
        self.best(others.map(|((&place, _), similarity)| (place, similarity)), apart)
    }

    /// As much of a specimen's page as the index has, given its nearest by word quirks, and the places among which
    /// to look for its cousins: the other specimens that share a neuron with it, but for its shadow.
    pub fn view(
        &self,
        place: usize,
        by_quirks: &[(usize, f32)],
        kin: impl Iterator<Item = usize>,
    ) -> SpecimenView {
        let (entry, specimen) = (self.entry(place), self.rows[place].specimen);
        let apart = [specimen, specimen.shadow()];
        let entries =
            |found: &[(usize, f32)]| found.iter().map(|&(other, own)| (self.entry(other), own)).collect();
        let is_cousin = |&other: &usize| {
            self.rows[other].specimen.shares_a_neuron(specimen) && !apart.contains(&self.rows[other].specimen)
        };
        let shadow = self.place(apart[1]).filter(|&other| other != place);
        SpecimenView {
            reason: entry.status.reason(&entry.measures, &self.band, entry.score, entry.is_picked),
            by_quirks: entries(by_quirks),
            by_replies: entries(&self.nearest_by_replies(place, &apart)),
            shadow: shadow
                .map(|other| (self.entry(other), self.profiles[place].similarity(&self.profiles[other]))),
            cousins: kin.filter(is_cousin).take(MOST_COUSINS).map(|other| self.entry(other)).collect(),
            entry,
            identity: None,
            answers: Vec::new(),
            responses: Vec::new(),
            contexts: None,
        }
    }

    pub fn funnel(&self) -> Funnel {
        let mut funnel = Funnel { picks: self.picks.len() as u64, ..Funnel::default() };
        for (row, &status) in self.rows.iter().zip(&self.statuses) {
            if status == Status::Control {
                funnel.controls += 1;
                continue;
            }
            funnel.scanned += 1;
            funnel.in_band += u64::from(self.band.holds(&row.measures));
            if let Status::Waiting(tier) = status {
                funnel.waiting[tier as usize] += 1;
            }
        }
        for trial in self.trials.values() {
            funnel.tested.iter_mut().take(trial.scores.len()).for_each(|count| *count += 1);
        }
        funnel
    }

    /// The share of good replies decides, and the quirks break ties.
    pub(super) fn merit(&self, place: usize) -> f64 {
        let is_tested = self.statuses[place].progress() > Status::Waiting(Tier::Short).progress();
        let score = is_tested.then(|| self.trial(place)?.last()).flatten();
        let share = score.map_or(0.0, |(_, score)| score.good as f64 / score.prompts as f64);
        share + self.distinctiveness(place).clamp(-50.0, 50.0) * 1e-6
    }

    /// The mean gain of its word quirks, in nats. A token that over 1% of the catalog boosts counts as no
    /// gain: the largest gains are those of general damage, and would put the dullest specimens first.
    pub(super) fn distinctiveness(&self, place: usize) -> f64 {
        let most = (self.size / 100).max(2) as u32;
        let is_rare =
            |&&(id, _): &&(u32, f32)| self.quirk_counts.get(id as usize).is_none_or(|&count| count <= most);
        f64::from(self.rows[place].lens[0].iter().filter(is_rare).map(|own| own.1).sum::<f32>())
            / LENS_TOKENS as f64
    }

    fn status(&self, place: usize) -> Status {
        let Row { specimen, measures, .. } = &self.rows[place];
        match specimen.is_control() {
            true => Status::Control,
            false => Status::of(self.band.holds(measures), self.trial(place), self.is_picked(place)),
        }
    }

    fn best(
        &self,
        similarities: impl Iterator<Item = (usize, f32)>,
        apart: &[Specimen],
    ) -> Vec<(usize, f32)> {
        let mut best: Vec<(usize, f32)> = Vec::new();
        for (place, similarity) in similarities {
            let is_near = best.get(NEIGHBOURS - 1).is_none_or(|last| similarity > last.1);
            if is_near
                && self.statuses[place] != Status::Control
                && !apart.contains(&self.rows[place].specimen)
            {
                best.insert(best.partition_point(|own| own.1 >= similarity), (place, similarity));
                best.truncate(NEIGHBOURS);
            }
        }
        best
    }
}
