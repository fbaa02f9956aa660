//! The two sides of a comparison, as people type them.

use crate::filter::folded;
use crate::text::TokenClass;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// The key of a contrast between classes of token, in place of a label's.
pub const TOKENS_KEY: &str = "tokens";

/// `layout=prose:verse`, or `tokens=digit:word`. A `*` first stands for each value in turn, and second
/// for all the others; `tradition` alone is `tradition=*:*`. All parts are folded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Contrast {
    pub key: String,
    pub first: Option<String>,
    pub second: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadContrast {
    #[error("{0:?} is not a contrast such as layout=prose:verse")]
    Malformed(String),
    #[error("a contrast needs two different sides")]
    SameSides,
    #[error("a contrast of tokens names word, digit, newline or other, as in tokens=digit:word")]
    UnknownClass,
}

impl Contrast {
    /// The classes on each side, if this contrasts tokens.
    pub fn classes(&self) -> Option<[Vec<TokenClass>; 2]> {
        let named = |name: &String| match TokenClass::named(name.trim_end_matches('s')) {
            &[class] => Some(vec![class]),
            _ => None,
        };
        let first = named(self.first.as_ref().filter(|_| self.key == TOKENS_KEY)?)?;
        let rest = || Some(TokenClass::ALL.into_iter().filter(|class| !first.contains(class)).collect());
        let second = self.second.as_ref().map_or_else(rest, named)?;
        Some([first, second])
    }

    /// Whether a passage with this value of the label is on either side.
    pub fn takes(&self, value: &str) -> bool {
        [&self.first, &self.second].iter().any(|side| side.as_ref().is_none_or(|side| side == value))
    }

    /// A value as a reader would name its passages: `true` says little without its key.
    pub fn naming(key: &str, value: &str) -> String {
        match value {
            "true" => key.into(),
            "false" => format!("not {key}"),
            _ => value.into(),
        }
    }

    pub fn names(&self) -> [String; 2] {
        [&self.first, &self.second].map(|side| match side {
            Some(class) if self.key == TOKENS_KEY => format!("{} tokens", class.trim_end_matches('s')),
            Some(value) => Self::naming(&self.key, value),
            None => "the rest".into(),
        })
    }
}

impl fmt::Display for Contrast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [first, second] = [&self.first, &self.second].map(|side| side.as_deref().unwrap_or("*"));
        write!(f, "{}={first}:{second}", self.key)
    }
}

impl FromStr for Contrast {
    type Err = BadContrast;

    fn from_str(text: &str) -> Result<Self, BadContrast> {
        let (key, sides) = text.split_once('=').unwrap_or((text, "*"));
        let (first, second) = sides.split_once(':').unwrap_or((sides, "*"));
        let [key, first, second] = [key, first, second].map(folded);
        if [&key, &first, &second].iter().any(|part| part.is_empty() || part.contains(':')) {
            return Err(BadContrast::Malformed(text.into()));
        }
        let [first, second] = [first, second].map(|side| Some(side).filter(|side| side != "*"));
        let contrast = Self { key, first, second };
        match contrast.classes() {
            None if contrast.key == TOKENS_KEY => Err(BadContrast::UnknownClass),
            Some([first, second]) if first == second => Err(BadContrast::SameSides),
            _ if contrast.first.is_some() && contrast.first == contrast.second => Err(BadContrast::SameSides),
            _ => Ok(contrast),
        }
    }
}

stored_as_text!(Contrast);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contrasts_are_read_as_people_type_them() {
        let read = |text: &str| text.parse::<Contrast>().map(|contrast| contrast.to_string());
        assert_eq!(read(" Layout = Prose : VERSE "), Ok("layout=prose:verse".into()));
        assert_eq!(read("tradition"), Ok("tradition=*:*".into()));
        assert_eq!(read("tokens=Digits"), Ok("tokens=digits:*".into()));
        assert_eq!(read("layout=prose:Prose"), Err(BadContrast::SameSides));
        assert_eq!(read("tokens=digit:digits"), Err(BadContrast::SameSides));
        assert_eq!(read("tokens=verb:noun"), Err(BadContrast::UnknownClass));
        for bad in ["", "prose:verse", "layout=", "layout=a:b:c", "=a:b"] {
            assert_eq!(read(bad), Err(BadContrast::Malformed(bad.into())));
        }
    }

    #[test]
    fn whatever_parses_survives_printing() {
        let (mut rng, mut parsed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5_000 {
            let parts = ["tokens", "digit", "É", "=", ":", "*", " "];
            let text: String = (0..rng.usize(..7)).map(|_| rng.choice(parts).unwrap()).collect();
            if let Ok(contrast) = text.parse::<Contrast>() {
                assert_eq!(contrast.to_string().parse(), Ok(contrast));
                parsed += 1;
            }
        }
        assert!(parsed > 500);
    }
}
