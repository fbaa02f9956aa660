//! What the atlas shows of its numbers: the heatmap, the load balance and the rankings.

use super::heatmap;
use super::lists::{expert_table, group_sum};
use super::measure::Measured;
use crate::figure::{Chart, Grid, RowChart, Rows};
use crate::group::Chosen;
use crate::lab::Lab;
use crate::page::Page;
use crate::scope::SIDE_HUES;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::sums::effective_experts;
use std::sync::Arc;

/// Experts at each end of the ranking.
const RANKED: usize = 8;

pub fn maps(
    measured: Memo<Arc<Measured>>,
    chosen: Chosen,
    by_layer: Signal<bool>,
    is_undivided: Memo<bool>,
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
    let strongest = Memo::new(move |_| measured.get().extremes(RANKED));
    let ranking = move |end: usize| {
        let title = move || match (measured.get().is_contrast(), end) {
            (true, _) => format!("Most in favour of {}", measured.get().sets[end].0),
            (false, _) => ["Highest", "Lowest"][end].into(),
        };
        let table = move || {
            let measured = measured.get();
            expert_table(&strongest.read()[end], &measured, &geometry.read_value(), chosen)
        };
        view! {
            <section class="card">
                <h2>{title}</h2>
                {table}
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
                {move || measured.get().sizes(!is_undivided.get())}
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
                {ranking(0)}
                {ranking(1)}
                <section class="card">
                    <h2>"In the group"</h2>
                    {move || expert_table(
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
