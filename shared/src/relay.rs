//! Lays the same words out again, as verse or as prose, with or without verse numbers.

use crate::spacing::{Mark, flow, pauses};
use crate::text::spelling;
use crate::verses::{Verse, fit};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A line made from prose runs past a comma until it has this many bytes, and past a space until the most.
const LINE_BYTES: Range<usize> = 24..80;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    Verse,
    Prose,
}

impl Layout {
    /// Verse if most line ends lie inside a paragraph. That includes hard-wrapped prose, since a model
    /// sees its line ends too.
    pub fn of(text: &str) -> Self {
        let count = |line_ends| pauses(text.trim()).filter(|(_, pause)| pause.line_ends == line_ends).count();
        if count(1) > count(2) { Self::Verse } else { Self::Prose }
    }

    /// The value of a `layout` label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Verse => "verse",
            Self::Prose => "prose",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::Verse, Self::Prose].into_iter().find(|layout| layout.name() == name)
    }

    /// What stands between two verses.
    pub fn separator(self) -> char {
        match self {
            Self::Verse => '\n',
            Self::Prose => ' ',
        }
    }
}

/// Changes only white space and verse numbers. `None` keeps that aspect, and so does asking for what
/// the text has already. Verses that do not fit the text count as unknown.
pub fn relay(
    text: &str,
    verses: &[Verse],
    layout: Option<Layout>,
    numbers: Option<bool>,
) -> (String, Vec<Verse>) {
    let layout = layout.filter(|&layout| layout != Layout::of(text));
    // With one verse or none, lines have to come from the punctuation.
    let lay = |words: &str, alone: bool| match layout {
        None => words.into(),
        Some(Layout::Verse) if alone => lineate(&flow(words)),
        Some(_) => flow(words),
    };
    let Some(last) = verses.last().filter(|_| fit(verses, text)) else {
        return (lay(text, true), Vec::new());
    };
    let append = |out: &mut String, words: &str| {
        if !out.is_empty() && !words.is_empty() {
            out.extend(layout.map(Layout::separator));
        }
        *out += words;
    };

    let (mut out, mut moved) = (String::new(), Vec::new());
    for (verse, (lead, old_number)) in verses.iter().zip(leads(text, verses)) {
        append(&mut out, &lay(lead, false));
        let number = match numbers {
            Some(false) => String::new(),
            Some(true) if old_number.is_empty() => format!("{verse} ").replace('–', "-"),
            _ if layout.is_some() => old_number.replace(char::is_whitespace, " "),
            _ => old_number.into(),
        };
        if layout.is_none() && number != old_number && out.ends_with(|c: char| !c.is_whitespace()) {
            out.push(' ');
        }
        let words = lay(spelling(text, verse.span), verses.len() == 1);
        append(&mut out, &(number + &words));
        moved.push(Verse { span: [(out.len() - words.len()) as u32, out.len() as u32], ..*verse });
    }
    append(&mut out, &lay(&text[last.span[1] as usize..], false));
    (out, moved)
}

/// What stands before each verse, split into any heading or white space, and the verse's number.
fn leads<'a>(text: &'a str, verses: &[Verse]) -> Vec<(&'a str, &'a str)> {
    let ends = [0].into_iter().chain(verses.iter().map(|verse| verse.span[1]));
    let gaps: Vec<&str> = ends.zip(verses).map(|(end, verse)| spelling(text, [end, verse.span[0]])).collect();
    let split: Vec<_> = gaps.iter().map(|gap| gap.split_at(number_start(gap).unwrap_or(gap.len()))).collect();
    // In `Genesis 1:1` the name belongs to the number. Unlike a heading, it stands before every verse.
    let names = split.iter().map(|(lead, _)| lead.rsplit('\n').next().unwrap_or_default().trim_start());
    let name = names
        .min_by_key(|name| name.len())
        .filter(|name| split.iter().all(|(lead, number)| lead.ends_with(name) && number.contains(':')));
    gaps.iter()
        .zip(&split)
        .map(|(gap, (lead, _))| gap.split_at(lead.len() - name.map_or(0, str::len)))
        .collect()
}

fn number_start(gap: &str) -> Option<usize> {
    let end = gap.trim_end().len();
    let run = gap[..end].trim_end_matches(|c: char| c.is_numeric() || "[](){}.:-–⁻".contains(c)).len();
    let start = run + gap[run..end].find(|c: char| c.is_numeric() || "[({".contains(c))?;
    let line = gap[..start].rsplit('\n').next().unwrap_or_default();
    let ends_a_heading = gap[end..].contains('\n') && !line.trim().is_empty();
    (gap[start..].contains(char::is_numeric) && !ends_a_heading).then_some(start)
}

