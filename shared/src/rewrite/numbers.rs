//! The same passage with and without verse numbers.

use crate::relay::{Layout, relay};
use crate::spacing::{Mark, Pause, pauses};
use crate::verses::{Verse, fit};
use std::ops::Range;

/// No chapter is this long, so a greater number is a year or an amount.
const MOST_VERSES: u16 = 300;
/// How many other numbers may stand between two verse numbers.
const MOST_STRAYS: usize = 2;

/// `[with, without]`, which differ only by the numbers and the space after each. Without verses that fit, the
/// numbers are those that the text carries, or else count its lines of verse or sentences of prose.
pub fn number_pair(text: &str, verses: &[Verse]) -> [String; 2] {
    if !verses.is_empty() && fit(verses, text) {
        let (with, verses) = relay(text, verses, None, Some(true));
        // From the numbered text, so that any space put before a number is in both.
        let (without, _) = relay(&with, &verses, None, Some(false));
        return [with, without];
    }
    let carried = carried_numbers(text);
    if carried.is_empty() {
        return [numbered(text), text.into()];
    }
    let (mut without, mut start) = (String::new(), 0);
    for span in carried {
        without += &text[start..span.start];
        start = span.end;
    }
    [text.into(), without + &text[start..]]
}

fn numbered(text: &str) -> String {
    let layout = Layout::of(text);
    let units = word_starts(text).filter(|&(_, pause)| match layout {
        Layout::Verse => pause.line_ends > 0,
        Layout::Prose => pause.mark == Mark::Sentence || pause.line_ends > 1,
    });
    let (mut out, mut start) = (String::new(), 0);
    for (number, (at, _)) in (1..).zip(units) {
        out += &format!("{}{number} ", &text[start..at]);
        start = at;
    }
    out + &text[start..]
}

/// Where each word starts, and the pause before it. The first word starts a paragraph.
fn word_starts(text: &str) -> impl Iterator<Item = (usize, Pause)> {
    let first =
        text.find(|c: char| !c.is_whitespace()).map(|at| (at, Pause { line_ends: 2, mark: Mark::None }));
    first.into_iter().chain(pauses(text).map(|(gap, pause)| (gap.end, pause)))
}

/// A number at the start of a line, a sentence or a clause.
struct Candidate {
    /// With the space after it.
    span: Range<usize>,
    first: u16,
    last: u16,
    mid_sentence: bool,
}

/// The candidates that count upwards by one, if they are most of those that start a line or a sentence.
fn carried_numbers(text: &str) -> Vec<Range<usize>> {
    let [clause, sentence] = [Mark::Clause, Mark::Sentence].map(|mark| Pause { line_ends: 0, mark });
    let candidates: Vec<Candidate> = word_starts(text)
        .filter(|&(_, pause)| pause >= clause)
        .filter_map(|(at, pause)| candidate(text, at, pause < sentence))
        .collect();
    let (mut carried, mut start) = (Vec::new(), 0);
    while start < candidates.len() {
        let run: Vec<usize> = std::iter::successors(Some(start), |&at| successor(&candidates, at)).collect();
        // A verse may start mid-sentence, but so does the amount in `3 came, 4 left`.
        let weight: usize = run.iter().map(|&at| if candidates[at].mid_sentence { 1 } else { 2 }).sum();
        if weight >= 4 && !candidates[start].mid_sentence {
            carried.extend(run.iter().map(|&at| candidates[at].span.clone()));
            start = run[run.len() - 1];
        }
        start += 1;
    }
    let leading = candidates.iter().filter(|candidate| !candidate.mid_sentence).count();
    if carried.len() * 2 > leading { carried } else { Vec::new() }
}

fn successor(candidates: &[Candidate], at: usize) -> Option<usize> {
    (at + 1..candidates.len())
        .take(MOST_STRAYS + 1)
        .filter(|&next| candidates[next].first == candidates[at].last + 1)
        .min_by_key(|&next| candidates[next].mid_sentence)
}

