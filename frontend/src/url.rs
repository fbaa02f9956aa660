//! The app's state, kept in the query string of its one page.

use leptos::ev;
use leptos::prelude::*;
use std::collections::BTreeMap;
use std::str::FromStr;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Element, UrlSearchParams};

pub type Parameters = BTreeMap<String, String>;
/// Keys and their new values. An empty value removes its key.
pub type Changes<'a> = &'a [(&'a str, &'a str)];

#[derive(Clone, Copy)]
pub struct Url {
    state: RwSignal<Parameters>,
    was_used: StoredValue<bool>,
}

impl Url {
    /// Follows the back button, and every link of the form `?…`, without loading the page again.
    pub fn provide() {
        let current = || parse(&window().location().search().unwrap_or_default());
        let url = Self { state: RwSignal::new(current()), was_used: StoredValue::new(false) };
        window_event_listener(ev::popstate, move |_| url.state.set(current()));
        window_event_listener(ev::click, move |event| {
            let link = || {
                event
                    .target()?
                    .dyn_into::<Element>()
                    .ok()?
                    .closest("a[href^='?']")
                    .ok()??
                    .get_attribute("href")
            };
            let opens_elsewhere =
                event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key();
            if let (Some(query), false) = (link(), opens_elsewhere) {
                event.prevent_default();
                url.follow(&query);
            }
        });
        window_event_listener(ev::pointerdown, move |_| url.was_used.set_value(true));
        window_event_listener(ev::keydown, move |_| url.was_used.set_value(true));
        provide_context(url);
    }

    pub fn get() -> Self {
        expect_context()
    }

    /// `None` if the key is absent or its value is malformed.
    pub fn parameter<T: FromStr + PartialEq + Send + Sync + 'static>(
        self,
        key: &'static str,
    ) -> Memo<Option<T>> {
        Memo::new(move |_| self.state.with(|parameters| parameters.get(key)?.parse().ok()))
    }

    pub fn parameters(self) -> Parameters {
        self.state.get()
    }

    /// An address with some of the present keys, and then some changes.
    pub fn keeping(self, keys: &[&str], changes: Changes) -> String {
        query(&changed(
            self.state.get().into_iter().filter(|(key, _)| keys.contains(&key.as_str())).collect(),
            changes,
        ))
    }

    /// Goes to an address as a link would.
    pub fn follow(self, address: &str) {
        let parameters = parse(address);
        if self.state.with_untracked(|now| {
            ["page", "expert", "kind", "report", "specimen", "view"]
                .iter()
                .any(|&key| now.get(key) != parameters.get(key))
        }) {
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
        self.visit(parameters);
    }

    /// Whether the user has clicked or typed here. Until then the address may be another site's doing.
    pub fn was_used(self) -> bool {
        self.was_used.get_value()
    }

    /// Changes the state as a step that the back button undoes.
    pub fn push(self, changes: Changes) {
        self.visit(changed(self.state.get_untracked(), changes));
    }

    /// Changes the state and leaves no step in the history.
    pub fn replace(self, changes: Changes) {
        let parameters = changed(self.state.get_untracked(), changes);
        // Browsers refuse very frequent changes. The state moves on regardless.
        _ = window().history().and_then(|history| {
            history.replace_state_with_url(&JsValue::NULL, "", Some(&query(&parameters)))
        });
        self.state.set(parameters);
    }

    fn visit(self, parameters: Parameters) {
        _ = window()
            .history()
            .and_then(|history| history.push_state_with_url(&JsValue::NULL, "", Some(&query(&parameters))));
        self.state.set(parameters);
    }
}

fn changed(mut parameters: Parameters, changes: Changes) -> Parameters {
    parameters.extend(changes.iter().map(|&(key, value)| (key.into(), value.into())));
    parameters.retain(|_, value| !value.is_empty());
    parameters
}

fn parse(query: &str) -> Parameters {
    let search = UrlSearchParams::new_with_str(query).expect("any text is a query");
    let keys = search.keys().into_iter().filter_map(|key| key.ok()?.as_string());
    keys.filter_map(|key| Some((key.clone(), search.get(&key)?))).collect()
}

pub fn query(parameters: &Parameters) -> String {
    let search = UrlSearchParams::new().expect("an empty query is valid");
    parameters.iter().for_each(|(key, value)| search.append(key, value));
    // Commas are legal here, and lists of experts read better with them.
    format!("?{}", String::from(search.to_string()).replace("%2C", ","))
}
