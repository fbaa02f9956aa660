//! The atlas: every expert's activity, the load on each layer, and picking a group.

mod heatmap;
mod lists;
mod maps;
mod measure;

use crate::api::{Remote, remote, when_ready};
use crate::group::{Chosen, GroupPicker, unsaved};
use crate::imported::origin_note;
use crate::lab::Lab;
use crate::scope::{Contrast, ContrastPicker, CorpusPicker, NothingCaptured, Scope};
use crate::ui::{Choice, Select, Toggle, remounted};
use crate::url::{Url, flag_value};
use leptos::prelude::*;
use maps::maps;
use measure::{Measure, Measured};
use routescope_shared::api::CorpusId;
use routescope_shared::corpus::CorpusTotals;
use std::sync::Arc;

#[component]
pub fn Atlas() -> impl IntoView {
    let (url, scope) = (Url::get(), Scope::new());
    let (contrast, chosen) = (Contrast::new(scope), Chosen::new(|| unsaved(Vec::new(), "")));
    let (named, by_layer) = (url.text("measure"), url.flag("by-layer"));
    let has_reap = Memo::new(move |_| scope.origin().is_none_or(|origin| origin.has_reap()));
    // Totals of a whole corpus have no labels to split them, so they are set against another corpus.
    let (lab, versus) = (Lab::get(), url.parameter::<CorpusId>("versus"));
    let versus = Memo::new(move |_| {
        lab.corpus(versus.get()?)
            .filter(|other| scope.is_undivided() && Some(other) != scope.corpus.read().as_ref())
    });
    let others = move || {
        let captured = lab.corpus_options(|corpus| corpus.captured > 0);
        let own = scope.corpus.get().map(|corpus| corpus.id.to_string());
        let others = captured.into_iter().filter(|other| Some(&other.0) != own.as_ref());
        [(String::new(), "nothing".into())].into_iter().chain(others).collect::<Vec<_>>()
    };
    let measure =
        Memo::new(move |_| if has_reap.get() { Measure::named(&named.get()) } else { Measure::Rate });
    let totals = [0, 1].map(|side| {
        remote::<CorpusTotals>(move || {
            let filter = match (scope.details.read().ready().map(|_| contrast.sides.get())?, side) {
                (Some((key, values)), _) => scope.filter.read().with(&key, &values[side]),
                (None, 0) => scope.filter.get(),
                (None, _) => return Some(format!("corpora/{}/totals", versus.get()?.id)),
            };
            scope.path("totals", &filter, &[("tokens", &contrast.tokens.read())])
        })
    });
    let measured = Memo::new(move |_| {
        let names = contrast.names().map_or_else(
            || {
                let own = scope.corpus.get().map_or_default(|corpus| corpus.name);
                [own].into_iter().chain(versus.get().map(|other| other.name)).collect()
            },
            Vec::from,
        );
        let sets = names
            .into_iter()
            .zip(totals)
            .map(|(name, totals)| Some((name, totals.read().ready()?)))
            .collect::<Option<_>>()?;
        Some(Arc::new(Measured::new(measure.get(), sets)))
    });
    let has_passages = Memo::new(move |_| Some(measured.get()?.sets.iter().all(|set| set.1.passages > 0)));
    let (has_corpus, is_undivided) =
        (Memo::new(move |_| scope.corpus.read().is_some()), Memo::new(move |_| scope.is_undivided()));
    let content = move || match has_passages.get() {
        Some(true) => {
            let shown = Memo::new(move |last: Option<&Arc<Measured>>| {
                measured.get().or(last.cloned()).expect("it was there first")
            });
            untrack(|| maps(shown, chosen, by_layer, is_undivided).into_any())
        }
        Some(false) => view! { <NothingCaptured scope /> }.into_any(),
        None if !has_corpus.get() => view! { <NothingCaptured scope /> }.into_any(),
        None => {
            // The skeleton or the failure of the first set that is not there.
            let awaited = if matches!(*totals[0].read(), Remote::Ready(_)) { totals[1] } else { totals[0] };
            when_ready(awaited, |_| ().into_any()).into_any()
        }
    };
    view! {
        <div class="toolbar">
            <CorpusPicker scope />
            <Show
                when=move || is_undivided.get()
                fallback=move || view! { <ContrastPicker scope contrast optional=true /> }
            >
                <Select
                    label="Against"
                    options=Signal::derive(others)
                    value=Signal::derive(move || versus.get().map_or_default(|other| other.id.to_string()))
                    on_change=move |id: String| url.push(&[("versus", &id)])
                />
            </Show>
        </div>
        <div class="toolbar">
            <Show when=move || has_reap.get()>
                <Choice
                    key="measure"
                    options=&Measure::OPTIONS
                    value=Signal::derive(move || measure.get().name().to_string())
                />
            </Show>
            <Toggle
                label="Scale each layer"
                on=by_layer
                on_change=move |on: bool| url.push(&[("by-layer", flag_value(on))])
            />
            <GroupPicker
                chosen
                picked_on=Signal::derive(move || scope.corpus.get().map(|corpus| corpus.id))
            />
        </div>
        {move || origin_note(scope.origin())}
        {remounted(content)}
    }
}
