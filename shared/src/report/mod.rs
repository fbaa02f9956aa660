//! What an experiment found. Pages, the terminal and exported files all show this one value.

mod finding;
mod plot;

pub use finding::{Finding, NO_VERDICT, Unit};
pub use plot::{Plot, PlotRow};

use crate::api::Manifest;
use crate::experiment::Experiment;
use crate::ids::ExpertId;
use crate::profile::Context;
use crate::table::Table;
use crate::verdict::{Estimate, Verdict};
use serde::{Deserialize, Serialize};

pub type ReportId = i64;

/// The name of the plot that has a row for each work.
pub const WORKS_SECTION: &str = "works";
/// The id of the card that has the verdicts.
pub const FINDINGS_PART: &str = "findings";

pub const DEMONSTRATION: &str =
    "A demonstration: this result rests on model-written text, and says little about text that people wrote.";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub question: String,
    pub findings: Vec<Finding>,
    /// What was left out, and why.
    pub notes: Vec<String>,
    /// Whether any passage is model-written.
    pub is_demonstration: bool,
    /// Those that were found, or else the group's.
    pub experts: Vec<ExpertId>,
    /// Of the passages as they are stored.
    pub tokens: u64,
    pub sections: Vec<Section>,
    /// The name of each table that is too long for the page, and what a row of it is.
    pub downloads: Vec<(String, String)>,
    pub manifest: RunManifest,
}

/// Everything that decides a report.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunManifest {
    pub experiment: Experiment,
    pub model: Manifest,
    pub release: String,
    /// A hash of the texts and labels that were read.
    pub inputs: String,
    /// A hash of the findings and of the page's numbers.
    pub result: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    /// Of its files and its anchor.
    pub name: String,
    pub title: String,
    pub caption: String,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    Plot(Plot),
    Table(Table),
    Contexts(Vec<Excerpts>),
}

/// Places in the text that have something in common, such as the token that fired.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Excerpts {
    pub heading: String,
    pub remark: String,
    pub experts: Vec<ExpertId>,
    pub contexts: Vec<Context>,
}

/// `api/reports` is a list of these, newest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportSummary {
    pub id: ReportId,
    pub date: String,
    pub model: String,
    pub experiment: Experiment,
    /// Each finding's name and verdict.
    pub verdicts: Vec<(String, Verdict)>,
    pub is_demonstration: bool,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Current,
    /// Its passages or their labels have changed since.
    Outdated,
    /// The same experiment later gave this other report.
    Replaced(ReportId),
}

/// `api/reports/{id}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReportView {
    pub summary: ReportSummary,
    pub report: Report,
    /// An earlier report that differs only in its smallest effect, which this one may have been tuned to.
    pub tried_before: Option<ReportId>,
}

impl ReportView {
    /// What a reader must know before the findings.
    pub fn cautions(&self) -> Vec<String> {
        let standing = match self.summary.standing {
            Standing::Current => None,
            Standing::Outdated => {
                Some("Its passages or their labels have changed since. Run it again.".into())
            }
            Standing::Replaced(id) => {
                Some(format!("A later run of this experiment replaces it: report {id}."))
            }
        };
        let demonstration = self.report.is_demonstration.then(|| DEMONSTRATION.into());
        [standing, self.tuning_caution(), demonstration].into_iter().flatten().collect()
    }

    pub fn tuning_caution(&self) -> Option<String> {
        let id = self.tried_before?;
        Some(format!(
            "Its smallest effect was chosen after report {id}, which differs in nothing else, had run."
        ))
    }
}

impl Section {
    /// Whether it quotes passages or names their works, and so is more than totals.
    pub fn quotes(&self) -> bool {
        matches!(self.body, Body::Contexts(_)) || self.name == WORKS_SECTION
    }
}

impl Report {
    /// Each finding's name and verdict.
    pub fn verdicts(&self) -> Vec<(String, Verdict)> {
        self.findings.iter().map(|finding| (finding.name.clone(), finding.verdict)).collect()
    }

    /// The findings, and each section's numbers, by name.
    pub fn tables(&self) -> Vec<(String, Table)> {
        let finding = |finding: &Finding| {
            let Finding { name, statement, verdict, measure, estimate, threshold, .. } = finding.clone();
            let Estimate { value, low, high } = estimate;
            crate::row![name, statement, verdict.label(), measure, value, low, high, threshold.smallest]
        };
        let columns =
            ["Finding", "Statement", "Verdict", "Measure", "Estimate", "Low", "High", "Smallest effect"];
        let sections = self.sections.iter().filter_map(|section| match &section.body {
            Body::Plot(plot) => Some((section.name.clone(), plot.table())),
            Body::Table(table) => Some((section.name.clone(), table.clone())),
            Body::Contexts(_) => None,
        });
        [("findings".into(), Table::new(columns, self.findings.iter().map(finding)))]
            .into_iter()
            .chain(sections)
            .collect()
    }
}
