//! Axes with round ticks, the axis of layers, and legends.

use super::{Anchor, Area, Colour, Figure, Label, Palette, polyline, text_width};
use crate::format::{grouped, shortened, significant};
use crate::geometry::Geometry;

/// The values at the two ends of a plot's side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Axis {
    pub low: f64,
    pub high: f64,
    /// Whether only whole numbers get a tick.
    is_count: bool,
    /// What ticks are multiplied by: 100 for percentages.
    factor: f64,
    /// If so, `low` and `high` are natural logarithms.
    is_logarithmic: bool,
}

impl Axis {
    /// For `count` items numbered from 0, each in the middle of its own slot.
    pub fn of_slots(count: usize) -> Self {
        Self { low: -0.5, high: count as f64 - 0.5, is_count: true, factor: 1.0, is_logarithmic: false }
    }

    /// Takes in zero and all the values, with a little room.
    pub fn spanning(values: impl Iterator<Item = f64>, as_percent: bool) -> Self {
        let (low, high) = values.fold((0f64, 0f64), |(low, high), value| (low.min(value), high.max(value)));
        let high = if high > low { 1.04 * high } else { 1.0 };
        let factor = if as_percent { 100.0 } else { 1.0 };
        Self { low: 1.04 * low, high, is_count: false, factor, is_logarithmic: false }
    }

    /// Likewise, with whole numbers as ticks.
    pub fn of_counts(values: impl Iterator<Item = f64>) -> Self {
        Self { is_count: true, ..Self::spanning(values, false) }
    }

    /// For ratios: takes in 1 and all the values.
    pub fn of_ratios(values: impl Iterator<Item = f64>) -> Self {
        Self {
            is_logarithmic: true,
            ..Self::spanning(values.map(f64::ln).filter(|log| log.is_finite()), false)
        }
    }

    /// With this share of its length added at each end, but not below a zero that it starts at.
    pub fn padded(self, share: f64) -> Self {
        let room = share * (self.high - self.low);
        Self {
            low: if self.low == 0.0 && !self.is_logarithmic { 0.0 } else { self.low - room },
            high: self.high + room,
            ..self
        }
    }

    pub fn share(self, value: f64) -> f64 {
        (if self.is_logarithmic { value.ln() } else { value } - self.low) / (self.high - self.low)
    }

    /// At most about `count` round values, with their text.
    fn ticks(self, count: f64) -> Vec<(f64, String)> {
        if !self.is_logarithmic {
            return self.even_ticks(count).collect();
        }
        let plain = Self { low: self.low.exp(), high: self.high.exp(), is_logarithmic: false, ..self };
        if plain.high < 6.0 * plain.low {
            return plain.ticks(count);
        }
        let powers = (plain.low.log10().floor() as i32..=plain.high.log10().ceil() as i32)
            .map(|power| 10f64.powi(power));
        let decades = (plain.high / plain.low).log10();
        let factors = if 3.0 * decades <= count + 1.0 { &[1.0, 2.0, 5.0][..] } else { &[1.0] };
        let every = (decades / count.max(1.0)).ceil() as i32;
        let values = powers
            .filter(|power| power.log10().round() as i32 % every == 0)
            .flat_map(|power| factors.iter().map(move |factor| factor * power));
        let inside = values.filter(|value| (plain.low..=plain.high).contains(value));
        let text =
            |value: f64| if value < 1.0 { significant(value, 1) } else { grouped(value.round() as u64) };
        inside.map(|value| (value, text(value))).collect()
    }

    /// Multiples of 1, 2 or 5 times a power of ten.
    fn even_ticks(self, count: f64) -> impl Iterator<Item = (f64, String)> {
        let rough = ((self.high - self.low) / count.max(1.0)).max(if self.is_count { 1.0 } else { 0.0 });
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|factor| factor * power >= rough).unwrap_or(10.0) * power;
        let decimals = (-((step * self.factor).log10() + 1e-9).floor()).max(0.0) as usize;
        ((self.low / step).ceil() as i64..=(self.high / step).floor() as i64).map(move |index| {
            let value = index as f64 * step;
            let text = if self.is_count {
                grouped(value as u64)
            } else {
                format!("{:.decimals$}", value * self.factor).replace('-', "−")
            };
            (value, text)
        })
    }
}

