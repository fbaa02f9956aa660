//! Light and dark. The colours are defined in static/theme.css, and figures read them from there.

use crate::ui::Icon;
use leptos::prelude::*;
pub use routescope_shared::figure::{Colour, HUES, Palette};
use wasm_bindgen::{JsCast, closure::Closure};
use web_sys::HtmlElement;

const STORAGE_KEY: &str = "routescope-theme";

/// The class that sets `--hue`. Hues go round when there are more series than colours.
pub fn hue_class(hue: usize) -> String {
    format!("hue-{}", hue % HUES)
}

fn read_palette(root: &HtmlElement) -> Palette {
    // Only a real property resolves `light-dark()`, to `rgb(R, G, B)`.
    Palette::new(|name| {
        _ = root.style().set_property("outline-color", &format!("var(--{name})"));
        let computed = window().get_computed_style(root).ok().flatten();
        let text =
            computed.and_then(|style| style.get_property_value("outline-color").ok()).unwrap_or_default();
        let mut channels = text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        Colour(std::array::from_fn(|_| channels.next().unwrap_or(0)))
    })
}

#[derive(Clone, Copy)]
pub struct Theme {
    system_is_dark: RwSignal<bool>,
    /// The user's own choice, if it differs from the system's.
    chosen_dark: RwSignal<Option<bool>>,
    pub palette: Memo<Palette>,
}

impl Theme {
    pub fn provide() {
        let media =
            window().match_media("(prefers-color-scheme: dark)").ok().flatten().expect("a valid query");
        let system_is_dark = RwSignal::new(media.matches());
        let watched = media.clone();
        let on_change =
            Closure::<dyn Fn()>::new(move || system_is_dark.set(watched.matches())).into_js_value();
        media.set_onchange(Some(on_change.unchecked_ref()));

        let stored = || window().local_storage().ok()??.get_item(STORAGE_KEY).ok()??.parse().ok();
        let chosen_dark = RwSignal::new(stored());
        let palette = Memo::new(move |_| {
            let root: HtmlElement =
                document().document_element().expect("a page has a root").unchecked_into();
            let is_dark = chosen_dark.get().unwrap_or(system_is_dark.get());
            _ = root.style().set_property("color-scheme", if is_dark { "dark" } else { "light" });
            read_palette(&root)
        });
        Effect::new(move || palette.with(|_| ()));
        provide_context(Self { system_is_dark, chosen_dark, palette });
    }

    pub fn get() -> Self {
        expect_context()
    }
}

#[component]
pub fn ThemeSwitch() -> impl IntoView {
    let Theme { system_is_dark, chosen_dark, .. } = Theme::get();
    let switch = move |_| {
        let dark = !chosen_dark.get().unwrap_or(system_is_dark.get());
        let choice = (dark != system_is_dark.get()).then_some(dark);
        chosen_dark.set(choice);
        if let Ok(Some(storage)) = window().local_storage() {
            _ = storage.set_item(STORAGE_KEY, &choice.map_or_default(|dark| dark.to_string()));
        }
    };
    let label = "Switch between light and dark";
    view! {
        <button class="quiet icon-only" id="theme" title=label aria-label=label on:click=switch>
            {Icon::Theme.view()}
        </button>
    }
}
