//! One track for each expert: its REAP along the passage.

use crate::figure::{Anchor, Area, Axis, Cell, Chart, Figure, Grid, Label, Table};
use crate::group::{Chosen, Member};
use crate::passage::{Captured, Focus};
use crate::theme::Palette;
use leptos::prelude::*;
use routescope_shared::format::significant;
use routescope_shared::text::TokenClass;
use std::sync::Arc;

const TRACK_HEIGHT: f64 = 38.0;
const STRIP_HEIGHT: f64 = 16.0;
/// A canvas has a greatest height. The CSV file has every member.
const MOST_TRACKS: usize = 64;

#[component]
pub fn Tracks(captured: Arc<Captured>, chosen: Chosen, focus: Focus) -> impl IntoView {
    let is_imported = captured.is_imported();
    let (tokens, held) = (captured.tokens(), StoredValue::new(captured));
    let grid = Grid::new(move || [tokens, 1], move |[token, _]| focus.select(Some(token)))
        .telling(move |cell| focus.hover(cell.map(|[token, _]| token)))
        .resting_at(move || focus.token.get().map(|token| [token, 0]));
    view! {
        <Chart
            name="tracks"
            title=if is_imported { "Firings along the passage" } else { "REAP along the passage" }
            draw=move |width, palette| draw(&held.get_value(), &chosen.active.read(), width, palette)
            table=move || table(&held.get_value(), &chosen.active.read())
            grid
        >
            {match is_imported {
                true => "A mark is a token that went to the expert. The first token is left out.",
                false => {
                    "REAP is the gate weight times the norm of the expert's output. The tracks share one scale. \
                     The first token, whose norms are outsized, is left out."
                }
            }}
            {move || {
                (chosen.active.read().len() > MOST_TRACKS)
                    .then(|| format!(" Only the first {MOST_TRACKS} experts are drawn."))
            }}
        </Chart>
    }
}

fn draw(captured: &Captured, members: &[Member], width: f64, palette: &Palette) -> Figure {
    let members = &members[..members.len().min(MOST_TRACKS)];
    let tracks_height = members.len() as f64 * TRACK_HEIGHT;
    let strips = [("Digits", TokenClass::Digit), ("Newlines", TokenClass::Newline)];
    let strips = if captured.has_text() { &strips[..] } else { &[] };
    let plot =
        Area::new(66.0, 8.0, width - 66.0 - 40.0, tracks_height + strips.len() as f64 * STRIP_HEIGHT + 6.0);
    let mut figure = Figure::new(width, plot.bottom() + 42.0, plot);

    // Where tokens outnumber pixels, a column shows the largest of its tokens.
    let (tokens, arrived) = (captured.tokens(), captured.arrived.get());
    let count = tokens.min(plot.width.max(1.0) as usize);
    let columns = |value: &dyn Fn(usize) -> Option<f32>| {
        let mut columns = vec![None::<f32>; count];
        for token in 1..arrived {
            let column = &mut columns[token * count / tokens];
            *column = value(token).into_iter().chain(*column).reduce(f32::max);
        }
        columns
    };
    let step = plot.width / count as f64;
    let bars = |columns: Vec<Option<f32>>, base: f64, height_of: &dyn Fn(f32) -> f64| -> Vec<Area> {
        let bar = |(index, value): (usize, Option<f32>)| {
            let (left, right) =
                ((plot.x + index as f64 * step).round(), (plot.x + (index + 1) as f64 * step).round());
            let height = height_of(value?);
            Some(Area::new(left, base - height, right - left - if step >= 3.0 { 1.0 } else { 0.0 }, height))
        };
        columns.into_iter().enumerate().filter_map(bar).collect()
    };

    let tracks: Vec<_> =
        members.iter().map(|member| columns(&|token| captured.reap(token, member.cell))).collect();
    let peak = tracks.iter().flatten().flatten().copied().fold(0.0, f32::max);
    let tallest = if captured.is_imported() { TRACK_HEIGHT / 2.0 } else { TRACK_HEIGHT - 5.0 };
    for (index, (member, track)) in members.iter().zip(tracks).enumerate() {
        let base = plot.y + (index + 1) as f64 * TRACK_HEIGHT;
        figure.fill(palette.line, [Area::new(plot.x, base, plot.width, 1.0)]);
        figure.fill(
            palette.hue(member.hue),
            bars(track, base, &|reap| (f64::from(reap / peak) * tallest).max(1.5)),
        );
        figure.write(palette.ink, Label::new([0.0, base - 9.0], Anchor::Start, member.id.to_string()).bold());
        if !captured.header().sums.is_captured(member.cell) {
            figure.write(
                palette.muted,
                Label::new([plot.middle()[0], base - 9.0], Anchor::Middle, "not captured"),
            );
        }
        if index == 0 && !captured.is_imported() {
            figure.fill(palette.line, [Area::new(plot.right() + 5.0, base - tallest, 1.0, tallest + 1.0)]);
            for (y, value) in [(base - tallest + 2.0, peak), (base - 2.0, 0.0)] {
                figure.write(
                    palette.muted,
                    Label::new([plot.right() + 10.0, y], Anchor::Start, significant(value.into(), 2)),
                );
            }
        }
    }
    for (index, &(name, class)) in strips.iter().enumerate() {
        let base = plot.bottom() - (1 - index) as f64 * STRIP_HEIGHT - 3.0;
        let marks = columns(&|token| (captured.class(token) == class).then_some(1.0));
        figure.fill(palette.muted, bars(marks, base, &|_| 9.0));
        figure.write(palette.muted, Label::new([0.0, base - 4.0], Anchor::Start, name));
    }
    figure.fill(palette.line, [Area::new(plot.x, plot.bottom(), plot.width, 1.0)]);
    figure.bottom_axis(palette, Axis::of_slots(tokens), "Token");
    figure
}

fn table(captured: &Captured, members: &[Member]) -> Table {
    let is_imported = captured.is_imported();
    let value = |token: usize, member: &Member| match captured.reap(token, member.cell) {
        None if is_imported && captured.header().sums.is_captured(member.cell) => Some(0.0),
        reap => reap,
    };
    let row = |token: usize| {
        let fixed = [Cell::Number(Some(token as f64)), Cell::Text(captured.spelling(token).into())];
        let loss = (!is_imported).then(|| captured.nll(token));
        let values = loss.into_iter().chain(members.iter().map(|member| value(token, member)));
        fixed.into_iter().chain(values.map(|value| Cell::Number(value.map(f64::from)))).collect()
    };
    let (fixed, measure) =
        if is_imported { (&["token", "text"][..], "fired") } else { (&["token", "text", "nll"][..], "REAP") };
    let columns = fixed
        .iter()
        .map(|&name| name.into())
        .chain(members.iter().map(|member| format!("{} {measure}", member.id)));
    Table::new(columns, (0..captured.arrived.get()).map(row))
}
