//! Lists, fields and buttons that hold a value.

use crate::url::Url;
use leptos::prelude::*;

/// An option of a [`Select`] whose text is its value.
pub fn plain_option(value: impl ToString) -> (String, String) {
    (value.to_string(), value.to_string())
}

/// Options of a [`Select`], from values and their texts.
pub fn options_of(pairs: &[(&str, &str)]) -> Vec<(String, String)> {
    pairs.iter().map(|&(value, text)| (value.into(), text.into())).collect()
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
    let url = Url::get();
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
