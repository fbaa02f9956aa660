//! What an experiment found. Pages, the terminal and exported files all show this one value.

use crate::api::Manifest;
use crate::experiment::Experiment;
use crate::format::{sentence, signed, significant};
use crate::ids::ExpertId;
use crate::profile::Context;
use crate::table::{Cell, Table};
use crate::verdict::{Direction, Estimate, Scale, Threshold, Verdict};
use serde::{Deserialize, Serialize};

pub type ReportId = i64;

/// How a remark starts that says why a finding has none.
pub const NO_VERDICT: &str = "There is no verdict:";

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
pub struct Finding {
    pub name: String,
    /// What the verdict is on.
    pub statement: String,
    pub verdict: Verdict,
    /// What was estimated.
    pub measure: String,
    pub unit: Unit,
    pub estimate: Estimate,
    pub threshold: Threshold,
    /// Sentences: why there is no verdict, or what else bears on it.
    pub remarks: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Nats,
    /// A share, shown as a percentage.
    Rate,
    /// A difference of shares, shown in percentage points.
    Points,
    Ratio,
    Count,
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

/// Estimates with their intervals: a forest, or curves if the rows have places.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    /// What a row is.
    pub item: String,
    pub measure: String,
    pub unit: Unit,
    pub series: Vec<String>,
    pub rows: Vec<PlotRow>,
    /// Each row's place on the horizontal axis. Empty in a forest.
    pub places: Vec<u16>,
    /// Effects smaller than this are shaded.
    pub threshold: Option<Threshold>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlotRow {
    pub label: String,
    /// One for each series.
    pub estimates: Vec<Estimate>,
    pub is_main: bool,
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
        let tuned = self.tried_before.map(|id| {
            format!(
                "Its smallest effect was chosen after report {id}, which differs in nothing else, had run."
            )
        });
        let demonstration = self.report.is_demonstration.then(|| DEMONSTRATION.into());
        [standing, tuned, demonstration].into_iter().flatten().collect()
    }
}

impl Unit {
    pub fn number(self, value: f64) -> String {
        match self {
            Self::Nats => signed(value, 3),
            Self::Rate => Cell::Share(Some(value)).to_string(),
            Self::Points => signed(value * 100.0, 3),
            Self::Ratio => significant(value, 3),
            Self::Count => format!("{value:.0}"),
        }
    }

    /// What follows a number in a sentence.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Nats => " nats",
            Self::Points => " points",
            Self::Ratio => "×",
            Self::Rate | Self::Count => "",
        }
    }

    /// The value, or its bound if it has none.
    pub fn value(self, estimate: Estimate) -> String {
        let shown = |words: &str, value| format!("{words}{}{}", self.number(value), self.suffix());
        match estimate {
            Estimate { value: Some(value), .. } => shown("", value),
            Estimate { low: Some(low), .. } => shown("over ", low),
            Estimate { high: Some(high), .. } => shown("under ", high),
            _ => "undefined".into(),
        }
    }

    pub fn interval(self, estimate: Estimate) -> Option<String> {
        match (estimate.value?, estimate.low, estimate.high) {
            (_, Some(low), Some(high)) => Some(format!("{} to {}", self.number(low), self.number(high))),
            (_, Some(low), None) => Some(format!("over {}", self.number(low))),
            (_, None, high) => Some(format!("under {}", self.number(high?))),
        }
    }

    /// Such as `1.31× (1.10 to 1.56)`.
    pub fn estimate(self, estimate: Estimate) -> String {
        let interval = self.interval(estimate).map(|interval| format!(" ({interval})"));
        self.value(estimate) + &interval.unwrap_or_default()
    }
}

impl Finding {
    /// With the verdict of its interval.
    pub fn new(
        name: &str,
        statement: String,
        measure: &str,
        unit: Unit,
        estimate: Estimate,
        threshold: Threshold,
    ) -> Self {
        let (name, measure, verdict) = (name.into(), measure.into(), threshold.judge(estimate));
        Self { name, statement, verdict, measure, unit, estimate, threshold, remarks: Vec::new() }
    }

