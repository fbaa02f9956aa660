//! Downloads a deck as a folder that needs no server.

use super::Shown;
use crate::lab::Lab;
use crate::ui::Dialog;
use leptos::prelude::*;
use routescope_shared::format::counted;

pub fn button(shown: Shown) -> impl IntoView {
    let (lab, open, is_private) = (Lab::get(), RwSignal::new(false), RwSignal::new(false));
    let marked = move || shown.deck.read().slides.iter().filter(|own| !own.1.is_empty()).count();
    let kept = move || shown.count() - if is_private.get() { 0 } else { marked() };
    let address = move || {
        lab.file_address(&format!(
            "decks/{}/export.zip?private={}",
            shown.id,
            is_private.get() && marked() > 0
        ))
    };
    view! {
        <button hidden=lab.is_public on:click=move |_| open.set(true)>"Export…"</button>
        <Dialog title="Export this deck" open>
            <p>"Unpack the archive and open its index.html. It needs no server and no network, and has the notes."</p>
            <label class="caution" hidden=move || marked() == 0>
                <input type="checkbox" name="private" bind:checked=is_private />
                {move || format!(
                    "Keep the {} with the lab's own text or with drafts. The folder is then for the lab only: it holds that \
                     text, and the corpora that those slides use.",
                    counted(marked() as u64, "slide"),
                )}
            </label>
            <footer>
                <p class="muted" role="status">{move || format!("{} of {}", kept(), counted(shown.count() as u64, "slide"))}</p>
                <a class="button primary" hidden=move || kept() == 0 href=address download=format!("deck-{}.zip", shown.id)>"Download"</a>
            </footer>
        </Dialog>
    }
}
