//! A text typed or pasted into the page.

use crate::lab::Lab;
use crate::ui::{Dialog, Icon, Submission};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::corpus::PASTED_CORPUS;
use web_sys::{KeyboardEvent, SubmitEvent};

/// Puts the new passage under `key` in the address.
#[component]
pub fn PasteButton(key: &'static str) -> impl IntoView {
    let (lab, url, submission) = (Lab::get(), Url::get(), Submission::new());
    let (open, text) = (RwSignal::new(false), RwSignal::new(String::new()));
    let send = move || {
        submission.send(Ok(Action::Paste { text: text.get() }), move |outcome| {
            if let Outcome::Passage(id) = outcome {
                open.try_set(false);
                text.try_set(String::new());
                url.push(&[(key, &id.to_string()), ("token", "")]);
            }
        });
    };
    let on_key = move |event: KeyboardEvent| {
        if event.key() == "Enter" && (event.ctrl_key() || event.meta_key()) {
            send();
        }
    };
    view! {
        <button class="paste" hidden=move || !lab.can_run() on:click=move |_| open.set(true)>
            {Icon::Add.view()}
            "Paste text…"
        </button>
        <Dialog title="Paste a passage" open>
            <form on:submit=move |event: SubmitEvent| {
                event.prevent_default();
                send()
            }>
                <textarea
                    rows="12"
                    dir="auto"
                    autofocus
                    aria-label="The passage"
                    bind:value=text
                    on:keydown=on_key
                ></textarea>
                <p class="muted">
                    "The model reads it exactly as it stands, line breaks and digits too. It is kept in the corpus "
                    <b>{PASTED_CORPUS}</b>"."
                </p>
                {submission.footer("Capture")}
            </form>
        </Dialog>
    }
}
