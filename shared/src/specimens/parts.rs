//! A catalog in parts, from which a published site's visitor rebuilds enough of its index to search it.

use super::trial::Trial;
use super::{Band, Index, Row, Specimen};
use serde::{Deserialize, Serialize};

/// `catalogs/{id}/head` on a site: what every search needs.
#[derive(Serialize, Deserialize)]
pub struct Head {
    band: Band,
    vocabulary: Vec<String>,
    quirk_counts: Vec<u32>,
    /// The controls, and the pairs, which may be in two layers.
    common: Part,
    pub layers: u16,
    size: usize,
}

/// `catalogs/{id}/layers/{layer}` on a site. Its rows lack the suppressed tokens, which no list shows.
#[derive(Default, Serialize, Deserialize)]
pub struct Part {
    rows: Vec<Row>,
    trials: Vec<(Specimen, Trial)>,
    picks: Vec<Specimen>,
}

impl Index {
    /// With a part for each layer.
    pub fn to_parts(&self, layers: u16) -> (Head, Vec<Part>) {
        let (mut common, mut parts) = (Part::default(), Vec::from_fn(layers.into(), |_| Part::default()));
        for (place, row @ &Row { specimen, lens, .. }) in self.rows.iter().enumerate() {
            let is_common = specimen.is_control() || specimen.pushes().count() > 1;
            let part = parts.get_mut(usize::from(specimen.first().layer)).filter(|_| !is_common);
            let part = part.unwrap_or(&mut common);
            part.rows.push(Row { lens: [lens[0], Default::default()], ..row.clone() });
            part.trials.extend(self.trial(place).map(|trial| (specimen, trial.clone())));
            part.picks.extend(self.is_picked(place).then_some(specimen));
        }
        let (vocabulary, quirk_counts) = (self.vocabulary.clone(), self.quirk_counts.clone());
        (Head { band: self.band, vocabulary, quirk_counts, common, layers, size: self.size }, parts)
    }

    /// It can be listed, for the layers that it has been given, and nothing else.
    pub fn from_head(Head { band, vocabulary, quirk_counts, common, size, .. }: Head) -> Self {
        let mut index = Self { band, vocabulary, quirk_counts, size, ..Self::default() };
        index.add_part(common);
        index
    }

    pub fn add_part(&mut self, Part { rows, trials, picks }: Part) {
        let (mut trials, mut picks) = (trials.into_iter().peekable(), picks.into_iter().peekable());
        for row in rows {
            let place = self.rows.len();
            self.trials.extend(trials.next_if(|own| own.0 == row.specimen).map(|own| (place, own.1)));
            self.picks.extend(picks.next_if_eq(&row.specimen).map(|_| place));
            self.push(row);
        }
    }
}
