//! A report while it is written. It gathers what every report has: the balance of each comparison,
//! the raw counts, what was left out, and the manifest.

use super::bench::Bench;
use super::observed::Observed;
use super::sample::Sample;
use super::scan::{SHOWN, Scan};
use super::versions::Version;
use crate::store::{hash, to_json};
use anyhow::Result;
use routescope_shared::format::{counted, sentence};
use routescope_shared::ids::ExpertId;
use routescope_shared::report::{
    Body, Finding, NO_VERDICT, Plot, PlotRow, Report, RunManifest, Section, Unit, WORKS_SECTION,
};
use routescope_shared::row;
use routescope_shared::table::{Cell, Table};
use routescope_shared::verdict::Estimate;
use routescope_stats::Tally;
use std::collections::{BTreeMap, BTreeSet};

/// Of one download, which is held in memory and stored as one value.
const MOST_ROWS: usize = 500_000;

/// A table that is too long for the page: its name, what a row is, and the table.
pub type Download = (String, String, Table);

pub struct Draft<'a> {
    bench: &'a Bench<'a>,
    pub question: String,
    pub findings: Vec<Finding>,
    pub experts: Vec<ExpertId>,
    notes: Vec<String>,
    /// The name of the loss that the raw counts sum, if they are not of firings.
    pub summed_loss: Option<&'static str>,
    sections: Vec<Section>,
    downloads: Vec<Download>,
    balance: Vec<Vec<Cell>>,
    counts: Vec<Vec<Cell>>,
    passages: Vec<Vec<Cell>>,
}

