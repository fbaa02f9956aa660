//! Two versions of a passage, side by side.

mod factorial;
mod knockout;
mod lookup;
mod texts;

use crate::api::{Remote, remote};
use crate::figure::{RowChart, Rows};
use crate::group::{Chosen, GroupPicker, strongest_in};
use crate::imported::origin_note;
use crate::lab::Lab;
use crate::page::opens_expert;
use crate::passage::{Captured, FIRST, Opened, PassageGate, PassagePicker, SECOND};
use crate::scope::{Baseline, SIDE_HUES};
use crate::ui::{Toggle, remounted};
use crate::url::{Url, flag_value};
use factorial::Factorial;
use leptos::prelude::*;
use lookup::LookUp;
use routescope_shared::api::PassageView;
use routescope_shared::corpus::Parallel;
use routescope_shared::text::TokenClass;
use routescope_shared::variant::Variant;
use std::sync::Arc;
use texts::Texts;

const DIFFERING: usize = 10;

#[component]
pub fn Compare() -> impl IntoView {
    let (lab, url) = (Lab::get(), Url::get());
    let parallels = remote::<Vec<Parallel>>(|| Some("parallels".into()));
    let [first, second] = [FIRST[0], SECOND[0]].map(|key| url.parameter::<Variant>(key));
    let [numbers, knockout] = ["numbers", "knockout"].map(|key| url.parameter::<bool>(key));
    let [is_knocked_out, flowing] = ["knockout", "flowing"].map(|key| url.flag(key));
    let numbered = move |variant: Variant| Variant { numbers: numbers.get().or(variant.numbers), ..variant };

    // By default the lab's first pair of versions. A passage with no other version meets itself, re-laid.
    let left = Opened::new(FIRST, move || {
        let default = || match &*parallels.read() {
            Remote::Loading => None,
            known => known
                .ready()
                .and_then(|all| Some(all.first()?.versions[0].0))
                .filter(|_| lab.can_run() || lab.model.get().is_some_and(|model| !model.is_imported()))
                .or(lab.first_passage()),
        };
        first.get().or_else(|| default().map(Variant::from)).map(numbered)
    });
    let right = Opened::new(SECOND, move || {
        let default = || {
            let (passage, all) = (left.passage()?, parallels.read().ready()?);
            let versions = all
                .iter()
                .find(|parallel| passage.labels.get("ref") == Some(&parallel.reference))
                .into_iter();
            let sibling = versions
                .flat_map(|parallel| &parallel.versions)
                .find(|version| version.0 != passage.variant.passage && passage.imported.is_none());
            Some(sibling.map_or_else(|| passage.counterpart(), |version| version.0.into()))
        };
        second.get().or_else(default).map(numbered)
    });
    let (chosen, baseline) = (Chosen::new(move || strongest_in(left.captured.get())), Baseline::new(left));

    let any_side = move |has: fn(&[routescope_shared::verses::Verse]) -> bool| {
        Signal::derive(move || {
            [left, right].iter().filter_map(|side| side.passage()).any(|passage| has(&passage.verses))
        })
    };
    let (has_verses, has_numbers) = (
        any_side(|verses| !verses.is_empty()),
        any_side(|verses| verses.first().is_some_and(|verse| verse.span[0] > 0)),
    );
    // Another layout, other verse numbers and a knockout are each a run of the model.
    let is_imported = Memo::new(move |_| {
        [left, right].iter().filter_map(|side| side.passage()).any(|own| own.imported.is_some())
    });
    // The public gets only the switches whose other side was run.
    let renumbered = [left, right].map(|side| {
        remote::<PassageView>(move || {
            let variant = Variant { numbers: Some(!has_numbers.get()), ..side.passage()?.variant.clone() };
            (lab.is_public.get() && has_verses.get() && !is_imported.get())
                .then(|| format!("passages/{variant}"))
        })
    });
    let can_renumber = move || {
        !lab.is_public.get()
            || renumbered.iter().all(|own| own.read().ready().is_some_and(|view| view.capture.is_some()))
    };
    let can_knock_out = Memo::new(move |could: Option<&bool>| {
        !lab.is_public.get() || knockout.get().is_some() || could == Some(&true)
    });
    let set = move |key: &'static str| move |on: bool| url.push(&[(key, flag_value(on))]);
    let both = move || match (left.captured.get(), right.captured.get()) {
        (Some(a), Some(b)) if a.failure.read().is_none() && b.failure.read().is_none() => untrack(|| {
            let captured = [a, b];
            view! {
                <Texts
                    captured=captured.clone()
                    chosen
                    baseline
                    knockout=Signal::derive(move || is_knocked_out.get() && !is_imported.get())
                    flowing
                />
                <div class="columns">
                    {(!is_imported.get()).then(|| view! { <Factorial captured=captured.clone() chosen /> })}
                    {differing(&captured)}
                </div>
            }
            .into_any()
        }),
        _ => {
            let gate = |opened| view! { <PassageGate opened children=|captured| crate::passage::plain_text(&captured.passage).into_any() /> };
            view! { <div class="columns">{gate(left)}{gate(right)}</div> }.into_any()
        }
    };
    view! {
        <Show when=move || lab.can_run()>
            <div class="toolbar">
                <LookUp left parallels />
                <GroupPicker chosen />
            </div>
        </Show>
        <div class="toolbar">
            <Show when=move || has_verses.get() && !is_imported.get() && can_renumber()>
                <Toggle
                    label="Verse numbers"
                    on=has_numbers
                    on_change=move |on: bool| {
                        url.push(&[("numbers", &on.to_string()), (FIRST[1], ""), (SECOND[1], "")])
                    }
                />
            </Show>
            <Show when=move || !is_imported.get() && can_knock_out.get()>
                <Toggle label="Knock the group out" on=is_knocked_out on_change=set("knockout") />
            </Show>
            <Toggle label="Own layout" on=flowing on_change=set("flowing") />
            <Show when=move || !lab.can_run()>
                <GroupPicker chosen />
            </Show>
        </div>
        {move || origin_note([left, right].iter().find_map(|side| side.passage()?.imported.clone()))}
        <div class="stack">
            <div class="columns pickers">
                <PassagePicker opened=left />
                <PassagePicker opened=right />
            </div>
            {remounted(both)}
        </div>
    }
}

