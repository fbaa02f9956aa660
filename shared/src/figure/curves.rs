//! A report's plot as curves over whole numbers, such as layers or doses, with their intervals as bands.

use super::plot::band_colour;
use super::{Area, Axis, Figure, Palette, polyline};
use crate::report::{Plot, PlotRow};
use crate::verdict::Estimate;

impl Plot {
    /// How many equal columns the plot's width has. A row is in the column of its place.
    pub fn columns(&self) -> usize {
        self.places.iter().max().map_or(1, |&last| usize::from(last) + 1)
    }

    pub(super) fn draw_curves(&self, width: f64, palette: &Palette) -> Figure {
        let top = if self.series.len() > 1 { 30.0 } else { 10.0 };
        let plot = Area::new(58.0, top, width - 66.0, (0.42 * width).clamp(190.0, 260.0));
        let mut figure = Figure::new(width, plot.bottom() + 42.0, plot);
        let (across, up) = (Axis::of_slots(self.columns()), self.axis());
        let y_of = |value: f64| plot.bottom() - up.share(value).clamp(0.0, 1.0) * plot.height;
        let points = |series: usize, part: fn(&Estimate) -> Option<f64>| -> Vec<[f64; 2]> {
            let placed = self.places.iter().zip(&self.rows);
            let point = |(&place, row): (&u16, &PlotRow)| {
                Some([plot.x + across.share(place.into()) * plot.width, y_of(part(&row.estimates[series])?)])
            };
            placed.filter_map(point).collect()
        };

        if let Some([low, high]) = self.band().map(|band| band.map(y_of)) {
            figure.fill(band_colour(palette), [Area::new(plot.x, high, plot.width, low - high)]);
        }
        figure.left_axis(palette, up, &self.axis_title());
        figure.bottom_axis(palette, across, &self.item);
        self.key(&mut figure, palette, plot.x);
        figure.fill(palette.muted, [Area::new(plot.x, y_of(self.scale().null()).floor(), plot.width, 1.0)]);
        // Bands are opaque, so several would hide each other. Then each interval is a bar.
        for series in 0..self.series.len() {
            let (lows, highs) =
                (points(series, |own| own.high.and(own.low)), points(series, |own| own.low.and(own.high)));
            let pale =
                palette.hue(series).towards(palette.surface, if self.series.len() == 1 { 0.8 } else { 0.5 });
            if self.series.len() == 1 && self.is_crowded() {
                figure.path(pale, None, polyline(lows.into_iter().chain(highs.into_iter().rev())));
            } else {
                let aside = |[x, y]: [f64; 2]| [x + self.offset(series), y];
                lows.into_iter()
                    .zip(highs)
                    .for_each(|(low, high)| figure.stroke(pale, 1.8, [low, high].map(aside)));
            }
        }
        for series in 0..self.series.len() {
            let line = points(series, |own| own.value).into_iter().map(|[x, y]| [x + self.offset(series), y]);
            figure.stroke(palette.hue(series), 2.0, line.clone());
            let radius = if self.is_crowded() { 2.2 } else { 4.0 };
            figure.discs(palette.hue(series), line.map(|[x, y]| [x, y, radius]));
        }
        figure
    }

    fn is_crowded(&self) -> bool {
        self.rows.len() > 8
    }

    /// In pixels, to keep the series' intervals apart.
    fn offset(&self, series: usize) -> f64 {
        let step = if self.is_crowded() { 2.0 } else { 6.0 };
        step * (series as f64 - (self.series.len() as f64 - 1.0) / 2.0)
    }
}
