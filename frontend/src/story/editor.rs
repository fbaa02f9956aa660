//! The story's Markdown, beside what it will look like.

use crate::lab::Lab;
use crate::ui::Submission;
use crate::url::Url;
use gloo_timers::future::TimeoutFuture;
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, Outcome};
use routescope_shared::story::Story;

/// Of typing, before the preview follows.
const PAUSE_MILLISECONDS: u32 = 300;
const DRAFT_KEY: &str = "routescope-story";
/// The version that the draft began from. A try at saving forgets it, so that one who has been told of a newer
/// story can reload and save over that.
const BASE_KEY: &str = "routescope-story-base";

pub fn editor(story: &Story) -> impl IntoView + use<> {
    let (lab, url, submission) = (Lab::get(), Url::get(), Submission::new());
    // What is not saved survives a visit to another page, and a reload.
    let storage = || window().session_storage().ok().flatten();
    let stored = move |key| storage()?.get_item(key).ok()?;
    let forget = move |key| _ = storage().map(|own| own.remove_item(key));
    let (draft, version) =
        (stored(DRAFT_KEY), stored(BASE_KEY).and_then(|own| own.parse().ok()).unwrap_or(story.version));
    let (markdown, preview) =
        (RwSignal::new(draft.unwrap_or(story.markdown.clone())), RwSignal::new(story.blocks.clone()));
    Effect::new(move || {
        let typed = markdown.get();
        spawn_local(async move {
            TimeoutFuture::new(PAUSE_MILLISECONDS).await;
            let is_latest = || markdown.try_get_untracked().as_ref() == Some(&typed);
            if is_latest()
                && let Ok(Outcome::Blocks(blocks)) = lab.post(&Action::PreviewStory(typed.clone())).await
                && is_latest()
            {
                preview.set(blocks);
            }
        });
    });
    let keep = move |event| {
        let Some(storage) = storage() else { return };
        if stored(DRAFT_KEY).is_none() {
            _ = storage.set_item(BASE_KEY, &version.to_string());
        }
        _ = storage.set_item(DRAFT_KEY, &event_target_value(&event));
    };
    let leave = move || {
        [DRAFT_KEY, BASE_KEY].into_iter().for_each(forget);
        url.follow("?page=story");
    };
    let save = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        forget(BASE_KEY);
        submission.send(Ok(Action::SaveStory { markdown: markdown.get(), version }), move |_| leave());
    };
    view! {
        <div class="columns story-editor">
            <form class="card" on:submit=save>
                <textarea name="markdown" aria-label="The story, in Markdown" bind:value=markdown on:input=keep></textarea>
                <p class="caption">
                    "Markdown. "<code>"![Caption](address)"</code>
                    " with the address of any page embeds it live, as Pin does. A report goes out only if the story or \
                     a published claim has it."
                </p>
                <div class="toolbar">
                    <button type="button" on:click=move |_| leave()>"Discard changes"</button>
                    {submission.footer("Save")}
                </div>
            </form>
            <article class="story" aria-label="Preview">{super::blocks(preview.into())}</article>
        </div>
    }
}
