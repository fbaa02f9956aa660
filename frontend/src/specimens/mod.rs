//! The specimen catalog: its list and plots, a page for each specimen, the method and the playground.

mod catalog;
mod controls;
mod method;
mod neighbours;
mod page;
mod parts;
mod playground;
mod replies;
mod response;
mod scatter;

use crate::api::{Remote, remote, when_ready};
use crate::jobs::unfinished;
use crate::lab::Lab;
use crate::page::Page;
use crate::ui::{Notice, Select, remounted};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::job::{JobState, Task};
use routescope_shared::specimens::{Catalog, CatalogId, CatalogView, DEFAULT_MODEL, Funnel, Specimen, Work};
use routescope_shared::view::{View, specimen_name};
use std::sync::Arc;

/// The catalog in view, which every part of these pages shares.
#[derive(Clone, Copy)]
struct Shown {
    id: CatalogId,
    catalog: Memo<Arc<Catalog>>,
    funnel: Memo<Funnel>,
    is_public: Memo<bool>,
}

impl Shown {
    fn task(self, work: Work) -> Task {
        Task::Specimens(self.id, work)
    }

    /// The address of a part of this catalog, with more keys.
    fn address(self, changes: &[(&str, &str)]) -> String {
        let id = self.id.to_string();
        View::of(&[&[("page", "specimens"), ("catalog", id.as_str())], changes].concat()).to_string()
    }

    fn page_of(self, specimen: Specimen) -> String {
        self.address(&[("specimen", &specimen.to_string())])
    }
}

#[component]
pub fn Specimens() -> impl IntoView {
    let (lab, wanted) = (Lab::get(), Url::get().parameter::<CatalogId>("catalog"));
    let id = Memo::new(move |_| wanted.get().or(lab.catalogs.read().last().map(|own| own.0)));
    Url::get().imply("catalog", move || Some(id.get()?.to_string()));
    remounted(move || match id.get() {
        Some(id) => untrack(|| frame(id).into_any()),
        None => untrack(|| invitation().into_any()),
    })
}

fn frame(id: CatalogId) -> impl IntoView {
    let view = remote::<CatalogView>(move || Some(format!("catalogs/{id}")));
    let is_ready = Memo::new(move |_| matches!(*view.read(), Remote::Ready(_)));
    // Once it is there, the parts follow the catalog by themselves and keep what was typed into them.
    remounted(move || match is_ready.get().then(|| view.read_untracked().ready()).flatten() {
        None => when_ready(view, |_| ().into_any()).into_any(),
        Some(first) => untrack(|| {
            let latest = Memo::new(move |_| view.read().ready().unwrap_or(first.clone()));
            let (catalog, funnel) = (
                Memo::new(move |_| Arc::new(latest.read().catalog.clone())),
                Memo::new(move |_| latest.read().funnel.clone()),
            );
            parts_of(Shown { id, catalog, funnel, is_public: Memo::new(move |_| latest.read().is_public) })
                .into_any()
        }),
    })
}

fn parts_of(shown: Shown) -> impl IntoView {
    let (lab, url) = (Lab::get(), Url::get());
    let (part, name) = (url.parameter::<String>("view"), url.parameter::<String>("specimen"));
    let tab = move |(own, title): (&'static str, &'static str)| {
        let is_current =
            move || part.get().unwrap_or_default() == own && (!own.is_empty() || name.read().is_none());
        let address = shown.address(&[("view", own)]);
        view! {
            <a href=address data-edits=own == "playground" aria-current=move || is_current().then_some("page")>
                {title}
            </a>
        }
    };
    let options = Signal::derive(move || {
        lab.catalogs.get().into_iter().map(|(id, name)| (id.to_string(), name)).collect()
    });
    let choose = move |id: String| url.follow(&untrack(|| Page::Specimens.address(url, &[("catalog", &id)])));
    let content = move || match (part.get().as_deref(), name.get()) {
        (Some("method"), _) => untrack(|| method::page(shown).into_any()),
        (Some("playground"), name) if !lab.is_public.get() => {
            untrack(|| playground::page(shown, name).into_any())
        }
        (_, Some(name)) => untrack(|| page::page(shown, &specimen_name(&name)).into_any()),
        _ => untrack(|| catalog::page(shown).into_any()),
    };
    view! {
        <div class="specimens">
            <div class="toolbar">
                <nav class="tabs" aria-label="Parts of the catalog">
                    {[("", "Catalog"), ("playground", "Playground"), ("method", "Method")].map(tab)}
                </nav>
                <div class="end">
                    <Select label="Catalog" options value=shown.id.to_string() on_change=choose />
                </div>
            </div>
            {remounted(content)}
        </div>
    }
}

fn invitation() -> impl IntoView {
    let lab = Lab::get();
    let model =
        move || lab.model.get().filter(|own| own.neurons > 0).map_or(DEFAULT_MODEL.into(), |own| own.name);
    let is_started = move || {
        lab.jobs.read().iter().any(|job| job.task == Task::StartCatalog && job.state != JobState::Done)
    };
    view! {
        <div class="document">
            <Notice title="What does one neuron do?">
                <p>
                    "A specimen is a model with one neuron pushed up or down. A catalog measures which \
                     words each one pushes, tests the promising ones on prompts, and finds their neighbours."
                </p>
                <p>"This one will be of "<b>{model}</b>". It starts with a few hundred specimens."</p>
                <button data-edits
                    class="primary"
                    hidden=is_started
                    on:click=move |_| lab.send(Action::Start(Task::StartCatalog))
                >
                    "Start the catalog"
                </button>
                {unfinished(|task| *task == Task::StartCatalog)}
            </Notice>
        </div>
    }
}
