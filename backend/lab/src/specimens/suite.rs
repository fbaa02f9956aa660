//! The prompts that specimens answer: the model-written suite, or a user's own.

use anyhow::Result;
use routescope_corpus::{Passage, jsonl};
use routescope_shared::import::{Document, Format, ImportOptions};
use routescope_shared::specimens::Prompt;
use routescope_shared::text::MAX_TEXT_BYTES;

/// The unsteered answers to these are the reference text. None is in the suite.
pub const REFERENCE_PROMPTS: [&str; 5] = [
    "Why do leaves change colour in autumn?",
    "Tell a short story about a lighthouse keeper.",
    "How do I cook rice on a stove?",
    "Write a Python function that counts the vowels in a string.",
    "I have a job interview tomorrow and I feel nervous. What should I do?",
];

pub fn starter_suite() -> Vec<Prompt> {
    let passages =
        jsonl::parse(include_str!("../../starter/prompts.jsonl")).expect("the starter suite is valid");
    passages.iter().map(prompt).collect()
}

/// A table or JSON Lines with `prompt` and any `category`, or plain text with a prompt a line.
pub fn read_suite(document: &Document) -> Result<Vec<Prompt>> {
    let read = |format| {
        // The longest passages, so that no line is cut in two.
        let (text_column, passage_characters) = (Some("prompt".into()), Some(MAX_TEXT_BYTES));
        routescope_corpus::read(
            document,
            &ImportOptions { format, text_column, passage_characters, ..ImportOptions::default() },
        )
    };
    let import = read(None)?;
    if matches!(import.format, Format::Table | Format::JsonLines) {
        return Ok(import.passages.iter().map(prompt).collect());
    }
    // Numbered prompts are not verses.
    let import = read(Some(Format::Text))?;
    let lines = import
        .passages
        .iter()
        .flat_map(|own| own.text.lines())
        .map(str::trim)
        .filter(|line| !line.is_empty());
    Ok(lines.map(|line| Prompt { category: String::new(), text: line.into() }).collect())
}

fn prompt(passage: &Passage) -> Prompt {
    Prompt {
        category: passage.label("category").unwrap_or_default().trim().to_lowercase(),
        text: passage.text.trim().into(),
    }
}
