//! Decks: their list, and one deck to edit, present or print.

mod editor;
mod export;
mod present;
mod stage;

use crate::api::{Remote, remote, when_ready};
use crate::lab::Lab;
use crate::ui::{Dialog, Notice, Submission, TextField, remounted};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::deck::{DeckId, DeckView, Mark, Slide};
use routescope_shared::report::{ReportSummary, Standing};
use std::sync::Arc;

/// The deck in view. Its parts follow changes by themselves, and so keep what is being typed.
#[derive(Clone, Copy)]
struct Shown {
    id: DeckId,
    deck: Memo<Arc<DeckView>>,
    /// From 0. The address's `slide` counts from 1.
    place: Memo<usize>,
    url: Url,
}

type Marked = (Slide, Vec<Mark>);

impl Shown {
    fn count(self) -> usize {
        self.deck.read().slides.len()
    }

    fn slide(self, place: impl Fn() -> usize + Send + Sync + 'static) -> Memo<Marked> {
        Memo::new(move |_| self.deck.read().slides.get(place()).cloned().unwrap_or_default())
    }

    fn go_to(self, place: usize) {
        self.url.replace(&[("slide", &place.saturating_add(1).min(self.count().max(1)).to_string())]);
    }
}

#[component]
pub fn Decks() -> impl IntoView {
    let id = Url::get().parameter::<DeckId>("deck");
    remounted(move || match id.get() {
        Some(id) => untrack(|| frame(id).into_any()),
        None => untrack(|| list().into_any()),
    })
}

fn frame(id: DeckId) -> impl IntoView {
    let (url, view) = (Url::get(), remote::<DeckView>(move || Some(format!("decks/{id}"))));
    let (number, mode) = (url.parameter::<String>("slide"), url.parameter::<String>("mode"));
    // A talk goes on if the server does not answer for a moment.
    let latest = Memo::new(move |last: Option<&Option<Arc<DeckView>>>| match &*view.read() {
        Remote::Failed(crate::api::Failure::Unreachable) => last.cloned().flatten(),
        own => own.ready(),
    });
    let is_ready = Memo::new(move |_| latest.read().is_some());
    remounted(move || {
        let Some(first) = is_ready.get().then(|| latest.get_untracked()).flatten() else {
            return when_ready(view, |_| ().into_any()).into_any();
        };
        let deck = Memo::new(move |_| latest.get().unwrap_or(first.clone()));
        let place = Memo::new(move |_| {
            let wanted = number.get().map_or(1, |own| own.parse().unwrap_or(usize::MAX));
            wanted.min(deck.read().slides.len()).saturating_sub(1)
        });
        let (shown, mode) = (Shown { id, deck, place, url }, mode.get());
        untrack(|| match mode.as_deref() {
            Some("present") => present::present(shown).into_any(),
            Some("print") => present::sheets(shown).into_any(),
            _ => editor::editor(shown).into_any(),
        })
    })
}

fn list() -> impl IntoView {
    let (lab, is_adding, title, submission) =
        (Lab::get(), RwSignal::new(false), RwSignal::new(String::new()), Submission::new());
    let url = Url::get();
    let add = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let first = Slide { title: title.get(), ..Slide::default() };
        submission.send(Ok(Action::AddDeck(title.get(), Some(first))), move |outcome| open(url, outcome));
    };
    let rows = move || {
        let row = |(id, title): (DeckId, String)| {
            view! { <a class="card view-card deck-card" href=format!("?page=decks&deck={id}")><span>{format!("Deck {id}")}</span><b>{title}</b></a> }
        };
        match lab.decks.get() {
            decks if decks.is_empty() => view! { <Notice title="No decks yet"><p data-edits>"Pin a view from any page, or draft a deck from the reports."</p></Notice> }.into_any(),
            decks => view! { <nav class="views" aria-label="Decks">{decks.into_iter().map(row).collect_view()}</nav> }.into_any(),
        }
    };
    view! {
        <div class="document wide stack">
            <header class="lead">
                <h1>"Decks"</h1>
                <p class="muted">"Slides for a meeting. Each view on them is live, so you can answer a question on the spot."</p>
                <div data-edits class="toolbar">
                    <button class="primary" on:click=move |_| is_adding.set(true)>"New deck…"</button>
                    {draft_button()}
                </div>
            </header>
            {rows}
        </div>
        <Dialog title="New deck" open=is_adding>
            <form on:submit=add>
                <TextField label="Title" name="title" text=title />
                {submission.footer("Add")}
            </form>
        </Dialog>
    }
}

/// Of the shown model's current reports.
pub fn draft_button() -> impl IntoView {
    let (lab, url, reports) =
        (Lab::get(), Url::get(), remote::<Vec<ReportSummary>>(|| Some("reports".into())));
    let ids = move || {
        let (all, model) = (reports.read().ready().unwrap_or_default(), lab.model_name.get());
        let current =
            all.iter().filter(|own| own.standing == Standing::Current && Some(&own.model) == model.as_ref());
        Vec::from_iter(current.map(|own| own.id))
    };
    let draft = move |_| lab.send_then(Action::DraftDeck(ids()), move |outcome| open(url, outcome));
    view! { <button data-edits disabled=move || ids().is_empty() on:click=draft>"Draft a deck from the reports"</button> }
}

fn open(url: Url, outcome: Outcome) {
    if let Outcome::Deck(id) = outcome {
        url.follow(&format!("?page=decks&deck={id}"));
    }
}
