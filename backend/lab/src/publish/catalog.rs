//! A catalog's part of a site: the lists that it opens with, its index for searches, and every specimen's page.

use super::{Choice, Files};
use crate::store::Lab;
use anyhow::Result;
use rayon::prelude::*;
use routescope_engine::Report;
use routescope_shared::job::{Phase, Progress};
use routescope_shared::site::{shard_count, shard_of};
use routescope_shared::specimens::{Catalog, CatalogId, Index, Query, Site, Sort, SpecimenView, Stage};
use routescope_shared::view::{Parameters, View, query};
use std::collections::{BTreeSet, HashMap};

/// A catalog with more specimens has contexts only for those with replies, and in a deck only its slides.
const SMALL: usize = 20_000;
/// As many as a list of relatives shows.
const RELATIVES_QUIRKS: usize = 4;
/// Shards that are made at once.
const BATCH: usize = 32;

impl Lab {
    pub(super) fn write_catalog(
        &self,
        files: &Files,
        id: CatalogId,
        choice: &Choice,
        report: Report,
    ) -> Result<()> {
        let (path, view) = (|rest: &str| format!("catalogs/{id}{rest}"), self.catalog_view(id)?);
        files.answer("", &path(""), &view)?;
        files.answer("", &path("/map"), &self.specimen_map(id)?)?;
        let shown = Vec::from_iter(choice.views.iter().filter(|own| own.page() == "specimens"));
        for parameters in listings(&shown) {
            let listing = self.specimen_listing(id, &Query::from_parameters(&parameters))?;
            files.answer("", &path(&format!("/specimens{}", query(&parameters))), &listing)?;
        }
        for specimen in BTreeSet::from_iter(shown.iter().filter_map(|own| own.specimen())) {
            if view.catalog.model.check_specimen(specimen).is_ok() {
                let page = self.specimen_view(id, specimen)?;
                files.answer("", &path(&format!("/specimens/{specimen}")), &page)?;
            }
        }
        self.with_index(id, |catalog, index| {
            if choice.is_deck && index.rows().len() > SMALL {
                return Ok(());
            }
            let (head, layers) = index.to_parts(catalog.model.geometry.layers as u16);
            files.answer("", &path("/head"), &head)?;
            layers.into_par_iter().enumerate().try_for_each(|(layer, part)| {
                files.unlisted("", &path(&format!("/layers/{layer}")), &part)
            })?;
            self.write_specimens(files, (catalog, index), shard_count(&view.funnel), report)
        })
    }

    fn write_specimens(
        &self,
        files: &Files,
        (catalog, index): (&Catalog, &Index),
        count: u64,
        report: Report,
    ) -> Result<()> {
        let (rows, nearest) = (index.rows(), self.neighbours(catalog.id, index, report)?);
        let (mut shards, mut by_neuron) =
            (vec![Vec::new(); count as usize], HashMap::<(u16, Site), Vec<usize>>::new());
        for (place, row) in rows.iter().enumerate() {
            shards[shard_of(row.specimen, count) as usize].push(place);
            row.specimen.pushes().for_each(|push| by_neuron.entry(push.place()).or_default().push(place));
        }
        let view = |&place: &usize| {
            let mut kin = Vec::from_iter(
                rows[place].specimen.pushes().flat_map(|push| by_neuron[&push.place()].clone()),
            );
            kin.sort_unstable();
            kin.dedup();
            trimmed(index.view(place, &nearest[place].found(), kin.into_iter()))
        };
        let mut done = 0;
        for (batch, shards) in shards.chunks(BATCH).enumerate() {
            report(Progress { phase: Phase::WritingSpecimens, done, total: rows.len() as u64 })?;
            let mut views: Vec<Vec<SpecimenView>> =
                shards.par_iter().map(|places| places.iter().map(view).collect()).collect();
            for (view, &place) in views.iter_mut().flatten().zip(shards.iter().flatten()) {
                done += 1;
                if rows.len() <= SMALL || index.trial(place).is_some() {
                    self.add_details(catalog, view)?;
                }
            }
            let path = |shard| format!("catalogs/{}/shards/{}", catalog.id, batch * BATCH + shard);
            views
                .into_par_iter()
                .enumerate()
                .try_for_each(|(shard, views)| files.unlisted("", &path(shard), &views))?;
        }
        Ok(())
    }
}

/// The queries that are answered beforehand: none, each stage, each order, and those of the views.
fn listings(views: &[&View]) -> BTreeSet<Parameters> {
    let stages = Stage::ALL.map(|own| Parameters::from([("stage".into(), own.1.into())]));
    let sorts = Sort::ALL.map(|own| Parameters::from([("sort".into(), own.1.into())]));
    let pinned = views.iter().map(|view| {
        let mut parameters = view.0.clone();
        parameters.retain(|key, _| Query::KEYS.contains(&key.as_str()));
        parameters
    });
    [Parameters::new()].into_iter().chain(stages).chain(sorts).chain(pinned).collect()
}

/// Without what the page does not show of its relatives.
fn trimmed(mut view: SpecimenView) -> SpecimenView {
    for entry in
        view.by_quirks.iter_mut().chain(&mut view.by_replies).map(|own| &mut own.0).chain(&mut view.cousins)
    {
        entry.boosted.truncate(RELATIVES_QUIRKS);
        (entry.suppressed, entry.measures) = Default::default();
    }
    view
}
