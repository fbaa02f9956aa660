//! The ledger: every claim with its evidence, its history, and the steps that are open to it.

mod editor;
mod steps;

pub use editor::ClaimEditor;

use crate::api::{remote, when_ready};
use crate::experiments::report_row;
use crate::lab::Lab;
use crate::page::Page;
use crate::ui::{Notice, remounted};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::claim::{ClaimId, ClaimState, ClaimView, Event};
use routescope_shared::report::DEMONSTRATION;

#[component]
pub fn Claims() -> impl IntoView {
    let (claims, is_drafting) = (remote::<Vec<ClaimView>>(|| Some("claims".into())), RwSignal::new(false));
    let (url, all) = (Url::get(), move || claims.read().ready().unwrap_or_default());
    let only = url.parameter::<ClaimId>("claim");
    let ids = Memo::new(move |_| {
        Vec::from_iter(all().iter().map(|own| own.id).filter(|&id| only.get().is_none_or(|own| own == id)))
    });
    // Only the claim that changed is made anew, so that a form on another keeps what was typed.
    let entry = move |id| {
        let own = Memo::new(move |_| all().iter().find(|own| own.id == id).cloned());
        remounted(move || own.get().map(|own| untrack(|| card(own))).into_any())
    };
    let empty = move |_| {
        let notice = move || {
            view! {
                <Notice title=if only.get().is_some() { "There is no such claim" } else { "No claims yet" }>
                    <p data-edits>
                        "Run an "<a href=Page::Experiments.link(&[])>"experiment"</a>
                        ", and draft a claim from its report."
                    </p>
                </Notice>
            }
        };
        (move || ids.read().is_empty().then(notice)).into_any()
    };
    view! {
        <div class="document stack">
            <header class="lead" hidden=move || url.is_embedded() && only.get().is_some()>
                <h1>"Claims"</h1>
                <p class="muted">
                    "A claim is published only after someone other than its author has reviewed it. If its \
                     wording or evidence changes, it returns to review, and a retraction stays here with its reason."
                </p>
                <button data-edits class="primary" on:click=move |_| is_drafting.set(true)>
                    "New claim…"
                </button>
                <ClaimEditor open=is_drafting evidence=Vec::new() />
            </header>
            {when_ready(claims, empty)}
            <For each=move || ids.get() key=|id| *id children=entry />
        </div>
    }
}

fn card(view: ClaimView) -> impl IntoView {
    let (now, is_retracted) = (view.claim.now().clone(), view.claim.now().state == ClaimState::Retracted);
    let stage = |state: ClaimState| {
        view! { <li aria-current=(state == now.state).then_some("step")>{state.label()}</li> }
    };
    let stages =
        ClaimState::ALL.into_iter().filter(|&state| (state == ClaimState::Retracted) == is_retracted);
    let event = |(index, Event { date, what, notes, version, statement, .. }): (usize, &Event)| {
        let wording = (*statement != now.statement
            && (index == 0 || view.claim.history[index - 1].statement != *statement))
            .then(|| format!("It read: “{statement}”"));
        view! {
            <li>
                <small>{format!("{date} · version {version}")}</small>
                <span>{what.clone()}</span>
                {wording
                    .into_iter()
                    .chain((!notes.is_empty()).then(|| notes.clone()))
                    .map(|text| view! { <p>{text}</p> })
                    .collect_view()}
            </li>
        }
    };
    let cautions = [
        is_retracted.then(|| format!("Retracted on {}: {}", now.date, now.notes)),
        view.evidence.iter().any(|own| own.is_demonstration).then(|| DEMONSTRATION.into()),
    ];
    view! {
        <article class="card claim stack" class:retracted=is_retracted id=format!("claim-{}", view.id)>
            <header>
                <span class="muted">
                    {format!("Claim {} · version {} · {}", view.id, now.version, view.claim.author)}
                </span>
                <ol class="stages">{stages.map(stage).collect_view()}</ol>
            </header>
            <h2 class="statement">{now.statement.clone()}</h2>
            {cautions
                .into_iter()
                .flatten()
                .map(|caution| view! { <p class="caution">{caution}</p> })
                .collect_view()}
            <div>
                <h3>"Evidence"</h3>
                {view.evidence.iter().map(report_row).collect_view()}
                {view.evidence.is_empty().then(|| view! { <p class="muted">"None yet."</p> })}
            </div>
            <details open=!Url::get().is_embedded()>
                <summary>"History"</summary>
                <ol class="history">{view.claim.history.iter().enumerate().map(event).collect_view()}</ol>
            </details>
            {(!is_retracted && !Lab::get().is_public.get() && !Url::get().is_embedded()).then(|| steps::steps(view.id, &view.claim))}
        </article>
    }
}
