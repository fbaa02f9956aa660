//! `routescope deck`.

use super::options::Options;
use crate::terminal::printable;
use anyhow::Result;
use clap::Subcommand;
use routescope_lab::publish::Audience;
use routescope_shared::deck::DeckId;
use routescope_shared::format::counted;
use routescope_shared::report::{ReportId, Standing};
use serde_json::json;
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Decks {
    /// List the decks
    List,
    /// Draft a deck from reports: the question, the findings, the controls and the corrections
    Draft {
        /// [default: the model's current reports]
        reports: Vec<ReportId>,
    },
    /// Write a folder whose index.html presents the deck, with no server and no network
    Export {
        deck: DeckId,
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// Keep the slides that have the lab's own text or unpublished results. The folder is then for the lab only
        #[arg(long)]
        private: bool,
    },
    /// Delete a deck
    Delete { deck: DeckId },
}

impl Decks {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = options.existing_lab()?;
        let describe = |id| {
            let deck = lab.deck(id)?;
            let line =
                format!("{id}: {} ({})", printable(&deck.title), counted(deck.slides.len() as u64, "slide"));
            anyhow::Ok((line, json!({ "id": id, "title": deck.title, "slides": deck.slides.len() })))
        };
        match self {
            Self::List => {
                let (lines, decks): (Vec<_>, Vec<_>) =
                    lab.decks()?.into_iter().map(|own| describe(own.0)).collect::<Result<_>>()?;
                options.print_list(&lines.join("\n"), "This lab has no decks.", &json!({ "decks": decks }))
            }
            Self::Draft { mut reports } => {
                if reports.is_empty() {
                    let model = options.browsed_model(&lab)?;
                    let current = lab
                        .reports()?
                        .into_iter()
                        .filter(|own| own.model == model && own.standing == Standing::Current);
                    reports.extend(current.map(|own| own.id));
                }
                let (line, deck) = describe(lab.draft_deck(&reports)?)?;
                options.print(&format!("Drafted deck {line}."), &deck)
            }
            Self::Export { deck, folder, private } => {
                let advice = if private {
                    "Open its index.html, and keep it in the lab."
                } else {
                    "Open its index.html."
                };
                super::publish::write(options, Audience::Deck { id: deck, is_lab: private }, &folder, advice)
            }
            Self::Delete { deck } => {
                lab.delete_deck(deck)?;
                options.print(&format!("Deleted deck {deck}."), &json!({ "deleted": deck }))
            }
        }
    }
}
