//! Two sets of passages: those whose label `by` is `a`, and those where it is `b`. `tokens` names
//! the class of token that is counted.

use super::Scope;
use crate::ui::{Select, options_of, plain_option};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::filter::{Facet, folded};

/// The colours of a first and a second side, on every page.
pub const SIDE_HUES: [usize; 2] = [0, 4];
/// The value of `by` for no contrast.
const NONE: &str = "-";

#[derive(Clone, Copy)]
pub struct Contrast {
    /// The label and its two values.
    pub sides: Memo<Option<(String, [String; 2])>>,
    pub tokens: Memo<String>,
}

impl Contrast {
    /// By default prose against verse, or else the first label that can split the corpus.
    pub fn new(scope: Scope) -> Self {
        let url = Url::get();
        let [by, a, b, tokens] = ["by", "a", "b", "tokens"].map(|key| url.parameter::<String>(key));
        let sides = Memo::new(move |_| {
            let (facets, by) = (splitting(scope), by.get());
            let named = |key: &str| facets.iter().find(|facet| facet.key.eq_ignore_ascii_case(key));
            let facet = by.map_or_else(|| named("layout").or(facets.first()), |key| named(&key))?;
            let is_value = |value: &String| facet.values.contains_key(value);
            let mut values: Vec<String> = facet.values.keys().cloned().collect();
            values.sort_by_key(|value| !["prose", "true"].contains(&folded(value).as_str()));
            let a = a.get().filter(is_value).unwrap_or(values[0].clone());
            let b = b.get().filter(is_value).into_iter().chain(values).find(|b| *b != a)?;
            Some((facet.key.clone(), [a, b]))
        });
        // Newlines and digits would split any two layouts by themselves.
        let tokens =
            Memo::new(
                move |_| if scope.has_text() { tokens.get().unwrap_or("word".into()) } else { "all".into() },
            );
        Self { sides, tokens }
    }

    /// What each side is called.
    pub fn names(self) -> Option<[String; 2]> {
        let (key, values) = self.sides.get()?;
        Some(values.map(|value| match value.as_str() {
            "true" => key.clone(),
            "false" => format!("not {key}"),
            _ => value,
        }))
    }
}

fn splitting(scope: Scope) -> Vec<Facet> {
    let filter = scope.filter.read();
    scope
        .facets()
        .into_iter()
        .filter(|facet| facet.values.len() > 1 && !filter.labels.contains_key(&facet.key))
        .collect()
}

#[component]
pub fn ContrastPicker(scope: Scope, contrast: Contrast, #[prop(optional)] optional: bool) -> impl IntoView {
    let url = Url::get();
    let key = Memo::new(move |_| contrast.sides.get().map_or(NONE.into(), |sides| sides.0));
    let keys = move || {
        let keys = splitting(scope).into_iter().map(|facet| plain_option(facet.key));
        let none = (optional || contrast.sides.read().is_none()).then(|| (NONE.into(), "nothing".into()));
        none.into_iter().chain(keys).collect::<Vec<_>>()
    };
    let values = Memo::new(move |_| {
        let facet = scope.facets().into_iter().find(|facet| facet.key == *key.read());
        facet.into_iter().flat_map(|facet| facet.values.into_keys()).map(plain_option).collect::<Vec<_>>()
    });
    let side = move |label: &'static str, name: &'static str, index: usize| {
        let value =
            Signal::derive(move || contrast.sides.get().map_or_default(|sides| sides.1[index].clone()));
        view! { <Select label options=values value on_change=move |value: String| url.push(&[(name, &value)]) /> }
    };
    let classes = [
        ("word", "words"),
        ("digit", "digits"),
        ("newline", "newlines"),
        ("other", "punctuation"),
        ("all", "all"),
    ];
    view! {
        <Select
            label="Contrast"
            options=Signal::derive(keys)
            value=key
            on_change=move |key: String| url.push(&[("by", &key), ("a", ""), ("b", "")])
        />
        <Show when=move || {
            contrast.sides.read().is_some()
        }>{side("of", "a", 0)}{side("against", "b", 1)}</Show>
        <Show when=move || scope.has_text()>
            <Select
                label="Tokens"
                options=options_of(&classes)
                value=contrast.tokens
                on_change=move |name: String| url.push(&[("tokens", &name)])
            />
        </Show>
    }
}
