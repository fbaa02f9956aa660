//! Lines up two versions of a passage.

use crate::spacing::is_unspaced;
use crate::text::{Span, spelling};
use crate::verses::{Verse, numbering};
use imara_diff::{Algorithm, Diff, InternedInput};
use serde::{Deserialize, Serialize};

/// The same verses in both versions. A version that lacks them has no span.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub label: String,
    pub spans: [Option<Span>; 2],
}

/// The smallest groups of verses that split no range of either version.
pub fn by_verse(a: &[Verse], b: &[Verse]) -> Vec<Pair> {
    let mut verses: Vec<_> =
        a.iter().map(|verse| (0, verse)).chain(b.iter().map(|verse| (1, verse))).collect();
    verses.sort_by_key(|(_, verse)| verse.first);
    let mut verses = verses.into_iter().peekable();
    let mut pairs = Vec::new();
    while let Some(&(_, &Verse { first, .. })) = verses.peek() {
        let (mut last, mut spans) = (first, [None::<Span>; 2]);
        while let Some((side, verse)) = verses.next_if(|(_, verse)| verse.first <= last) {
            last = last.max(verse.last);
            spans[side].get_or_insert(verse.span)[1] = verse.span[1];
        }
        pairs.push(Pair { label: numbering(first, last), spans });
    }
    pairs
}

/// Rows for texts without verses. Each ends where both texts go on with the same word, and one of
/// them starts a line or a sentence there. `words` are those of [`by_words`].
pub fn by_sentence(texts: [&str; 2], words: &[[Span; 2]]) -> Vec<Pair> {
    const LEAST_BYTES: u32 = 24;
    let (mut pairs, mut starts) = (Vec::new(), [0, 0]);
    let mut close = |starts: [u32; 2], ends: [u32; 2]| {
        pairs.push(Pair { label: String::new(), spans: [0, 1].map(|side| Some([starts[side], ends[side]])) });
    };
    for word in words {
        // An opening quotation mark goes with its word.
        let before = [0, 1]
            .map(|side| texts[side][..word[side][0] as usize].trim_end_matches(['"', '\'', '“', '‘', '(']));
        let is_break = |before: &str| {
            let kept = before.trim_end();
            before[kept.len()..].contains('\n')
                || kept.trim_end_matches(['"', '\'', '”', '’']).ends_with(['.', '!', '?', '。'])
        };
        let ends = before.map(|before| before.trim_end().len() as u32);
        if before.into_iter().any(is_break) && (0..2).all(|side| ends[side] >= starts[side] + LEAST_BYTES) {
            close(starts, ends);
            starts = ends;
        }
    }
    close(starts, texts.map(|text| text.len() as u32));
    pairs
}

/// The words that both texts have in the same order, whatever their case, punctuation and layout.
/// Long texts with little in common get a good match quickly, not always the longest.
pub fn by_words(a: &str, b: &str) -> Vec<[Span; 2]> {
    let (a_words, b_words) = (words(a), words(b));
    let key = |text: &str, word: &Span| spelling(text, *word).replace(APOSTROPHES, "").to_lowercase();
    let mut input = InternedInput::default();
    input.update_before(a_words.iter().map(|word| key(a, word)));
    input.update_after(b_words.iter().map(|word| key(b, word)));
    let diff = Diff::compute(Algorithm::Myers, &input);
    let a_kept = (0..).zip(a_words).filter(|&(index, _)| !diff.is_removed(index));
    let b_kept = (0..).zip(b_words).filter(|&(index, _)| !diff.is_added(index));
    a_kept.zip(b_kept).map(|((_, a), (_, b))| [a, b]).collect()
}

/// Where a word or a phrase stands in a text, in any letter case. A possessive's ending is left out.
pub fn occurrences(text: &str, phrase: &str) -> Vec<Span> {
    let stems = |text: &str| -> Vec<(Span, String)> {
        let stem = |[start, end]: Span| {
            let stem = spelling(text, [start, end]).split(APOSTROPHES).next().unwrap_or_default();
            ([start, start + stem.len() as u32], stem.to_lowercase())
        };
        words(text).into_iter().map(stem).collect()
    };
    let (all, wanted) = (stems(text), stems(phrase));
    let is_it = |run: &&[(Span, String)]| run.iter().map(|own| &own.1).eq(wanted.iter().map(|own| &own.1));
    all.windows(wanted.len().max(1)).filter(is_it).map(|run| [run[0].0[0], run[run.len() - 1].0[1]]).collect()
}

