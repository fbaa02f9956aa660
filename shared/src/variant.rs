//! A stored passage, re-laid or run with experts knocked out. Variants are captured, but never listed.

use crate::api::PassageId;
use crate::edits::Edits;
use crate::ids::ExpertId;
use crate::relay::Layout;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::{fmt, str::FromStr};

/// Written as `12`, or with its changes: `12~prose~numbered~L1e2,L3e4`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub passage: PassageId,
    /// `None` here and for the verse numbers keeps the passage's own.
    pub layout: Option<Layout>,
    pub numbers: Option<bool>,
    pub knockout: BTreeSet<ExpertId>,
}

impl From<PassageId> for Variant {
    fn from(passage: PassageId) -> Self {
        Self { passage, ..Self::default() }
    }
}

impl Variant {
    pub fn edits(&self) -> Edits {
        Edits { knockout: self.knockout.clone(), ..Edits::default() }
    }

    /// Such as `as prose, with verse numbers`; empty for the passage itself.
    pub fn changes(&self) -> String {
        let layout = self.layout.map(|layout| format!("as {}", layout.name()));
        let numbers =
            self.numbers.map(|shown| format!("{} verse numbers", if shown { "with" } else { "without" }));
        let knockout = (!self.knockout.is_empty()).then(|| "with experts knocked out".into());
        [layout, numbers, knockout].into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let knockout = ExpertId::join(&Vec::from_iter(self.knockout.iter().copied()));
        let numbers = self.numbers.map(|shown| if shown { "numbered" } else { "unnumbered" });
        let parts = [self.layout.map(Layout::name), numbers, (!knockout.is_empty()).then_some(&knockout)];
        write!(f, "{}", self.passage)?;
        parts.into_iter().flatten().try_for_each(|part| write!(f, "~{part}"))
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} does not name a passage")]
pub struct MalformedVariant(String);

impl FromStr for Variant {
    type Err = MalformedVariant;

    fn from_str(text: &str) -> Result<Self, MalformedVariant> {
        let parse = || {
            let mut parts = text.split('~');
            let mut variant = Self::from(parts.next()?.parse::<PassageId>().ok()?);
            for part in parts {
                match part {
                    "verse" | "prose" => variant.layout = Layout::named(part),
                    "numbered" | "unnumbered" => variant.numbers = Some(part == "numbered"),
                    _ => variant.knockout.extend(ExpertId::parse_list(part).ok()?),
                }
            }
            Some(variant)
        };
        parse().ok_or_else(|| MalformedVariant(text.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whatever_parses_survives_printing() {
        let mut rng = fastrand::Rng::with_seed(1);
        let parts = ["~verse", "~prose", "~numbered", "~unnumbered", "~L3e4,L1e2", "~", "~x", "7"];
        let mut parsed = 0;
        for _ in 0..2_000 {
            let text: String =
                ["12"].into_iter().chain((0..rng.usize(..4)).map(|_| rng.choice(parts).unwrap())).collect();
            if let Ok(variant) = text.parse::<Variant>() {
                assert_eq!(variant.to_string().parse(), Ok(variant));
                parsed += 1;
            }
        }
        assert!((500..1_800).contains(&parsed));
    }
}
