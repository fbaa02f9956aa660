//! The lab's corpora, their passages, and what importing changed or rejected.

mod changes;
mod import;
mod options;
mod passages;
mod routing;
mod sources;
mod uploads;

pub use routing::{RoutingForm, RoutingIntake};

use crate::imported::origin_note;
use crate::jobs::capture_button;
use crate::lab::{Lab, short_name};
use crate::page::Page;
use crate::scope::Scope;
use crate::ui::files::listed;
use crate::ui::{Dialog, Icon, Notice, Select};
use crate::url::Url;
use import::ImportForm;
use leptos::ev;
use leptos::prelude::*;
use passages::PassageTable;
use routescope_shared::api::CorpusId;
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::format::grouped;
use routescope_shared::imported::rejection_count;
use routing::rejections;
use sources::TextIntake;

#[component]
pub fn Corpora() -> impl IntoView {
    let routing = expect_context::<RoutingIntake>();
    let (lab, url, scope, intake) = (Lab::get(), Url::get(), Scope::new(), TextIntake::default());
    let adding = RwSignal::new(url.flag("add").get_untracked() && !lab.is_viewer.get_untracked());
    let has_files = move |event: &web_sys::DragEvent| {
        !lab.is_viewer.get_untracked()
            && event.data_transfer().is_some_and(|transfer| transfer.types().includes(&"Files".into(), 0))
    };
    let listeners = [
        window_event_listener(ev::dragover, move |event| {
            _ = has_files(&event).then(|| event.prevent_default())
        }),
        window_event_listener(ev::drop, move |event| {
            if has_files(&event) {
                event.prevent_default();
                let files = listed(event.data_transfer().and_then(|transfer| transfer.files()));
                if routing.is_open.get_untracked() {
                    return routing.uploads.add_files(files);
                }
                intake.uploads.add_files(files);
                adding.set(true);
            }
        }),
    ];
    on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
    let done = Callback::new(move |corpus: Option<CorpusId>| {
        adding.set(false);
        url.replace(&[("add", "")]);
        corpus.inspect(|id| scope.choose(url, &id.to_string()));
    });
    let item = move |corpus: CorpusSummary| {
        let (id, holdings) = (corpus.id, corpus.holdings());
        let holdings = match corpus.public {
            _ if lab.is_public.get() => holdings,
            0 => format!("{holdings} · lab only"),
            public if public == corpus.passages => format!("{holdings} · public"),
            public => format!("{holdings} · {} public", grouped(public)),
        };
        view! {
            <a
                href=Page::Corpora.link(&[("corpus", &id.to_string())])
                aria-current=move || scope.corpus.get().is_some_and(|shown| shown.id == id).to_string()
            >
                <bdi>{corpus.name}</bdi>
                <small>{holdings}</small>
            </a>
        }
    };
    let imports = Memo::new(move |_| {
        scope
            .details
            .read()
            .ready()
            .map(|details| details.imports.clone())
            .filter(|imports| !imports.is_empty())
    });
    let changes = move || {
        let imports = imports.get()?;
        Some(view! {
            <details id="imports">
                <summary>"What importing changed"</summary>
                {changes::records(&imports)}
            </details>
        })
    };
    let heading = move || {
        let corpus = scope.corpus.get()?;
        Some(view! {
            <h1>
                <bdi>{corpus.name.clone()}</bdi>
            </h1>
            {capture_button(lab, &corpus)}
        })
    };
    let rejected = move || {
        let (corpus, details) =
            (scope.corpus.get().filter(|own| own.imported.is_some())?, scope.details.read().ready()?);
        Some(rejections(rejection_count(corpus.rejected, corpus.rejected_arrays), &details.rejected))
    };
    let nothing = || {
        view! {
            <Notice title="No text yet">
                <p data-edits>"Add some, or drop files on this page."</p>
            </Notice>
        }
    };
    view! {
        <div class="corpora">
            <nav aria-label="Corpora">
                <button data-edits class="primary" on:click=move |_| adding.set(true)>
                    {Icon::Add.view()}
                    "Add text…"
                </button>
                <button data-edits on:click=move |_| routing.is_open.set(true)>"Import routing…"</button>
                <ModelPicker />
                {move || lab.corpora.get().into_iter().map(item).collect_view()}
            </nav>
            <Show when=move || scope.corpus.read().is_some() fallback=nothing>
                <div class="stack">
                    <section class="card">
                        <header>{heading}</header>
                        {changes}
                        {move || origin_note(scope.origin())}
                        {rejected}
                        <PassageTable scope />
                    </section>
                </div>
            </Show>
        </div>
        <Dialog title="Add text" open=adding wide=true>
            <ImportForm intake done />
        </Dialog>
    }
}

/// There if the lab has more than one model.
#[component]
fn ModelPicker() -> impl IntoView {
    let (lab, url) = (Lab::get(), Url::get());
    let options =
        move || Vec::from_iter(lab.models.get().into_iter().map(|name| (name.clone(), short_name(&name))));
    let browse = move |name: String| {
        url.follow("?page=corpora");
        lab.show_model(&name);
    };
    view! {
        <Show when=move || { lab.models.read().len() > 1 }>
            <Select
                label="Model"
                options=Signal::derive(options)
                value=Signal::derive(move || lab.model_name.get().unwrap_or_default())
                on_change=browse
            />
        </Show>
    }
}
