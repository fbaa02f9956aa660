//! A group's page: how often it fires in each corpus.

use super::rates::{chart, fetch, ranked, rate_text};
use super::{Chosen, GroupPicker, Legend, Member, unsaved};
use crate::api::when_ready;
use crate::imported::imported_tag;
use crate::page::{Page, expert_link};
use crate::ui::{Select, notice, plain_option, remounted};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::format::{fine_percent, grouped};
use routescope_shared::group_rates::{GroupRates, SetRates, per_million};
use std::sync::Arc;

#[component]
pub fn GroupPage() -> impl IntoView {
    let (url, chosen) = (Url::get(), Chosen::new(|| unsaved(Vec::new(), "")));
    let by = url.parameter::<String>("split");
    let rates = fetch(chosen.active.into(), by.into());
    let labels = Memo::new(move |_| rates.read().ready().map_or_default(|rates| rates.labels.clone()));
    let options = move || {
        let labels = labels.get().into_iter().map(plain_option);
        [(String::new(), "nothing".into())].into_iter().chain(labels).collect::<Vec<_>>()
    };
    let name = move || chosen.group.get().ok().map(|group| group.name).filter(|name| !name.is_empty());
    let shown = move |rates: Arc<GroupRates>| {
        if rates.sets.is_empty() {
            return notice(
                "No corpus is captured yet",
                "Capture one, or import routing, on the corpora page.",
            );
        }
        let title = Signal::stored("Rate in each corpus".into());
        view! { {chart(title, &rates, chosen.active.get())} {counts(&ranked(&rates), &chosen.active.read())} }
            .into_any()
    };
    let fault = Memo::new(move |_| match chosen.group.get() {
        Err(reason) => Some(("This group cannot be shown", reason)),
        Ok(_) if chosen.active.read().is_empty() => {
            Some(("No expert to show", "Pick some on the atlas.".into()))
        }
        Ok(_) => None,
    });
    let content = move || match fault.get() {
        Some((title, reason)) => notice(title, &reason),
        None => when_ready(rates, shown).into_any(),
    };
    view! {
        <div class="group-page">
            <div class="toolbar">
                <h1 class="expert-name">
                    <bdi>{move || name().unwrap_or("Unsaved group".into())}</bdi>
                </h1>
                <GroupPicker chosen />
                <Show when=move || !labels.read().is_empty()>
                    <Select
                        label="Split by"
                        options=Signal::derive(options)
                        value=Signal::derive(move || by.get().unwrap_or_default())
                        on_change=move |label: String| url.push(&[("split", &label)])
                    />
                </Show>
                <a class="end" href=Page::Atlas.link(&[])>
                    "Find it on the atlas"
                </a>
            </div>
            <div class="stack">
                <p class="muted about">{move || chosen.group.get().ok().map(|group| group.description)}</p>
                <Legend chosen />
                {remounted(content)}
            </div>
        </div>
    }
}

fn counts(sets: &[SetRates], members: &[Member]) -> impl IntoView + use<> {
    let cell = |text: String| view! { <td>{text}</td> };
    let row = |set: &SetRates| {
        let (sum, origin) = (per_million(&set.members), set.imported.as_ref());
        let alone =
            set.members.iter().filter(|_| members.len() > 1).map(|own| rate_text(per_million(&[*own])));
        view! {
            <tr>
                <td title=origin.map(|origin| format!("Imported {origin}"))>
                    <bdi>{set.name.clone()}</bdi>
                    {origin.map(|_| imported_tag())}
                </td>
                <td>
                    <b>{rate_text(sum)}</b>
                </td>
                {alone
                    .chain([sum.map_or("–".into(), |sum| fine_percent(sum / 1e6 / set.members.len() as f64))])
                    .chain([grouped(set.tokens)])
                    .map(cell)
                    .collect_view()}
            </tr>
        }
    };
    let has_totals = sets.iter().filter_map(|set| set.imported.as_ref()).any(|origin| !origin.has_tokens());
    let headings = members
        .iter()
        .filter(|_| members.len() > 1)
        .map(|member| view! { <th>{expert_link(member.id)}</th> });
    view! {
        <section class="card" id="group-counts">
            <h2>"Firings per million tokens"</h2>
            <div class="scrolls">
                <table class="list">
                    <thead>
                        <tr>
                            <th>"Corpus"</th>
                            <th>"Sum"</th>
                            {headings.collect_view()}
                            <th>"Mean rate"</th>
                            <th>"Tokens"</th>
                        </tr>
                    </thead>
                    <tbody>{sets.iter().map(row).collect_view()}</tbody>
                </table>
            </div>
            <p class="caption">
                "On tokens of every class. The mean rate is one expert's firings per token. "
                {if has_totals {
                    "Imported totals count each passage's first token, and all other figures leave it out."
                } else {
                    "Each passage's first token is left out."
                }}
            </p>
        </section>
    }
}
