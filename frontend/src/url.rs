//! The app's state, kept in the query string of its one page. An embedded page has a state of its own.

use crate::ui::around;
use leptos::ev;
use leptos::prelude::*;
pub use routescope_shared::view::{Parameters, query};
use routescope_shared::view::{View, parse_query};
use std::str::FromStr;
use wasm_bindgen::JsValue;

/// Keys and their new values. An empty value removes its key.
pub type Changes<'a> = &'a [(&'a str, &'a str)];

type Implied = (&'static str, Signal<Option<String>>);

/// Keys that name the lab's material. They go along from page to page, also to those that show none of it.
const MATERIAL: [&str; 5] = ["passage", "other", "corpus", "against", "group"];

#[derive(Clone, Copy)]
pub struct Url {
    state: RwSignal<Parameters>,
    was_used: StoredValue<bool>,
    /// What the parts of the page take each key to be, with their defaults.
    implied: StoredValue<Vec<Implied>>,
    place: Place,
}

#[derive(Clone, Copy)]
enum Place {
    Window,
    /// With the window's state, if that is where its links lead.
    Embedded(Option<RwSignal<Parameters>>),
}

impl Url {
    /// Follows the back button, and every link of the form `?…`, without loading the page again.
    pub fn provide() {
        let current = || parse_query(&window().location().search().unwrap_or_default());
        let url = Self::new(current(), Place::Window);
        window_event_listener(ev::popstate, move |_| url.state.set(current()));
        window_event_listener(ev::click, move |event| {
            if let Some(address) = clicked_address(&event) {
                event.prevent_default();
                url.follow(&address);
            }
        });
        window_event_listener(ev::pointerdown, move |_| url.was_used.set_value(true));
        window_event_listener(ev::keydown, move |_| url.was_used.set_value(true));
        provide_context(url);
    }

    pub fn embedded(parameters: Parameters, keeps_links: bool) -> Self {
        Self::new(parameters, Place::Embedded((!keeps_links).then_some(Self::get().state)))
    }

    fn new(parameters: Parameters, place: Place) -> Self {
        Self {
            state: RwSignal::new(parameters),
            was_used: StoredValue::new(false),
            implied: StoredValue::default(),
            place,
        }
    }

    pub fn get() -> Self {
        expect_context()
    }

    pub fn is_embedded(self) -> bool {
        matches!(self.place, Place::Embedded(_))
    }

    /// `None` if the key is absent or its value is malformed.
    pub fn parameter<T: FromStr + PartialEq + Send + Sync + 'static>(
        self,
        key: &'static str,
    ) -> Memo<Option<T>> {
        Memo::new(move |_| self.state.with(|parameters| parameters.get(key)?.parse().ok()))
    }

    /// Whether the key is `true`. [`flag_value`] writes it.
    pub fn flag(self, key: &'static str) -> Signal<bool> {
        let value = self.parameter::<bool>(key);
        Signal::derive(move || value.get() == Some(true))
    }

    /// Empty if the key is absent.
    pub fn text(self, key: &'static str) -> Signal<String> {
        let value = self.parameter::<String>(key);
        Signal::derive(move || value.get().unwrap_or_default())
    }

    pub fn parameters(self) -> Parameters {
        self.state.get()
    }

    /// Says what the calling part of the page shows under a key, for as long as it is there.
    pub fn imply(self, key: &'static str, value: impl Fn() -> Option<String> + Send + Sync + 'static) {
        self.implied.write_value().retain(|own| own.1.try_get_untracked().is_some());
        self.implied.write_value().push((key, Signal::derive(value)));
    }

    /// The page with its defaults spelled out, so that it stays the same as the lab changes.
    pub fn exact(self) -> View {
        let mut parameters = self.state.get();
        parameters
            .retain(|key, _| !MATERIAL.contains(&key.as_str()) && !["part", "model"].contains(&key.as_str()));
        let implied = self.implied.get_value().into_iter();
        parameters.extend(implied.filter_map(|(key, value)| Some((key.into(), value.try_get()??))));
        View(parameters)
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
        if let Place::Embedded(Some(state)) = self.place {
            return Self { state, place: Place::Window, ..self }.follow(address);
        }
        let parameters = parse_query(address);
        let is_elsewhere = self.state.with_untracked(|now| {
            ["page", "expert", "kind", "report", "specimen", "view", "claim"]
                .iter()
                .any(|&key| now.get(key) != parameters.get(key))
        });
        if is_elsewhere && !self.is_embedded() {
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
        self.set(parameters, true);
    }

    /// Whether the user has clicked or typed here. Until then the address may be another site's doing.
    pub fn was_used(self) -> bool {
        self.was_used.get_value()
    }

    /// Changes the state as a step that the back button undoes.
    pub fn push(self, changes: Changes) {
        self.set(changed(self.state.get_untracked(), changes), true);
    }

    /// Changes the state and leaves no step in the history.
    pub fn replace(self, changes: Changes) {
        self.set(changed(self.state.get_untracked(), changes), false);
    }

    fn set(self, parameters: Parameters, is_step: bool) {
        if let (Place::Window, Ok(history)) = (self.place, window().history()) {
            let change = if is_step {
                web_sys::History::push_state_with_url
            } else {
                web_sys::History::replace_state_with_url
            };
            // Browsers refuse very frequent changes. The state moves on regardless.
            _ = change(&history, &JsValue::NULL, "", Some(&query(&parameters)));
        }
        self.state.set(parameters);
    }
}

/// A flag that is off leaves the address.
pub fn flag_value(is_on: bool) -> &'static str {
    if is_on { "true" } else { "" }
}

/// Of a plain click on a link to one of the pages, that nothing has taken yet.
pub fn clicked_address(event: &web_sys::MouseEvent) -> Option<String> {
    let opens_elsewhere = event.ctrl_key() || event.meta_key() || event.shift_key() || event.alt_key();
    around(event, "a[href^='?']")
        .filter(|_| !opens_elsewhere && !event.default_prevented())?
        .get_attribute("href")
}

fn changed(mut parameters: Parameters, changes: Changes) -> Parameters {
    parameters.extend(changes.iter().map(|&(key, value)| (key.into(), value.into())));
    parameters.retain(|_, value| !value.is_empty());
    parameters
}
