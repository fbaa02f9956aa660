//! Builds a corpus from a list of Project Gutenberg books: a sample of each, with the labels of its line.

use crate::changes::{Changes, excerpt};
use crate::jsonl::each_object;
use crate::label::{is_key, set_label};
use crate::passage::Passage;
use crate::{Import, gutenberg, pattern};
use anyhow::{Context, Result, ensure};
use routescope_shared::format::{counted, grouped};
use routescope_shared::import::{Change, Format, ImportOptions};
use routescope_shared::relay::Layout;
use serde::Deserialize;
use serde_json::{Map, Value};
use std::time::Duration;

/// Discovery and confirmation books in prose and verse, religious and secular.
pub const STUDY: &str = include_str!("../recipes/study.jsonl");

/// Shorter passages are mostly title pages, captions and scraps between quotations.
const LEAST_CHARACTERS: usize = 300;
/// The pause between downloads that Project Gutenberg asks of programs.
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
struct Book {
    number: u32,
    passages: usize,
    layout: Layout,
    /// Takes only passages with digits, or only those without.
    digits: Option<bool>,
    /// The part of the book to take from, as shares of its length.
    within: Option<[f64; 2]>,
    /// For scripture that is printed with a paragraph for each verse.
    #[serde(default)]
    paragraphs_as_lines: bool,
    #[serde(flatten)]
    labels: Map<String, Value>,
}

/// One import for each line of the recipe. A book with too few fitting passages gives what it has, even
/// none, and says so in its changes. `progress` gets the books done and their total; its error stops the build.
pub fn build(
    recipe: &str,
    mirror: &str,
    mut progress: impl FnMut(u64, u64) -> Result<()>,
) -> Result<Vec<Import>> {
    let books = parse(recipe).context("cannot read the recipe")?;
    let options =
        ImportOptions { format: Some(Format::Gutenberg), drop_verse_numbers: true, ..Default::default() };
    let mut imports = Vec::new();
    progress(0, books.len() as u64)?;
    for parts in books.chunk_by(|a, b| a.number == b.number) {
        if mirror == gutenberg::DEFAULT_MIRROR && !imports.is_empty() {
            std::thread::sleep(PAUSE);
        }
        let whole = crate::read(&gutenberg::fetch(parts[0].number, mirror)?, &options)?;
        imports.extend(parts.iter().map(|book| sample(book, &whole)));
        progress(imports.len() as u64, books.len() as u64)?;
    }
    Ok(imports)
}

fn parse(recipe: &str) -> Result<Vec<Book>> {
    each_object(recipe, |line| {
        let line = line.into_iter().map(|(key, value)| (key.trim().to_lowercase(), value)).collect();
        let book: Book = serde_json::from_value(Value::Object(line))?;
        let [from, to] = book.within.unwrap_or([0.0, 1.0]);
        ensure!(book.passages > 0, "\"passages\" must be at least 1");
        ensure!(0.0 <= from && from < to && to <= 1.0, "\"within\" must be two rising shares from 0 to 1");
        ensure!(!book.labels.keys().any(|key| is_key(key, "text")), "a label cannot be named \"text\"");
        Ok(book)
    })
}

