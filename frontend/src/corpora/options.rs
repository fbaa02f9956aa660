//! How text is read, cut and labelled as it is imported.

use crate::ui::Select;
use leptos::prelude::*;
use routescope_shared::import::{Format, ImportOptions};

#[component]
pub fn Options(options: RwSignal<ImportOptions>) -> impl IntoView {
    let formats = [(String::new(), "From name and content".into())]
        .into_iter()
        .chain(Format::ALL.map(|format| (format.name().into(), format.label().into())));
    let typed = move |set: fn(&mut ImportOptions, &str)| {
        move |event| options.update(|options| set(options, event_target_value(&event).trim()))
    };
    let labels = |options: &mut ImportOptions, text: &str| {
        options.labels = text
            .split(',')
            .filter_map(|label| label.split_once('='))
            .map(|(key, value)| (key.trim().into(), value.trim().into()))
            .collect();
    };
    view! {
        <div class="options">
            <Select
                label="Format"
                options=Vec::from_iter(formats)
                value=Signal::derive(move || {
                    options.read().format.map_or_default(|format| format.to_string())
                })
                on_change=move |name: String| options.update(|options| options.format = name.parse().ok())
            />
            <label class="field">
                <span>"Cut at"</span>
                <input
                    name="characters"
                    type="number"
                    min="1"
                    placeholder="1,200 characters"
                    on:input=typed(|options, text| options.passage_characters = text.parse().ok())
                />
            </label>
            <label class="field">
                <span>"Text column"</span>
                <input
                    name="column"
                    placeholder="text"
                    on:input=typed(|options, text| {
                        options.text_column = (!text.is_empty()).then(|| text.into());
                    })
                />
            </label>
            <label class="field">
                <span>"Labels"</span>
                <input name="labels" placeholder="layout=verse, set=mine" on:input=typed(labels) />
            </label>
            <label>
                <input
                    name="drop"
                    type="checkbox"
                    on:change=move |event| {
                        options.update(|options| options.drop_verse_numbers = event_target_checked(&event))
                    }
                />
                "Drop verse numbers"
            </label>
        </div>
    }
}
