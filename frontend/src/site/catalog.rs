//! A published catalog. A search loads the layers that it could match, and a specimen's page one shard.

use super::{kept, load, refused};
use crate::api::{Failure, decode};
use routescope_shared::site::{shard_count, shard_of};
use routescope_shared::specimens::{CatalogView, Head, Index, Listing, Query, Specimen, SpecimenView};
use routescope_shared::view::Parameters;
use std::cell::RefCell;

struct Loaded {
    id: String,
    index: Index,
    lacks: Vec<u16>,
}

thread_local! {
    static LOADED: RefCell<Vec<Loaded>> = RefCell::default();
}

fn with_loaded<T>(id: &str, read: impl FnOnce(&mut Loaded) -> T) -> Option<T> {
    LOADED.with_borrow_mut(|all| all.iter_mut().find(|own| own.id == id).map(read))
}

/// Other searches go on while this one waits, and may add what it waits for.
pub async fn listing(id: &str, parameters: &Parameters) -> Result<Listing, Failure> {
    let query = Query::from_parameters(parameters);
    if with_loaded(id, |_| ()).is_none() {
        let bytes = load("", &format!("catalogs/{id}/head")).await?;
        if with_loaded(id, |_| ()).is_none() {
            let head: Head = decode(&bytes)?;
            let loaded =
                Loaded { id: id.into(), lacks: (0..head.layers).collect(), index: Index::from_head(head) };
            LOADED.with_borrow_mut(|all| all.push(loaded));
        }
    }
    let mut wanted = with_loaded(id, |own| own.lacks.clone()).unwrap_or_default();
    wanted.retain(|&layer| query.only_layer().is_none_or(|only| only == layer));
    for (layer, loading) in
        Vec::from_iter(wanted.iter().map(|layer| (layer, load("", &format!("catalogs/{id}/layers/{layer}")))))
    {
        let bytes = loading.await?;
        let add = |own: &mut Loaded| {
            if let Some(place) = own.lacks.iter().position(|other| other == layer) {
                own.index.add_part(decode(&bytes)?);
                own.lacks.remove(place);
            }
            Ok(())
        };
        with_loaded(id, add).transpose()?;
    }
    with_loaded(id, |own| own.index.listing(&query)).ok_or_else(super::absent)
}

pub async fn specimen(id: &str, specimen: Specimen) -> Result<Option<SpecimenView>, Failure> {
    let view = kept::<CatalogView>("", &format!("catalogs/{id}")).await?;
    view.catalog.model.check_specimen(specimen).map_err(refused)?;
    let path = format!("catalogs/{id}/shards/{}", shard_of(specimen, shard_count(&view.funnel)));
    let views: Vec<SpecimenView> = decode(&load("", &path).await?)?;
    Ok(views.into_iter().find(|own| own.entry.specimen == specimen))
}
