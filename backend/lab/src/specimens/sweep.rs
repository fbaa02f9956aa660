//! Quick scans: of named specimens, and of layers, samples or everything.

use super::steerer::Steerer;
use crate::store::Lab;
use anyhow::{Error, Result, bail};
use routescope_engine::Report;
use routescope_shared::format::counted;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::specimens::{Catalog, CatalogId, Row, Specimen, Sweep, Work};
use std::collections::BTreeSet;
use std::fmt;
use std::time::{Duration, Instant};

/// Stored at once. No more than this is lost when a scan is stopped.
const BATCH: usize = 24;
/// Random directions for each layer and dose.
pub const CONTROLS: u32 = 3;

#[derive(Default)]
pub struct Swept {
    /// The specimens that were asked for, whether scanned now or before.
    pub rows: Vec<Row>,
    /// Scanned now, controls too, and the time that this took.
    pub scanned: usize,
    pub elapsed: Duration,
    failures: Vec<Error>,
}

impl Swept {
    pub(crate) fn failure(&self) -> Option<String> {
        let (first, all) = (self.failures.first()?, counted(self.scanned as u64, "quick scan"));
        Some(format!("{} of {all} failed, and the others are stored: {first:#}", self.failures.len()))
    }
}

/// What a scan stores, in its order.
pub(crate) fn planned(catalog: &Catalog, work: &Work) -> Vec<Specimen> {
    match work {
        Work::Sweep(sweep) => with_controls(&sweep.specimens(&catalog.model, catalog.settings.dose)),
        Work::Scan(named) => named.clone(),
        _ => Vec::new(),
    }
}

/// The controls come early, but not before there is something to compare with them.
fn with_controls(wanted: &[Specimen]) -> Vec<Specimen> {
    let controls =
        BTreeSet::from_iter(wanted.iter().flat_map(|own| (0..CONTROLS).map(|number| own.control(number))));
    let (first, rest) = wanted.split_at(wanted.len().min(4 * BATCH));
    first.iter().chain(&controls).chain(rest).copied().collect()
}

impl fmt::Display for Swept {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Ran {} in {:.1} s.",
            counted(self.scanned as u64, "quick scan"),
            self.elapsed.as_secs_f64()
        )
    }
}

pub(super) fn scanning(done: usize, total: usize) -> Progress {
    Progress { phase: Phase::Scanning, done: done as u64, total: total as u64 }
}

impl Steerer<'_> {
    /// Every one runs, stored or not. If any fails, none is stored.
    pub fn scan_named(&self, specimens: &[Specimen], report: Report) -> Result<Swept> {
        // Made before the clock starts.
        self.baseline()?;
        let started = Instant::now();
        let rows = self
            .rows(specimens, scanning(0, specimens.len()), report)?
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        self.lab.add_rows(self.catalog.id, &rows)?;
        Ok(Swept {
            scanned: rows.len(),
            rows: rows.into_iter().map(|(row, _)| row).collect(),
            elapsed: started.elapsed(),
            failures: Vec::new(),
        })
    }

    /// Skips what is stored, and adds controls. One that fails does not stop the others.
    pub fn sweep(&self, sweep: &Sweep, report: Report) -> Result<Swept> {
        let wanted = sweep.specimens(&self.catalog.model, self.catalog.settings.dose);
        let swept = self.scan_lacking(&with_controls(&wanted), report)?;
        if let Some(failure) = swept.failure() {
            bail!(failure);
        }
        let rows = self.lab.with_index(self.catalog.id, |_, index| {
            Ok(wanted.iter().filter_map(|&own| Some(index.rows()[index.place(own)?].clone())).collect())
        })?;
        Ok(Swept { rows, ..swept })
    }

    /// Stores them batch by batch, and returns no rows.
    pub(crate) fn scan_lacking(&self, specimens: &[Specimen], report: Report) -> Result<Swept> {
        let pending = self.lab.unscanned(self.catalog.id, specimens)?;
        // Made before the clock starts.
        self.baseline()?;
        let (started, mut failures) = (Instant::now(), Vec::new());
        for (batch, specimens) in pending.chunks(BATCH).enumerate() {
            let mut rows = Vec::new();
            for row in self.rows(specimens, scanning(batch * BATCH, pending.len()), report)? {
                match row {
                    Ok(row) => rows.push(row),
                    Err(error) => failures.push(error),
                }
            }
            self.lab.add_rows(self.catalog.id, &rows)?;
        }
        Ok(Swept { rows: Vec::new(), scanned: pending.len(), elapsed: started.elapsed(), failures })
    }

    /// Scans those that the catalog lacks.
    pub(super) fn ensure_scanned(&self, specimens: &[Specimen], report: Report) -> Result<()> {
        let lacking = self.lab.unscanned(self.catalog.id, specimens)?;
        if lacking.is_empty() { Ok(()) } else { self.scan_named(&lacking, report).map(drop) }
    }
}

impl Lab {
    /// Those of these that the catalog lacks.
    pub(crate) fn unscanned(&self, id: CatalogId, specimens: &[Specimen]) -> Result<Vec<Specimen>> {
        self.with_index(id, |_, index| {
            Ok(specimens.iter().copied().filter(|&own| index.place(own).is_none()).collect())
        })
    }
}
