//! `routescope corpus`.

mod add;

use super::options::Options;
use add::{Add, Build};
use anyhow::Result;
use clap::{Args, Subcommand};
use routescope_corpus::jsonl;
use routescope_lab::Lab;
use routescope_shared::corpus::{CorpusSummary, Passages};
use routescope_shared::filter::Filter;
use routescope_shared::format::{counted, grouped};
use serde_json::json;
use std::io::{BufWriter, Write};

#[derive(Subcommand)]
pub enum Corpus {
    /// Add text, tables, JSON Lines, scripture or Project Gutenberg books to a corpus
    Add(Add),
    /// Download the books of a recipe, and sample passages from them
    Build(Build),
    /// Print a corpus as JSON Lines
    Export { name: String },
    /// List the corpora, and how much of each is captured
    List,
    /// Set a label on passages. An empty value removes it
    Relabel {
        #[command(flatten)]
        selection: Selection,
        #[arg(value_name = "KEY=VALUE", value_parser = key_and_value)]
        label: (String, String),
    },
    /// Let passages be published: their text, labels and routing
    Public(Selection),
    /// Keep passages to the lab again. The next `publish` removes them from a site
    Private(Selection),
    /// Delete a corpus, or some of its passages, with their captures
    Delete(Selection),
}

#[derive(Args)]
pub struct Selection {
    name: String,
    /// Only the passages with this label
    #[arg(long = "where", value_name = "KEY=VALUE", value_parser = key_and_value)]
    labels: Vec<(String, String)>,
    /// Only the passages that have these words
    #[arg(long, value_name = "WORDS", default_value = "")]
    search: String,
}

impl Selection {
    fn passages(self, lab: &Lab) -> Result<Passages> {
        Ok(Passages::Matching(
            lab.existing_corpus(&self.name)?,
            Filter { search: self.search, labels: self.labels.into_iter().collect() },
        ))
    }
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("it needs the form KEY=VALUE")?;
    Ok((key.trim().into(), value.trim().into()))
}

impl Corpus {
    pub fn run(self, options: &Options) -> Result<()> {
        let report = |verb: &str, count: usize| {
            options.print(
                &format!("{verb} {}.", counted(count as u64, "passage")),
                &json!({ "passages": count }),
            )
        };
        let mark = |selection: Selection, is_public| {
            let lab = options.existing_lab()?;
            lab.mark_passages(&selection.passages(&lab)?, is_public)
        };
        match self {
            Self::Public(selection) => report("Made public:", mark(selection, true)?),
            Self::Private(selection) => report("Kept to the lab:", mark(selection, false)?),
            Self::Add(command) => command.run(options),
            Self::Build(command) => command.run(options),
            Self::Export { name } => export(&options.existing_lab()?, &name),
            Self::List => list(options),
            Self::Relabel { selection, label: (key, value) } => {
                let lab = options.existing_lab()?;
                report("Relabelled", lab.relabel(&selection.passages(&lab)?, &key, &value)?)
            }
            Self::Delete(selection) => {
                let lab = options.existing_lab()?;
                report("Deleted", lab.delete(&selection.passages(&lab)?)?)
            }
        }
    }
}

fn export(lab: &Lab, name: &str) -> Result<()> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    for passage in lab.passages(lab.existing_corpus(name)?)? {
        writeln!(out, "{}", jsonl::line(&passage))?;
    }
    Ok(out.flush()?)
}

fn list(options: &Options) -> Result<()> {
    let lab = options.existing_lab()?;
    let corpora = lab.corpora(lab.latest_model(Some(&options.browsed_model(&lab)?))?.as_ref())?;
    let line = |corpus: &CorpusSummary| {
        let (captured, rejected) = (grouped(corpus.captured), grouped(corpus.rejected));
        let holdings = match &corpus.imported {
            Some(origin) => format!("{} ({origin}, of {})", corpus.holdings(), origin.model),
            None => {
                format!("{}, {captured} captured, {rejected} rejected", counted(corpus.passages, "passage"))
            }
        };
        let public = (corpus.public > 0).then(|| format!(", {} public", grouped(corpus.public)));
        format!("{}: {holdings}{}", corpus.name, public.unwrap_or_default())
    };
    let text = Vec::from_iter(corpora.iter().map(line)).join("\n");
    options.print_list(&text, "This lab has no corpora.", &json!({ "corpora": corpora }))
}
