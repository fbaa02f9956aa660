//! Splits verse-numbered text into chapters, by its headings and by the numbers that begin its lines.

use super::numbers;
use super::place::{Place, citation};
use crate::changes::Changes;
use crate::pattern;
use routescope_shared::verses::Verse;

pub struct Chapter<'a> {
    pub place: Place<'a>,
    pub text: &'a str,
}

impl Chapter<'_> {
    pub fn verses(&self) -> Vec<Verse> {
        numbers::find(self.text, self.place.chapter, self.place.opening_verse.unwrap_or(1))
    }
}

pub fn split<'a>(text: &'a str, mut place: Place<'a>, changes: &mut Changes) -> Vec<Chapter<'a>> {
    let mut chapters = Vec::new();
    let (mut start, mut end, mut previous) = (0, 0, "");
    // How the chapter's lines have begun so far.
    let (mut name, mut is_numbered) = (None, false);
    for line in text.split_inclusive('\n') {
        let line_start = end;
        end += line.len();
        let next_verse_is_first = || pattern!(r"\A\s*(?:1:)?1\b").is_match(&text[end..]);
        let heading = place.after_heading(line, previous.trim().is_empty() || next_verse_is_first());
        // The books of Samuel are "otherwise called" the books of the Kings.
        let heading = heading.filter(|_| !text[start..line_start].trim_end().ends_with("Called:"));
        let cited = citation(line)
            .filter(|cited| heading.is_none() && (cited.name.is_none() || name.is_some() || !is_numbered));
        let next = match &cited {
            Some(cited) => place.after_citation(cited, name),
            None if heading.is_some() => heading,
            None if is_numbered && starts_first_verse(line) => {
                Some(Place { chapter: None, opening_verse: None, ..place })
            }
            None => None,
        };
        if let Some(next) = next {
            // Unnumbered lines before a chapter's first number, such as a title, stay with it.
            if is_numbered || heading.is_some() {
                chapters.push(Chapter { place, text: &text[start..line_start] });
                start = if heading.is_some() { end } else { line_start };
            }
            (place, name, is_numbered) = (next, None, false);
        }
        if heading.is_some() {
            changes.note("Moved headings into the labels", line.trim(), "");
        } else {
            name = cited.as_ref().and_then(|cited| cited.name).or(name);
            is_numbered |=
                cited.is_some() || line.trim_start().trim_start_matches('[').starts_with(char::is_numeric);
        }
        previous = line;
    }
    chapters.push(Chapter { place, text: &text[start..] });
    chapters.retain(|chapter| !chapter.text.trim().is_empty());
    chapters
}

fn starts_first_verse(line: &str) -> bool {
    pattern!(r"^\s*(?:\[1\]|1(?:[–-][0-9]+)?\.?\s+\p{Lu}|¹[^⁰¹²³⁴-⁹])").is_match(line)
}
