//! What pages read of a catalog. None of it needs the model.

use super::examine::probes;
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::specimens::{
    Answer, Catalog, CatalogId, CatalogView, IDENTITY_PROMPT, Listing, Prompt, Query, Response, Specimen,
    SpecimenView,
};

impl Lab {
    pub fn catalog_view(&self, id: CatalogId) -> Result<CatalogView> {
        self.with_index(id, |catalog, index| {
            let is_public =
                self.db.query_row("SELECT is_public FROM catalogs WHERE id = ?", [id], |row| row.get(0))?;
            Ok(CatalogView { catalog: catalog.clone(), funnel: index.funnel(), is_public })
        })
    }

    pub fn specimen_listing(&self, id: CatalogId, query: &Query) -> Result<Listing> {
        self.with_index(id, |_, index| Ok(index.listing(query)))
    }

    pub fn specimen_view(&self, id: CatalogId, specimen: Specimen) -> Result<Option<SpecimenView>> {
        self.with_index(id, |catalog, index| {
            catalog.model.check_specimen(specimen).map_err(anyhow::Error::msg)?;
            let Some(place) = index.place(specimen) else { return Ok(None) };
            let nearest = index.nearest(index.profile(place), &[specimen, specimen.shadow()]);
            let mut view = index.view(place, &nearest, 0..index.rows().len());
            self.add_details(catalog, &mut view)?;
            Ok(Some(view))
        })
    }

    /// What the index lacks: its replies, its dose and response, and its neurons' contexts.
    pub(crate) fn add_details(&self, catalog: &Catalog, view: &mut SpecimenView) -> Result<()> {
        let specimen = view.entry.specimen;
        let own = self.replies(catalog, Some(specimen))?;
        let controls = if own.is_empty() { Default::default() } else { self.replies(catalog, None)? };
        let answer = |prompt: &Prompt| {
            let (steered, control) = (own.get(&prompt.text)?.clone(), controls.get(&prompt.text)?.clone());
            Some(Answer { prompt: prompt.clone(), steered, control })
        };
        view.answers = catalog
            .settings
            .prompts
            .iter()
            .filter(|_| view.entry.score.is_some())
            .filter_map(answer)
            .collect();
        view.identity = answer(&Prompt { category: "identity".into(), text: IDENTITY_PROMPT.into() });
        view.responses = self.responses(catalog, specimen)?.unwrap_or_default();
        view.contexts = self.neuron_contexts(catalog.id, specimen)?;
        Ok(())
    }

    /// `None` unless every probe is there.
    fn responses(&self, catalog: &Catalog, specimen: Specimen) -> Result<Option<Vec<Response>>> {
        let response = |(factor, probes): (f32, Vec<Specimen>)| {
            let measures: Option<Vec<_>> =
                probes.into_iter().map(|own| self.measures(catalog.id, own)).collect::<Result<_>>()?;
            Ok(measures.map(|mut controls| Response { factor, own: controls.remove(0), controls }))
        };
        probes(specimen).map(response).collect()
    }
}
