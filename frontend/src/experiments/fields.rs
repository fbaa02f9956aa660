//! A control for each setting of an experiment. Each edits the text that the command line would take.

use crate::lab::Lab;
use crate::ui::{Select, TextField, plain_option};
use leptos::prelude::*;
use routescope_shared::contrast::TOKENS_KEY;
use routescope_shared::experiment::{About, Kind, Setting};
use routescope_shared::filter::{Facet, folded};

pub type Typed = (Setting, RwSignal<String>);
type Options = Vec<(String, String)>;

/// The choice in the list of groups that opens a field for experts.
const LISTED: &str = "L0e0";

pub fn field(kind: Kind, (setting, text): Typed, facets: Memo<Vec<Facet>>) -> impl IntoView {
    let About { name, title, help } = setting.about();
    let keys = move || facets.read().iter().map(|facet| folded(&facet.key)).collect::<Vec<_>>();
    let (control, help) = match setting {
        Setting::Group => (group(kind, text).into_any(), help),
        Setting::Contrast => (contrast(kind, text, facets).into_any(), ""),
        Setting::Matched => {
            let options = Signal::derive(move || {
                [vec![(String::new(), "Digit density only".into())], options_with(keys(), text.get())]
                    .concat()
            });
            (
                view! { <Select label=title options value=text on_change=move |key| text.set(key) /> }
                    .into_any(),
                help,
            )
        }
        Setting::IncludeSelectionWorks => {
            let set = move |event| text.set(event_target_checked(&event).to_string());
            (
                view! {
                    <label class="field">
                        <span></span>
                        <div>
                            <input type="checkbox" name=name on:change=set />
                            {title}
                        </div>
                    </label>
                }
                .into_any(),
                help,
            )
        }
        _ => (view! { <TextField label=title name text /> }.into_any(), help),
    };
    view! { <div class="setting">{control} <small>{help}</small></div> }
}

/// Options for some values, and for the present one even if the corpus lacks it.
fn options_with(mut values: Vec<String>, present: String) -> Options {
    if !values.contains(&present) && !["", "*"].contains(&present.as_str()) {
        values.push(present);
    }
    values.into_iter().map(plain_option).collect()
}

fn group(kind: Kind, text: RwSignal<String>) -> impl IntoView {
    let lab = Lab::get();
    let is_saved = move |name: &str| lab.groups.read_untracked().iter().any(|own| own.name == name);
    let is_listed = RwSignal::new(
        text.with_untracked(|text| !is_saved(text) && (kind.needs_group() || !text.is_empty())),
    );
    let options = Signal::derive(move || {
        let none = (!kind.needs_group()).then(|| (String::new(), "None".into()));
        let saved = lab.groups.get().into_iter().map(|group| plain_option(group.name));
        none.into_iter().chain(saved).chain([(LISTED.into(), "A list of experts…".into())]).collect()
    });
    let choose = move |name: String| {
        is_listed.set(name == LISTED);
        text.set(if name == LISTED { String::new() } else { name });
    };
    view! {
        <Select
            label="Group"
            options
            value=Signal::derive(move || if is_listed.get() { LISTED.into() } else { text.get() })
            on_change=choose
        />
        <Show when=move || is_listed.get()>
            <TextField label="Experts" name="experts" text />
        </Show>
    }
}

fn contrast(kind: Kind, text: RwSignal<String>, facets: Memo<Vec<Facet>>) -> impl IntoView {
    let start = text.get_untracked();
    let mut start = start.split(['=', ':']).map(String::from);
    let [key, first, second] = [(); 3].map(|()| RwSignal::new(start.next().unwrap_or_default()));
    Effect::new(move || text.set(format!("{}={}:{}", key.get(), first.get(), second.get())));
    let takes_each = kind.takes_each_value();
    let values = move || match key.get() {
        key if key == TOKENS_KEY => ["digit", "word", "newline", "other"].map(String::from).into(),
        key => Vec::from_iter(
            facets
                .read()
                .iter()
                .filter(|own| folded(&own.key) == key)
                .flat_map(|own| own.values.keys().map(|value| folded(value))),
        ),
    };
    let keys = Signal::derive(move || {
        let labels = facets.get().into_iter().filter(|own| own.values.len() > 1).map(|own| folded(&own.key));
        options_with(labels.chain((kind == Kind::Discover).then(|| TOKENS_KEY.into())).collect(), key.get())
    });
    let side = move |own: RwSignal<String>, any: Option<&'static str>| {
        Signal::derive(move || {
            any.map(|any| ("*".into(), any.into()))
                .into_iter()
                .chain(options_with(values(), own.get()))
                .collect::<Options>()
        })
    };
    let choose = move |chosen| {
        key.set(chosen);
        let values = untrack(values);
        first.set(values.first().filter(|_| !takes_each).cloned().unwrap_or("*".into()));
        second.set(values.get(1).filter(|_| !takes_each && values.len() == 2).cloned().unwrap_or("*".into()));
    };
    view! {
        <div class="contrast-fields">
            <Select label="Contrast" options=keys value=key on_change=choose />
            <Select
                label="of"
                options=side(first, takes_each.then_some("each value"))
                value=first
                on_change=move |own| first.set(own)
            />
            <Select
                label="against"
                options=side(second, Some("all others"))
                value=second
                on_change=move |own| second.set(own)
            />
        </div>
    }
}
