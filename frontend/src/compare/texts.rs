//! The two texts on one colour scale, in aligned rows, with linked hover.

use super::knockout::{CHANGE_HUES, Knockout, shared_top};
use crate::group::{Chosen, Legend, TintKey, group_tints, ramp};
use crate::page::Page;
use crate::passage::{Captured, FIRST, Focus, SECOND, TokenText};
use crate::scope::Baseline;
use crate::ui::{remounted, stat};
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::align::{by_sentence, by_verse, by_words};
use routescope_shared::format::{counted, percent, signed, significant};
use routescope_shared::text::{Span, TokenClass};
use std::ops::Range;
use std::sync::Arc;

#[component]
pub fn Texts(
    captured: [Arc<Captured>; 2],
    chosen: Chosen,
    baseline: Baseline,
    knockout: Signal<bool>,
    flowing: Signal<bool>,
) -> impl IntoView {
    let scale =
        baseline.tint_scale(captured[0].clone(), chosen, !captured.iter().any(|side| side.is_imported()));
    let knockouts = captured.clone().map(|side| Knockout::new(side, chosen, knockout));
    let top = Memo::new(move |_| shared_top(knockouts));
    let focuses = [0, 1].map(|side| Focus::new([FIRST, SECOND][side][1], captured[side].tokens()));
    let texts = [0, 1].map(|side| {
        let held = captured[side].clone();
        let tints = move || {
            if knockout.get() {
                knockouts[side].tints(top)
            } else {
                group_tints(&held, &chosen.active.read(), scale.get())
            }
        };
        TokenText::new(captured[side].clone(), focuses[side], Signal::derive(tints))
    });

    let words = Arc::new(by_words(&captured[0].passage.text, &captured[1].passage.text));
    for (side, other) in [(0, 1), (1, 0)] {
        let (words, captured) = (words.clone(), captured.clone());
        texts[other].mark("data-echo", move || {
            let [start, end] = captured[side].header().spans[focuses[side].token.get()?];
            let word = words
                .get(words.partition_point(|word| word[side][1] <= start))
                .filter(|word| word[side][0] < end)?;
            Some(
                captured[other].cluster_at(word[other][0])
                    ..captured[other].cluster_at(word[other][1] - 1) + 1,
            )
        });
    }

    let rows = aligned_rows(&captured, &words);
    let method = if captured.iter().all(|side| !side.passage.verses.is_empty()) {
        "by verse"
    } else {
        "by matching words"
    };
    let body = move || {
        let row = |label: String, [left, right]: [AnyView; 2]| view! { <div class="pair">{left}<span class="verse">{label}</span>{right}</div> };
        match flowing.get() {
            true => vec![row(String::new(), texts.map(|text| text.whole().into_any()))],
            false => rows
                .iter()
                .map(|(label, parts)| {
                    row(label.clone(), [0, 1].map(|side| texts[side].part(parts[side].clone()).into_any()))
                })
                .collect(),
        }
    };
    let key = move || match knockout.get() {
        false => view! { <TintKey scale /> }.into_any(),
        true => view! {
            <div class="tint-key">
                <span>"Change in NLL"</span>
                <span>{move || format!("≤ −{} (better)", significant(top.get().into(), 2))}</span>
                <span class=format!("mirrored hue-{}", CHANGE_HUES[0])>{ramp()}</span>
                <span class=format!("hue-{}", CHANGE_HUES[1])>{ramp()}</span>
                <span>{move || format!("≥ +{} nats (worse)", significant(top.get().into(), 2))}</span>
            </div>
        }
        .into_any(),
    };
    view! {
        <section class="card passage versions" id="texts" role="group" aria-label="The two texts">
            <header class="pair">
                {summary(captured[0].clone(), chosen, knockouts[0], focuses[0])} <span></span>
                {summary(captured[1].clone(), chosen, knockouts[1], focuses[1])}
            </header>
            <div class="pairs">{remounted(move || body().into_any())}</div>
            <footer>
                <Legend chosen />
                {key}
                <p class="caption" hidden=flowing>
                    "Aligned "
                    {method}
                    ". The model saw a line break only where there is a ↵."
                </p>
            </footer>
        </section>
    }
}

fn summary(captured: Arc<Captured>, chosen: Chosen, knockout: Knockout, focus: Focus) -> impl IntoView {
    let (url, held) = (Url::get(), StoredValue::new(captured));
    let rate = move || {
        let (captured, cells) = (held.get_value(), chosen.cells());
        let rate =
            |classes| captured.header().sums.group_firing_rate(&cells, classes).map_or("–".into(), percent);
        let tokens = counted(captured.tokens() as u64, "token");
        let on_words = captured.has_text().then(|| format!("; {} on words", rate(&[TokenClass::Word])));
        let imported = if captured.is_imported() { ", imported" } else { "" };
        stat(
            "Group's firing rate",
            rate(&TokenClass::ALL),
            format!("of {tokens}{imported}{}", on_words.unwrap_or_default()),
        )
    };
    let change = move || {
        let at_token =
            focus.token.get().and_then(|token| Some((token, *knockout.changes.read().as_ref()?.get(token)?)));
        let remark = at_token.map(|(token, change)| {
            format!("; {} on {}", signed(change.into(), 2), held.read_value().visible_spelling(token))
        });
        Some(stat(
            "Change in NLL",
            signed(knockout.mean()?, 2),
            format!("nats a token{}", remark.unwrap_or_default()),
        ))
    };
    let address = move || {
        let token = focus.selected.get().map_or_default(|token| token.to_string());
        Page::Explorer
            .address(url, &[("passage", &held.read_value().passage.variant.to_string()), ("token", &token)])
    };
    view! { <div class="summary">{rate}{change}{knockout.progress()}<a href=address>"Explore"</a></div> }
}

/// Each row's label, and its clusters on both sides. Together the rows hold every cluster.
fn aligned_rows(captured: &[Arc<Captured>; 2], words: &[[Span; 2]]) -> Vec<(String, [Range<usize>; 2])> {
    let [a, b] = captured.each_ref().map(|side| &side.passage);
    let pairs = if a.verses.is_empty() || b.verses.is_empty() {
        by_sentence([&a.text, &b.text], words)
    } else {
        by_verse(&a.verses, &b.verses)
    };
    let mut starts = [0, 0];
    let mut rows = Vec::new();
    for pair in pairs {
        let ends = [0, 1].map(|side| {
            pair.spans[side]
                .map_or(starts[side], |span| end_of_row(&captured[side], span[1]).max(starts[side]))
        });
        rows.push((pair.label, [0, 1].map(|side| starts[side]..ends[side])));
        starts = ends;
    }
    if let Some((_, parts)) = rows.last_mut() {
        (0..2).for_each(|side| parts[side].end = captured[side].clusters.len());
    }
    rows
}

/// A row takes the line breaks that follow its last word. A verse number goes with the next.
fn end_of_row(captured: &Captured, end: u32) -> usize {
    let after = &captured.passage.text[end as usize..];
    let gap = &after[..after.len() - after.trim_start().len()];
    let end = end + gap.rfind('\n').map_or(0, |at| at as u32 + 1);
    captured.clusters.partition_point(|cluster| cluster.span[0] < end)
}
