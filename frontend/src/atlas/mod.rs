//! The atlas: every expert's activity, the load on each layer, and picking a group.

mod heatmap;
mod lists;
mod measure;

use crate::api::{Remote, remote, when_ready};
use crate::figure::{Chart, Grid, RowChart, Rows};
use crate::group::{Chosen, GroupPicker, unsaved};
use crate::imported::origin_note;
use crate::lab::Lab;
use crate::page::Page;
use crate::scope::{Contrast, ContrastPicker, CorpusPicker, NothingCaptured, SIDE_HUES, Scope};
use crate::ui::{Choice, Select, Toggle, remounted};
use crate::url::{Url, flag_value};
use leptos::prelude::*;
use lists::{group_sum, listed};
use measure::{Measure, Measured};
use routescope_shared::api::CorpusId;
use routescope_shared::corpus::CorpusTotals;
use routescope_shared::format::counted;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::sums::effective_experts;
use std::sync::Arc;

const RANKED: usize = 8;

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
        let own = scope.corpus.get().map(|corpus| corpus.id.to_string());
        let others = lab
            .corpus_options(|corpus| corpus.captured > 0)
            .into_iter()
            .filter(|other| Some(&other.0) != own.as_ref());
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
                let own = scope.corpus.get().map(|corpus| corpus.name).unwrap_or_default();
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
    let content = move || match has_passages.get() {
        Some(true) => {
            let shown = Memo::new(move |last: Option<&Arc<Measured>>| {
                measured.get().or(last.cloned()).expect("it was there first")
            });
            untrack(|| maps(shown, chosen, by_layer, Signal::derive(move || scope.is_undivided())).into_any())
        }
        Some(false) => view! { <NothingCaptured scope /> }.into_any(),
        None if scope.corpus.read().is_none() => view! { <NothingCaptured scope /> }.into_any(),
        None => {
            when_ready(totals[usize::from(matches!(*totals[0].read(), Remote::Ready(_)))], |_| ().into_any())
                .into_any()
        }
    };
    view! {
        <div class="toolbar">
            <CorpusPicker scope />
            <Show
                when=move || scope.is_undivided()
                fallback=move || view! { <ContrastPicker scope contrast optional=true /> }
            >
                <Select
                    label="Against"
                    options=Signal::derive(others)
                    value=Signal::derive(move || versus.get().map(|other| other.id.to_string()).unwrap_or_default())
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

fn maps(
    measured: Memo<Arc<Measured>>,
    chosen: Chosen,
    by_layer: Signal<bool>,
    is_undivided: Signal<bool>,
) -> impl IntoView {
    let lab = Lab::get();
    let geometry = StoredValue::new(lab.geometry());
    let (size, selected) = (
        [geometry.read_value().experts, geometry.read_value().rows()],
        Url::get().parameter::<ExpertId>("expert"),
    );
    let cell_of = move |[column, row]: [usize; 2]| row * size[0] + column;
    let grid =
        Grid::new(move || size, move |at| chosen.add_or_remove(geometry.read_value().expert_at(cell_of(at))))
            .resting_at(move || {
                geometry
                    .read_value()
                    .cell_of(selected.get()?)
                    .ok()
                    .map(|cell| [cell % size[0], cell / size[0]])
            });
    let tip = move || {
        let (cell, measured) = (cell_of(grid.active.get()?), measured.get());
        let sets = measured
            .sets
            .iter()
            .enumerate()
            .map(|(set, (name, _))| format!("\n{name}: {}", measured.cell_text(Some(set), cell)));
        Some(format!("{}{}", geometry.read_value().expert_at(cell), sets.collect::<String>()))
    };
    let sizes = move || {
        let measured = measured.get();
        let size = |(name, totals): &(String, Arc<CorpusTotals>)| {
            let [tokens, bare] =
                [totals.sums.tokens, totals.sums.bare_tokens].map(|all| u64::from(all.iter().sum::<u32>()));
            let passages =
                (!is_undivided.get()).then(|| format!(" in {}", counted(totals.passages, "passage")));
            let weighed = (bare > 0 && measured.measure != Measure::Rate)
                .then(|| format!(", with REAP for {}", counted(tokens - bare, "token")));
            format!(
                "{name}: {}{}{}. ",
                counted(tokens, "token"),
                passages.unwrap_or_default(),
                weighed.unwrap_or_default()
            )
        };
        measured.sets.iter().map(size).collect::<String>()
    };
    let strongest = Memo::new(move |_| {
        let mut cells: Vec<(usize, f64)> = measured
            .get()
            .values
            .iter()
            .enumerate()
            .filter_map(|(cell, value)| Some((cell, (*value)?)))
            .collect();
        cells.sort_by(|a, b| b.1.total_cmp(&a.1));
        [
            cells.iter().take(RANKED).map(|cell| cell.0).collect::<Vec<_>>(),
            cells.iter().rev().take(RANKED).map(|cell| cell.0).collect(),
        ]
    });
    let ranking = move |end: usize| {
        let title = move || match (measured.get().is_contrast(), end) {
            (true, _) => format!("Most in favour of {}", measured.get().sets[end].0),
            (false, _) => ["Highest", "Lowest"][end].into(),
        };
        view! {
            <section class="card">
                <h2>{title}</h2>
                {move || listed(&strongest.read()[end], &measured.get(), &geometry.read_value(), chosen)}
            </section>
        }
    };
    view! {
        <div class="atlas">
            <Chart
                name="atlas"
                title=Signal::derive(move || {
                    format!("{}: {}", measured.get().measure.label(), measured.get().subject())
                })
                draw=move |width, palette| heatmap::draw(
                    &measured.get(),
                    &geometry.read_value(),
                    &chosen.members.read(),
                    by_layer.get(),
                    width,
                    palette,
                )
                table=move || heatmap::table(&measured.get(), &geometry.read_value())
                grid
                tip=Signal::derive(tip)
            >
                {sizes}
                "Click a cell, or press Enter on it, to put it in the group. A dot marks a value that is undefined."
            </Chart>
            <RowChart
                name="balance"
                title="Load balance"
                rows=Signal::derive(move || balance(&measured.get(), &geometry.read_value()))
            >
                "How many equally busy experts would spread a layer's firings as evenly. The line is perfect balance."
            </RowChart>
            <div class="columns rankings">
                {ranking(0)} {ranking(1)} <section class="card">
                    <h2>"In the group"</h2>
                    {move || listed(
                        &Vec::from_iter(chosen.members.read().iter().map(|member| member.cell)),
                        &measured.get(),
                        &geometry.read_value(),
                        chosen,
                    )}
                    {move || group_sum(&chosen.members.read(), &measured.get())}
                    <div class="links">
                        <a href=Page::Group.link(&[])>"Its rates"</a>
                        <a href=Page::Explorer.link(&[]) hidden=move || lab.first_passage().is_none()>
                            "See it on a passage"
                        </a>
                        <button class="quiet" on:click=move |_| chosen.set(&[])>
                            "Start an empty group"
                        </button>
                    </div>
                </section>
            </div>
        </div>
    }
}

fn balance(measured: &Measured, geometry: &Geometry) -> Rows {
    let of_set = |set: usize, row: usize| {
        effective_experts(&Vec::from_iter(
            (0..geometry.experts)
                .map(|expert| measured.activity(set, row * geometry.experts + expert).firings),
        ))
    };
    let row = |(row, layer): (usize, &u16)| {
        (layer.to_string(), (0..measured.sets.len()).map(|set| of_set(set, row)).collect())
    };
    Rows {
        item: "Layer".into(),
        measure: "Effective experts".into(),
        is_share: false,
        series: measured.sets.iter().map(|set| set.0.clone()).zip(SIDE_HUES).collect(),
        rows: geometry.routed_layers.iter().enumerate().map(row).collect(),
        reference: Some(("even".into(), geometry.experts as f64)),
        row_height: heatmap::row_height(geometry.rows()),
    }
}
