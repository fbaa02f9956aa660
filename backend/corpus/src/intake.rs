//! What happens to text after any reader: options are applied, and long text is cut.

use crate::changes::Changes;
use crate::label::{is_key, label, set_label, typed_value};
use crate::passage::{Passage, verses_of};
use crate::{Reference, cut};
use anyhow::{Result, ensure};
use routescope_shared::format::grouped;
use routescope_shared::import::ImportOptions;
use routescope_shared::relay::relay;
use routescope_shared::text::MAX_TEXT_BYTES;
use routescope_shared::verses::Verse;
use serde_json::{Map, Value};
use std::ops::Range;

/// Cutting at the best boundary below this gives passages of about 1,000 characters.
const PASSAGE_CHARACTERS: usize = 1_200;
const MAX_PASSAGES: usize = 500_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Running text, which is cut and trimmed.
    Document,
    /// A passage as its author chose it.
    Record,
}

pub struct Intake {
    pub options: ImportOptions,
    pub changes: Changes,
    pub passages: Vec<Passage>,
}

impl Intake {
    pub fn new(options: &ImportOptions) -> Result<Self> {
        ensure!(options.passage_characters != Some(0), "a passage needs at least 1 character");
        for key in options.labels.keys() {
            ensure!(!is_key(key, "text") && !key.trim().is_empty(), "a label cannot be named {key:?}");
        }
        Ok(Self { options: options.clone(), changes: Changes::default(), passages: Vec::new() })
    }

    /// Adds a text whose verses, if it has any, are in its labels.
    pub fn add(&mut self, text: &str, labels: Map<String, Value>, unit: Unit) -> Result<()> {
        self.add_verses(text, &verses_of(text, &labels), labels, unit)
    }

    pub fn add_verses(
        &mut self,
        text: &str,
        verses: &[Verse],
        mut labels: Map<String, Value>,
        unit: Unit,
    ) -> Result<()> {
        ensure!(!text.trim().is_empty(), "the text is empty");
        // An export writes the text under this key.
        if let Some(other) = label(&labels, "text") {
            self.changes.note("Renamed a label", "text", "other_text");
            set_label(&mut labels, "text", Value::Null);
            set_label(&mut labels, "other_text", other);
        }
        for (key, value) in &self.options.labels {
            set_label(&mut labels, key, typed_value(value));
        }
        let (text, verses) = &self.without_numbers(text, verses);
        let limit = self.options.passage_characters.map(|limit| limit.min(MAX_TEXT_BYTES / 4));
        if unit == Unit::Record && limit.is_none_or(|limit| text.chars().nth(limit).is_none()) {
            return self.push(text, verses, labels);
        }

        let pieces: Vec<_> =
            cut::pieces(text, verses, limit.unwrap_or(PASSAGE_CHARACTERS)).take(MAX_PASSAGES + 1).collect();
        self.note_cuts(text, &pieces);
        // Each piece gets its own.
        if !verses_of(text, &labels).is_empty() {
            set_label(&mut labels, "verses", Value::Null);
        }
        for (index, piece) in pieces.iter().enumerate() {
            let (verses, mut labels) = (verses_within(text, verses, piece), labels.clone());
            if pieces.len() > 1 {
                label_part(&mut labels, &verses, index + 1);
            }
            self.push(&text[piece.clone()], &verses, labels)?;
        }
        Ok(())
    }

    fn push(&mut self, text: &str, verses: &[Verse], labels: Map<String, Value>) -> Result<()> {
        ensure!(
            self.passages.len() < MAX_PASSAGES,
            "it makes over {} passages",
            grouped(MAX_PASSAGES as u64)
        );
        let passage = if verses.is_empty() {
            Passage::new(text, labels)
        } else {
            Passage::with_verses(text, verses, labels)
        };
        self.passages.push(passage?);
        Ok(())
    }

    fn without_numbers(&mut self, text: &str, verses: &[Verse]) -> (String, Vec<Verse>) {
        let (bare, moved) = relay(text, verses, None, self.options.drop_verse_numbers.then_some(false));
        let mut starts = [0, 0];
        for (old, new) in verses.iter().zip(&moved) {
            let ends = [old.span[1] as usize, new.span[1] as usize];
            let (before, after) = (&text[starts[0]..ends[0]], &bare[starts[1]..ends[1]]);
            self.changes.note("Dropped verse numbers", before.trim_start(), after.trim_start());
            starts = ends;
        }
        (bare, moved)
    }

    fn note_cuts(&mut self, text: &str, pieces: &[Range<usize>]) {
        let ends = [0].into_iter().chain(pieces.iter().map(|piece| piece.end));
        let starts = pieces.iter().map(|piece| piece.start).chain([text.len()]);
        for (end, start) in ends.zip(starts) {
            let (description, cut) = if end == 0 || start == text.len() {
                ("Trimmed white space at the start or end", "")
            } else {
                ("Cut into passages, without the white space at each cut", " ✂ ")
            };
            self.changes.note_at(description, text, end..start, cut);
        }
    }
}

/// The verses, or the parts of them, that lie in a piece of the text.
fn verses_within(text: &str, verses: &[Verse], piece: &Range<usize>) -> Vec<Verse> {
    let clip = |verse: &Verse| {
        let [start, end] = verse.span.map(|byte| (byte as usize).clamp(piece.start, piece.end));
        let span = [start, end].map(|byte| (byte - piece.start) as u32);
        (!text[start..end].trim().is_empty()).then_some(Verse { span, ..*verse })
    };
    let from = verses.partition_point(|verse| verse.span[1] as usize <= piece.start);
    verses[from..].iter().take_while(|verse| (verse.span[0] as usize) < piece.end).filter_map(clip).collect()
}

/// Tells a piece from its siblings: by its verses if it has a reference, or else by its number.
fn label_part(labels: &mut Map<String, Value>, verses: &[Verse], part: usize) {
    let whole = label(labels, "ref").unwrap_or_default();
    let narrowed = whole.parse::<Reference>().ok().filter(|_| !verses.is_empty());
    let narrowed = narrowed.map(|reference| reference.covering(verses).to_string());
    let title = label(labels, "title").map(|title| match (&narrowed, title.strip_prefix(&whole)) {
        (Some(narrowed), Some(rest)) => format!("{narrowed}{rest}"),
        _ => format!("{title}, part {part}"),
    });
    set_label(labels, "title", title);
    if narrowed.is_some() {
        set_label(labels, "ref", narrowed);
    } else if label(labels, "part").is_none() {
        set_label(labels, "part", part);
    }
}
