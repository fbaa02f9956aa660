//! What the lab holds, and where to start.

use crate::corpora::RoutingIntake;
use crate::group::{Chosen, TintKey, group_tints, rates_in_corpora, strongest_in};
use crate::imported::imported_tag;
use crate::lab::Lab;
use crate::page::{Page, expert_link};
use crate::passage::{Captured, Focus, Opened, PassageGate, PassagePicker, PasteButton, TokenText};
use crate::scope::Baseline;
use crate::ui::{Icon, remounted};
use leptos::prelude::*;
use routescope_shared::api::Group;
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::format::{counted, grouped};
use routescope_shared::imported::{Detail, rejection_count};
use std::sync::Arc;

const VIEWS: [(Page, Icon, &str); 9] = [
    (Page::Explorer, Icon::Text, "Where a group of experts fires in a passage, word by word."),
    (Page::Animation, Icon::Logo, "A token on its way through the layers, and where two kinds of text part."),
    (Page::Compare, Icon::Columns, "Two versions of one passage. Is it the wording or the layout?"),
    (Page::Atlas, Icon::Grid, "Every expert at once, on one set of passages or as a contrast."),
    (Page::Lens, Icon::Search, "What the model would predict if it stopped at each layer."),
    (Page::Experiments, Icon::Flask, "Controlled experiments, each with a plain verdict and a report."),
    (Page::Claims, Icon::Seal, "What the lab asserts, on which evidence, and who has reviewed it."),
    (Page::Specimens, Icon::Leaf, "A catalog of steered neurons: their quirks, replies and neighbours."),
    (Page::Lesson, Icon::Sliders, "A toy router to play with, and a real token explained."),
];

#[component]
pub fn Home() -> impl IntoView {
    let (lab, opened, intake) = (Lab::get(), Opened::main(), expect_context::<RoutingIntake>());
    let (chosen, baseline) =
        (Chosen::new(move || strongest_in(opened.captured.get())), Baseline::new(opened));
    let about_model = move || {
        let geometry = lab.model.get()?.geometry;
        let (rows, top_k) = (geometry.rows(), geometry.rule?.top_k);
        Some(format!(
            " At each of its {rows} routed layers, this one sends every token to {top_k} of {} experts.",
            geometry.experts
        ))
    };
    let has_only_totals = Memo::new(move |_| {
        opened.variant.read().is_none() && lab.corpora.read().iter().any(|corpus| !corpus.has_tokens())
    });
    let opening = move || {
        if has_only_totals.get() && !lab.groups.read().is_empty() {
            let name = move || chosen.group.get().map_or_default(|group| group.name);
            let title = Signal::derive(move || format!("{} in each corpus", name()));
            return untrack(|| rates_in_corpora(title, chosen.active.into()).into_any());
        }
        let children = move |captured| taste(captured, chosen, baseline).into_any();
        view! { <PassageGate opened children /> }.into_any()
    };
    let card = |(page, icon, text): (Page, Icon, &'static str)| {
        view! {
            <a class="card view-card" href=page.link(&[])>
                {icon.view()}
                <b>{page.title()}</b>
                <span>{text}</span>
            </a>
        }
    };
    view! {
        <div class="home">
            <section class="hero">
                <h1>"Which experts read which words?"</h1>
                <p>
                    "A mixture-of-experts model uses only a small part of itself on each token."{about_model}
                    {move || match (lab.can_run(), has_only_totals.get()) {
                        (_, true) => " This lab holds imported totals of how often each expert fired.",
                        (true, _) => " Start with a passage, or paste your own.",
                        (false, _) => " Start with a passage.",
                    }}
                </p>
                <div class="toolbar" hidden=has_only_totals>
                    <PassagePicker opened />
                    <PasteButton key=opened.key />
                </div>
            </section>
            {remounted(opening)}
            <nav class="views" aria-label="Views">
                {VIEWS.map(card)}
            </nav>
            <section class="card holdings">
                <h2>"Corpora"</h2>
                <table class="list">
                    <thead>
                        <tr>
                            <th>"Name"</th>
                            <th>"Passages"</th>
                            <th>"Captured"</th>
                            <th>"Rejected"</th>
                        </tr>
                    </thead>
                    <tbody>{move || lab.corpora.get().into_iter().map(corpus_row).collect_view()}</tbody>
                </table>
                <div class="links">
                    <a data-edits href=Page::Corpora.link(&[("add", "true")])>"Add your own text…"</a>
                    <a data-edits href=Page::Corpora.link(&[]) on:click=move |_| intake.is_open.set(true)>
                        "Import routing…"
                    </a>
                </div>
            </section>
            <section class="card holdings">
                <h2>"Groups of experts"</h2>
                {move || lab.groups.get().into_iter().map(group_row).collect_view()}
                <a href=Page::Atlas.link(&[])>"Pick a group on the atlas"</a>
            </section>
        </div>
    }
}

fn taste(captured: Arc<Captured>, chosen: Chosen, baseline: Baseline) -> impl IntoView {
    let (scale, held) =
        (baseline.tint_scale(captured.clone(), chosen, !captured.is_imported()), captured.clone());
    let tints = Signal::derive(move || group_tints(&held, &chosen.active.read(), scale.get()));
    let text = TokenText::new(captured.clone(), Focus::new("token", captured.tokens()), tints);
    let caption = move || {
        let group = chosen.group.get().ok().filter(|group| !group.experts.is_empty())?;
        let name = if group.name.is_empty() { "an unsaved group".into() } else { group.name };
        Some(view! {
            <p class="caption">
                "A colour for each of the "{counted(group.experts.len() as u64, "expert")}" of " <b>{name}</b>
                "."
            </p>
            <TintKey scale />
        })
    };
    view! {
        <section class="card passage taste">
            {text.whole()}
            <footer>
                <div>{caption}</div>
                <a class="button primary" href=Page::Explorer.link(&[])>
                    "Open in the explorer"
                </a>
            </footer>
        </section>
    }
}

fn corpus_row(corpus: CorpusSummary) -> impl IntoView {
    let mut counts = [corpus.passages, corpus.captured, corpus.rejected].map(grouped);
    if let Some(origin) = &corpus.imported {
        let rejected = rejection_count(corpus.rejected, corpus.rejected_arrays);
        counts[1] = "–".into();
        counts[2] = rejected.map_or("0".into(), |count| count.trim_end_matches(" rejected").into());
        if origin.detail == Detail::CorpusTotals {
            counts[0] = "totals".into();
        }
    }
    view! {
        <tr>
            <td>
                <a href=Page::Corpora.link(&[("corpus", &corpus.id.to_string())])>{corpus.name}</a>
                {corpus.imported.is_some().then(imported_tag)}
            </td>
            {counts.map(|count| view! { <td>{count}</td> })}
        </tr>
    }
}

fn group_row(group: Group) -> impl IntoView {
    view! {
        <div class="group-row">
            <a href=Page::Group.link(&[("group", &group.name), ("off", "")])>
                <b>{group.name.clone()}</b>
            </a>
            <span class="links">{group.experts.into_iter().map(expert_link).collect_view()}</span>
            <p class="caption">{group.description}</p>
        </div>
    }
}