fn sample(book: &Book, whole: &Import) -> Import {
    let has_digits = |passage: &Passage| passage.text.contains(char::is_numeric);
    let printed_as = if book.paragraphs_as_lines { Layout::Prose } else { book.layout };
    let mut fitting = body(&whole.passages, book.within.unwrap_or([0.0, 1.0]));
    fitting.retain(|passage| {
        passage.label("layout").as_deref() == Some(printed_as.name())
            && passage.text.chars().count() >= LEAST_CHARACTERS
            && book.digits.is_none_or(|wanted| wanted == has_digits(passage))
            && (!book.paragraphs_as_lines || passage.text.matches("\n\n").count() >= 2)
    });
    let count = book.passages.min(fitting.len());
    // The middle of each of `count` equal stretches.
    let chosen = (0..count).map(|index| fitting[(2 * index + 1) * fitting.len() / (2 * count)]);

    let mut changes = Changes(whole.changes.clone());
    let passages: Vec<Passage> = chosen
        .map(|original| {
            let mut passage = original.clone();
            if book.paragraphs_as_lines {
                passage.text = original.text.replace("\n\n", "\n");
                changes.note("Set each paragraph as a line of verse", &original.text, &passage.text);
            }
            passage.labels.extend(book.labels.clone());
            set_label(&mut passage.labels, "layout", book.layout.name());
            set_label(&mut passage.labels, "digits", has_digits(original));
            set_label(&mut passage.labels, "source", format!("Project Gutenberg {}", book.number));
            passage
        })
        .collect();
    let left_out = whole.passages.iter().find(|old| passages.iter().all(|new| new.text != old.text));
    let taken = counted(count as u64, &format!("{} passage", book.layout.name()));
    changes.0.push(Change {
        description: if count < book.passages {
            format!("Found only {taken} in the book's body, of the {} wanted", grouped(book.passages as u64))
        } else {
            format!("Sampled {taken} evenly from the book's body, and left out the rest")
        },
        count: (whole.passages.len() - count) as u64,
        before: left_out.map_or_default(|passage| excerpt(&passage.text, 0)),
        after: String::new(),
    });
    Import { source: whole.source.clone(), format: whole.format, passages, changes: changes.0 }
}

/// The passages that are the work itself, as far as the headings tell.
fn body(passages: &[Passage], [from, to]: [f64; 2]) -> Vec<&Passage> {
    let front = pattern!(
        r"(?i)\b(?:preface|foreword|introduction|introductory note|contents|dedication|advertisement|memoir|transcriber)"
    );
    let back = pattern!(r"(?i)\b(?:(?:foot|end)?notes|index|appendix|glossary|bibliography|errata)\b");
    let sections: Vec<String> =
        passages.iter().map(|passage| passage.label("section").unwrap_or_default()).collect();
    let count = passages.len();
    // Front and back matter have headings of their own inside, so all before or after them goes too.
    // Footnotes, and notes that recur, lie between the chapters.
    let start =
        sections[..count / 5].iter().rposition(|section| front.is_match(section)).map_or(0, |at| at + 1);
    let ends_body = |section: &String| {
        let runs = sections.chunk_by(|a, b| a == b).filter(|run| &run[0] == section);
        back.is_match(section) && !is_key(section, "footnotes") && runs.count() == 1
    };
    let end = (count / 3..count).find(|&at| ends_body(&sections[at])).unwrap_or(count);

    let total: usize = passages.iter().map(|passage| passage.text.len()).sum();
    let mut offset = 0;
    let is_body = |&(at, passage): &(usize, &Passage)| {
        let share = offset as f64 / total as f64;
        offset += passage.text.len();
        (start..end).contains(&at)
            && (from..to).contains(&share)
            && !front.is_match(&sections[at])
            && !back.is_match(&sections[at])
    };
    passages.iter().enumerate().filter(is_body).map(|(_, passage)| passage).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn the_study_has_every_cell_in_both_sets_and_no_book_in_both() {
        let books = parse(STUDY).unwrap();
        let numbers = ["discovery", "confirmation"].map(|set| {
            let books: Vec<_> = books.iter().filter(|book| book.labels["set"] == set).collect();
            for (layout, religious) in [Layout::Verse, Layout::Prose]
                .into_iter()
                .flat_map(|layout| [(layout, true), (layout, false)])
            {
                let in_cell = |book: &&&Book| book.layout == layout && book.labels["religious"] == religious;
                assert!(books.iter().filter(in_cell).count() >= 4);
            }
            books.iter().map(|book| book.number).collect::<BTreeSet<_>>()
        });
        assert!(numbers[0].is_disjoint(&numbers[1]));
    }
}
