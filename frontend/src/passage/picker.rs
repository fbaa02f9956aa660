//! Finding a passage among the lab's corpora.

use super::{Opened, tags};
use crate::api::{Remote, remote, with_query};
use crate::jobs::capture_button;
use crate::lab::Lab;
use crate::ui::{Dialog, Icon, Select};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::PassageId;
use routescope_shared::corpus::{CorpusSummary, Listing, PassageSummary};
use routescope_shared::filter::Filter;
use routescope_shared::format::grouped;

/// The open passage's title, which opens the list, and steps to its neighbours.
#[component]
pub fn PassagePicker(opened: Opened) -> impl IntoView {
    let (url, open) = (Url::get(), RwSignal::new(false));
    opened.imply();
    let choose = Callback::new(move |id: PassageId| {
        open.set(false);
        url.push(&[(opened.key, &id.to_string()), (opened.token_key, "")]);
    });
    let step = move |side: usize, label: &'static str, icon: Icon| {
        let neighbour = move || opened.passage()?.neighbours[side];
        view! {
            <button
                class="icon-only"
                aria-label=label
                title=label
                disabled=move || neighbour().is_none()
                on:click=move |_| _ = neighbour().map(|id| choose.run(id))
            >
                {icon.view()}
            </button>
        }
    };
    view! {
        <div class="picker joined">
            <button class="picked" aria-haspopup="dialog" on:click=move |_| open.set(true)>
                {Icon::Search.view()}
                <bdi>
                    {move || {
                        opened
                            .passage()
                            .map_or("Choose a passage…".into(), |passage| super::full_title(&passage))
                    }}
                </bdi>
            </button>
            {step(0, "Previous passage", Icon::Previous)}
            {step(1, "Next passage", Icon::Next)}
        </div>
        <Dialog title="Choose a passage" open>
            <PassageList opened choose />
        </Dialog>
    }
}

#[component]
fn PassageList(opened: Opened, choose: Callback<PassageId>) -> impl IntoView {
    let (lab, search) = (Lab::get(), RwSignal::new(String::new()));
    let first = || lab.corpora.read().iter().find(|corpus| corpus.has_tokens()).map(|corpus| corpus.id);
    let chosen = RwSignal::new(untrack(|| opened.passage().map(|passage| passage.corpus).or_else(first)));
    let corpus = Memo::new(move |_| lab.corpus(chosen.get()?));
    let passages = remote::<Listing>(move || {
        let filter = Filter { search: search.get(), ..Filter::default() };
        Some(with_query(&format!("corpora/{}/passages", corpus.get()?.id), &filter.parameters()))
    });
    let row = move |passage: &PassageSummary| {
        let id = passage.id;
        view! {
            <button
                class="passage-row"
                aria-current=opened.variant.get().is_some_and(|open| open.passage == id).to_string()
                on:click=move |_| choose.run(id)
            >
                <bdi>{passage.title.clone()}</bdi>
                {(!passage.captured).then(|| view! { <small>"not captured"</small> })}
                {tags(&passage.labels)}
            </button>
        }
    };
    let rows = move || match &*passages.read() {
        Remote::Loading => ().into_any(),
        Remote::Failed(failure) => view! { <p class="refusal">{failure.to_string()}</p> }.into_any(),
        Remote::Ready(listing) => {
            let remark = match listing.total - listing.passages.len() as u64 {
                _ if listing.total == 0 => Some("No passage matches.".into()),
                0 => None,
                more => Some(format!("{} more; search to narrow the list.", grouped(more))),
            };
            view! {
                {listing.passages.iter().map(row).collect_view()}
                {remark.map(|remark| view! { <p class="muted">{remark}</p> })}
            }
            .into_any()
        }
    };
    view! {
        <div class="toolbar">
            <input
                type="search"
                class="grow"
                autofocus
                placeholder="Search text, titles and labels"
                aria-label="Search"
                bind:value=search
            />
            <Select
                label="Corpus"
                options=Signal::derive(move || lab.corpus_options(CorpusSummary::has_tokens))
                value=Signal::derive(move || chosen.get().unwrap_or_default().to_string())
                on_change=move |id: String| chosen.set(id.parse().ok())
            />
        </div>
        <div class="passage-list">{rows}</div>
        {move || corpus.get().map(|corpus| coverage(lab, corpus))}
    }
}

fn coverage(lab: Lab, corpus: CorpusSummary) -> impl IntoView {
    view! {
        <footer>
            <p class="muted">
                {corpus.holdings()}
            </p>
            {capture_button(lab, &corpus)}
        </footer>
    }
}