const APOSTROPHES: [char; 2] = ['\'', '’'];

/// Runs of letters or of digits. In a script without spaces, each character is a word.
pub(crate) fn words(text: &str) -> Vec<Span> {
    let mut words: Vec<Span> = Vec::new();
    let mut previous = ' ';
    for (start, letter) in text.char_indices().filter(|(_, letter)| letter.is_alphanumeric()) {
        let span = [start as u32, (start + letter.len_utf8()) as u32];
        let alike =
            previous.is_numeric() == letter.is_numeric() && !is_unspaced(previous) && !is_unspaced(letter);
        match words.last_mut() {
            Some(word) if alike && matches!(spelling(text, [word[1], span[0]]), "" | "'" | "’") => {
                word[1] = span[1]
            }
            _ => words.push(span),
        }
        previous = letter;
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_without_verses_end_at_lines_and_sentences_that_both_texts_share() {
        let texts = [
            "The lamp is low tonight again,\nthe kettle cold. “Come in,” she said.",
            "The lamp is low tonight again, the kettle is stone cold by now. “Come in.”",
        ];
        let rows = by_sentence(texts, &by_words(texts[0], texts[1]));
        let right: Vec<&str> =
            rows.iter().map(|row| crate::text::spelling(texts[1], row.spans[1].unwrap())).collect();
        assert_eq!(right, ["The lamp is low tonight again,", " the kettle is stone cold by now. “Come in.”"]);
    }

    #[test]
    fn overlapping_ranges_merge_and_lone_verses_stay() {
        let verses = |ranges: &[(u16, u16)]| -> Vec<Verse> {
            let span = |first, last| [u32::from(first) * 10, u32::from(last) * 10 + 9];
            ranges.iter().map(|&(first, last)| Verse { first, last, span: span(first, last) }).collect()
        };
        let a = verses(&[(1, 1), (2, 2), (3, 4), (5, 5), (6, 6), (8, 8)]);
        let pairs = by_verse(&a, &verses(&[(1, 3), (4, 5), (7, 7), (8, 8)]));
        assert_eq!(
            pairs.iter().map(|pair| (pair.label.as_str(), pair.spans)).collect::<Vec<_>>(),
            [
                ("1–5", [Some([10, 59]); 2]),
                ("6", [Some([60, 69]), None]),
                ("7", [None, Some([70, 79])]),
                ("8", [Some([80, 89]); 2])
            ]
        );
    }

    #[test]
    fn words_match_across_case_punctuation_and_layout() {
        let (a, b) = ("2The MILLER'S wheel,\nturning; 水车", "the miller’s old wheel is turning 风车");
        let matched: Vec<_> = by_words(a, b).iter().map(|&[x, y]| [spelling(a, x), spelling(b, y)]).collect();
        assert_eq!(
            matched,
            [["The", "the"], ["MILLER'S", "miller’s"], ["wheel"; 2], ["turning"; 2], ["车"; 2]]
        );
    }

    #[test]
    fn a_name_is_found_whole_in_any_case() {
        let text = "Saturnalia, SATURN’S rings; old\nSaturn.";
        let found =
            |name| Vec::from_iter(occurrences(text, name).into_iter().map(|span| spelling(text, span)));
        assert_eq!(
            [found("saturn"), found("Old Saturn"), found("")],
            [vec!["SATURN", "Saturn"], vec!["old\nSaturn"], vec![]]
        );
    }

    #[test]
    fn matches_are_equal_words_in_order() {
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..500 {
            let mut text = || -> String {
                (0..rng.usize(..60))
                    .map(|_| rng.choice(["a ", "B\n", "b, ", "É ", "é", "水", "7"]).unwrap())
                    .collect()
            };
            let (a, b) = (text(), text());
            let matches = by_words(&a, &b);
            assert!(
                matches
                    .iter()
                    .all(|&[x, y]| spelling(&a, x).to_lowercase() == spelling(&b, y).to_lowercase())
            );
            assert!(matches.windows(2).all(|two| (0..2).all(|side| two[0][side][1] <= two[1][side][0])));
            assert_eq!(by_words(&a, &a).len(), words(&a).len());
        }
    }
}
