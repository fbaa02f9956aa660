//! The layers x experts heatmap.

use super::measure::Measured;
use crate::figure::{Anchor, Area, Axis, Cell, ColourScale, Figure, Label, Table, polyline};
use crate::group::Member;
use crate::scope::SIDE_HUES;
use crate::theme::Palette;
use routescope_shared::geometry::Geometry;

pub fn row_height(rows: usize) -> f64 {
    (480.0 / rows as f64).clamp(9.0, 28.0).floor()
}

/// With `by_layer`, each row has a scale of its own: REAP grows manyfold with depth.
pub fn draw(
    measured: &Measured,
    geometry: &Geometry,
    picked: &[Member],
    by_layer: bool,
    width: f64,
    palette: &Palette,
) -> Figure {
    let (size, is_contrast) = ([geometry.experts, geometry.rows()], measured.is_contrast());
    let plot = Area::new(46.0, 6.0, width - 54.0, row_height(size[1]) * size[1] as f64);
    let mut figure = Figure::new(width, plot.bottom() + 96.0, plot);
    let scale = if is_contrast {
        ColourScale::diverging(palette, SIDE_HUES)
    } else {
        ColourScale::sequential(palette)
    };
    let top = top_of(&measured.values, 0.995);
    let mut colours = Vec::new();
    for row in measured.values.chunks(size[0]) {
        let top = if by_layer { top_of(row, 1.0) } else { top };
        let share = |value: f64| if is_contrast { 0.5 + 0.5 * value / top } else { value / top };
        colours.extend(
            row.iter().map(|value| value.map_or(palette.surface, |value| scale.colour(share(value)))),
        );
    }
    let is_roomy = plot.width / size[0] as f64 >= 8.0;
    figure.cells(plot, size[0], colours, if is_roomy { 1.0 } else { 0.0 });

    let area_of = |cell: usize| plot.cell(size, [cell % size[0], cell / size[0]]);
    let undefined = measured
        .values
        .iter()
        .enumerate()
        .filter(|&(cell, value)| value.is_none() && measured.is_captured(cell))
        .map(|(cell, _)| area_of(cell).middle());
    figure.fill(palette.muted, undefined.map(|[x, y]| Area::new(x - 1.0, y - 1.0, 1.5, 1.5)));
    let missing = Vec::from_iter((0..size[1]).filter(|row| !measured.is_captured(row * size[0])));
    for run in missing.chunk_by(|a, b| a + 1 == *b) {
        let first = area_of(run[0] * size[0]);
        let band = Area { width: plot.width, height: first.height * run.len() as f64, ..first };
        figure.write(palette.muted, Label::new(band.middle(), Anchor::Middle, "not captured").sized(11.0));
    }
    for area in picked.iter().map(|member| area_of(member.cell)) {
        // Around a narrow cell, so that its colour still shows.
        let ([x, y], half) =
            (area.middle(), [area.width / 2.0 + if is_roomy { 0.0 } else { 2.5 }, area.height / 2.0]);
        let corners = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]]
            .map(|[dx, dy]| [x - 0.5 + dx * half[0], y - 0.5 + dy * half[1]]);
        figure.path(palette.surface, Some(4.0), polyline(corners));
        figure.path(palette.ink, Some(2.0), polyline(corners));
    }
    figure.layer_axis(palette, &geometry.routed_layers, geometry);
    figure.bottom_axis(palette, Axis::of_slots(size[0]), "Expert");

    let end = |sign: f64| match (by_layer, sign > 0.0) {
        (true, true) => "layer's largest".into(),
        (true, false) => "− largest".into(),
        (false, is_high) => {
            format!("{} {}", if is_high { '≥' } else { '≤' }, measured.text(Some(sign * top), is_contrast))
        }
    };
    let ticks = if is_contrast {
        vec![(0.0, end(-1.0)), (0.5, "0".into()), (1.0, end(1.0))]
    } else {
        vec![(0.0, "0".into()), (1.0, end(1.0))]
    };
    let subject = if is_contrast { measured.subject() } else { measured.measure.label().into() };
    figure.colour_key(
        palette,
        &scale,
        plot.bottom() + 48.0,
        &format!("{subject} ({})", measured.measure.unit()),
        &ticks,
    );
    figure
}

/// A quantile of the sizes, so that one outlier does not wash out the rest.
fn top_of(values: &[Option<f64>], quantile: f64) -> f64 {
    let mut sizes: Vec<f64> = values.iter().flatten().map(|value| value.abs()).chain([0.0]).collect();
    let place = ((sizes.len() - 1) as f64 * quantile).round() as usize;
    sizes.select_nth_unstable_by(place, f64::total_cmp).1.max(1e-12)
}

pub fn table(measured: &Measured, geometry: &Geometry) -> Table {
    let sets = measured.sets.iter().map(|(name, _)| format!("{name}: {}", measured.measure.label()));
    let columns = ["layer", "expert"]
        .map(String::from)
        .into_iter()
        .chain(sets)
        .chain(measured.is_contrast().then(|| "difference".into()));
    let row = |cell: usize| {
        let id = geometry.expert_at(cell);
        let values = (0..measured.sets.len())
            .map(|set| measured.in_set(set, cell))
            .chain(measured.is_contrast().then(|| measured.values[cell]));
        Cell::numbers([id.layer.into(), id.expert.into()])
            .into_iter()
            .chain(values.map(Cell::Number))
            .collect()
    };
    Table::new(columns, (0..geometry.cells()).map(row))
}
