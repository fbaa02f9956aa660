//! Pins the page, as it is now, to a deck or to the story.

use crate::lab::Lab;
use crate::page::Page;
use crate::ui::{Dialog, Icon, Select, Submission, TextField};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::deck::{DeckEdit, Slide};
use routescope_shared::view::View;
use std::time::Duration;
use wasm_bindgen::JsCast;
use web_sys::Element;

/// Besides decks' ids.
const NEW_DECK: &str = "new";
const STORY: &str = "story";
const TOAST_TIME: Duration = Duration::from_secs(6);

#[component]
pub fn PinButton() -> impl IntoView {
    let (page, open, target) = (Page::current(), RwSignal::new(false), RwSignal::new(String::new()));
    // The address of what it was last pinned to.
    let pinned = RwSignal::new(None::<String>);
    let done = Callback::new(move |address: String| {
        open.set(false);
        pinned.set(Some(address.clone()));
        set_timeout(move || pinned.update(|own| _ = own.take_if(|own| *own == address)), TOAST_TIME);
    });
    let toast =
        move |address| view! { "Pinned. "<a href=address on:click=move |_| pinned.set(None)>"Open it"</a> };
    view! {
        <button data-edits class="quiet" id="pin" disabled=move || !page.get().can_be_embedded() on:click=move |_| open.set(true)>
            {Icon::Pin.view()}
            "Pin…"
        </button>
        <Dialog title="Pin this view" open>
            {untrack(|| form(target, done))}
        </Dialog>
        <div class="toast" role="status">{move || pinned.get().map(toast)}</div>
    }
}

fn form(target: RwSignal<String>, done: Callback<String>) -> impl IntoView {
    let (lab, submission, cards) = (Lab::get(), Submission::new(), cards());
    let mut shown = Url::get().exact();
    shown.0.extend(lab.public_name.get().map(|name| ("model".into(), name)));
    let decks = Vec::from_iter(lab.decks.get().into_iter().map(|(id, title)| (id.to_string(), title)));
    let targets =
        [decks, vec![(NEW_DECK.into(), "A new deck".into()), (STORY.into(), "The story".into())]].concat();
    if targets.iter().all(|own| own.0 != target.get()) {
        target.set(targets[0].0.clone());
    }
    let [part, title, notes, deck_title] = [(); 4].map(|()| RwSignal::new(String::new()));
    let parts = Signal::stored([vec![(String::new(), "The whole page".into())], cards].concat());
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        let (mut view, part, target) = (shown.clone(), part.get(), target.get());
        view.0.extend(match part.strip_prefix("claim-") {
            Some(id) => Some(("claim".into(), id.into())),
            None => (!part.is_empty()).then(|| ("part".into(), part.clone())),
        });
        let named = parts.get().into_iter().find(|own| own.0 == part && !part.is_empty());
        let typed = Some(title.get()).filter(|own| !own.trim().is_empty());
        let heading = typed.or(named.map(|own| own.1)).unwrap_or(view.title().into());
        let slide =
            Slide { title: heading, notes: notes.get(), view: Some(view.clone()), ..Slide::default() };
        let action = match target.parse() {
            Ok(id) => Action::EditDeck(id, DeckEdit::Add(slide)),
            Err(_) if target == STORY => Action::AddToStory(view, title.get()),
            Err(_) => Action::AddDeck(deck_title.get(), Some(slide)),
        };
        submission.send(Ok(action), move |outcome| {
            let deck = if let Outcome::Deck(id) = outcome { id.to_string() } else { target };
            let place = if deck == STORY {
                vec![("page", STORY)]
            } else {
                vec![("page", "decks"), ("deck", &deck), ("slide", "last")]
            };
            done.run(View::of(&place).to_string());
        });
    };
    view! {
        <form class="pin-form" on:submit=submit>
            <Select label="Show" options=parts value=part on_change=move |own| part.set(own) />
            <Select label="Add to" options=targets value=target on_change=move |own| target.set(own) />
            <Show when=move || target.get() == NEW_DECK>
                <TextField label="Deck's title" name="deck" text=deck_title />
            </Show>
            <TextField label="Title" name="title" text=title hint="What it shows" />
            <label class="field" hidden=move || target.get() == STORY>
                <span>"Notes"</span>
                <textarea name="notes" rows="3" bind:value=notes></textarea>
            </label>
            {submission.footer("Pin")}
        </form>
    }
}

/// The id and the heading of each card on the page.
fn cards() -> Vec<(String, String)> {
    let Ok(all) = document().query_selector_all("main .card[id]") else { return Vec::new() };
    let card = |index| {
        let card: Element = all.item(index)?.unchecked_into();
        let heading =
            card.get_attribute("aria-label").or_else(|| card.query_selector("h1, h2").ok()??.text_content());
        Some((card.id(), heading?))
    };
    (0..all.length()).filter_map(card).collect()
}
