//! Members of a corpus, sorted by the values of each facet.

use crate::api::Labels;
use crate::filter::{Facet, folded, label_in};
use std::collections::BTreeMap;

/// By one facet. A member is its index among those that were given.
pub struct Split {
    pub key: String,
    /// Each value that some have, with those members.
    pub sets: Vec<(String, Vec<usize>)>,
    /// Those without the label.
    pub rest: Vec<usize>,
}

impl Split {
    pub fn each(facets: &[Facet], members: &[&Labels]) -> Vec<Self> {
        let split = |Facet { key, values }: &Facet| {
            let mut by_value: BTreeMap<Option<String>, Vec<usize>> = BTreeMap::new();
            for (member, labels) in members.iter().enumerate() {
                by_value.entry(label_in(labels, key)).or_default().push(member);
            }
            let set = |value: &String| Some((value.clone(), by_value.remove(&Some(folded(value)))?));
            let sets = values.keys().filter_map(set).collect();
            Self { key: key.clone(), sets, rest: by_value.remove(&None).unwrap_or_default() }
        };
        facets.iter().map(split).filter(|split| !split.sets.is_empty()).collect()
    }
}
