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

pub fn editor(story: &Story) -> impl IntoView + use<> {
    let (lab, url, submission, version) = (Lab::get(), Url::get(), Submission::new(), story.version);
    // What is not saved survives a visit to another page, and a reload.
    let storage = || window().session_storage().ok().flatten();
    let draft = storage().and_then(|own| own.get_item(DRAFT_KEY).ok()?);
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
    let keep = move |event| _ = storage().map(|own| own.set_item(DRAFT_KEY, &event_target_value(&event)));
    let leave = move || {
        _ = storage().map(|own| own.remove_item(DRAFT_KEY));
        url.follow("?page=story");
    };
    let save = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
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