/// Reads `4`, `4.`, `[4]`, `(4)`, `4-6` or `38:4`, with words after it on the same line.
fn candidate(text: &str, at: usize, mid_sentence: bool) -> Option<Candidate> {
    let rest = text[at..].trim_start_matches(|c: char| c.is_ascii_digit() || "[]().:-–".contains(c));
    let words = rest.trim_start_matches([' ', '\t', '\u{a0}']);
    if words.len() == rest.len() || !words.starts_with(|c: char| !c.is_whitespace()) {
        return None;
    }
    let label =
        text[at..text.len() - rest.len()].trim_start_matches(['[', '(']).trim_end_matches([']', ')', '.']);
    let range = label.split_once(':').map_or(label, |(_chapter, range)| range);
    let (first, last) = range.split_once(['-', '–']).unwrap_or((range, range));
    let (first, last) = (first.parse().ok()?, last.parse().ok()?);
    let span = at..text.len() - words.len();
    (first <= last && last <= MOST_VERSES).then_some(Candidate { span, first, last, mid_sentence })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::samples::texts;

    #[test]
    fn known_verses_keep_their_own_numbers() {
        let verses = |spans: [[u32; 2]; 2]| -> Vec<Verse> {
            (7..).zip(spans).map(|(first, span)| Verse { first, last: first, span }).collect()
        };
        assert_eq!(number_pair("Rain. Sun.", &verses([[0, 5], [6, 10]])), ["7 Rain. 8 Sun.", "Rain. Sun."]);
        assert_eq!(number_pair("[7] A\n[8] B", &verses([[4, 5], [10, 11]])), ["[7] A\n[8] B", "A\nB"]);
        assert_eq!(number_pair("雨。风。", &verses([[0, 6], [6, 12]])), ["7 雨。 8 风。", "雨。 风。"]);
        assert_eq!(number_pair("Rain.", &verses([[0, 5], [6, 10]])), ["1 Rain.", "Rain."]);
    }

    #[test]
    fn lines_and_sentences_are_counted_and_other_digits_stay() {
        for (text, with) in [
            ("Rain. Hail,\n  and sun.\n\nWe\nleft.\n", "1 Rain. Hail,\n  2 and sun.\n\n3 We\n4 left.\n"),
            (
                "Mr. Hale sat, and ate. \"Why?\" he said.\n\nNo",
                "1 Mr. Hale sat, and ate. 2 \"Why?\" he said.\n\n3 No",
            ),
            ("1914 was dry. 1915 was wet.", "1 1914 was dry. 2 1915 was wet."),
            ("3 came, 4 left.", "1 3 came, 4 left."),
            ("下雨了。我们走了。", "1 下雨了。2 我们走了。"),
            (" \n", " \n"),
        ] {
            assert_eq!(number_pair(text, &[]), [with, text]);
        }
    }

    #[test]
    fn numbers_that_the_text_carries_come_off() {
        for (text, without) in [
            ("4 Rain came\n  and stayed.\n5 We left.", "Rain came\n  and stayed.\nWe left."),
            (
                "4 Rain, 5 inches. 40 days of it. 5 Hail; 6 and sun.",
                "Rain, 5 inches. 40 days of it. Hail; and sun.",
            ),
            ("Title\n[1] Rain\n[2-3] Hail\n[4] Sun", "Title\nRain\nHail\nSun"),
            ("2:8 Rain. 2:9 Hail. 3:1 Sun. 3:2 Wind.", "Rain. Hail. Sun. Wind."),
            ("1. Rain. 2. Hail.", "Rain. Hail."),
        ] {
            assert_eq!(number_pair(text, &[]), [text, without]);
        }
    }

    #[test]
    fn the_two_differ_only_by_numbers() {
        let words =
            |text: &str| text.replace(|c: char| c.is_ascii_digit() || " \t\u{a0}[]().:-–".contains(c), "");
        for text in texts(&["\n1 ", "\n2 ", ". 3 ", "[4] ", "65535 ", ":"]) {
            let [with, without] = number_pair(&text, &[]);
            assert!(with == text || without == text);
            assert_eq!(words(&with), words(&without));
        }
        for text in texts(&["Sun. ", "and\n"]).iter().filter(|text| !text.contains(char::is_numeric)) {
            let [with, without] = number_pair(text, &[]);
            let bare = (1..99).fold(with, |with, number| with.replacen(&format!("{number} "), "", 1));
            assert_eq!([&bare, &without], [text; 2]);
        }
    }
}
