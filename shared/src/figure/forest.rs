//! A report's plot as a forest: a row for each item, with a dot and an interval for each series.

use super::plot::band_colour;
use super::{Anchor, Area, Axis, Colour, Figure, Label, Palette, polyline, text_width};
use crate::format::shortened;
use crate::report::{Plot, PlotRow};
use crate::verdict::Estimate;

/// Under this width in pixels, a row's label stands above it and its numbers are left to the tip.
const NARROW: f64 = 470.0;

impl Plot {
    pub(super) fn draw_forest(&self, width: f64, palette: &Palette) -> Figure {
        let (is_narrow, series) = (width < NARROW, self.series.len() as f64);
        let characters = if is_narrow { width / 7.0 } else { width / 19.0 } as usize;
        let labels: Vec<String> = self.rows.iter().map(|row| shortened(&row.label, characters)).collect();
        let numbers: Vec<String> = match self.series.len() == 1 && !is_narrow {
            true => self.rows.iter().map(|row| self.numbers(row.estimates[0])).collect(),
            false => Vec::new(),
        };
        let widest = |texts: &[String]| texts.iter().map(|text| text_width(text)).fold(0.0, f64::max);
        let left = if is_narrow { 12.0 } else { widest(&labels) + 16.0 };
        let (top, lead) = (if series > 1.0 { 28.0 } else { 6.0 }, if is_narrow { 15.0 } else { 0.0 });
        // Dots without intervals share a line.
        let has_intervals =
            self.rows.iter().flat_map(|row| &row.estimates).any(|own| own.low.or(own.high).is_some());
        let spacing = if has_intervals { 9.0 } else { 0.0 };
        let height = lead + if self.rows.len() > 16 { 18.0 } else { 26.0 } + spacing * (series - 1.0);
        let plot_width = width - left - 0.86 * widest(&numbers) - 16.0;
        let plot = Area::new(left, top, plot_width, height * self.rows.len() as f64);
        let (mut figure, axis) = (Figure::new(width, plot.bottom() + 42.0, plot), self.axis());
        let x_of = |value: f64| plot.x + axis.share(value).clamp(0.0, 1.0) * plot.width;

        if let Some([low, high]) = self.band().map(|band| band.map(x_of)) {
            figure.fill(band_colour(palette), [Area::new(low, plot.y, high - low, plot.height)]);
        }
        figure.grid_lines(palette, axis);
        figure.fill(palette.muted, [Area::new(x_of(self.scale().null()).floor(), plot.y, 1.0, plot.height)]);
        figure.bottom_axis(palette, axis, &self.axis_title());
        self.key(&mut figure, palette, left);

        let has_main = self.rows.iter().any(|row| row.is_main);
        for (index, (PlotRow { estimates, is_main, .. }, label)) in self.rows.iter().zip(labels).enumerate() {
            let middle = plot.y + index as f64 * height + (height + lead) / 2.0;
            let label = match is_narrow {
                true => Label::new([left + 4.0, middle - (height - lead) / 2.0 - 3.0], Anchor::Start, label),
                false => Label::new([left - 12.0, middle], Anchor::End, label),
            };
            figure.write(palette.ink, Label { bold: *is_main, ..label });
            if let Some(text) = numbers.get(index) {
                let colour = if *is_main { palette.ink } else { palette.muted };
                figure.write(colour, Label::new([width, middle], Anchor::End, text).sized(11.5));
            }
            if !has_intervals {
                let dots = estimates.iter().filter_map(|own| Some([x_of(own.value?), middle]));
                figure.stroke(palette.line, 2.0, dots);
            }
            for (hue, estimate) in estimates.iter().enumerate() {
                let is_faint = has_main && !is_main && series == 1.0;
                let colour = if is_faint { palette.muted } else { palette.hue(hue) };
                let y = middle + spacing * (hue as f64 - (series - 1.0) / 2.0);
                whisker(&mut figure, axis, *estimate, y, colour, if *is_main { 5.0 } else { 3.8 });
            }
        }
        figure
    }

    fn numbers(&self, estimate: Estimate) -> String {
        self.unit.estimate(estimate).replace(self.unit.suffix(), "")
    }
}

/// An end that is unbounded, or off the axis, is an arrow.
fn whisker(figure: &mut Figure, axis: Axis, estimate: Estimate, y: f64, colour: Colour, radius: f64) {
    let plot = figure.plot;
    let x_of = |share: f64| plot.x + share.clamp(0.0, 1.0) * plot.width;
    if estimate.low.or(estimate.high).is_some() {
        let shares = [(estimate.low, -1.0), (estimate.high, 2.0)]
            .map(|(limit, beyond)| limit.map_or(beyond, |limit| axis.share(limit)));
        figure.stroke(colour, 1.8, shares.map(|share| [x_of(share), y]));
        for (share, back) in shares.into_iter().zip([6.0, -6.0]).filter(|end| !(0.0..=1.0).contains(&end.0)) {
            let x = x_of(share);
            figure.path(
                colour,
                None,
                polyline([[x + back, y - 3.5], [x - back / 6.0, y], [x + back, y + 3.5]]),
            );
        }
    }
    figure.discs(colour, estimate.value.map(|value| [x_of(axis.share(value)), y, radius]));
}
