//! A page inside another, in the story or on a slide. It is live, and its state is its own.

use crate::lab::Lab;
use crate::page::Page;
use crate::ui::{Skeleton, failure_notice, remounted};
use crate::url::{Url, clicked_address};
use leptos::context::Provider;
use leptos::prelude::*;
use routescope_shared::view::View;

/// Its links lead the whole window to their page, unless it `keeps_links` to itself.
pub fn embed(view: View, keeps_links: bool) -> AnyView {
    // These name their own models, of which a site may have nothing else.
    let model =
        if ["experiments", "claims", "specimens"].contains(&view.page()) { "" } else { view.text("model") };
    let (lab, url) = (Lab::get().of_model(model), Url::embedded(view.0, keeps_links));
    let (part, pinned) = (url.parameter::<String>("part"), StoredValue::new(untrack(|| url.parameters())));
    // It goes into a style sheet, which hides all else but a report's cautions.
    let part = move || part.get().filter(|id| id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
    let rules = move || {
        let (id, inside) = part().map(|id| (format!("[id='{id}']"), format!(".embed[data-part='{id}']")))?;
        Some(format!(
            "{inside}:has({id}) :not({id}, {id} *, :has({id}), #report > .caution) {{ display: none }} {inside} :has({id}) {{ display: contents }}"
        ))
    };
    let follow = move |event: web_sys::MouseEvent| {
        if let Some(address) = clicked_address(&event).filter(|_| keeps_links) {
            event.prevent_default();
            url.follow(&address);
        }
    };
    let content = move || {
        let page = Page::current();
        remounted(move || match (lab.model_name.get(), lab.trouble.get()) {
            _ if !page.get().can_be_embedded() => ().into_any(),
            (Some(_), _) => crate::shell::page_content(page.get()),
            (None, Some(failure)) => failure_notice("This cannot be shown", failure.to_string()),
            (None, None) => Skeleton().into_any(),
        })
    };
    let has_left = move || {
        keeps_links
            && ["page", "report", "specimen"]
                .iter()
                .any(|&key| url.parameters().get(key) != pinned.read_value().get(key))
    };
    view! {
        <style>{rules}</style>
        <button class="back" hidden=move || !has_left() on:click=move |_| url.follow(&View(pinned.get_value()).to_string())>
            "Back to the slide"
        </button>
        <div class="embed viewing" data-part=part on:click=follow>
            <Provider value=url>
                <Provider value=lab>{content()}</Provider>
            </Provider>
        </div>
    }
    .into_any()
}
