//! Tells the verse numbers of a chapter from the numbers among its words.

use super::place::citation;
use crate::pattern;
use routescope_shared::text::Span;
use routescope_shared::verses::Verse;
use std::collections::BTreeMap;
use std::ops::Range;

const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";
/// Versions omit a verse here and there, and people quote selections.
const MAX_STEP: u16 = 10;

/// How surely a number is a verse's, from where it stands.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    AmongWords = 0,
    AfterPunctuation = 2,
    /// At the start of a line, raised, in brackets or with its chapter.
    Apart = 3,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Notation {
    Plain,
    Raised,
    Bracketed,
    WithChapter,
}

struct Number {
    place: Range<usize>,
    first: u16,
    last: u16,
    notation: Notation,
    standing: Standing,
}

/// `4` or `1-3`, with any dash.
pub fn verse_range(typed: &str) -> Option<(u16, u16)> {
    let (first, last) = typed.split_once(['-', '–', '—', '⁻']).unwrap_or((typed, typed));
    let (first, last) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
    (first <= last && last < u16::MAX).then_some((first, last))
}

/// Where a slice of a text lies in it.
pub fn span(text: &str, slice: &str) -> Span {
    let start = slice.as_ptr().addr() - text.as_ptr().addr();
    [start as u32, (start + slice.len()) as u32]
}

/// The verses of one chapter, or of the part of it that begins at `opening_verse`.
pub fn find(text: &str, chapter: Option<u16>, opening_verse: u16) -> Vec<Verse> {
    let mut numbers: Vec<Number> = candidates(text).collect();
    // Printed Bibles and their sites put the chapter's number in place of the first verse's.
    let mut likely = numbers.iter_mut().filter(|number| number.standing != Standing::AmongWords);
    if let (Some(initial), Some(Number { first: 2, last, .. })) = (likely.next(), likely.next())
        && initial.standing == Standing::Apart
        && (Some(initial.first) == chapter || likely.next().is_some_and(|third| third.first == *last + 1))
    {
        (initial.first, initial.last) = (1, 1);
    }
    let chosen = best_sequence(&numbers);
    let verse = |first, last, words: &str| {
        (!words.is_empty()).then(|| Verse { first, last, span: span(text, words) })
    };
    // Others leave the first verse without any number.
    let unnumbered =
        chosen.first().filter(|next| chosen.len() > 1 && next.first - 1 == opening_verse).and_then(|next| {
            let paragraph = text[..next.place.start].trim().rsplit("\n\n").next()?;
            verse(opening_verse, opening_verse, paragraph.trim())
        });
    let ends = chosen.iter().skip(1).map(|next| next.place.start).chain([text.len()]);
    let numbered = chosen
        .iter()
        .zip(ends)
        .filter_map(|(number, end)| verse(number.first, number.last, text[number.place.end..end].trim()));
    unnumbered.into_iter().chain(numbered).collect()
}

fn candidates(text: &str) -> impl Iterator<Item = Number> {
    let shape = pattern!(
        r"(?x) [⁰¹²³⁴-⁹]+ (?:[⁻–-][⁰¹²³⁴-⁹]+)?
        | [\[({] (?:[0-9]+:)? [0-9]+ (?:[–-][0-9]+)? [\])}]
        | (?:[0-9]+[:,.])* [0-9]+ (?:[–-][0-9]+)? [.:)]?"
    );
    let mut names_book = None;
    shape.find_iter(text).filter_map(move |found| {
        let lowered = |c| SUPERSCRIPTS.chars().zip('0'..).find(|pair| pair.0 == c).map_or(c, |pair| pair.1);
        let digits: String =
            found.as_str().trim_matches(|c: char| !c.is_numeric()).chars().map(lowered).collect();
        let (first, last) = verse_range(digits.rsplit(':').next()?).filter(|range| range.0 > 0)?;
        let notation = match found.as_str().chars().next()? {
            _ if digits.contains(':') => Notation::WithChapter,
            '0'..='9' => Notation::Plain,
            '[' | '(' | '{' => Notation::Bracketed,
            _ => Notation::Raised,
        };
        let (before, after) = (&text[..found.start()], &text[found.end()..]);
        let lead = before.trim_end_matches(is_blank);
        let starts_line = lead.is_empty() || lead.ends_with('\n');
        let standing = match lead.chars().next_back() {
            _ if starts_line || notation != Notation::Plain => Standing::Apart,
            Some(c) if c.is_alphanumeric() || "$£€#(/".contains(c) => Standing::AmongWords,
            _ => Standing::AfterPunctuation,
        };
        let ends_phrase =
            standing == Standing::AmongWords && after.trim_start_matches(is_blank).starts_with('\n');
        if ends_phrase || !starts_line && after.starts_with([',', ';', '%']) || after.trim_start().is_empty()
        {
            return None;
        }
        // The book's name in `Genesis 1:1` is no part of the verse before. Unless the first verse has
        // one too, it is the last word of a wrapped line.
        let near = before.floor_char_boundary(before.len().saturating_sub(60));
        let line = before[near..].rfind('\n').map(|at| near + at + 1).or((near == 0).then_some(0));
        let is_cited = |&line: &usize| {
            !before[line..].trim().is_empty()
                && citation(&text[line..]).is_some_and(|cited| line + cited.end == found.end())
        };
        let cited = line.filter(|_| notation == Notation::WithChapter).filter(is_cited);
        let is_named = notation == Notation::WithChapter && *names_book.get_or_insert(cited.is_some());
        let start = cited.filter(|_| is_named).unwrap_or(found.start());
        Some(Number { place: start..found.end(), first, last, notation, standing })
    })
}

fn is_blank(c: char) -> bool {
    c.is_whitespace() && c != '\n'
}

/// The rising sequence in one notation whose numbers stand best.
fn best_sequence(numbers: &[Number]) -> Vec<&Number> {
    // For each notation and last verse, the score and index of the best sequence that ends there.
    let mut best: BTreeMap<(Notation, u16), (usize, usize)> = BTreeMap::new();
    let mut links: Vec<(usize, Option<usize>)> = Vec::new();
    for (index, number) in numbers.iter().enumerate() {
        let step = match number.standing {
            _ if number.notation == Notation::WithChapter => 200,
            Standing::Apart => MAX_STEP,
            Standing::AfterPunctuation => 2,
            Standing::AmongWords => 1,
        };
        let earlier = (number.notation, number.first.saturating_sub(step))..(number.notation, number.first);
        let previous = best.range(earlier).map(|(_, &entry)| entry).max();
        let score = previous.map_or(0, |(score, _)| score) + number.standing as usize;
        links.push((score, previous.map(|(_, index)| index)));
        let entry = best.entry((number.notation, number.last)).or_default();
        *entry = (*entry).max((score, index));
    }
    let end =
        (0..numbers.len()).rev().filter(|&index| links[index].0 > 0).max_by_key(|&index| links[index].0);
    let mut chosen: Vec<_> =
        std::iter::successors(end, |&index| links[index].1).map(|index| &numbers[index]).collect();
    // A doubtful number counts only between others, and not as the one exception to a verse a line.
    while chosen.pop_if(|number| number.standing == Standing::AmongWords).is_some() {}
    chosen.reverse();
    let apart = chosen.iter().take_while(|number| number.standing == Standing::Apart).count();
    if apart >= 3 && apart + 1 == chosen.len() {
        chosen.pop();
    }
    chosen
}
