//! Modal dialogs, and the sending of their forms.

use super::Icon;
use crate::lab::Lab;
use leptos::html;
use leptos::prelude::*;
use leptos::task::spawn_local;
use routescope_shared::api::{Action, Outcome};

/// The content exists only while the dialog is open.
#[component]
pub fn Dialog(
    title: &'static str,
    open: RwSignal<bool>,
    #[prop(optional)] wide: bool,
    children: ChildrenFn,
) -> impl IntoView {
    let element = NodeRef::<html::Dialog>::new();
    let content = move || {
        let is_open = open.get();
        // After the content is there, so that its `autofocus` field gets the focus.
        request_animation_frame(move || match element.try_get_untracked().flatten() {
            Some(dialog) if is_open => _ = dialog.show_modal(),
            Some(dialog) => dialog.close(),
            None => {}
        });
        is_open.then(|| children())
    };
    let close_on_backdrop = move |event: web_sys::MouseEvent| {
        if event.target() == event.current_target() {
            open.set(false);
        }
    };
    view! {
        <dialog
            class:wide=wide
            node_ref=element
            aria-label=title
            on:close=move |_| open.set(false)
            on:mousedown=close_on_backdrop
        >
            <div class="dialog-body">
                <header role="none">
                    <h2>{title}</h2>
                    <button class="quiet icon-only" aria-label="Close" on:click=move |_| open.set(false)>
                        {Icon::Close.view()}
                    </button>
                </header>
                {content}
            </div>
        </dialog>
    }
}

/// Asks in the browser's own dialog.
pub fn confirm(question: &str) -> bool {
    window().confirm_with_message(question) == Ok(true)
}

/// Why something was not done.
pub fn refusal(reason: String) -> impl IntoView {
    view! {
        <p class="refusal" role="alert">
            {reason}
        </p>
    }
}

/// One form's action on its way to the server. A refusal leaves the form as it was.
#[derive(Clone, Copy)]
pub struct Submission {
    lab: Lab,
    pub is_pending: RwSignal<bool>,
    pub refusal: RwSignal<Option<String>>,
}

impl Submission {
    pub fn new() -> Self {
        Self { lab: Lab::get(), is_pending: RwSignal::new(false), refusal: RwSignal::new(None) }
    }

    pub fn send(self, action: Result<Action, String>, done: impl FnOnce(Outcome) + 'static) {
        self.is_pending.set(true);
        spawn_local(async move {
            let outcome = match action {
                Ok(action) => self.lab.act(action).await.map_err(|failure| failure.to_string()),
                Err(reason) => Err(reason),
            };
            self.is_pending.try_set(false);
            self.refusal.try_set(outcome.map(done).err());
        });
    }

    /// The form's last row: any refusal, and the button that submits.
    pub fn footer(self, label: &'static str) -> impl IntoView {
        view! {
            <footer role="none">
                <p class="refusal" role="alert">
                    {self.refusal}
                </p>
                <button class="primary" type="submit" disabled=self.is_pending>
                    {label}
                </button>
            </footer>
        }
    }
}
