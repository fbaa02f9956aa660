//! A deck on the whole screen, and on paper.

use super::{Shown, stage::stage};
use crate::ui::{Icon, Toggle, is_inside};
use leptos::ev;
use leptos::prelude::*;

/// Browsers allow this only on a click or a key.
fn fill_screen() {
    _ = document().document_element().map(|root| root.request_fullscreen());
}

pub fn start(shown: Shown) {
    fill_screen();
    shown.url.push(&[("mode", "present")]);
}

pub fn present(shown: Shown) -> impl IntoView {
    let (slide, has_notes) = (shown.slide(move || shown.place.get()), RwSignal::new(false));
    let (step, leave) = (
        move |by| shown.go_to(shown.place.get().saturating_add_signed(by)),
        move || shown.url.push(&[("mode", "")]),
    );
    let keys = window_event_listener(ev::keydown, move |event| {
        let is_taken =
            is_inside(&event, "dialog, select, textarea, input:not([type=range], [type=checkbox])");
        if event.alt_key() || event.meta_key() || event.ctrl_key() || event.shift_key() || is_taken {
            return;
        }
        match event.key().as_str() {
            "ArrowRight" | "PageDown" => step(1),
            "ArrowLeft" | "PageUp" => step(-1),
            "Home" => shown.go_to(0),
            "End" => shown.go_to(usize::MAX),
            "n" => has_notes.update(|own| *own = !*own),
            "f" => fill_screen(),
            "Escape" => leave(),
            _ => return,
        }
        event.prevent_default();
    });
    on_cleanup(move || {
        keys.remove();
        document().fullscreen_element().inspect(|_| document().exit_fullscreen());
    });
    view! {
        <div class="presenting">
            <h1 class="unseen">{move || shown.deck.read().title.clone()}</h1>
            {stage(slide, false)}
            <p class="notes" hidden=move || !has_notes.get()>{move || slide.read().0.notes.clone()}</p>
            <nav class="remote" aria-label="Slides">
                <button class="quiet icon-only" aria-label="Previous slide" on:click=move |_| step(-1)>{Icon::Previous.view()}</button>
                <output>{move || format!("{1} / {0}", shown.count(), shown.place.get() + 1)}</output>
                <button class="quiet icon-only" aria-label="Next slide" on:click=move |_| step(1)>{Icon::Next.view()}</button>
                <Toggle label="Notes" on=has_notes on_change=move |on| has_notes.set(on) />
                <button class="quiet icon-only" aria-label="Stop presenting" on:click=move |_| leave()>{Icon::Close.view()}</button>
            </nav>
        </div>
    }
}

/// A page for each slide.
pub fn sheets(shown: Shown) -> impl IntoView {
    view! {
        <div class="toolbar sheet-tools">
            <h1 class="grow">{move || shown.deck.read().title.clone()}</h1>
            <button on:click=move |_| shown.url.push(&[("mode", "")])>"Back to the deck"</button>
            <button class="primary" on:click=|_| _ = window().print()>"Print, or save as PDF…"</button>
        </div>
        <div class="sheets">
            <For each=move || 0..shown.count() key=|place| *place children=move |place| stage(shown.slide(move || place), true) />
        </div>
    }
}