    /// Any obstacle, which is a sentence, takes the verdict away.
    pub fn unless(self, obstacles: impl IntoIterator<Item = String>) -> Self {
        let obstacles: Vec<String> = obstacles.into_iter().collect();
        let verdict = if obstacles.is_empty() { self.verdict } else { Verdict::Inconclusive };
        Self { verdict, remarks: [obstacles, self.remarks].concat(), ..self }
    }

    /// Sentences: how the interval gives the verdict, unless a rule overrode that, and what else bears on it.
    pub fn reasons(&self) -> String {
        let Self { threshold, estimate, .. } = *self;
        let is_own = threshold.judge(estimate) == self.verdict
            && !self.remarks.iter().any(|own| own.starts_with(NO_VERDICT));
        let reading = match self.verdict {
            Verdict::Inconclusive if threshold.detects(estimate) => {
                "There is an effect, but it may be too small to matter."
            }
            Verdict::Inconclusive => "There may be no effect, or one that matters.",
            verdict => verdict.meaning(),
        };
        let reading = is_own.then(|| reading.to_string());
        Vec::from_iter(reading.into_iter().chain(self.remarks.clone()).chain([self.threshold_sentence()]))
            .join(" ")
    }

    fn threshold_sentence(&self) -> String {
        let Threshold { scale, direction, smallest } = self.threshold;
        let [low, high] = [scale.mirrored(smallest), smallest].map(|effect| self.unit.number(effect));
        let from = if direction == Direction::Above { "under".into() } else { format!("{low} to") };
        format!("Fixed beforehand as too small to matter: {from} {high}{}.", self.unit.suffix())
    }

    /// The numbers behind the verdict, and its reasons.
    pub fn explanation(&self) -> String {
        let numbers = sentence(&format!("{}: {}", self.measure, self.unit.estimate(self.estimate)));
        format!("{numbers} {}", self.reasons())
    }
}

impl PlotRow {
    pub fn new(label: &str, estimates: impl IntoIterator<Item = Estimate>) -> Self {
        Self { label: label.into(), estimates: estimates.into_iter().collect(), is_main: false }
    }

    pub fn main(label: &str, estimates: impl IntoIterator<Item = Estimate>) -> Self {
        Self { is_main: true, ..Self::new(label, estimates) }
    }
}

impl Plot {
    /// Of one series, until [`Self::of_series`] names more.
    pub fn forest(item: &str, measure: &str, unit: Unit, rows: impl IntoIterator<Item = PlotRow>) -> Self {
        let (series, rows) = (vec![measure.into()], rows.into_iter().collect());
        Self {
            item: item.into(),
            measure: measure.into(),
            unit,
            series,
            rows,
            places: Vec::new(),
            threshold: None,
        }
    }

    /// From ascending places, each with an estimate for every series.
    pub fn curves(
        item: &str,
        measure: &str,
        unit: Unit,
        points: impl IntoIterator<Item = (u16, Vec<Estimate>)>,
    ) -> Self {
        let (places, rows): (_, Vec<_>) =
            points.into_iter().map(|(place, own)| (place, PlotRow::new(&place.to_string(), own))).unzip();
        Self { places, ..Self::forest(item, measure, unit, rows) }
    }

    pub fn of_series(self, names: &[impl AsRef<str>]) -> Self {
        Self { series: names.iter().map(|name| name.as_ref().into()).collect(), ..self }
    }

    pub fn shading(self, threshold: Threshold) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    pub fn scale(&self) -> Scale {
        if self.unit == Unit::Ratio { Scale::Ratio } else { Scale::Difference }
    }

    /// A row for each estimate.
    pub fn table(&self) -> Table {
        let rows = self.rows.iter().flat_map(|row| {
            self.series.iter().zip(&row.estimates).map(|(series, estimate)| {
                crate::row![row.label.clone(), series.clone(), estimate.value, estimate.low, estimate.high]
            })
        });
        Table::new([self.item.as_str(), "Series", "Estimate", "Low", "High"], rows)
    }
}

impl Report {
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
