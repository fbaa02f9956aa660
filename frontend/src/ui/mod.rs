//! Small pieces that pages are made of.

mod dialog;
pub mod files;
mod icon;
mod watch;

pub use dialog::{Dialog, Submission};
pub use icon::Icon;
pub use watch::{around, is_inside, is_near_view, size_of};

use leptos::either::Either;
use leptos::prelude::*;

/// Content that is made anew whenever it changes. Leptos would otherwise patch the old elements in
/// place, and they would keep what was put into them by hand, such as a passage's spans.
pub fn remounted(content: impl Fn() -> AnyView + Send + 'static) -> impl IntoView {
    let mut is_left = false;
    move || {
        is_left = !is_left;
        if is_left { Either::Left(content()) } else { Either::Right(content()) }
    }
}

/// What a page shows in place of its content: empty, waiting or failed.
#[component]
pub fn Notice(
    #[prop(into)] title: String,
    #[prop(optional)] failed: bool,
    children: Children,
) -> impl IntoView {
    view! {
        <section class="notice card" class:failed=failed role=if failed { "alert" } else { "status" }>
            {if failed { Icon::Warning } else { Icon::Logo }.view()}
            <h2>{title}</h2>
            {children()}
        </section>
    }
}

#[component]
pub fn Skeleton() -> impl IntoView {
    view! {
        <div class="skeleton card" role="status" aria-label="Loading">
            <i></i>
            <i></i>
            <i></i>
            <i></i>
        </div>
    }
}

/// A labelled list of options, each a value and its text.
#[component]
pub fn Select(
    label: &'static str,
    #[prop(into)] options: Signal<Vec<(String, String)>>,
    #[prop(into)] value: Signal<String>,
    #[prop(into)] on_change: Callback<String>,
) -> impl IntoView {
    let option = move |(own, text): (String, String)| {
        view! {
            <option value=own.clone() prop:selected=move || *value.read() == own>
                {text}
            </option>
        }
    };
    view! {
        <label class="field">
            <span>{label}</span>
            <select name=label on:change=move |event| on_change.run(event_target_value(&event))>
                {move || options.get().into_iter().map(option).collect_view()}
            </select>
        </label>
    }
}

#[component]
pub fn TextField(
    label: &'static str,
    name: &'static str,
    text: RwSignal<String>,
    #[prop(optional)] hint: &'static str,
) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <input name=name placeholder=hint bind:value=text />
        </label>
    }
}

/// A button that stays down while something is on.
#[component]
pub fn Toggle(
    label: &'static str,
    #[prop(into)] on: Signal<bool>,
    #[prop(into)] on_change: Callback<bool>,
) -> impl IntoView {
    view! {
        <button
            class="toggle"
            aria-pressed=move || on.get().to_string()
            on:click=move |_| on_change.run(!on.get())
        >
            {label}
        </button>
    }
}

/// Buttons of which one is down, for a key of the address. Each is a value and its text.
#[component]
pub fn Choice(
    key: &'static str,
    options: &'static [(&'static str, &'static str)],
    #[prop(into)] value: Signal<String>,
) -> impl IntoView {
    let url = crate::url::Url::get();
    let button = move |&(own, label): &(&'static str, &'static str)| {
        view! {
            <Toggle
                label
                on=Signal::derive(move || value.get() == own)
                on_change=move |_| url.push(&[(key, own)])
            />
        }
    };
    view! {
        <div class="joined" role="group">
            {options.iter().map(button).collect_view()}
        </div>
    }
}

/// A large number under its name, with a remark.
pub fn stat(name: &'static str, value: String, remark: String) -> impl IntoView {
    view! {
        <div class="stat">
            <span>{name}</span>
            <b>{value}</b>
            <span class="caption">{remark}</span>
        </div>
    }
}
