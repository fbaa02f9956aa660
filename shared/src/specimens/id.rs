//! The names of specimens.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// One push or two, written `L3N654+1` or `L3N654+1,L9N2-0.5`. The two are kept in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Specimen(Push, Option<Push>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Push {
    pub layer: u16,
    pub site: Site,
    /// A finite f32's, so that pushes can be compared and hashed.
    dose_bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Site {
    /// `N654`: an MLP neuron.
    Neuron(u32),
    /// `R2`: a random direction of the same size, as a control.
    Random(u32),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadSpecimen {
    #[error("{0:?} is not a specimen such as L3N654+1, or a pair such as L3N654+1,L9N2-0.5")]
    Malformed(String),
    #[error("{0} names one neuron twice")]
    Repeated(String),
}

impl Push {
    pub fn new(layer: u16, site: Site, dose: f32) -> Self {
        // Adding zero turns a negative zero positive.
        Self { layer, site, dose_bits: (dose.clamp(f32::MIN, f32::MAX) + 0.0).to_bits() }
    }

    /// In units of the median norm of the layer's output.
    pub fn dose(self) -> f32 {
        f32::from_bits(self.dose_bits)
    }

    pub fn place(self) -> (u16, Site) {
        (self.layer, self.site)
    }

    /// `text` is in lower case.
    fn read(text: &str) -> Option<Self> {
        let (place, dose) = text.split_at(text.find(['+', '-'])?);
        let (layer, index) = place.strip_prefix('l')?.split_once(['n', 'r'])?;
        let site = if place.contains('n') { Site::Neuron } else { Site::Random }(index.parse().ok()?);
        // An f32 would also take `inf` and `1e3`.
        let is_plain = dose[1..].bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let dose = dose.parse().ok().filter(|dose: &f32| is_plain && dose.is_finite())?;
        Some(Self::new(layer.parse().ok()?, site, dose))
    }
}

impl Specimen {
    pub fn single(push: Push) -> Self {
        Self(push, None)
    }

    pub fn pushes(self) -> impl Iterator<Item = Push> + Clone {
        [self.0].into_iter().chain(self.1)
    }

    pub fn first(self) -> Push {
        self.0
    }

    /// Every dose times a factor, to four significant digits so that its name stays short.
    pub fn scaled(self, factor: f32) -> Self {
        let rounded = |dose: f32| format!("{:.3e}", dose * factor).parse().unwrap_or(0.0);
        self.with(|push| Push::new(push.layer, push.site, rounded(push.dose())))
    }

    /// The same neurons, pushed the other way.
    pub fn shadow(self) -> Self {
        self.with(|push| Push::new(push.layer, push.site, -push.dose()))
    }

    /// A control of the same layers and sizes. Directions have no sign, so every dose is positive.
    pub fn control(self, number: u32) -> Self {
        let random = |push: Push, number| Push::new(push.layer, Site::Random(number), push.dose().abs());
        Self(random(self.0, number), self.1.map(|push| random(push, number + 1000)))
    }

    pub fn is_control(self) -> bool {
        self.pushes().any(|push| matches!(push.site, Site::Random(_)))
    }

    pub(super) fn shares_a_neuron(self, other: Self) -> bool {
        self.pushes().any(|own| other.pushes().any(|theirs| own.place() == theirs.place()))
    }

    /// Such as `Layer 3 · Neuron 654 · boosted`.
    pub fn description(self) -> String {
        let describe = |push: Push| {
            let way = if push.dose() < 0.0 { "suppressed" } else { "boosted" };
            match push.site {
                Site::Neuron(index) => format!("Layer {} · Neuron {index} · {way}", push.layer),
                Site::Random(number) => format!("Layer {} · Random direction {number}", push.layer),
            }
        };
        Vec::from_iter(self.pushes().map(describe)).join(", and ")
    }

    fn with(self, change: impl Fn(Push) -> Push) -> Self {
        Self(change(self.0), self.1.map(change))
    }
}

impl fmt::Display for Push {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.site {
            Site::Neuron(index) => write!(f, "L{}N{index}{:+}", self.layer, self.dose()),
            Site::Random(number) => write!(f, "L{}R{number}{:+}", self.layer, self.dose()),
        }
    }
}

impl fmt::Display for Specimen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0)?;
        self.1.map_or(Ok(()), |second| write!(f, ",{second}"))
    }
}

/// In lower case, with a hyphen for any minus sign.
pub(super) fn plain_spelling(typed: &str) -> String {
    typed.to_lowercase().replace(['−', '–'], "-")
}

impl FromStr for Specimen {
    type Err = BadSpecimen;

    fn from_str(text: &str) -> Result<Self, BadSpecimen> {
        let plain = plain_spelling(text);
        let pushes: Option<Vec<Push>> = plain.split(',').map(|part| Push::read(part.trim())).collect();
        match pushes.as_deref() {
            Some(&[only]) => Ok(Self(only, None)),
            Some(&[a, b]) if a.place() == b.place() => Err(BadSpecimen::Repeated(text.into())),
            Some(&[a, b]) => Ok(Self(a.min(b), Some(a.max(b)))),
            _ => Err(BadSpecimen::Malformed(text.into())),
        }
    }
}

stored_as_text!(Specimen);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_type_them() {
        let read = |text: &str| text.parse::<Specimen>().map(|own| own.to_string());
        assert_eq!(read(" l9n2−.50, L3N654+1.0 "), Ok("L3N654+1,L9N2-0.5".into()));
        assert_eq!(read("L0N0-0"), Ok("L0N0+0".into()));
        let huge = format!("L1N1+{}", "9".repeat(40));
        for bad in
            ["", "L3N654", "L3N654 1", "L+3N6+1", "L3N+1", "L3N6+", "L3N6+inf", "L3N6+1e3", "L3N6+1,", &huge]
        {
            assert_eq!(read(bad), Err(BadSpecimen::Malformed(bad.into())));
        }
        std::assert_matches!(read("L1N2+1,L1N2-1"), Err(BadSpecimen::Repeated(_)));
        assert!(read("L1N1+1,L2N2+1,L3N3+1").is_err());
        let pair: Specimen = "L3N654+0.3,L9N2-0.5".parse().unwrap();
        let kin = [pair.shadow(), pair.scaled(1.5), pair.control(2)].map(String::from);
        assert_eq!(kin, ["L3N654-0.3,L9N2+0.5", "L3N654+0.45,L9N2-0.75", "L3R2+0.3,L9R1002+0.5"]);
    }

    #[test]
    fn whatever_parses_survives_printing() {
        let (mut rng, mut parsed) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..30_000 {
            let mut parts = ["L", "1", "N", "23", "+", "0", ".7", ",L2R0-3"];
            for _ in 0..rng.usize(..3) {
                parts[rng.usize(..8)] = rng.choice(["", "n", "İ", "-", "−", ".", "9", "L", ","]).unwrap();
            }
            if let Ok(specimen) = parts.concat().parse::<Specimen>() {
                assert_eq!(specimen.to_string().parse(), Ok(specimen));
                parsed += 1;
            }
        }
        assert!((10_000..25_000).contains(&parsed), "{parsed}");
    }
}
