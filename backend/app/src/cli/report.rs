//! `routescope report`, and reports as the terminal shows them.

use super::experiment::{Subject, run_experiment};
use super::options::Options;
use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use routescope_lab::Lab;
use routescope_shared::format::counted;
use routescope_shared::imported::IMPORTED;
use routescope_shared::report::{ReportId, ReportSummary, ReportView, RunManifest, Standing};
use routescope_shared::table::{Cell, Table};
use serde_json::{Map, Value, json};
use std::path::PathBuf;

#[derive(Subcommand)]
pub enum Reports {
    /// List the lab's reports, newest first
    List,
    /// Show a report's question and verdicts
    Show { id: ReportId },
    /// Write a report as HTML, its figures as SVG, its tables as CSV and Parquet, and its manifest
    Export {
        id: ReportId,
        /// A new or empty folder
        folder: PathBuf,
    },
    /// Run an experiment again, with its model and precision unless others are given
    Rerun {
        #[arg(value_name = "ID|MANIFEST.json")]
        source: String,
    },
    /// Delete a report that no claim has cited
    Delete { id: ReportId },
}

impl Reports {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = options.existing_lab()?;
        match self {
            Self::List => {
                let reports = lab.reports()?;
                let text = Vec::from_iter(reports.iter().map(entry)).join("\n");
                options.print_list(&text, "This lab has no reports.", &json!({ "reports": reports }))
            }
            Self::Show { id } => lab.report(id).and_then(|view| options.print(&summary(&view), &json(&view))),
            Self::Export { id, folder } => {
                let files = lab.export_report(id, &folder)?;
                let text = format!("Wrote {} to {}.", counted(files as u64, "file"), folder.display());
                options.print(&text, &json!({ "files": files }))
            }
            Self::Rerun { source } => {
                let RunManifest { experiment, model, result, .. } = manifest(&lab, &source)?;
                let subject = Subject::of(options, &lab, &experiment.corpus, || {
                    ensure!(
                        model.revision != IMPORTED,
                        "this lab has no imported corpus named {}",
                        experiment.corpus
                    );
                    options.open_model_of(&model)
                })?;
                run_experiment(options, &lab, &subject, experiment, false, Some(&result))
            }
            Self::Delete { id } => {
                lab.delete_report(id)?;
                options.print(&format!("Deleted report {id}."), &json!({ "deleted": id }))
            }
        }
    }
}

fn manifest(lab: &Lab, source: &str) -> Result<RunManifest> {
    if let Ok(id) = source.parse() {
        return Ok(lab.report(id)?.report.manifest);
    }
    serde_json::from_str(&super::text_in(source.as_ref())?)
        .with_context(|| format!("{source} is not a report's manifest"))
}

pub fn entry(report: &ReportSummary) -> String {
    let standing = match report.standing {
        Standing::Current => String::new(),
        Standing::Outdated => " (outdated)".into(),
        Standing::Replaced(by) => format!(" (replaced by {by})"),
    };
    format!(
        "Report {}: {}, {}{standing}",
        report.id,
        report.experiment.kind.about().title,
        report.experiment.subject()
    )
}

pub fn summary(view: &ReportView) -> String {
    let mut lines = vec![entry(&view.summary), view.report.question.clone()];
    lines.extend(view.cautions());
    for finding in &view.report.findings {
        lines.push(format!(
            "  {}: {}. Hypothesis: {}",
            finding.name,
            finding.verdict.label().to_uppercase(),
            finding.statement
        ));
        lines.push(format!("    {}", finding.explanation()));
    }
    [lines, view.report.notes.clone()].concat().join("\n")
}

pub fn json(view: &ReportView) -> Value {
    let (report, mut tables) = (&view.report, Map::new());
    tables.extend(report.tables().into_iter().skip(1).map(|(name, table)| (name, records(&table))));
    let mut result = json!({
        "report": view.summary.id,
        "kind": view.summary.experiment.kind,
        "question": report.question,
        "findings": report.findings,
        "experts": report.experts,
        "tokens": report.tokens,
        "is_demonstration": report.is_demonstration,
        "notes": report.notes,
        "manifest": report.manifest,
    });
    if let Some(arms) = tables.remove("arms") {
        result["arms"] = arms;
    }
    result["tables"] = tables.into();
    result
}

/// An object for each row, with keys such as `damage_prose` for the column "Damage, prose".
fn records(table: &Table) -> Value {
    let key = |column: &String| {
        let words = column.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        Vec::from_iter(words).join("_").to_lowercase()
    };
    let value = |cell: &Cell| match cell {
        Cell::Text(text) => json!(text),
        Cell::Count(count) => json!(count),
        _ => json!(cell.number()),
    };
    table
        .rows
        .iter()
        .map(|row| Value::from_iter(table.columns.iter().map(key).zip(row.iter().map(value))))
        .collect()
}
