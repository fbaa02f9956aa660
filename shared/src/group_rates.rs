//! How often a group's experts fire in each corpus.

use crate::api::CorpusId;
use crate::imported::Origin;
use crate::sums::Activity;
use serde::{Deserialize, Serialize};

/// `api/groups/{experts}/rates`, where `by` may name a label that splits each corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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

/// Firings per million tokens, summed over some experts. Undefined if one of them was not captured.
pub fn per_million(members: &[Activity]) -> Option<f64> {
    let total: Option<f64> = members.iter().map(Activity::firing_rate).sum();
    total.filter(|_| !members.is_empty()).map(|rate| 1e6 * rate)
}
