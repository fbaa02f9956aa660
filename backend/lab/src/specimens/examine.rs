//! What a specimen's page shows beyond its quick scan.

use super::steerer::Steerer;
use super::sweep::{CONTROLS, scanning};
use anyhow::Result;
use routescope_engine::Report;
use routescope_shared::specimens::{IDENTITY_PROMPT, Specimen};
use std::collections::BTreeSet;

/// Of a specimen's doses, for its dose-response curve.
const FACTORS: [f32; 10] = [-2.0, -1.5, -1.0, -0.5, -0.25, 0.25, 0.5, 1.0, 1.5, 2.0];

/// Each factor with the specimen at that multiple, and then its controls.
pub(super) fn probes(specimen: Specimen) -> impl Iterator<Item = (f32, Vec<Specimen>)> {
    FACTORS.into_iter().map(move |factor| {
        let scaled = specimen.scaled(factor);
        (factor, [scaled].into_iter().chain((0..CONTROLS).map(|number| scaled.control(number))).collect())
    })
}

impl Steerer<'_> {
    /// Each part is stored as it ends, the one that a reader sees first at the start.
    pub fn examine(&self, specimen: Specimen, report: Report) -> Result<()> {
        self.ensure_scanned(&[specimen, specimen.shadow()], report)?;
        // A model without a chat template has no identity, and still has the rest.
        let identity = self.fill_replies(&[specimen], &[IDENTITY_PROMPT], report);
        let mut lacking = Vec::new();
        for probe in BTreeSet::from_iter(probes(specimen).flat_map(|(_, probes)| probes)) {
            lacking.extend(self.lab.measures(self.catalog.id, probe)?.is_none().then_some(probe));
        }
        if !lacking.is_empty() {
            let rows = self.rows(&lacking, scanning(0, lacking.len()), report)?;
            self.lab.add_probes(self.catalog.id, &rows.into_iter().collect::<Result<Vec<_>>>()?)?;
        }
        self.find_peaks(report)?;
        identity.map(drop)
    }
}