fn lineate(prose: &str) -> String {
    let (mut out, mut start) = (String::new(), 0);
    for (gap, pause) in pauses(prose) {
        let (line, rest) = (gap.start - start, prose.len() - gap.end);
        let breaks = match pause.mark {
            Mark::Sentence => true,
            Mark::Clause => line >= LINE_BYTES.start,
            Mark::None => {
                let mut ahead = pauses(&prose[gap.end..]).take_while(|(gap, _)| gap.start < LINE_BYTES.start);
                line >= LINE_BYTES.end
                    && rest > LINE_BYTES.start
                    && ahead.all(|(_, next)| next.mark == Mark::None)
            }
        };
        if breaks {
            out.extend([&prose[start..gap.start], "\n"]);
            start = gap.end;
        }
    }
    out + &prose[start..]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Verses from 1 up, at these words.
    fn verses_at(text: &str, words: &[&str]) -> Vec<Verse> {
        let span =
            |words: &str| text.find(words).map(|start| [start as u32, (start + words.len()) as u32]).unwrap();
        (1..).zip(words).map(|(first, words)| Verse { first, last: first, span: span(words) }).collect()
    }

    #[test]
    fn layout_and_numbers_change_independently() {
        let text = "Rain came,\n  and stayed.\nWe left.";
        let mut verses = verses_at(text, &["Rain came,\n  and stayed.", "We left."]);
        verses[1].last = 4;
        assert_eq!(relay(text, &verses, Some(Layout::Verse), Some(false)), (text.into(), verses.clone()));
        let (prose, verses) = relay(text, &verses, Some(Layout::Prose), Some(true));
        assert_eq!(prose, "1 Rain came, and stayed. 2-4 We left.");
        assert_eq!(
            relay(&prose, &verses, Some(Layout::Verse), None).0,
            "1 Rain came, and stayed.\n2-4 We left."
        );
        assert_eq!(relay(&prose, &verses, None, Some(false)).0, "Rain came, and stayed. We left.");
    }

    #[test]
    fn every_style_of_number_comes_off_and_headings_stay() {
        for (text, bare) in [
            ("Psalm 1\n[1] Rain 7. (2) Sun.", "Psalm 1\nRain 7. Sun."),
            ("Psalm 1\nRain 7.\n2\nSun.", "Psalm 1\nRain 7.\nSun."),
            ("¹Rain 7.²Sun.", "Rain 7. Sun."),
            ("Title\n1 John 4:1 Rain 7.\n1 John 4:2 Sun.", "Title\nRain 7.\nSun."),
            ("Title 4:1 Rain 7. 4:2 Sun.", "Title Rain 7. Sun."),
        ] {
            assert_eq!(relay(text, &verses_at(text, &["Rain 7.", "Sun."]), None, Some(false)).0, bare);
        }
    }

    #[test]
    fn without_verses_lines_follow_the_punctuation() {
        let lines = |text| relay(text, &[], Some(Layout::Verse), None).0;
        assert_eq!(
            lines("Well, Mr. Hale came down to the ferry, and he waited. \"Is it late?\" Nobody knew."),
            "Well, Mr. Hale came down to the ferry,\nand he waited.\n\"Is it late?\"\nNobody knew."
        );
        assert_eq!(lines("他说：「下雨了。」我们走了。"), "他说：「下雨了。」\n我们走了。");
        assert_eq!(flow("下雨了。\n我们走了。"), "下雨了。我们走了。");
        assert_eq!(
            ["a\n", "a\n\nb", "a\nb\n\nc\nd"].map(|text| Layout::of(text).name()),
            ["prose", "prose", "verse"]
        );
    }

    #[test]
    fn only_white_space_and_verse_numbers_change() {
        let mut rng = fastrand::Rng::with_seed(4);
        let ink = |text: &str| text.split_whitespace().collect::<String>();
        for _ in 0..3_000 {
            let (mut text, mut bare, mut verses) = (String::new(), String::new(), Vec::new());
            for first in 1..rng.u16(2..6) {
                let lead = rng.choice([" ", "\n", "\n\n", "\nTitle\n"]).unwrap();
                let parts = ["word ", "é, ", "40 ", "end. ", "水。", "\n", "\u{a0}", "”"];
                let words: String =
                    (0..rng.usize(..12)).map(|_| rng.choice(parts).unwrap()).chain(["z"]).collect();
                text.extend([lead, rng.choice(["", "", "9 ", "[9] ", "⁹", "3:9\t"]).unwrap(), &words]);
                bare.extend([lead, &words]);
                verses.push(Verse {
                    first,
                    last: first,
                    span: [(text.len() - words.len()) as u32, text.len() as u32],
                });
            }
            let layout = rng.choice([None, Some(Layout::Verse), Some(Layout::Prose)]).unwrap();
            let numbers = rng.choice([None, Some(true), Some(false)]).unwrap();
            assert_eq!(ink(&relay(&text, &[], layout, numbers).0), ink(&text));
            assert_eq!(ink(&relay(&text, &verses, layout, None).0), ink(&text));
            let (out, moved) = relay(&text, &verses, layout, numbers);
            assert!(fit(&moved, &out) && moved.len() == verses.len());
            assert!(
                moved
                    .iter()
                    .zip(&verses)
                    .all(|(new, old)| ink(spelling(&out, new.span)) == ink(spelling(&text, old.span)))
            );
            assert!(
                verses.len() == 1
                    || layout.is_none_or(|layout| Layout::of(&out) == layout || numbers.is_some())
            );
            if layout.is_none() {
                assert_eq!(ink(&relay(&out, &moved, None, Some(false)).0), ink(&bare), "{out:?}");
            }
        }
    }
}
