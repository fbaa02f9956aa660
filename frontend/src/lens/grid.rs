//! The layers x tokens grid of a lens.

use crate::figure::{Anchor, Area, Cell, ColourScale, Figure, Label, Table};
use crate::passage::Captured;
use crate::theme::Palette;
use routescope_shared::format::{grouped, shortened};
use routescope_shared::lens::{LensWindow, Prediction, WINDOW_TOKENS};
use routescope_shared::text::visible;
use std::ops::Range;

/// The colour runs over this many powers of ten of the rank.
const DECADES: f64 = 4.0;

/// A number that divides a window, so that no page of the grid needs two.
pub fn columns_for(width: f64) -> usize {
    let fitting = ((width - 50.0) / 88.0) as usize;
    (2..=fitting.max(3)).rfind(|&columns| WINDOW_TOKENS.is_multiple_of(columns)).unwrap_or(2)
}

pub fn row_height(rows: usize) -> f64 {
    (500.0 / rows as f64).clamp(15.0, 30.0).floor()
}

pub fn spelling(window: &LensWindow, id: u32) -> String {
    visible(window.spellings.get(&id).map_or("?", String::as_str))
}

pub fn draw(
    window: &LensWindow,
    captured: &Captured,
    tokens: Range<usize>,
    width: f64,
    palette: &Palette,
) -> Figure {
    let size = [tokens.len(), window.layers.len()];
    let plot = Area::new(46.0, 42.0, width - 50.0, row_height(size[1]) * size[1] as f64);
    let mut figure = Figure::new(width, plot.bottom() + 100.0, plot);
    let scale = ColourScale::sequential(palette);
    let characters = (plot.width / size[0] as f64 / 7.0) as usize;
    for (column, token) in tokens.clone().enumerate() {
        let Some(predictions) = window.column(token) else { continue };
        let x = plot.cell(size, [column, 0]).middle()[0];
        let heading = |token: usize| shortened(&captured.visible_spelling(token), characters);
        figure.write(palette.ink, Label::new([x, plot.y - 11.0], Anchor::Middle, heading(token)).bold());
        if token + 1 < captured.tokens() {
            figure.write(
                palette.ink,
                Label::new([x, plot.bottom() + 12.0], Anchor::Middle, heading(token + 1)).bold(),
            );
        }
        for (row, prediction) in predictions.iter().enumerate() {
            let (cell, rank) = (plot.cell(size, [column, row]), prediction.rank);
            let colour =
                if rank > 0 { scale.colour(1.0 - f64::from(rank).log10() / DECADES) } else { palette.sunken };
            let rank = match rank {
                0 => String::new(),
                1..1000 => rank.to_string(),
                _ => format!("{}k", rank / 1000),
            };
            let (guess, y) = (
                shortened(
                    &spelling(window, prediction.top_ids[0]),
                    characters.saturating_sub(rank.len() + 1),
                ),
                cell.middle()[1],
            );
            figure.fill(
                colour,
                [Area::new(
                    cell.x.round(),
                    cell.y,
                    cell.right().round() - cell.x.round() - 1.0,
                    cell.height - 1.0,
                )],
            );
            figure
                .write(colour.contrasting(), Label::new([cell.x + 4.0, y], Anchor::Start, guess).sized(11.5));
            figure.write(
                colour.contrasting().towards(colour, 0.2),
                Label::new([cell.right() - 4.0, y], Anchor::End, rank).sized(10.0),
            );
        }
    }
    let last = tokens.end.min(captured.tokens()) - 1;
    let title = format!("Token read ({} to {})", grouped(tokens.start as u64), grouped(last as u64));
    figure.write(palette.muted, Label::new([plot.middle()[0], 9.0], Anchor::Middle, title));
    figure.write(
        palette.muted,
        Label::new([plot.middle()[0], plot.bottom() + 32.0], Anchor::Middle, "True next token"),
    );
    figure.layer_axis(palette, &window.layers, &captured.geometry);
    let ticks = ["≥ 10,000", "1,000", "100", "10", "1"]
        .into_iter()
        .enumerate()
        .map(|(index, text)| (index as f64 / DECADES, text.into()));
    figure.colour_key(
        palette,
        &scale,
        plot.bottom() + 52.0,
        "Rank of the true next token",
        &ticks.collect::<Vec<_>>(),
    );
    figure
}

/// The whole window, which is wider than the grid.
pub fn table(window: &LensWindow, captured: &Captured) -> Table {
    let row = |(index, prediction): (usize, &Prediction)| {
        let (token, layer) =
            (window.first_token + index / window.layers.len(), window.layers[index % window.layers.len()]);
        let guess = window.spellings.get(&prediction.top_ids[0]).cloned().unwrap_or_default();
        let truth = [prediction.rank as f32, prediction.nll]
            .map(|value| Cell::Number((prediction.rank > 0).then_some(value.into())));
        let numbers = Cell::numbers([
            token as f32,
            layer.into(),
            prediction.top_ids[0] as f32,
            prediction.top_probabilities[0],
        ]);
        numbers
            .into_iter()
            .chain(truth)
            .chain([Cell::Text(captured.spelling(token).into()), Cell::Text(guess)])
            .collect()
    };
    Table::new(
        ["token", "layer", "top_id", "top_probability", "true_rank", "true_nll", "text", "top_text"],
        window.predictions.iter().enumerate().map(row),
    )
}
