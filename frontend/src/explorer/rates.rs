//! The passage's firing rates and densities, against a corpus's.

use crate::api::Remote;
use crate::group::{Chosen, Member};
use crate::lab::Lab;
use crate::page::expert_link;
use crate::passage::Captured;
use crate::scope::Baseline;
use crate::theme::hue_class;
use crate::ui::Select;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::format::{counted, percent};
use routescope_shared::sums::Sums;
use routescope_shared::text::{TextCounts, TokenClass};
use std::sync::Arc;

#[component]
pub fn Rates(captured: Arc<Captured>, chosen: Chosen, baseline: Baseline) -> impl IntoView {
    let (lab, url, counts) = (Lab::get(), Url::get(), TextCounts::of(&captured.passage.text));
    let has_text = captured.has_text();
    let totals = move || baseline.totals.read().ready();
    let rates = move || {
        let (totals, members) = (totals(), chosen.active.get());
        let both = |members: &[Member]| {
            let rate = |sums: &Sums| {
                sums.group_firing_rate(
                    &Vec::from_iter(members.iter().map(|member| member.cell)),
                    &TokenClass::ALL,
                )
            };
            [rate(&captured.header().sums), totals.as_ref().and_then(|totals| rate(&totals.sums))]
        };
        // Where few of many experts are chosen, every rate would be a sliver of 100%.
        let even = captured.geometry.top_k() as f64 / captured.geometry.experts as f64;
        let full =
            members.iter().flat_map(|member| both(&[*member])).flatten().fold(4.0 * even, f64::max).min(1.0);
        let own = members.iter().map(|member| {
            row(expert_link(member.id).into_any(), hue_class(member.hue), both(&[*member]), full)
        });
        let mean =
            (members.len() > 1).then(|| row("Group mean".into_any(), "total".into(), both(&members), full));
        (!members.is_empty()).then(|| {
            view! {
                {heading("Firings per token")}
                {own.chain(mean).collect_view()}
            }
        })
    };
    let density = move |name: &'static str, of: fn(&TextCounts) -> f64| {
        let has_text = baseline.corpus.get().is_some_and(|corpus| corpus.has_text());
        let values = [Some(of(&counts)), totals().filter(|_| has_text).map(|totals| of(&totals.counts))];
        row(name.into_any(), String::new(), values, values.into_iter().flatten().fold(0.05, f64::max))
    };
    let caption = move || match &*baseline.totals.read() {
        Remote::Ready(_) if baseline.corpus.get().is_some_and(|corpus| !corpus.has_tokens()) => {
            "Bars are this passage without its first token, and ticks imported totals of all tokens.".into()
        }
        Remote::Ready(totals) => {
            let is_imported = baseline.corpus.get().is_some_and(|corpus| corpus.imported.is_some());
            format!(
                "Bars are this passage, and ticks the average of {}. Rates leave out each first token.",
                counted(totals.passages, if is_imported { "imported passage" } else { "captured passage" })
            )
        }
        Remote::Failed(failure) => failure.to_string(),
        Remote::Loading => String::new(),
    };
    view! {
        <section class="card rates" id="rates">
            <header>
                <Select
                    label="Against"
                    options=Signal::derive(move || lab.corpus_options(|corpus| corpus.captured > 0))
                    value=Signal::derive(move || {
                        baseline.corpus.get().map_or_default(|corpus| corpus.id.to_string())
                    })
                    on_change=move |id: String| url.replace(&[("against", &id)])
                />
            </header>
            <table class="bars">
                <tbody>{rates}</tbody>
                <tbody hidden=!has_text>
                    {heading("Share of characters")} {move || density("Digits", TextCounts::digit_density)}
                    {move || density("Newlines", TextCounts::newline_density)}
                </tbody>
            </table>
            <p class="caption">{caption}</p>
        </section>
    }
}

fn heading(measure: &'static str) -> impl IntoView {
    view! {
        <tr class="heading">
            <th colspan="2">{measure}</th>
            <th>"Here"</th>
            <th>"Corpus"</th>
        </tr>
    }
}

/// `full` is the value at the end of the bar.
fn row(name: AnyView, class: String, [here, corpus]: [Option<f64>; 2], full: f64) -> impl IntoView {
    let length = |value: Option<f64>| percent(value.unwrap_or(0.0) / full);
    let text = |value: Option<f64>| value.map_or("–".into(), percent);
    view! {
        <tr class=class>
            <th scope="row">{name}</th>
            <td class="bar">
                <div>
                    <i style:width=length(here)></i>
                    <b style:left=length(corpus) hidden=corpus.is_none()></b>
                </div>
            </td>
            <td>{text(here)}</td>
            <td class="muted">{text(corpus)}</td>
        </tr>
    }
}
