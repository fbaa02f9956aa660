//! Colour scales, and their key.

use super::{Anchor, Area, Colour, Figure, Label, Palette};

/// Both kinds change steadily in lightness, so they read without telling hues apart.
pub struct ColourScale {
    stops: Vec<Colour>,
}

impl ColourScale {
    pub fn sequential(palette: &Palette) -> Self {
        Self { stops: palette.ramp.to_vec() }
    }

    /// From the second hue, through the background, to the first.
    pub fn diverging(palette: &Palette, hues: [usize; 2]) -> Self {
        let [first, second] = hues.map(|hue| palette.hue(hue));
        Self {
            stops: vec![
                second.towards(palette.ink, 0.35),
                second,
                palette.sunken,
                first,
                first.towards(palette.ink, 0.35),
            ],
        }
    }

    /// `share` runs from 0 to 1, and is clamped.
    pub fn colour(&self, share: f64) -> Colour {
        let place = share.clamp(0.0, 1.0) * (self.stops.len() - 1) as f64;
        let index = (place as usize).min(self.stops.len() - 2);
        self.stops[index].towards(self.stops[index + 1], place - index as f64)
    }
}

impl Figure {
    /// Takes 44 pixels from `top` down. Each tick is a share of the scale and its text.
    pub fn colour_key(
        &mut self,
        palette: &Palette,
        scale: &ColourScale,
        top: f64,
        title: &str,
        ticks: &[(f64, String)],
    ) {
        const STEPS: usize = 64;
        let width = (self.width - 80.0).min(340.0);
        let bar = Area::new((self.width - width) / 2.0, top + 18.0, width, 10.0);
        self.write(palette.ink, Label::new([self.width / 2.0, top + 7.0], Anchor::Middle, title));
        self.cells(
            bar,
            STEPS,
            (0..STEPS).map(|step| scale.colour(step as f64 / (STEPS - 1) as f64)).collect(),
            0.0,
        );
        for (share, text) in ticks {
            self.write(
                palette.muted,
                Label::new([bar.x + share * width, bar.bottom() + 10.0], Anchor::Middle, text),
            );
        }
    }
}
