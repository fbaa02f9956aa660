//! What the two ways to draw a report's plot have in common.

use super::{Axis, Colour, Figure, Palette};
use crate::report::{Plot, Unit};
use crate::verdict::Direction;

impl Plot {
    pub fn draw(&self, width: f64, palette: &Palette) -> Figure {
        if self.places.is_empty() {
            self.draw_forest(width, palette)
        } else {
            self.draw_curves(width, palette)
        }
    }

    /// An interval far wider than the estimates runs off the axis, so that it does not flatten them.
    pub(super) fn axis(&self) -> Axis {
        let estimates = || self.rows.iter().flat_map(|row| &row.estimates);
        let anchors = estimates().filter_map(|estimate| estimate.value.or(estimate.low).or(estimate.high));
        let band = self.band().into_iter().flatten();
        let over = |values: Vec<f64>| match self.unit {
            Unit::Ratio => Axis::of_ratios(values.into_iter()),
            unit => Axis::spanning(values.into_iter(), matches!(unit, Unit::Rate | Unit::Points)),
        };
        let core: Vec<f64> = anchors.chain(band).collect();
        let tight = over(core.clone());
        let limits = estimates().flat_map(|estimate| [estimate.low, estimate.high]).flatten();
        over(limits.filter(|&limit| (-1.5..2.5).contains(&tight.share(limit))).chain(core).collect())
            .padded(0.02)
    }

    /// The effects that are too small to matter.
    pub(super) fn band(&self) -> Option<[f64; 2]> {
        self.threshold.map(|threshold| match threshold.direction {
            Direction::Above => [threshold.scale.null(), threshold.smallest],
            Direction::Either => [threshold.scale.mirrored(threshold.smallest), threshold.smallest],
        })
    }

    pub(super) fn axis_title(&self) -> String {
        match self.unit {
            Unit::Nats => format!("{} (nats)", self.measure),
            Unit::Rate => format!("{} (%)", self.measure),
            Unit::Points => format!("{} (points)", self.measure),
            Unit::Ratio | Unit::Count => self.measure.clone(),
        }
    }

    pub(super) fn key(&self, figure: &mut Figure, palette: &Palette, left: f64) {
        if self.series.len() > 1 {
            let entries = self.series.iter().enumerate().map(|(hue, name)| (name.as_str(), palette.hue(hue)));
            figure.legend(palette, [left, 12.0], entries);
        }
    }
}

pub(super) fn band_colour(palette: &Palette) -> Colour {
    palette.surface.towards(palette.hue(1), 0.13)
}
