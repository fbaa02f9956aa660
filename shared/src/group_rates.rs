//! How often a group's experts fire in each corpus.

use crate::api::CorpusId;
use crate::corpus::CorpusSummary;
use crate::filter::folded;
use crate::imported::Origin;
use crate::splits::Split;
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
    /// Each member has its tokens, and what each expert did on them. A corpus that has the facet `by` is split by
    /// its values.
    pub fn add_corpus(
        &mut self,
        corpus: &CorpusSummary,
        splits: &[Split],
        by: &str,
        members: &[(u32, Vec<Activity>)],
    ) {
        let mut splitting = splits.iter().filter(|split| split.sets.len() > 1);
        self.labels.extend(splitting.clone().map(|split| folded(&split.key)));
        self.labels.sort();
        self.labels.dedup();

        let mut add = |name: String, chosen: &[usize]| {
            let Some(&first) = chosen.first() else { return };
            let total = |expert: usize| chosen.iter().map(|&member| members[member].1[expert]).sum();
            self.sets.push(SetRates {
                corpus: corpus.id,
                name,
                imported: corpus.imported.clone(),
                tokens: chosen.iter().map(|&member| u64::from(members[member].0)).sum(),
                members: (0..members[first].1.len()).map(total).collect(),
            });
        };
        let Some(split) = splitting.find(|split| folded(&split.key) == folded(by)) else {
            return add(corpus.name.clone(), &Vec::from_iter(0..members.len()));
        };
        add(format!("{}: no {by}", corpus.name), &split.rest);
        let in_order = BTreeMap::from_iter(split.sets.iter().map(|set| (folded(&set.0), set)));
        in_order.into_values().for_each(|(value, chosen)| add(format!("{}: {value}", corpus.name), chosen));
    }
}

/// Firings per million tokens, summed over some experts. Undefined if one of them was not captured.
pub fn per_million(members: &[Activity]) -> Option<f64> {
    let total: Option<f64> = members.iter().map(Activity::firing_rate).sum();
    total.filter(|_| !members.is_empty()).map(|rate| 1e6 * rate)
}
