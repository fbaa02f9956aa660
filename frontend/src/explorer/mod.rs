//! The explorer: where a group's experts fire in one passage.

mod inspector;
mod rates;
mod tracks;

use crate::group::{Chosen, GroupPicker, Legend, TintKey, group_tints, strongest_in};
use crate::imported::origin_note;
use crate::passage::{
    Captured, Focus, Opened, PassageGate, PassagePicker, PasteButton, TokenText, full_title, tags,
};
use crate::scope::{Baseline, dense_notice};
use crate::ui::{failure_notice, remounted};
use inspector::Inspector;
use leptos::prelude::*;
use rates::Rates;
use routescope_shared::format::counted;
use std::sync::Arc;
use tracks::Tracks;

#[component]
pub fn Explorer() -> impl IntoView {
    let opened = Opened::main();
    let (chosen, baseline) =
        (Chosen::new(move || strongest_in(opened.captured.get())), Baseline::new(opened));
    view! {
        <div class="toolbar">
            <PassagePicker opened />
            <PasteButton key=opened.key />
            <GroupPicker chosen />
        </div>
        <PassageGate
            opened
            children=move |captured| view! { <Explored captured chosen baseline /> }.into_any()
        />
    }
}

#[component]
fn Explored(captured: Arc<Captured>, chosen: Chosen, baseline: Baseline) -> impl IntoView {
    let focus = Focus::new("token", captured.tokens());
    let held = StoredValue::new(captured.clone());
    let scale = baseline.tint_scale(captured.clone(), chosen, !captured.is_imported());
    let tints = Memo::new(move |_| group_tints(&held.get_value(), &chosen.active.read(), scale.get()));
    let is_routed = captured.geometry.rule.is_some();
    let tracks = move || match chosen.group.get() {
        _ if !is_routed => dense_notice(),
        Err(reason) => failure_notice("This group cannot be shown", reason),
        Ok(_) => view! { <Tracks captured=held.get_value() chosen focus /> }.into_any(),
    };
    let about_group = move || {
        let description = chosen.group.get().ok().filter(|_| is_routed)?.description;
        Some(view! {
            <section class="about-group">
                <h2>"How this group was chosen"</h2>
                <p>{description}</p>
            </section>
        })
    };
    view! {
        {origin_note(captured.passage.imported.clone())}
        <div class="explorer">
            <div class="stack main">
                <section class="card passage" id="text" role="group" aria-label="The passage">
                    <header>
                        <h1>
                            <bdi>{full_title(&captured.passage)}</bdi>
                        </h1>
                        {tags(&captured.passage.labels)}
                        <span class="muted count">{counted(captured.tokens() as u64, "token")}</span>
                    </header>
                    {TokenText::new(captured.clone(), focus, tints.into()).whole()}
                    <Show when=move || !chosen.members.read().is_empty()>
                        <footer>
                            <Legend chosen />
                            <TintKey scale />
                        </footer>
                    </Show>
                </section>
                {remounted(tracks)}
            </div>
            <div class="stack">
                <Rates captured=captured.clone() chosen baseline />
                {about_group}
            </div>
            <Inspector captured chosen focus tints />
        </div>
    }
}
