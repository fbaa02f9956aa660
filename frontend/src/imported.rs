//! How pages say that routing was imported, and what it therefore lacks.

use crate::page::Page;
use crate::ui::{Notice, notice};
use leptos::prelude::*;
use routescope_shared::format::sentence;
use routescope_shared::imported::Origin;

/// Nothing for what the engine captured.
pub fn origin_note(origin: Option<Origin>) -> impl IntoView {
    origin.map(|origin| {
        let text = format!("{} {}", sentence(&origin.to_string()), origin.limits());
        view! { <p class="origin">{imported_tag()}<span>{text}</span></p> }
    })
}

pub fn imported_tag() -> impl IntoView {
    view! { <span class="tag imported">"imported"</span> }
}

/// In place of a view that needs the model's own numbers.
pub fn lacking(title: &'static str) -> AnyView {
    notice(
        title,
        "This passage's routing was imported, and holds only the ids of the experts that were chosen.",
    )
}

/// In place of a passage's tokens.
pub fn only_totals() -> AnyView {
    view! {
        <Notice title="Imported totals have no tokens to show">
            <p>"They say how often each expert fired, and not where."</p>
            <nav class="links">
                <a href=Page::Atlas.link(&[])>"Open the atlas"</a>
                <a href=Page::Group.link(&[])>"See a group's rates"</a>
            </nav>
        </Notice>
    }
    .into_any()
}
