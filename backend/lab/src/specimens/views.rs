//! What pages read of a catalog. None of it needs the model.

use super::examine::probes;
use crate::store::Lab;
use anyhow::Result;
use routescope_shared::specimens::{
    Answer, Catalog, CatalogId, CatalogView, IDENTITY_PROMPT, Listing, Prompt, Query, Response, Specimen,
    SpecimenView,
};

const MOST_COUSINS: usize = 50;

impl Lab {
    pub fn catalog_view(&self, id: CatalogId) -> Result<CatalogView> {
        self.with_index(id, |catalog, index| {
            Ok(CatalogView { catalog: catalog.clone(), funnel: index.funnel() })
        })
    }

    pub fn specimen_listing(&self, id: CatalogId, query: &Query) -> Result<Listing> {
        self.with_index(id, |_, index| Ok(index.listing(query)))
    }

    pub fn specimen_view(&self, id: CatalogId, specimen: Specimen) -> Result<Option<SpecimenView>> {
        self.with_index(id, |catalog, index| {
            catalog.model.check_specimen(specimen).map_err(anyhow::Error::msg)?;
            let Some(place) = index.place(specimen) else { return Ok(None) };
            let (own, controls) = (self.replies(catalog, Some(specimen))?, self.replies(catalog, None)?);
            let answer = |prompt: &Prompt| {
                let (steered, control) =
                    (own.get(&prompt.text)?.clone(), controls.get(&prompt.text)?.clone());
                Some(Answer { prompt: prompt.clone(), steered, control })
            };
            let (entry, profile, apart) =
                (index.entry(place), index.profile(place), [specimen, specimen.shadow()]);
            let entries = |found: Vec<(usize, f32)>| {
                found.into_iter().map(|(place, similarity)| (index.entry(place), similarity)).collect()
            };
            let shadow = index.place(specimen.shadow()).filter(|&other| other != place);
            Ok(Some(SpecimenView {
                reason: entry.status.reason(
                    &entry.measures,
                    &catalog.settings.band,
                    entry.score,
                    entry.is_picked,
                ),
                identity: answer(&Prompt { category: "identity".into(), text: IDENTITY_PROMPT.into() }),
                answers: catalog
                    .settings
                    .prompts
                    .iter()
                    .filter(|_| entry.score.is_some())
                    .filter_map(answer)
                    .collect(),
                by_quirks: entries(index.nearest(profile, &apart)),
                by_replies: entries(index.nearest_by_replies(place, &apart)),
                shadow: shadow.map(|other| (index.entry(other), profile.similarity(index.profile(other)))),
                cousins: index.cousins(specimen).take(MOST_COUSINS).map(|other| index.entry(other)).collect(),
                responses: self.responses(catalog, specimen)?.unwrap_or_default(),
                contexts: self.neuron_contexts(catalog, specimen)?,
                entry,
            }))
        })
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