/// What each side is called in a chart: its version, if the two differ in that.
fn names(captured: &[Arc<Captured>; 2]) -> [String; 2] {
    let versions = captured.each_ref().map(|side| side.passage.labels.get("version").cloned());
    match versions {
        [Some(a), Some(b)] if a != b => [a, b],
        _ => ["Left".into(), "Right".into()],
    }
}

fn differing(captured: &[Arc<Captured>; 2]) -> impl IntoView + use<> {
    let geometry = &captured[0].geometry;
    let (classes, measure) = match captured.iter().all(|side| side.has_text()) {
        true => (&[TokenClass::Word][..], "Firings per word token (%)"),
        false => (&TokenClass::ALL[..], "Firings per token (%)"),
    };
    let rates =
        |cell| captured.each_ref().map(|side| side.header().sums.activity(cell, classes).firing_rate());
    let gap = |cell| if let [Some(a), Some(b)] = rates(cell) { (a - b).abs() } else { 0.0 };
    let mut cells: Vec<(f64, usize)> = (0..geometry.cells()).map(|cell| (gap(cell), cell)).collect();
    cells.sort_by(|a, b| b.0.total_cmp(&a.0));
    let rows: Vec<_> = cells
        .iter()
        .take(DIFFERING)
        .map(|&(_, cell)| (geometry.expert_at(cell).to_string(), rates(cell).to_vec()))
        .collect();
    let series = names(captured).into_iter().zip(SIDE_HUES).collect();
    let rows = Rows {
        item: "Expert".into(),
        measure: measure.into(),
        is_share: true,
        series,
        rows,
        reference: None,
        row_height: 22.0,
    };
    let on_pick = opens_expert(&rows);
    view! {
        <RowChart name="differing" title="The experts that differ most" rows on_pick>
            "Among so many experts some differ by chance in any two short texts, so these are leads. Click one for its page."
        </RowChart>
    }
}
