//! How far two sets of passages diverge at each layer, over the band of shuffled labels.

use super::clock::Clock;
use super::stage::stack_height;
use crate::api::{remote, when_ready};
use crate::figure::{Area, Axis, Cell, Chart, Figure, Grid, Table, polyline};
use crate::lab::Lab;
use crate::scope::{Contrast, ContrastPicker, CorpusPicker, NothingCaptured, Scope};
use crate::theme::Palette;
use crate::ui::{notice, remounted};
use leptos::prelude::*;
use routescope_shared::divergence::{Divergence, SHUFFLES};
use routescope_shared::format::{counted, grouped, significant};
use routescope_shared::geometry::Geometry;
use std::sync::Arc;

#[component]
pub fn DivergencePanel(clock: Clock) -> impl IntoView {
    let scope = Scope::new();
    let contrast = Contrast::new(scope);
    let divergence = remote::<Divergence>(move || {
        let (by, [a, b]) = contrast.sides.get()?;
        scope.path(
            "divergence",
            &scope.filter.read(),
            &[("by", &by), ("a", &a), ("b", &b), ("tokens", &contrast.tokens.read())],
        )
    });
    let is_empty = Memo::new(move |_| scope.corpus.get().is_none_or(|corpus| corpus.captured == 0));
    let has_sides =
        Memo::new(move |_| contrast.sides.read().is_some() || scope.details.read().ready().is_none());
    let content = move || match (is_empty.get(), has_sides.get()) {
        (true, _) => view! { <NothingCaptured scope /> }.into_any(),
        (_, false) => notice("Nothing to contrast", "Choose a corpus with a label that splits it."),
        _ => {
            when_ready(divergence, move |divergence| curve(divergence, contrast, clock).into_any()).into_any()
        }
    };
    view! {
        {remounted(content)}
        <div class="toolbar">
            <b>"The curve's sets"</b>
            <CorpusPicker scope />
            <ContrastPicker scope contrast />
        </div>
    }
}

fn curve(divergence: Arc<Divergence>, contrast: Contrast, clock: Clock) -> impl IntoView {
    // The chart has only the layers that were captured.
    let (model, rows) = (Lab::get().geometry(), divergence.observed.len());
    let hashed_layers =
        model.hashed_layers.iter().copied().filter(|own| divergence.layers.contains(own)).collect();
    let geometry = StoredValue::new(Geometry {
        routed_layers: divergence.layers.clone(),
        hashed_layers,
        ..model.clone()
    });
    let stop = move |[_, row]: [usize; 2]| {
        clock.stop_at(
            model.routed_layers.partition_point(|&own| own < geometry.read_value().routed_layers[row]),
        )
    };
    let grid = Grid::new(move || [1, rows], stop).resting_at(move || {
        Some([0, geometry.read_value().routed_layers.binary_search(&clock.layer()).ok()?])
    });
    let ([a, b], [units_a, units_b]) = (divergence.passages, divergence.units);
    let above = divergence
        .observed
        .iter()
        .zip(&divergence.band)
        .filter(|(observed, band)| **observed > band[1])
        .count();
    let caption = format!(
        "{} against {}. The curve is above the band at {above} of {rows} layers. The band holds 95% of {SHUFFLES} shuffles of the labels \
         among {}, for each layer by itself. The measure is the Jensen–Shannon divergence of the shares of firings.",
        counted(a, "passage"),
        grouped(b),
        counted(units_a + units_b, &divergence.unit),
    );
    let held = StoredValue::new(divergence);
    let tip = move || {
        let ([_, row], divergence) = (grid.active.get()?, held.get_value());
        let [observed, low, high] =
            [divergence.observed[row], divergence.band[row][0], divergence.band[row][1]]
                .map(|bits| significant(bits.into(), 2));
        Some(format!(
            "Layer {}: {observed} bits\nShuffled: {low} to {high}",
            geometry.read_value().routed_layers[row]
        ))
    };
    view! {
        <Chart
            name="divergence"
            title=Signal::derive(move || {
                contrast.names().map_or_default(|[a, b]| format!("Where {a} and {b} part"))
            })
            draw=move |width, palette| draw(&held.read_value(), &geometry.read_value(), width, palette)
            table=move || table(&held.read_value(), &geometry.read_value())
            grid
            tip=Signal::derive(tip)
        >
            {caption}
        </Chart>
    }
}

fn draw(divergence: &Divergence, geometry: &Geometry, width: f64, palette: &Palette) -> Figure {
    let plot = Area::new(46.0, 26.0, width - 62.0, stack_height(geometry.rows()) + 42.0);
    let mut figure = Figure::new(width, plot.bottom() + 42.0, plot);
    let axis = Axis::spanning(
        divergence.band.iter().map(|band| band[1]).chain(divergence.observed.clone()).map(f64::from),
        false,
    );
    let point = |row: usize, bits: f32| {
        [plot.x + axis.share(bits.into()) * plot.width, plot.cell([1, geometry.rows()], [0, row]).middle()[1]]
    };
    let edge =
        |side: usize| divergence.band.iter().enumerate().map(move |(row, band)| point(row, band[side]));
    let (band, line) = (palette.surface.towards(palette.muted, 0.28), palette.hue(7));
    figure.grid_lines(palette, axis);
    figure.path(band, None, polyline(edge(0).chain(edge(1).rev())));
    let points = || divergence.observed.iter().enumerate().map(|(row, &bits)| point(row, bits));
    figure.stroke(line, 2.0, points());
    figure.discs(line, points().map(|[x, y]| [x, y, 3.0]));
    figure.legend(palette, [plot.x, 10.0], [("observed", line), ("shuffled labels", band)].into_iter());
    figure.layer_axis(palette, &geometry.routed_layers, geometry);
    figure.bottom_axis(palette, axis, "Divergence (bits)");
    figure
}

fn table(divergence: &Divergence, geometry: &Geometry) -> Table {
    let row = |(row, &layer): (usize, &u16)| {
        Cell::numbers([
            layer.into(),
            divergence.observed[row],
            divergence.band[row][0],
            divergence.band[row][1],
        ])
    };
    Table::new(
        ["layer", "divergence_bits", "shuffled_low", "shuffled_high"],
        geometry.routed_layers.iter().enumerate().map(row),
    )
}
