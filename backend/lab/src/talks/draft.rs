//! A first deck from some reports: the question, the findings, the controls and the corrections.

use crate::store::Lab;
use anyhow::{Result, ensure};
use routescope_shared::deck::{DeckId, Slide};
use routescope_shared::experiment::Kind;
use routescope_shared::format::counted;
use routescope_shared::report::{Body, FINDINGS_PART, Finding, ReportId, ReportView, Section, Standing};
use routescope_shared::view::View;
use std::collections::BTreeSet;

/// The sections of any report that are controls.
const CONTROL_SECTIONS: [&str; 3] = ["controls", "doses", "token-identity"];
/// What a slide has room for.
const MOST_LINES: usize = 6;

impl Lab {
    pub fn draft_deck(&self, reports: &[ReportId]) -> Result<DeckId> {
        let ids = BTreeSet::from_iter(reports.iter().copied());
        let reports = ids.iter().map(|&id| self.report(id)).collect::<Result<Vec<_>>>()?;
        ensure!(
            !reports.is_empty(),
            "there is no report to draft a deck from; run an experiment or the study"
        );
        let (controls, results): (Vec<_>, Vec<_>) = reports
            .iter()
            .partition(|own| matches!(own.summary.experiment.kind, Kind::DigitPairs | Kind::Lens));
        let is_ablation = |own: &&&ReportView| own.summary.experiment.kind == Kind::Ablation;
        let main = results.iter().find(is_ablation).or(results.first()).copied().unwrap_or(&reports[0]);

        let corpora = BTreeSet::from_iter(reports.iter().map(|own| own.summary.experiment.corpus.as_str()));
        let model = self.public_name(&main.summary.model)?;
        let about = format!(
            "{} on {model}\n{}",
            counted(reports.len() as u64, "experiment"),
            Vec::from_iter(corpora).join(", ")
        );
        let mut slides = vec![words(&main.report.question, about)];
        slides.push(words("Findings", questions(&results)));
        slides.extend(results.iter().flat_map(|report| outcome(report, &model)));
        slides.push(words("Controls", questions(&controls)));
        for report in &results {
            let sections = report.report.sections.iter();
            let is_control = |own: &&Section| {
                CONTROL_SECTIONS.contains(&own.name.as_str()) || own.name == "balance" && *report == main
            };
            slides.extend(sections.filter(is_control).map(|section| figure(report, section, &model)));
        }
        slides.extend(controls.iter().flat_map(|report| outcome(report, &model)));
        slides.extend(self.corrections(&ids)?);
        self.add_deck(&main.report.question, slides)
    }

    /// Of these reports and of those that they replaced.
    fn corrections(&self, ids: &BTreeSet<ReportId>) -> Result<Vec<Slide>> {
        let (mut lines, mut related) = (Vec::new(), ids.clone());
        for report in self.reports()?.into_iter().rev() {
            match report.standing {
                Standing::Replaced(by) if ids.contains(&by) || ids.contains(&report.id) => {
                    related.insert(report.id);
                    lines.push(format!("Report {} was replaced by report {by}.", report.id));
                }
                Standing::Outdated if ids.contains(&report.id) => {
                    lines.push(format!("The passages behind report {} have changed since.", report.id))
                }
                _ => {}
            }
        }
        let mut claims = self.stored_claims()?;
        claims.retain(|(_, claim)| {
            let is_related =
                claim.history.iter().flat_map(|event| &event.evidence).any(|id| related.contains(id));
            is_related && (claim.is_corrected() || claim.is_retracted())
        });
        if lines.is_empty() && claims.is_empty() {
            lines.push("No report has been replaced, and no claim on them corrected or retracted.".into());
        }
        lines.extend(
            (!claims.is_empty())
                .then(|| format!("{} changed or retracted.", counted(claims.len() as u64, "claim"))),
        );
        let slides = claims.into_iter().rev().map(|(id, claim)| Slide {
            title: format!("Claim {id} was {}", if claim.is_retracted() { "retracted" } else { "changed" }),
            view: Some(View::of(&[("page", "claims"), ("claim", &id.to_string())])),
            ..Slide::default()
        });
        Ok([words("Corrections", lines.join("\n"))].into_iter().chain(slides).collect())
    }
}

fn words(title: &str, text: String) -> Slide {
    Slide { title: title.into(), text, ..Slide::default() }
}

fn questions(reports: &[&ReportView]) -> String {
    let mut seen = BTreeSet::new();
    let kinds =
        reports.iter().map(|own| own.summary.experiment.kind.about().help).filter(|&own| seen.insert(own));
    Vec::from_iter(kinds.take(MOST_LINES)).join("\n")
}

/// Its verdicts, and its first plot.
fn outcome(report: &ReportView, model: &str) -> Vec<Slide> {
    let line = |own: &Finding| {
        format!("{}: {}. {}", own.name, own.verdict.label().to_lowercase(), own.explanation())
    };
    let notes = report.cautions().into_iter().chain(report.report.findings.iter().take(MOST_LINES).map(line));
    let verdicts = Slide {
        title: report.report.question.clone(),
        notes: Vec::from_iter(notes).join("\n"),
        view: Some(part(report, FINDINGS_PART, model)),
        ..Slide::default()
    };
    let plot = report.report.sections.iter().find(|own| matches!(own.body, Body::Plot(_)));
    [verdicts].into_iter().chain(plot.map(|section| figure(report, section, model))).collect()
}

fn figure(report: &ReportView, section: &Section, model: &str) -> Slide {
    let experiment = &report.summary.experiment;
    Slide {
        title: section.title.clone(),
        text: format!("{} · {}", experiment.kind.about().title, experiment.subject()),
        notes: section.caption.clone(),
        view: Some(part(report, &section.name, model)),
        ..Slide::default()
    }
}

fn part(report: &ReportView, part: &str, model: &str) -> View {
    View::of(&[
        ("page", "experiments"),
        ("report", &report.summary.id.to_string()),
        ("part", part),
        ("model", model),
    ])
}
