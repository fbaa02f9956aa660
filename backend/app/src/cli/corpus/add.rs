//! `routescope corpus add` and `routescope corpus build`.

use super::key_and_value;
use crate::cli::options::Options;
use crate::cli::{metered, text_in};
use crate::terminal::printable;
use anyhow::{Context, Result};
use clap::Args;
use routescope_corpus::{Import, documents, gutenberg, recipe};
use routescope_lab::{Lab, imports};
use routescope_shared::corpus::ImportRecord;
use routescope_shared::format::{counted, grouped};
use routescope_shared::import::{Document, Format, ImportOptions};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Add {
    #[arg(required = true, value_name = "FILE|FOLDER|gutenberg:NUMBER")]
    sources: Vec<String>,
    #[command(flatten)]
    target: Target,
    /// text, jsonl, table, gutenberg, scripture or parallel [default: by name and content]
    #[arg(long)]
    format: Option<Format>,
    /// Cut anything longer [default: documents near 1,000; records are not cut]
    #[arg(long, value_name = "N")]
    passage_characters: Option<usize>,
    /// Take verse numbers out of the text
    #[arg(long)]
    drop_verse_numbers: bool,
    /// The column or key that holds the text
    #[arg(long, value_name = "NAME")]
    text_column: Option<String>,
    /// A label for every passage
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,
}

#[derive(Args)]
pub struct Build {
    /// [default: the study corpus]
    recipe: Option<PathBuf>,
    #[command(flatten)]
    target: Target,
}

#[derive(Args)]
struct Target {
    /// The corpus to add to
    #[arg(long, required_unless_present = "preview")]
    name: Option<String>,
    /// Show the changes and some passages, and store nothing
    #[arg(long)]
    preview: bool,
}

impl Add {
    pub fn run(self, options: &Options) -> Result<()> {
        let Self { sources, target, format, passage_characters, drop_verse_numbers, text_column, label } =
            self;
        let reading = ImportOptions {
            format,
            passage_characters,
            drop_verse_numbers,
            text_column,
            labels: label.into_iter().collect(),
        };
        let mut read = Vec::new();
        for source in sources {
            for document in documents_of(&source)? {
                read.push(routescope_corpus::read(&document, &reading)?);
            }
        }
        target.take(&read, false, options)
    }
}

fn documents_of(source: &str) -> Result<Vec<Document>> {
    if let Some(number) = source.strip_prefix("gutenberg:") {
        let number =
            number.parse().ok().with_context(|| format!("{source:?} does not end in a book's number"))?;
        return Ok(vec![gutenberg::fetch(number, &gutenberg::mirror())?]);
    }
    let documents = documents(Path::new(source))?;
    documents.skipped.iter().for_each(|reason| eprintln!("Skipped: {reason}."));
    Ok(documents.found)
}

impl Build {
    pub fn run(self, options: &Options) -> Result<()> {
        let own = self.recipe.as_deref().map(text_in).transpose()?;
        let read = metered(|report| imports::follow_recipe(own.as_deref().unwrap_or(recipe::STUDY), report))?;
        self.target.take(&read, true, options)
    }
}

impl Target {
    fn take(self, read: &[Import], is_public: bool, options: &Options) -> Result<()> {
        let preview = imports::preview(read);
        let records: String = preview.records.iter().map(describe).collect();
        let Some(name) = self.name.filter(|_| !self.preview) else {
            let samples: String = preview
                .samples
                .iter()
                .map(|(labels, text)| format!("\n{labels:?}\n{}\n", printable(text)))
                .collect();
            return options.print(&format!("{records}{samples}\nNothing was stored."), &json!(preview));
        };
        let added = Lab::open(&options.lab)?.add_imports(&name, read, is_public)?;
        let (added, known) = (added.new, added.passages.len() - added.new);
        let remark =
            if known > 0 { format!("; it had {} already", grouped(known as u64)) } else { String::new() };
        let text = format!("{records}Added {} to {name}{remark}.", counted(added as u64, "passage"));
        options.print(
            &text,
            &json!({ "name": name, "added": added, "known": known, "imports": preview.records }),
        )
    }
}

fn describe(record: &ImportRecord) -> String {
    let (passages, digits) = (counted(record.passages, "passage"), counted(record.counts.digits, "digit"));
    let changes = record.changes.iter().map(|change| {
        format!(
            "  {} ({}): {:?} -> {:?}\n",
            change.description,
            grouped(change.count),
            change.before,
            change.after
        )
    });
    let changes = if record.changes.is_empty() {
        "  The text is unchanged.\n".into()
    } else {
        changes.collect::<String>()
    };
    format!("{} ({}): {passages}, {digits}\n{changes}", printable(&record.source), record.format.label())
}
