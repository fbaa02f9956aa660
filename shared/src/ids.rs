//! The names of experts.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// One expert, written `L21e42`. Both numbers count from 0, and dense layers count too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ExpertId {
    pub layer: u16,
    pub expert: u16,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is not an expert id such as L20e3")]
pub struct MalformedId(String);

impl ExpertId {
    /// Reads ids separated by commas, semicolons or spaces, in order and without repeats.
    pub fn parse_list(text: &str) -> Result<Vec<Self>, MalformedId> {
        let (mut ids, mut seen) = (Vec::new(), std::collections::BTreeSet::new());
        let separator = |c: char| c == ',' || c == ';' || c.is_whitespace();
        for word in text.split(separator).filter(|word| !word.is_empty()) {
            let id = word.parse()?;
            if seen.insert(id) {
                ids.push(id);
            }
        }
        if ids.is_empty() {
            return Err(MalformedId(text.into()));
        }
        Ok(ids)
    }

    /// The form that [`Self::parse_list`] reads.
    pub fn join(ids: &[Self]) -> String {
        ids.iter().map(Self::to_string).collect::<Vec<_>>().join(",")
    }
}

impl fmt::Display for ExpertId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "L{}e{}", self.layer, self.expert)
    }
}

impl FromStr for ExpertId {
    type Err = MalformedId;

    fn from_str(text: &str) -> Result<Self, MalformedId> {
        let number = |digits: &str| digits.parse().ok().filter(|_| !digits.starts_with('+'));
        let parse = || {
            let (layer, expert) = text.strip_prefix(['L', 'l'])?.split_once(['e', 'E'])?;
            Some(Self { layer: number(layer)?, expert: number(expert)? })
        };
        parse().ok_or_else(|| MalformedId(text.into()))
    }
}

stored_as_text!(ExpertId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_people_type_them() {
        let ids = ExpertId::parse_list(" l20E3; L9e22 ,L20e3,\n").unwrap();
        assert_eq!(ExpertId::join(&ids), "L20e3,L9e22");
        for bad in ["", ",", "L20", "20e3", "L-1e3", "L+1e3", "L1e70000", "L1e2e3"] {
            assert!(ExpertId::parse_list(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn whatever_parses_survives_printing() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut parsed = 0;
        for _ in 0..20_000 {
            let mut letter = || rng.choice(['L', 'e', 'e', '0', '7', '1', ',', 'é']).unwrap();
            let text: String = ['L', letter(), letter(), letter(), letter()].iter().collect();
            if let Ok(ids) = ExpertId::parse_list(&text) {
                assert_eq!(ExpertId::parse_list(&ExpertId::join(&ids)), Ok(ids));
                parsed += 1;
            }
        }
        assert!(parsed > 100);
    }
}
