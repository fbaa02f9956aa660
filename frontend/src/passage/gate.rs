//! Opens a passage, and stands in for a page's content until its capture is there.

use super::Captured;
use crate::api::{Remote, remote};
use crate::imported::only_totals;
use crate::jobs::Awaited;
use crate::lab::Lab;
use crate::ui::{Notice, Skeleton, failure_notice, notice, remounted};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::PassageView;
use routescope_shared::format::sentence;
use routescope_shared::job::Task;
use routescope_shared::variant::Variant;
use std::sync::Arc;

/// The address's keys for a page's first passage and its token, and for a second.
pub const FIRST: [&str; 2] = ["passage", "token"];
pub const SECOND: [&str; 2] = ["other", "other-token"];

/// The passage that a key of the address names.
#[derive(Clone, Copy)]
pub struct Opened {
    pub key: &'static str,
    /// The key of its selected token.
    pub token_key: &'static str,
    pub variant: Memo<Option<Variant>>,
    pub view: ReadSignal<Remote<PassageView>>,
    pub captured: Memo<Option<Arc<Captured>>>,
}

impl Opened {
    /// The address's `passage`, or else the lab's first.
    pub fn main() -> Self {
        let (lab, named) = (Lab::get(), Url::get().parameter("passage"));
        Self::new(FIRST, move || named.get().or_else(|| lab.first_passage().map(Variant::from)))
    }

    /// `keys` are where a picker puts another passage, and where its token is.
    pub fn new(
        [key, token_key]: [&'static str; 2],
        variant: impl Fn() -> Option<Variant> + Send + Sync + 'static,
    ) -> Self {
        let (lab, variant) = (Lab::get(), Memo::new(move |_| variant()));
        let view = remote::<PassageView>(move || variant.get().map(|variant| format!("passages/{variant}")));
        let captured = Memo::new(move |_| Captured::load(view.read().ready()?, lab.model.get()?.geometry));
        Self { key, token_key, variant, view, captured }
    }

    /// For the parts of a page that show it.
    pub(super) fn imply(self) {
        Url::get().imply(self.key, move || Some(self.variant.get()?.to_string()));
    }

    pub fn passage(self) -> Option<Arc<PassageView>> {
        self.view.read().ready()
    }
}

#[component]
pub fn PassageGate(
    opened: Opened,
    children: impl Fn(Arc<Captured>) -> AnyView + Send + Sync + 'static,
) -> impl IntoView {
    opened.imply();
    let has_passage = Memo::new(move |_| opened.variant.read().is_some());
    let lab = Lab::get();
    let has_totals = Memo::new(move |_| lab.corpora.read().iter().any(|corpus| !corpus.has_tokens()));
    remounted(move || match (opened.captured.get(), &*opened.view.read()) {
        (Some(captured), _) => match captured.failure.get() {
            Some(failure) => failure_notice("The capture cannot be read", failure.to_string()),
            None => untrack(|| children(captured)),
        },
        _ if !has_passage.get() && has_totals.get() => only_totals(),
        (None, Remote::Ready(passage)) if passage.imported.is_some() => only_totals(),
        _ if !has_passage.get() => {
            notice("No passage yet", "Choose or paste a text to see which experts it uses.")
        }
        (None, Remote::Loading) => Skeleton().into_any(),
        (None, Remote::Failed(failure)) => {
            failure_notice("This passage cannot be opened", failure.to_string())
        }
        (None, Remote::Ready(passage)) => view! { <Uncaptured passage=passage.clone() /> }.into_any(),
    })
}

/// The plain text, under the job that will capture it or a button that starts one.
#[component]
fn Uncaptured(passage: Arc<PassageView>) -> impl IntoView {
    let task = Task::CapturePassage(passage.variant.clone());
    let notice = match passage.rejection.as_deref().map(sentence) {
        Some(reason) => failure_notice("This passage was rejected", reason),
        None => view! {
            <Notice title="This passage is not captured yet">
                <Awaited task action="Capture it now" />
            </Notice>
        }
        .into_any(),
    };
    view! { <div class="stack narrow">{notice} {plain_text(&passage)}</div> }
}

pub fn plain_text(passage: &PassageView) -> impl IntoView + use<> {
    view! {
        <section class="card">
            <div class="reader plain">
                <p>{passage.text.clone()}</p>
            </div>
        </section>
    }
}