impl Figure {
    /// Takes 40 pixels under the plot.
    pub fn bottom_axis(&mut self, palette: &Palette, axis: Axis, title: &str) {
        let plot = self.plot;
        for (value, text) in axis.ticks(plot.width / 64.0) {
            let x = plot.x + axis.share(value) * plot.width;
            self.fill(palette.line, [Area::new(x.floor(), plot.bottom(), 1.0, 5.0)]);
            self.write(palette.muted, Label::new([x, plot.bottom() + 14.0], Anchor::Middle, text));
        }
        self.write(
            palette.muted,
            Label::new([plot.x + plot.width / 2.0, plot.bottom() + 32.0], Anchor::Middle, title),
        );
    }

    /// Takes 46 pixels left of the plot. The axis rises.
    pub fn left_axis(&mut self, palette: &Palette, axis: Axis, title: &str) {
        let plot = self.plot;
        for (value, text) in axis.ticks(plot.height / 64.0) {
            let y = plot.bottom() - axis.share(value) * plot.height;
            self.fill(palette.sunken, [Area::new(plot.x, y.floor(), plot.width, 1.0)]);
            self.write(palette.muted, Label::new([plot.x - 7.0, y], Anchor::End, text));
        }
        self.left_title(palette, title);
    }

    /// Faint lines above the ticks of a bottom axis.
    pub fn grid_lines(&mut self, palette: &Palette, axis: Axis) {
        let plot = self.plot;
        let line = |(value, _)| {
            Area::new((plot.x + axis.share(value) * plot.width).floor(), plot.y, 1.0, plot.height)
        };
        self.fill(palette.sunken, axis.ticks(plot.width / 64.0).into_iter().map(line));
    }

    /// For rows of equal height, the first on top. Takes 46 pixels left of the plot.
    pub fn layer_axis(&mut self, palette: &Palette, layers: &[u16], geometry: &Geometry) {
        let height = self.plot.height / layers.len() as f64;
        for (row, &layer) in layers.iter().enumerate() {
            let y = self.plot.y + (row as f64 + 0.5) * height;
            self.layer_label(palette.muted, y, layer, row % (14.0 / height).ceil() as usize == 0, geometry);
        }
        self.layer_title(palette, geometry);
    }

    /// A layer that routes by token id gets a diamond, whether or not it gets its number.
    pub fn layer_label(
        &mut self,
        colour: Colour,
        y: f64,
        layer: u16,
        is_numbered: bool,
        geometry: &Geometry,
    ) {
        let x = self.plot.x - 5.0;
        if geometry.hashed_layers.contains(&layer) {
            self.path(colour, None, polyline([[x - 3.0, y], [x, y - 3.0], [x + 3.0, y], [x, y + 3.0]]));
        }
        if is_numbered {
            self.write(colour, Label::new([x - 6.0, y], Anchor::End, layer.to_string()));
        }
    }

    pub fn layer_title(&mut self, palette: &Palette, geometry: &Geometry) {
        self.left_title(
            palette,
            if geometry.hashed_layers.is_empty() { "Layer" } else { "Layer (◆ routes by token id)" },
        );
    }

    fn left_title(&mut self, palette: &Palette, title: &str) {
        let label = Label::new([7.0, self.plot.middle()[1]], Anchor::Middle, title);
        self.write(palette.muted, Label { upright: true, ..label });
    }

    /// On one line, from `x` to the right.
    pub fn legend<'a>(
        &mut self,
        palette: &Palette,
        [mut x, y]: [f64; 2],
        entries: impl ExactSizeIterator<Item = (&'a str, Colour)>,
    ) {
        let characters = ((self.width - x) / entries.len() as f64 - 24.0) / text_width("n");
        for (name, colour) in entries {
            let name = shortened(name, characters as usize);
            self.discs(colour, [[x + 5.0, y, 5.0]]);
            self.write(palette.ink, Label::new([x + 14.0, y], Anchor::Start, &name));
            x += text_width(&name) + 26.0;
        }
    }
}
