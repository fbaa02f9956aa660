//! `routescope claim`.

use super::options::Options;
use super::report;
use anyhow::{Result, ensure};
use clap::{Subcommand, ValueEnum};
use routescope_lab::PendingFile;
use routescope_shared::claim::{ClaimId, ClaimView, Review, Step};
use routescope_shared::report::ReportId;
use serde_json::{Value, json};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Claims {
    /// List the claims, each with its evidence and history
    List,
    /// Draft a claim
    Add {
        statement: String,
        #[arg(long)]
        author: String,
        /// The reports that it rests on, such as 3,5
        #[arg(long, value_delimiter = ',', value_name = "REPORTS")]
        evidence: Vec<ReportId>,
    },
    /// Change a claim's wording or evidence. One that is past its draft returns to review
    Edit {
        id: ClaimId,
        #[arg(long, required_unless_present = "evidence")]
        statement: Option<String>,
        #[arg(long, value_delimiter = ',', value_name = "REPORTS")]
        evidence: Option<Vec<ReportId>>,
    },
    /// Send a draft for review
    Submit { id: ClaimId },
    /// Write a ZIP archive for an outside reviewer, with the claim and all its evidence
    Packet { id: ClaimId, file: PathBuf },
    /// Record a reviewer's answer
    Review {
        id: ClaimId,
        answer: Answer,
        /// Someone other than the author
        #[arg(long)]
        reviewer: String,
        #[arg(long)]
        notes: String,
        /// The version that the reviewer saw, as their packet says
        #[arg(long = "of-version", default_value_t = 1, value_name = "N")]
        of_version: u32,
        /// As 2031-01-31 [default: today]
        #[arg(long)]
        date: Option<String>,
    },
    /// Publish a reviewed claim
    Publish { id: ClaimId },
    /// Retract a claim. It stays in the ledger with the reason
    Retract {
        id: ClaimId,
        #[arg(long)]
        reason: String,
    },
    /// Delete a draft that has never been in review
    Delete { id: ClaimId },
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Answer {
    Accept,
    /// The claim becomes a draft again
    AskForChanges,
}

impl Claims {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = options.existing_lab()?;
        let take = |id, step| lab.move_claim(id, step).map(|()| id);
        let id = match self {
            Self::List => {
                let claims = lab.claims()?;
                let text = Vec::from_iter(claims.iter().map(entry)).join("\n\n");
                let json = json!({ "claims": Vec::from_iter(claims.iter().map(record)) });
                return options.print_list(&text, "This lab has no claims.", &json);
            }
            Self::Delete { id } => {
                lab.delete_claim(id)?;
                return options.print(&format!("Deleted claim {id}."), &json!({ "deleted": id }));
            }
            Self::Packet { id, file } => {
                ensure!(!file.exists(), "{} exists already", file.display());
                PendingFile::new(&file)?.write(&lab.review_packet(id)?)?;
                id
            }
            Self::Add { statement, author, evidence } => lab.add_claim(&author, &statement, evidence)?,
            Self::Edit { id, statement, evidence } => {
                let now = lab.claim(id)?.claim.now().clone();
                let (statement, evidence) =
                    (statement.unwrap_or(now.statement), evidence.unwrap_or(now.evidence));
                take(id, Step::Edit { statement, evidence })?
            }
            Self::Submit { id } => take(id, Step::Submit)?,
            Self::Review { id, answer, reviewer, notes, of_version: version, date } => take(
                id,
                Step::Review(Review { reviewer, date, accepts: answer == Answer::Accept, notes, version }),
            )?,
            Self::Publish { id } => take(id, Step::Publish)?,
            Self::Retract { id, reason } => take(id, Step::Retract { reason })?,
        };
        lab.claim(id).and_then(|view| options.print(&entry(&view), &record(&view)))
    }
}

fn entry(ClaimView { id, claim, evidence }: &ClaimView) -> String {
    let now = claim.now();
    let head = format!(
        "Claim {id}, version {}, {}: {}",
        now.version,
        now.state.label().to_uppercase(),
        now.statement
    );
    let history = claim.history.iter().map(|event| format!("{} {}. {}", event.date, event.what, event.notes));
    let lines =
        evidence.iter().map(report::entry).chain(history).map(|line| format!("\n  {}", line.trim_end()));
    head + &lines.collect::<String>()
}

fn record(ClaimView { id, claim, .. }: &ClaimView) -> Value {
    let now = claim.now();
    json!({
        "claim": id,
        "author": claim.author,
        "state": now.state,
        "version": now.version,
        "statement": now.statement,
        "evidence": now.evidence,
        "history": claim.history,
    })
}
