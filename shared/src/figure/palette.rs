//! The colours of figures, by role. static/theme.css defines them.

/// The stylesheet's `--hue-N` colours and `hue-N` classes.
pub const HUES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Colour(pub [u8; 3]);

impl Colour {
    /// `share` of the way to another colour.
    pub fn towards(self, other: Self, share: f64) -> Self {
        Self(
            [0, 1, 2].map(|at| {
                (f64::from(self.0[at]) * (1.0 - share) + f64::from(other.0[at]) * share + 0.5) as u8
            }),
        )
    }

    /// Black or white, whichever reads better on this colour.
    pub fn contrasting(self) -> Self {
        let [r, g, b] = self.0.map(u32::from);
        Self([if 3 * r + 6 * g + b > 1400 { 16 } else { 255 }; 3])
    }
}

impl std::fmt::Display for Colour {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "#{:02x}{:02x}{:02x}", self.0[0], self.0[1], self.0[2])
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Palette {
    pub surface: Colour,
    pub ink: Colour,
    pub muted: Colour,
    pub line: Colour,
    pub sunken: Colour,
    /// From little to much.
    pub ramp: [Colour; 5],
    hues: [Colour; HUES],
}

impl Palette {
    pub fn hue(&self, index: usize) -> Colour {
        self.hues[index % HUES]
    }

    /// `colour` gives a variable of the stylesheet by its name.
    pub fn new(colour: impl Fn(&str) -> Colour) -> Self {
        Self {
            surface: colour("surface"),
            ink: colour("ink"),
            muted: colour("muted"),
            line: colour("line"),
            sunken: colour("sunken"),
            ramp: std::array::from_fn(|index| colour(&format!("ramp-{index}"))),
            hues: std::array::from_fn(|index| colour(&format!("hue-{index}"))),
        }
    }
}
