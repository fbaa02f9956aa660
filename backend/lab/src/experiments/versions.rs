//! The versions of a passage that experiments compare, and the words that versions share.

use super::observed::Observed;
use routescope_corpus::Passage;
use routescope_shared::align::by_words;
use routescope_shared::experiment::Kind;
use routescope_shared::filter::folded;
use routescope_shared::relay::{Layout, relay};
use routescope_shared::rewrite;
use routescope_shared::text::{Span, TokenClass};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Version {
    Stored,
    Prose,
    Verse,
    Wrapped,
    Numbered,
    Unnumbered,
    Shuffled,
    Unpunctuated,
    Modernised,
}

/// The same passage with verse numbers and without.
pub const PAIR: [Version; 2] = [Version::Numbered, Version::Unnumbered];

impl Version {
    pub fn used_by(kind: Kind) -> &'static [Self] {
        use Version::*;
        match kind {
            Kind::Discover | Kind::Ablation | Kind::Contexts | Kind::Null | Kind::Topics => &[Stored],
            Kind::Factorial | Kind::SecularFactorial => &[Prose, Verse, Wrapped],
            Kind::Lens | Kind::DigitPairs => &PAIR,
            Kind::Follows => &[Stored, Prose, Verse, Shuffled, Unpunctuated, Modernised],
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Stored => "as stored",
            Self::Prose => "as prose",
            Self::Verse => "as verse",
            Self::Wrapped => "hard-wrapped",
            Self::Numbered => "with numbers",
            Self::Unnumbered => "without numbers",
            Self::Shuffled => "words shuffled",
            Self::Unpunctuated => "no punctuation",
            Self::Modernised => "modern words",
        }
    }

    pub fn text(self, passage: &Passage, seed: u32) -> String {
        let (text, verses) = (&passage.text, passage.verses());
        let as_prose = || relay(text, &verses, Some(Layout::Prose), None);
        match self {
            Self::Stored => text.clone(),
            Self::Prose => as_prose().0,
            // The line ends of hard-wrapped prose are not verse, so it is flowed first.
            Self::Verse if passage.label("layout").is_some_and(|layout| folded(&layout) == "prose") => {
                let (text, verses) = as_prose();
                relay(&text, &verses, Some(Layout::Verse), None).0
            }
            Self::Verse => relay(text, &verses, Some(Layout::Verse), None).0,
            Self::Wrapped => rewrite::wrapped(text),
            Self::Numbered | Self::Unnumbered => {
                let [with, without] = rewrite::number_pair(text, &verses);
                if self == Self::Numbered { with } else { without }
            }
            Self::Shuffled => {
                rewrite::shuffled(text, xxhash_rust::xxh3::xxh3_64(text.as_bytes()) ^ u64::from(seed))
            }
            // A passage of nothing but punctuation stays, since an empty one cannot run.
            Self::Unpunctuated => {
                Some(rewrite::unpunctuated(text)).filter(|own| !own.trim().is_empty()).unwrap_or(text.clone())
            }
            Self::Modernised => rewrite::modernised(text),
        }
    }
}

/// For each version, the word tokens that every version has with the same id in the same word. A word
/// that starts a line is usually another token than after a space, and so is left out.
pub fn matching_words<const N: usize>(versions: [&Observed; N]) -> [Vec<usize>; N] {
    let first = versions[0];
    let mut twins: BTreeMap<usize, Vec<usize>> = first.words().map(|token| (token, vec![token])).collect();
    for other in &versions[1..] {
        let mut twin_of = BTreeMap::new();
        for [own_word, other_word] in by_words(&first.text, &other.text) {
            let (own, others) = (tokens_in(first, own_word), tokens_in(other, other_word));
            if first.tokens[own.clone()] == other.tokens[others.clone()] {
                twin_of.extend(own.zip(others));
            }
        }
        twins.retain(|token, twins| {
            let twin =
                twin_of.get(token).filter(|&&twin| twin > 0 && other.classes[twin] == TokenClass::Word);
            twin.map(|&twin| twins.push(twin)).is_some()
        });
    }
    std::array::from_fn(|version| twins.values().map(|twins| twins[version]).collect())
}

/// The tokens that overlap some bytes.
pub fn tokens_in(observed: &Observed, [start, end]: Span) -> std::ops::Range<usize> {
    let first = observed.spans.partition_point(|span| span[1] <= start);
    first..observed.spans.partition_point(|span| span[0] < end).max(first)
}
