//! From a document to its passages.

use crate::files::{check_size, decode};
use crate::intake::{Intake, Unit};
use crate::passage::{Passage, with_line_feeds};
use crate::{gutenberg, jsonl, labels, parallel, pattern, scripture, table};
use anyhow::{Context, Result, ensure};
use routescope_shared::import::{Change, Document, Format, ImportOptions};

/// How much of a document is looked at to tell its format.
const OPENING_BYTES: usize = 32 << 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    /// The document's name.
    pub source: String,
    pub format: Format,
    pub passages: Vec<Passage>,
    /// Every change to the text except its line ends.
    pub changes: Vec<Change>,
}

pub fn read(document: &Document, options: &ImportOptions) -> Result<Import> {
    let intake = Intake::new(options)?;
    read_into(document, intake).with_context(|| format!("cannot read {}", document.name))
}

/// With line feeds for line ends.
pub fn text_of(document: &Document) -> Result<String> {
    check_size(document.bytes.len() as u64)?;
    let text = with_line_feeds(&decode(&document.bytes)?);
    ensure!(!text.trim().is_empty(), "it is empty");
    Ok(text)
}

fn read_into(document: &Document, mut intake: Intake) -> Result<Import> {
    let text = text_of(document)?;
    let (name, by_ending) = split_ending(&document.name);
    let opening = &text[..text.floor_char_boundary(OPENING_BYTES)];
    let format = intake.options.format.unwrap_or_else(|| detect(opening, name, by_ending, &intake.options));
    match format {
        Format::Text => intake.add(&text, labels! { "title": name, "work": name }, Unit::Document),
        Format::JsonLines => jsonl::read(&text, &mut intake),
        Format::Table => table::read(&text, &mut intake),
        Format::Gutenberg => gutenberg::read(&text, name, &mut intake),
        Format::Scripture => scripture::read(&text, name, &mut intake),
        Format::Parallel => parallel::read(&text, &mut intake),
    }?;
    ensure!(!intake.passages.is_empty(), "it holds no passages");
    Ok(Import { source: document.name.clone(), format, passages: intake.passages, changes: intake.changes.0 })
}

/// A name without its ending, and the format that the ending stands for.
pub(crate) fn split_ending(name: &str) -> (&str, Option<Format>) {
    let split = name.rsplit_once('.').and_then(|(stem, ending)| Some((stem, Some(ending.parse().ok()?))));
    split.unwrap_or((name, None))
}

fn detect(opening: &str, name: &str, by_ending: Option<Format>, options: &ImportOptions) -> Format {
    if by_ending == Some(Format::Table) {
        Format::Table
    } else if by_ending == Some(Format::JsonLines)
        || pattern!(r#"\A\s*\[?\s*\{\s*"[^"]*"\s*:"#).is_match(opening)
    {
        if parallel::is_parallel(opening) { Format::Parallel } else { Format::JsonLines }
    } else if gutenberg::is_book(opening) {
        Format::Gutenberg
    } else if table::is_table(opening, options.text_column.as_deref()) {
        Format::Table
    } else if scripture::is_scripture(opening, name, &options.labels) {
        Format::Scripture
    } else {
        Format::Text
    }
}
