//! A deck's slides in a list, beside the one that is chosen.

use super::stage::{marks, stage};
use super::{Marked, Shown, export, present};
use crate::lab::Lab;
use crate::ui::{Icon, confirm, remounted};
use leptos::prelude::*;
use routescope_shared::api::Action;
use routescope_shared::deck::{DeckEdit, Field, Slide, SlideId};

pub fn editor(shown: Shown) -> impl IntoView {
    let (lab, slide) = (Lab::get(), shown.slide(move || shown.place.get()));
    let (title, id) =
        (Memo::new(move |_| shown.deck.read().title.clone()), Memo::new(move |_| slide.read().0.id));
    let delete = move |_| {
        if confirm(&format!("Delete the deck “{}”?", title.get())) {
            lab.send_then(Action::DeleteDeck(shown.id), move |_| shown.url.follow("?page=decks"));
        }
    };
    let add = move |_| {
        edit(
            lab,
            shown,
            DeckEdit::Add(Slide { title: "New slide".into(), ..Slide::default() }),
            Some(usize::MAX),
        )
    };
    let dragged = StoredValue::new(None);
    view! {
        <div class="toolbar deck-tools">
            <h1 class="grow" class:unseen=move || !lab.is_viewer.get()>{title}</h1>
            <input data-edits class="grow deck-title" aria-label="The deck's title" prop:value=title
                on:change=move |event| edit(lab, shown, DeckEdit::Rename(event_target_value(&event)), None) />
            <button class="primary" disabled=move || shown.count() == 0 on:click=move |_| present::start(shown)>{Icon::Play.view()}"Present"</button>
            <button on:click=move |_| shown.url.push(&[("mode", "print")])>"PDF…"</button>
            {export::button(shown)}
            <button data-edits class="quiet danger" on:click=delete>"Delete…"</button>
        </div>
        <div class="deck">
            <nav class="card" aria-label="Slides">
                <ol>
                    <For each=move || 0..shown.count() key=|place| *place children=move |place| row(shown, place, dragged) />
                </ol>
                <button data-edits class="quiet" on:click=add>{Icon::Add.view()}"Add a text slide"</button>
            </nav>
            <div class="stack" hidden=move || shown.count() == 0>
                {stage(slide, false)}
                {remounted(move || {
                    let id = id.get();
                    untrack(|| fields(shown, id, slide).into_any())
                })}
            </div>
        </div>
    }
}

/// Then shows the slide at `place`, or the last for `usize::MAX`.
fn edit(lab: Lab, shown: Shown, edit: DeckEdit, place: Option<usize>) {
    let url = shown.url;
    lab.send_then(Action::EditDeck(shown.id, edit), move |_| {
        if let Some(place) = place {
            url.replace(&[(
                "slide",
                &place.checked_add(1).map_or("last".into(), |number| number.to_string()),
            )]);
        }
    });
}

fn row(shown: Shown, place: usize, dragged: StoredValue<Option<SlideId>>) -> impl IntoView {
    let (lab, slide) = (Lab::get(), shown.slide(move || place));
    let drop = move |event: web_sys::DragEvent| {
        event.prevent_default();
        dragged.write_value().take().inspect(|&id| edit(lab, shown, DeckEdit::Move(id, place), Some(place)));
    };
    view! {
        <li
            draggable=move || (!lab.is_viewer.get()).to_string()
            on:dragstart=move |_| dragged.set_value(Some(slide.read().0.id))
            on:dragover=|event| event.prevent_default()
            on:drop=drop
        >
            <button class:words=move || slide.read().0.view.is_none() aria-current=move || (shown.place.get() == place).to_string() on:click=move |_| shown.go_to(place)>
                <small>{place + 1}</small>
                <span>{move || slide.read().0.title.clone()}</span>
                {move || marks(&slide.read().1)}
            </button>
        </li>
    }
}

/// Each is saved as it is left.
fn fields(shown: Shown, id: SlideId, slide: Memo<Marked>) -> impl IntoView {
    let lab = Lab::get();
    let field = move |label: &'static str, field: Field, rows: u8| {
        let stored = Memo::new(move |_| slide.get().0.field(field).clone());
        let save =
            move |event| edit(lab, shown, DeckEdit::Write(id, field, event_target_value(&event)), None);
        view! {
            <label class="field tall">
                <span>{label}</span>
                <textarea name=label rows=rows prop:value=stored on:change=save></textarea>
            </label>
        }
    };
    let shift = move |label: &'static str, by: isize| {
        let to = move || {
            let count = shown.count();
            shown.place.get().checked_add_signed(by).filter(|&to| to < count)
        };
        let shift = move |_| _ = to().inspect(|&to| edit(lab, shown, DeckEdit::Move(id, to), Some(to)));
        view! { <button disabled=move || to().is_none() on:click=shift>{label}</button> }
    };
    let remove = move |_| {
        if confirm("Remove this slide, with its notes?") {
            edit(lab, shown, DeckEdit::Remove(id), None);
        }
    };
    let page = slide.get().0.view.map(|mut view| {
        view.0.remove("part");
        view! { <a class="button" href=view.to_string()>{format!("Open in {}", view.title())}</a> }
    });
    view! {
        <section data-edits class="card slide-fields" aria-label="This slide">
            {field("Title", Field::Title, 1)}
            {field("Text", Field::Text, 3)}
            {field("Notes", Field::Notes, 3)}
            <div class="toolbar">
                <div class="joined">{shift("Move up", -1)}{shift("Move down", 1)}</div>
                {page}
                <button class="quiet danger end" on:click=remove>"Remove…"</button>
            </div>
        </section>
        <p class="notes" hidden=move || !lab.is_viewer.get()>{move || slide.read().0.notes.clone()}</p>
    }
}
