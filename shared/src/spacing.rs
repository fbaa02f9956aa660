//! What lies between words, in scripts with spaces and without.

use std::ops::Range;

/// The words on one line, with single spaces.
pub fn flow(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.lines() {
        for (index, word) in line.split_whitespace().enumerate() {
            let closes_up = index == 0 && out.ends_with(is_unspaced) && word.starts_with(is_unspaced);
            if !out.is_empty() && !closes_up {
                out.push(' ');
            }
            out += word;
        }
    }
    out
}

/// Chinese and Japanese characters and punctuation, which are written without spaces.
pub fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{2E80}'..='\u{9FFF}' | '\u{FF00}'..='\u{FFEF}' | '\u{20000}'..='\u{3FFFF}')
}

/// How natural a place is for a break. The greater is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pause {
    /// 2 for any number of blank lines.
    pub(crate) line_ends: usize,
    pub(crate) mark: Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    None,
    Clause,
    Sentence,
}

/// The white space between words, and the empty place after Chinese or Japanese punctuation.
pub fn pauses(text: &str) -> impl Iterator<Item = (Range<usize>, Pause)> {
    let closes = |c: char| "\"'”’)]»」』）".contains(c);
    let stops = |c: char| "。！？，；：".contains(c);
    let mut start = text.len() - text.trim_start().len();
    std::iter::from_fn(move || {
        let rest = &text[start..];
        let after = rest[rest.find(|c: char| c.is_whitespace() || stops(c))?..].trim_start_matches(stops);
        let after = after.trim_start_matches(closes);
        let (word, next) = (rest[..rest.len() - after.len()].trim_end_matches(closes), after.trim_start());
        let gap = text.len() - after.len()..text.len() - next.len();
        let mark = match word.chars().next_back() {
            Some('.') if is_abbreviation(word) => Mark::None,
            Some('.' | '!' | '?' | '…') if next.starts_with(char::is_lowercase) => Mark::Clause,
            Some('.' | '!' | '?' | '…' | '。' | '！' | '？' | '।' | '؟' | '׃') => Mark::Sentence,
            Some(',' | ';' | ':' | '—' | '，' | '；' | '：' | '،') => Mark::Clause,
            _ => Mark::None,
        };
        let line_ends = text[gap.clone()].matches('\n').take(2).count();
        start = gap.end;
        (!next.is_empty()).then_some((gap, Pause { line_ends, mark }))
    })
}

fn is_abbreviation(word: &str) -> bool {
    let word = word.trim_matches(|c: char| !c.is_alphanumeric());
    let is_initial = word.len() == 1 && word != "I" && word.starts_with(char::is_uppercase);
    is_initial || ["Mr", "Mrs", "Ms", "Dr", "St", "Prof", "e.g", "i.e", "cf"].contains(&word)
}
