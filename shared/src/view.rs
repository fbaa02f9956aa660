//! A page in one exact state, as slides and the story hold it: the query string of its address.

use crate::api::{CorpusId, PassageId};
use crate::specimens::Specimen;
use crate::variant::Variant;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::{fmt, str::FromStr};

pub type Parameters = BTreeMap<String, String>;

/// Each page's name in an address, and its title, in the order of the menu.
pub const PAGES: [(&str, &str); 15] = [
    ("", "Home"),
    ("explorer", "Explorer"),
    ("animation", "Animation"),
    ("compare", "Side by side"),
    ("atlas", "Atlas"),
    ("expert", "Expert"),
    ("group", "Group"),
    ("lens", "Lens"),
    ("experiments", "Experiments"),
    ("claims", "Claims"),
    ("specimens", "Specimens"),
    ("lesson", "How routing works"),
    ("corpora", "Corpora"),
    ("story", "Story"),
    ("decks", "Decks"),
];

/// Besides a page's own keys, `model` has a model's public name, and `part` the id of the one card to show.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct View(pub Parameters);

impl View {
    pub fn of(pairs: &[(&str, &str)]) -> Self {
        let given = pairs.iter().filter(|pair| !pair.1.is_empty());
        Self(given.map(|&(key, value)| (key.into(), value.into())).collect())
    }

    /// From an address of one of the pages, on any host. What comes before `?` or after `#` is dropped.
    pub fn parse(address: &str) -> Option<Self> {
        let view = Self(parse_query(address.split('#').next()?.split_once('?')?.1));
        PAGES[1..].iter().any(|page| page.0 == view.page()).then_some(view)
    }

    pub fn page(&self) -> &str {
        self.text("page")
    }

    pub fn title(&self) -> &'static str {
        PAGES.iter().find(|page| page.0 == self.page()).unwrap_or(&PAGES[0]).1
    }

    /// The story and the decks hold views, and so cannot be held.
    pub fn can_be_embedded(&self) -> bool {
        PAGES[1..PAGES.len() - 2].iter().any(|page| page.0 == self.page())
    }

    /// Empty if the key is absent.
    pub fn text(&self, key: &str) -> &str {
        self.0.get(key).map_or("", String::as_str)
    }

    pub fn get<T: FromStr>(&self, key: &str) -> Option<T> {
        self.0.get(key)?.parse().ok()
    }

    pub fn passages(&self) -> impl Iterator<Item = PassageId> {
        ["passage", "other"].into_iter().filter_map(|key| Some(self.get::<Variant>(key)?.passage))
    }

    pub fn specimen(&self) -> Option<Specimen> {
        specimen_name(self.text("specimen")).parse().ok()
    }

    /// Those that it is about, without the one that a passage is only compared `against`.
    pub fn corpora(&self) -> impl Iterator<Item = CorpusId> {
        ["corpus", "versus"].into_iter().filter_map(|key| self.get(key))
    }
}

/// Its relative address.
impl fmt::Display for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&query(&self.0))
    }
}

/// An address that was typed has a space where its plus sign was.
pub fn specimen_name(parameter: &str) -> String {
    parameter.trim().replace(' ', "+")
}

/// With or without its `?`. A key without a value is left out.
pub fn parse_query(query: &str) -> Parameters {
    let pairs = form_urlencoded::parse(query.trim_start_matches('?').as_bytes());
    pairs.into_owned().filter(|pair| !pair.1.is_empty()).collect()
}

/// With its `?`.
pub fn query(parameters: &Parameters) -> String {
    let encoded = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    // Commas are legal here, and lists of experts read better with them.
    format!("?{}", encoded.replace("%2C", ","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_state_survives_its_address_and_the_host_and_token_do_not() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut text = || {
            let parts = ["a", "é", " ", "+", "%2C", ",", "&", "=", "#", "?", ")", "\n"];
            String::from_iter((0..rng.usize(1..6)).map(|_| rng.choice(parts).unwrap()))
        };
        for _ in 0..500 {
            let view = View::of(&[("page", "atlas"), (&text(), &text()), ("q", &text())]);
            assert_eq!(View::parse(&format!("https://lab.example.org/x/{view}#token=secret")), Some(view));
        }
        assert_eq!(["?page=2", "page=atlas", "a.png", "#?page=atlas"].map(View::parse), [const { None }; 4]);
    }
}
