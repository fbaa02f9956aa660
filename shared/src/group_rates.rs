//! How often a group's experts fire in each corpus.

use crate::api::{CorpusId, Labels};
use crate::corpus::CorpusSummary;
use crate::filter::{Facet, folded, label_in};
use crate::imported::Origin;
use crate::sums::Activity;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// `api/groups/{experts}/rates`, where `by` may name a label that splits each corpus.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupRates {
    pub sets: Vec<SetRates>,
    /// Those that could split some corpus.
    pub labels: Vec<String>,
}

/// A corpus, or those of its passages that share a label's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetRates {
    pub corpus: CorpusId,
    pub name: String,
    pub imported: Option<Origin>,
    pub tokens: u64,
    /// For each expert.
    pub members: Vec<Activity>,
}

impl GroupRates {
    /// Each member has its labels, its tokens, and what each expert did on them. A corpus that has the facet `by` is
    /// split by its values.
    pub fn add_corpus(
        &mut self,
        corpus: &CorpusSummary,
        facets: &[Facet],
        by: &str,
        members: Vec<(&Labels, (u32, Vec<Activity>))>,
    ) {
        let mut splitting = facets.iter().filter(|facet| facet.values.len() > 1);
        self.labels.extend(splitting.clone().map(|facet| folded(&facet.key)));
        self.labels.sort();
        self.labels.dedup();
        let values = splitting.find(|facet| folded(&facet.key) == folded(by)).map(|facet| &facet.values);

        let mut sets: BTreeMap<Option<String>, SetRates> = BTreeMap::new();
        for (labels, (tokens, own)) in members {
            let value = values.and(label_in(labels, by));
            let set = sets.entry(value.clone()).or_insert_with(|| SetRates {
                corpus: corpus.id,
                name: match values.map(|all| all.keys().find(|own| Some(folded(own)) == value)) {
                    None => corpus.name.clone(),
                    Some(Some(value)) => format!("{}: {value}", corpus.name),
                    Some(None) => format!("{}: no {by}", corpus.name),
                },
                imported: corpus.imported.clone(),
                tokens: 0,
                members: vec![Activity::default(); own.len()],
            });
            set.tokens += u64::from(tokens);
            set.members.iter_mut().zip(own).for_each(|(total, own)| *total += own);
        }
        self.sets.extend(sets.into_values());
    }
}

/// Firings per million tokens, summed over some experts. Undefined if one of them was not captured.
pub fn per_million(members: &[Activity]) -> Option<f64> {
    let total: Option<f64> = members.iter().map(Activity::firing_rate).sum();
    total.filter(|_| !members.is_empty()).map(|rate| 1e6 * rate)
}
