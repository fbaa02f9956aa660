//! Stands in for the server on a published site, from the files that `routescope_shared::site` describes.

mod catalog;

use crate::api::{Failure, decode};
use js_sys::{Function, Promise, Reflect, Uint8Array};
use leptos::prelude::window;
use routescope_shared::api::Overview;
use routescope_shared::corpus::{Listing, PassageSummary};
use routescope_shared::filter::Filter;
use routescope_shared::group_rates::GroupRates;
use routescope_shared::ids::ExpertId;
use routescope_shared::lens::LensWindow;
use routescope_shared::pools::Pools;
use routescope_shared::site::{CONTENTS, Versions, file_name, key};
use routescope_shared::text::TokenClass;
use routescope_shared::variant::Variant;
use routescope_shared::view::{View, parse_query};
use serde::de::DeserializeOwned;
use std::{any::Any, cell::RefCell, collections::BTreeMap, fmt::Display, rc::Rc};
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;

thread_local! {
    static KEPT: RefCell<BTreeMap<u64, Rc<dyn Any>>> = RefCell::default();
}

pub enum Answer {
    Encoded(Vec<u8>),
    Computed(Box<dyn Any>),
}

/// `static/site.js` defines it.
fn loader() -> Option<Function> {
    Reflect::get(&window(), &"siteFile".into()).ok()?.dyn_into().ok()
}

pub fn is_site() -> bool {
    loader().is_some()
}

pub async fn answer(model: &str, path: &str) -> Result<Answer, Failure> {
    let contents = kept::<Vec<u64>>("", CONTENTS).await?;
    let (route, query) = path.split_once('?').unwrap_or((path, ""));
    let (route, query) = (Vec::from_iter(route.split('/')), View(parse_query(query)));
    let (filter, classes) = (Filter::from_parameters(&query.0), TokenClass::named(query.text("tokens")));
    let pools = async |id: &str| kept::<Pools>(model, &format!("corpora/{id}/pools")).await;
    Ok(Answer::Computed(match route[..] {
        _ if contents.binary_search(&key(model, path)).is_ok() => {
            return Ok(Answer::Encoded(load(model, path).await?));
        }
        ["captures", _, "sensitivity"] => Box::new(None::<Vec<f32>>),
        ["captures", _, "lens", ..] => Box::new(None::<LensWindow>),
        ["captures", ..] => return Ok(Answer::Encoded(load(model, path).await?)),
        ["passages", variant] => {
            let variant: Variant = variant.parse().map_err(refused)?;
            let versions: Versions = decode(&load(model, &format!("passages/{}", variant.passage)).await?)?;
            Box::new(versions.view(variant).ok_or_else(absent)?)
        }
        ["corpora", id, "passages"] => {
            let texts = kept::<Vec<(PassageSummary, String)>>(model, &format!("corpora/{id}/texts")).await?;
            Box::new(Listing::of(&texts, &filter, query.get("skip").unwrap_or(0)))
        }
        ["corpora", id, "totals"] => Box::new(pools(id).await?.totals(&filter, classes).map_err(refused)?),
        ["corpora", id, "divergence"] => {
            Box::new(pools(id).await?.divergence(&Filter::sides(&query.0), classes).map_err(refused)?)
        }
        ["corpora", id, "experts", expert] => {
            Box::new(pools(id).await?.profile(&filter, expert.parse().map_err(refused)?).map_err(refused)?)
        }
        ["groups", experts, "rates"] => {
            let (experts, mut rates) =
                (ExpertId::parse_list(experts).map_err(refused)?, GroupRates::default());
            for corpus in
                kept::<Overview>(model, "overview").await?.corpora.iter().filter(|own| own.captured > 0)
            {
                pools(&corpus.id.to_string())
                    .await?
                    .add_rates(&mut rates, &experts, query.text("by"))
                    .map_err(refused)?;
            }
            Box::new(rates)
        }
        ["catalogs", id, "specimens"] => Box::new(catalog::listing(id, &query.0).await?),
        ["catalogs", id, "specimens", name] => {
            Box::new(catalog::specimen(id, name.parse().map_err(refused)?).await?)
        }
        _ => return Err(absent()),
    }))
}

fn refused(reason: impl Display) -> Failure {
    Failure::Refused(routescope_shared::format::sentence(&reason.to_string()))
}

fn absent() -> Failure {
    refused("that is not among what was published")
}

/// Starts at once, so that several files can be on their way.
fn load(model: &str, path: &str) -> impl Future<Output = Result<Vec<u8>, Failure>> + use<> {
    let started = loader().and_then(|load| load.call1(&window(), &file_name(key(model, path)).into()).ok());
    async move {
        let loaded = JsFuture::from(Promise::from(started.ok_or_else(absent)?)).await;
        let bytes = loaded.map_err(|_| refused("the site's host is not answering"))?;
        Ok(bytes.dyn_into::<Uint8Array>().map_err(|_| absent())?.to_vec())
    }
}

/// A file that later queries will read again.
async fn kept<T: DeserializeOwned + 'static>(model: &str, path: &str) -> Result<Rc<T>, Failure> {
    if let Some(Ok(value)) = KEPT.with_borrow(|kept| kept.get(&key(model, path)).cloned()).map(Rc::downcast) {
        return Ok(value);
    }
    let value = Rc::new(decode::<T>(&load(model, path).await?)?);
    KEPT.with_borrow_mut(|kept| kept.insert(key(model, path), value.clone()));
    Ok(value)
}
