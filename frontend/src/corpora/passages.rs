//! One corpus's passages: search, filter, relabel and delete.

use crate::api::{remote, when_ready};
use crate::lab::Lab;
use crate::page::Page;
use crate::passage::tags;
use crate::scope::{FilterPicker, Scope};
use crate::ui::{Dialog, Icon, Submission, confirm};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::{Action, PassageId};
use routescope_shared::corpus::{LISTED, Listing, PassageSummary, Passages};
use routescope_shared::filter::SEARCH_KEY;
use routescope_shared::format::{counted, grouped, percent};
use std::collections::BTreeSet;
use std::sync::Arc;

#[component]
pub fn PassageTable(scope: Scope) -> impl IntoView {
    let (lab, url, relabelling) = (Lab::get(), Url::get(), RwSignal::new(false));
    let (skip, ticked) = (url.parameter::<u64>("skip"), RwSignal::new(BTreeSet::<PassageId>::new()));
    let skip = move || skip.get().unwrap_or(0);
    let listing = remote::<Listing>(move || {
        scope.path("passages", &scope.filter.read(), &[("skip", &skip().to_string())])
    });
    // A tick that is out of sight must not be deleted.
    Effect::new(move || {
        let listing = listing.read().ready();
        ticked.update(|ticked| {
            ticked.retain(|&id| {
                listing.iter().flat_map(|listing| &listing.passages).any(|shown| shown.id == id)
            })
        });
    });
    let total = Memo::new(move |_| listing.read().ready().map_or(0, |listing| listing.total));
    let subject = Memo::new(move |_| match ticked.read().len() as u64 {
        _ if scope.is_undivided() => "the totals".into(),
        0 if total.get() > 1 => format!("all {}", counted(total.get(), "passage")),
        0 => counted(total.get(), "passage"),
        count => counted(count, "passage"),
    });
    let target = move || match Vec::from_iter(ticked.get()) {
        ids if ids.is_empty() => {
            scope.corpus.get().map(|corpus| Passages::Matching(corpus.id, scope.filter.get()))
        }
        ids => Some(Passages::Listed(ids)),
    };
    let delete = move |_| {
        let name = scope.corpus.get().map_or_default(|corpus| corpus.name);
        let question =
            format!("Delete {} from {name}, with the captures? This cannot be undone.", subject.get());
        if let Some(passages) = target().filter(|_| confirm(&question)) {
            lab.send(Action::Delete(passages));
            ticked.set(BTreeSet::new());
            url.replace(&[("skip", "")]);
        }
    };
    let mark = move |is_public: bool| {
        let question = format!("Let {} be published, with the text, labels and routing?", subject.get());
        if let Some(passages) = target().filter(|_| !is_public || confirm(&question)) {
            lab.send(Action::MarkPassages(passages, is_public));
        }
    };
    let turn = move |label: &'static str, icon: Icon, pages: i64| {
        let target =
            move || skip().checked_add_signed(pages * LISTED as i64).filter(|&skip| skip < total.get());
        let go = move |_| _ = target().map(|skip| url.push(&[("skip", &skip.to_string())]));
        view! {
            <button class="icon-only" aria-label=label disabled=move || target().is_none() on:click=go>
                {icon.view()}
            </button>
        }
    };
    let rows = move |listing: Arc<Listing>| match listing.total {
        0 => view! { <p class="muted remark">"No passage matches."</p> }.into_any(),
        _ => listing.passages.iter().map(|passage| row(passage, scope, ticked)).collect_view().into_any(),
    };
    view! {
        <div class="toolbar" hidden=move || scope.is_undivided()>
            <input
                type="search"
                class="grow"
                placeholder="Search text, titles and labels"
                aria-label="Search"
                prop:value=move || scope.filter.get().search
                on:input=move |event| url.replace(&[(SEARCH_KEY, &event_target_value(&event)), ("skip", "")])
            />
            <FilterPicker scope />
        </div>
        <div class="toolbar selection" hidden=move || total.get() == 0>
            <button data-edits on:click=move |_| relabelling.set(true)>"Relabel "{subject}"…"</button>
            <div data-edits class="joined">
                <button on:click=move |_| mark(true)>"Make public…"</button>
                <button on:click=move |_| mark(false)>"Keep to the lab"</button>
            </div>
            <button data-edits class="danger" on:click=delete>
                "Delete "
                {subject}
                "…"
            </button>
            <span class="muted end" hidden=move || scope.is_undivided()>
                {move || {
                    format!(
                        "{} to {} of {}",
                        grouped(skip() + 1),
                        grouped((skip() + LISTED as u64).min(total.get())),
                        grouped(total.get()),
                    )
                }}
            </span>
            <div class="joined" hidden=move || scope.is_undivided()>
                {turn("Previous page", Icon::Previous, -1)}{turn("Next page", Icon::Next, 1)}
            </div>
        </div>
        {when_ready(listing, rows)}
        <Dialog title="Set a label" open=relabelling>
            <RelabelForm subject target=Signal::derive(target) open=relabelling />
        </Dialog>
    }
}

fn row(
    passage: &PassageSummary,
    scope: Scope,
    ticked: RwSignal<BTreeSet<PassageId>>,
) -> impl IntoView + use<> {
    let (id, counts) = (passage.id, passage.counts);
    let toggle = move |_| ticked.update(|ticked| _ = ticked.remove(&id) || ticked.insert(id));
    let length = passage
        .imported_tokens
        .map_or(counted(counts.characters, "character"), |tokens| counted(tokens, "token"));
    let facts = match scope.has_text() {
        true => format!(
            "{length} · {} digits · {} newlines",
            percent(counts.digit_density()),
            percent(counts.newline_density())
        ),
        false => length,
    };
    let has_tokens = scope.origin().is_none_or(|origin| origin.has_tokens());
    let address = Page::Explorer.link(&[("passage", &id.to_string()), ("token", "")]);
    view! {
        <div class="entry">
            <input
                data-edits
                type="checkbox"
                aria-label=format!("Select {}", passage.title)
                prop:checked=move || ticked.read().contains(&id)
                on:change=toggle
            />
            <a href=move || has_tokens.then(&address)>
                <bdi>{passage.title.clone()}</bdi>
            </a>
            <small class="muted">{facts}{(!passage.captured).then_some(" · not captured")}{(!passage.is_public).then_some(" · lab only")}</small>
            <p dir="auto">{passage.opening.replace('\n', " ↵ ")}</p>
            {tags(&passage.labels)}
        </div>
    }
}

#[component]
fn RelabelForm(
    subject: Memo<String>,
    target: Signal<Option<Passages>>,
    open: RwSignal<bool>,
) -> impl IntoView {
    let (submission, [key, value]) = (Submission::new(), [(); 2].map(|()| RwSignal::new(String::new())));
    let send = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let action =
            target.get().map(|passages| Action::Relabel { passages, key: key.get(), value: value.get() });
        submission.send(action.ok_or("There is no passage.".into()), move |_| _ = open.try_set(false));
    };
    view! {
        <form on:submit=send>
            <label class="field tall">
                <span>"Label"</span>
                <input name="key" required autofocus placeholder="layout" bind:value=key />
            </label>
            <label class="field tall">
                <span>"Value"</span>
                <input name="value" placeholder="Empty removes the label" bind:value=value />
            </label>
            <p class="muted">"This replaces that label on "{subject}"."</p>
            {submission.footer("Set the label")}
        </form>
    }
}