impl<'a> Draft<'a> {
    pub fn new(bench: &'a Bench<'a>) -> Self {
        let (selection, unit) = (&bench.selection, &bench.experiment.unit);
        let unlabelled = bench.items().iter().filter(|item| item.label(unit).is_none()).count();
        let mut draft = Self {
            bench,
            question: String::new(),
            findings: Vec::new(),
            experts: bench.experiment.experts().into(),
            notes: Vec::new(),
            summed_loss: None,
            sections: Vec::new(),
            downloads: Vec::new(),
            balance: Vec::new(),
            counts: Vec::new(),
            passages: Vec::new(),
        };
        if let Some(origin) = &bench.imported {
            draft.note(format!("The routing is imported: {origin}. {}", origin.limits()));
        }
        if !bench.has_text() {
            draft.note(
                "Without text the sides cannot be balanced on digit density, so digits or line breaks may \
                explain a difference."
                    .into(),
            );
        }
        draft.note_count(selection.held_out, "work", "Held out, for having selected the group");
        draft.note_count(bench.missing, "passage", "Left out, as too long or as breaking an invariant");
        draft.note_count(unlabelled, "passage", &format!("Counted as one work, for lack of a {unit} label"));
        draft
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    /// Nothing is said of a count of zero.
    pub fn note_count(&mut self, count: usize, noun: &str, words: &str) {
        self.notes.extend((count > 0).then(|| format!("{words}: {}.", counted(count as u64, noun))));
    }

    /// Adds a finding on the group, or on the lens. An obstacle takes its verdict away.
    pub fn conclude(&mut self, finding: Finding, obstacles: impl IntoIterator<Item = String>) {
        let circular = self.bench.selection.circular as u64;
        let circular = (circular > 0).then(|| {
            format!(
                "{NO_VERDICT} {} here selected these experts, and cannot test them.",
                counted(circular, "work")
            )
        });
        self.findings.push(finding.unless(circular.into_iter().chain(obstacles)));
    }

    pub fn section(&mut self, name: &str, title: &str, caption: &str, body: Body) {
        self.sections.push(Section { name: name.into(), title: title.into(), caption: caption.into(), body });
    }

    pub fn plot(&mut self, name: &str, title: &str, caption: &str, plot: Plot) {
        self.section(name, title, caption, Body::Plot(plot));
    }

    /// Adds rows to the download of this name.
    pub fn download(&mut self, name: &str, row_is: &str, table: Table) {
        match self.downloads.iter_mut().find(|download| download.0 == name) {
            Some((_, _, earlier)) => earlier.rows.extend(table.rows),
            None => self.downloads.push((name.into(), row_is.into(), table)),
        }
    }

    /// Of a download with a row for each token or firing, in so many parts: one row in how many this part keeps.
    pub fn thinning(&mut self, name: &str, rows: usize, parts: usize) -> usize {
        let step = (rows * parts).div_ceil(MOST_ROWS).max(1);
        let note = format!(
            "The table {name} has an even sample of its rows, since all would be too many. The figures use all."
        );
        self.notes.extend((step > 1 && !self.notes.contains(&note)).then_some(note));
        step
    }

    /// Plots the experts that differ most, those that pass in bold, and offers all as a download.
    pub fn plot_scan(&mut self, name: &str, title: &str, caption: &str, scan: &Scan) {
        self.plot(name, title, caption, scan.forest(SHOWN, scan.passing().count()));
        self.download_scan(scan);
    }

    pub fn download_scan(&mut self, scan: &Scan) {
        self.download("all-experts", "an expert in a comparison", scan.table(usize::MAX));
    }

    /// Records how two sides were balanced.
    pub fn balance(&mut self, sample: &Sample) {
        for (side, name) in sample.names.iter().enumerate() {
            let own = sample.design.balance(side);
            let counts =
                row![sample.title(), name.clone(), own.works, own.units, own.units_given - own.units];
            let densities =
                [own.density_given, own.density].map(|own| Cell::Share(self.bench.has_text().then_some(own)));
            self.balance.push([counts, densities.into()].concat());
        }
    }

    /// Records the digits in versions of the same passages, which pairing balances.
    pub fn balance_versions(&mut self, sample: &Sample, versions: &[Version]) {
        let items: BTreeSet<usize> = sample.kept().map(|(item, _)| item).collect();
        let works = items.iter().map(|&item| self.bench.items()[item].work).collect::<BTreeSet<_>>().len();
        for &version in versions {
            let densities = items.iter().map(|&item| self.bench.version(version)[item].digit_density());
            let density =
                Cell::Share((!items.is_empty()).then(|| densities.sum::<f64>() / items.len() as f64));
            let counts = row!["the same passages", version.name(), works, items.len(), 0usize];
            self.balance.push([counts, vec![density; 2]].concat());
        }
    }

    /// Records the raw counts behind an estimate, for each side and for each passage.
    pub fn count(&mut self, sample: &Sample, what: &str, tallies: &[Tally]) {
        for (side, name) in sample.names.iter().enumerate() {
            let (kept, sum) =
                (sample.design.balance(side), sample.kept_on(side).map(|item| tallies[item]).sum());
            self.counts.push([row![what, name.clone(), kept.works, kept.units], self.cells(sum)].concat());
        }
        self.count_in_download(sample, what, tallies);
    }

    pub fn count_in_download(&mut self, sample: &Sample, what: &str, tallies: &[Tally]) {
        for (item, side) in sample.kept() {
            let own = &self.bench.items()[item];
            let (name, work) = (sample.names[side].clone(), self.bench.selection.works[own.work].clone());
            self.passages.push(
                [row![what, name, work, own.id as usize, own.passage.title()], self.cells(tallies[item])]
                    .concat(),
            );
        }
    }

    fn cells(&self, Tally { total, tokens }: Tally) -> Vec<Cell> {
        row![self.summed_loss.map_or(Cell::Count(total as u64), |_| total.into()), tokens as usize]
    }

    /// A dot for each work's firing rate, since works are what the intervals resample. Too many are left to
    /// the download.
    pub fn plot_works(&mut self, sample: &Sample, tallies: &[Tally], measure: &str) {
        const MOST_WORKS: usize = 50;
        let mut by_work: BTreeMap<(usize, usize), Tally> = BTreeMap::new();
        for (item, side) in sample.kept() {
            let sum = by_work.entry((side, self.bench.items()[item].work)).or_default();
            *sum = *sum + tallies[item];
        }
        by_work.retain(|_, tally| tally.tokens > 0.0);
        let mut means: Vec<_> =
            by_work.into_iter().map(|(key, tally)| (key, tally.total / tally.tokens)).collect();
        means.sort_by(|a, b| b.1.total_cmp(&a.1));
        let row = |&((side, work), mean): &((usize, usize), f64)| {
            let dot = |own| Estimate { value: (own == side).then_some(mean), ..Estimate::default() };
            PlotRow::new(&self.bench.selection.works[work], (0..sample.names.len()).map(dot))
        };
        if (1..=MOST_WORKS).contains(&means.len()) {
            let plot =
                Plot::forest("Work", measure, Unit::Rate, means.iter().map(row)).of_series(&sample.names);
            self.plot(
                WORKS_SECTION,
                "Work by work",
                "Each work counts once in the estimates, whatever its length.",
                plot,
            );
        }
    }

    /// The sections on balance and raw counts, with which every report ends.
    fn append_records(&mut self) {
        let bench = self.bench;
        let columns = [
            "Comparison",
            "Side",
            "Works",
            "Passages",
            "Set aside",
            "Digits, as given",
            "Digits, as compared",
        ];
        let matched =
            bench.experiment.matched.as_ref().map_or_default(|key| format!(" and of the label {key}"));
        let caption = format!(
            "Digits are a share of the tokens fed in. Sides are compared within strata of that \
             share{matched}, and passages without a counterpart are set aside."
        );
        let balance = Table::new(columns, std::mem::take(&mut self.balance));
        self.section("balance", "Works and digit balance", &caption, Body::Table(balance));
        if !self.counts.is_empty() {
            let [total, tokens] =
                self.summed_loss.map_or(["Firings", "Tokens × experts"], |loss| [loss, "Tokens"]);
            let counts = Table::new(
                ["Count", "Side", "Works", "Passages", total, tokens],
                std::mem::take(&mut self.counts),
            );
            let caption =
                "Pooled over the passages that were compared. The estimates weigh works equally instead.";
            self.section("counts", "Raw counts", caption, Body::Table(counts));
            let columns = ["Count", "Side", "Work", "Passage", "Title", total, tokens];
            let passages = Table::new(columns, std::mem::take(&mut self.passages));
            self.download("passages", "a count in a passage", passages);
        }
    }

    pub fn finish(mut self) -> Result<(Report, Vec<Download>)> {
        let bench = self.bench;
        self.append_records();
        self.findings.iter_mut().for_each(|finding| finding.statement = sentence(&finding.statement));
        let mut report = Report {
            question: self.question,
            findings: self.findings,
            notes: self.notes,
            is_demonstration: bench.items().iter().any(|item| item.is_model_written()),
            experts: self.experts,
            tokens: bench.plain().iter().map(Observed::length).sum::<Result<usize>>()? as u64,
            sections: self.sections,
            downloads: self
                .downloads
                .iter()
                .map(|(name, row_is, _)| (name.clone(), row_is.clone()))
                .collect(),
            manifest: RunManifest {
                experiment: bench.experiment.clone(),
                model: bench.manifest.clone(),
                release: env!("CARGO_PKG_VERSION").into(),
                inputs: bench.selection.inputs.clone(),
                result: String::new(),
            },
        };
        // Downloads name passages by their ids, which another lab numbers differently.
        report.manifest.result = hash(to_json(&report.tables()));
        Ok((report, self.downloads))
    }
}
