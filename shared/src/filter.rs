//! Which passages of a corpus a view is about. The page's address and the API use the same keys.

use crate::api::Labels;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const SEARCH_KEY: &str = "q";
/// `is.layout=prose` keeps the passages whose label `layout` is `prose`.
pub const LABEL_PREFIX: &str = "is.";
/// A label with more values than this names passages rather than sorting them.
const MOST_VALUES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    /// Words that must each be somewhere in the text, the title or the labels, in any letter case.
    pub search: String,
    pub labels: Labels,
}

impl Filter {
    /// Ignores keys that are not a filter's.
    pub fn from_parameters(parameters: &BTreeMap<String, String>) -> Self {
        let label =
            |(key, value): (&String, &String)| Some((key.strip_prefix(LABEL_PREFIX)?.into(), value.clone()));
        let search = parameters.get(SEARCH_KEY).cloned().unwrap_or_default();
        Self { search, labels: parameters.iter().filter_map(label).collect() }
    }

    pub fn parameters(&self) -> BTreeMap<String, String> {
        let labels = self.labels.iter().map(|(key, value)| (format!("{LABEL_PREFIX}{key}"), value.clone()));
        labels.chain((!self.search.is_empty()).then(|| (SEARCH_KEY.into(), self.search.clone()))).collect()
    }

    pub fn with(&self, key: &str, value: &str) -> Self {
        let mut narrowed = self.clone();
        narrowed.labels.insert(key.into(), value.into());
        narrowed
    }

    /// The two sets of a contrast: those whose label `by` is `a`, and `b`.
    pub fn sides(parameters: &BTreeMap<String, String>) -> [Self; 2] {
        let text = |key| parameters.get(key).map_or("", String::as_str);
        ["a", "b"].map(|side| Self::from_parameters(parameters).with(text("by"), text(side)))
    }

    /// `text` is read only if there is a search.
    pub fn keeps(&self, title: &str, labels: &Labels, text: &str) -> bool {
        self.has_labels(labels)
            && (self.search.is_empty() || self.word_test()(&searchable(title, labels, text)))
    }

    pub fn has_labels(&self, labels: &Labels) -> bool {
        self.labels.iter().all(|(key, value)| label_in(labels, key) == Some(folded(value)))
    }

    /// Tells whether a [`searchable`] passage has every word.
    pub fn word_test(&self) -> impl Fn(&str) -> bool {
        let words = Vec::from_iter(self.search.split_whitespace().map(str::to_lowercase));
        move |passage| words.iter().all(|word| passage.contains(word))
    }
}

/// All that a search looks through, in lower case.
pub fn searchable(title: &str, labels: &Labels, text: &str) -> String {
    // A label that is true is shown, and so found, by its key.
    let tags = labels.iter().map(|(key, value)| if value == "true" { key } else { value });
    Vec::from_iter(tags.map(String::as_str).chain([title, text]).map(str::to_lowercase)).join("\n")
}

/// A label that sorts passages into sets.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facet {
    pub key: String,
    /// Each with its number of passages.
    pub values: BTreeMap<String, u64>,
}

/// Keys and values are compared like this, so that `Prose` and `prose ` are one set.
pub fn folded(text: &str) -> String {
    text.trim().to_lowercase()
}

/// A label's folded value, unless it is empty.
pub fn label_in(labels: &Labels, key: &str) -> Option<String> {
    let key = folded(key);
    // Most keys are ASCII, and need no copy.
    let is_key =
        |own: &str| if own.is_ascii() { own.trim().eq_ignore_ascii_case(&key) } else { folded(own) == key };
    labels
        .iter()
        .find(|(own, _)| is_key(own))
        .map(|(_, value)| folded(value))
        .filter(|value| !value.is_empty())
}

/// The labels on which some passages agree, those with the fewest values first. Each key and value
/// is spelled as on the first passage that has it.
pub fn facets<'a>(passages: impl Iterator<Item = &'a Labels>) -> Vec<Facet> {
    type Spelled<'a, T> = BTreeMap<String, (&'a str, T)>;
    let mut keys: Spelled<Spelled<u64>> = BTreeMap::new();
    for (key, value) in passages.flatten().filter(|(_, value)| !value.trim().is_empty()) {
        let (_, values) = keys.entry(folded(key)).or_insert((key.trim(), BTreeMap::new()));
        values.entry(folded(value)).or_insert((value.trim(), 0)).1 += 1;
    }
    keys.remove("title");
    // A handful of values is worth a list even if each is on one passage.
    keys.retain(|_, (_, values)| {
        values.len() <= 4 || values.len() <= MOST_VALUES && values.values().any(|value| value.1 > 1)
    });
    let owned = |(key, values): (&str, Spelled<u64>)| Facet {
        key: key.into(),
        values: values.into_values().map(|(value, count)| (value.into(), count)).collect(),
    };
    let mut facets: Vec<Facet> = keys.into_values().map(owned).collect();
    facets.sort_by_key(|facet| facet.values.len());
    facets
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(pairs: &[(&str, &str)]) -> Labels {
        pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
    }

    #[test]
    fn a_filter_needs_every_word_and_every_label() {
        let own = labels(&[("layout", "verse"), ("religious", "true"), ("digits", "false")]);
        let keeps = |pairs| {
            let filter = Filter::from_parameters(&labels(pairs));
            assert_eq!(Filter::from_parameters(&filter.parameters()), filter);
            filter.keeps("Psalm", &own, "Été vert")
        };
        assert!(keeps(&[("page", "atlas"), ("q", "psalm ÉTÉ religious"), ("is.layout", "verse")]));
        assert!(
            !keeps(&[("q", "vert digits")])
                && !keeps(&[("is.layout", "prose")])
                && !keeps(&[("is.year", "1")])
        );
    }

    #[test]
    fn labels_that_differ_in_case_or_spaces_are_one_set() {
        let passages = [labels(&[("layout", "prose")]), labels(&[("Layout", " Prose")])];
        assert_eq!(
            facets(passages.iter()),
            [Facet { key: "layout".into(), values: [("prose".into(), 2)].into() }]
        );
        assert!(passages.iter().all(|own| Filter::default().with("LAYOUT", "prose").keeps("", own, "")));
    }

    #[test]
    fn a_label_that_only_names_passages_is_no_facet() {
        let passages: Vec<Labels> = (0..9)
            .map(|n| labels(&[("id", &n.to_string()), ("layout", ["prose", "verse"][n % 2])]))
            .collect();
        let values = [("prose".into(), 5), ("verse".into(), 4)].into();
        assert_eq!(facets(passages.iter()), [Facet { key: "layout".into(), values }]);
    }
}
