//! Where text comes from: the clipboard, files, a folder or Project Gutenberg.

use super::uploads::Uploads;
use crate::ui::Submission;
use crate::ui::files::FileButton;
use leptos::prelude::*;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::import::Document;
use web_sys::SubmitEvent;

/// What is to be imported. It outlives the dialog, so that a drop anywhere on the page can fill it.
#[derive(Clone, Copy, Default)]
pub struct TextIntake {
    pub uploads: Uploads,
    pasted: RwSignal<String>,
}

impl TextIntake {
    pub fn documents(self) -> Vec<Document> {
        let pasted = Some(self.pasted.get()).filter(|text| !text.trim().is_empty());
        let mut documents = self.uploads.documents.get();
        documents.extend(pasted.map(|text| Document { name: "Pasted text".into(), bytes: text.into() }));
        documents
    }

    pub fn clear(self) {
        self.uploads.documents.try_set(Vec::new());
        self.pasted.try_set(String::new());
    }
}

#[component]
pub fn Sources(intake: TextIntake) -> impl IntoView {
    let (fetching, number) = (Submission::new(), RwSignal::new(String::new()));
    let fetch = move |event: SubmitEvent| {
        event.prevent_default();
        let action = number
            .get()
            .trim()
            .parse()
            .map(Action::FetchBook)
            .map_err(|_| "A book's number is such as 1342.".into());
        fetching.send(action, move |outcome| {
            if let Outcome::Document(book) = outcome {
                intake.uploads.add(vec![book]);
            }
        });
    };
    view! {
        <textarea
            rows="4"
            dir="auto"
            autofocus
            aria-label="Text to add"
            placeholder="Paste text here, or drop files anywhere on the page"
            bind:value=intake.pasted
        ></textarea>
        <div class="toolbar">
            <FileButton
                label="Choose files…"
                multiple=true
                on_files=move |files| intake.uploads.add_files(files)
            />
            <FileButton
                label="Choose a folder…"
                folder=true
                on_files=move |files| intake.uploads.add_folder(files)
            />
            <form class="lookup joined" on:submit=fetch>
                <input
                    name="book"
                    inputmode="numeric"
                    aria-label="A Project Gutenberg book's number"
                    placeholder="Gutenberg number"
                    bind:value=number
                />
                <button type="submit" disabled=fetching.is_pending>
                    "Fetch"
                </button>
            </form>
        </div>
        <p class="refusal" role="alert">
            {fetching.refusal}
            {intake.uploads.remark}
        </p>
        {intake.uploads.chips()}
    }
}
