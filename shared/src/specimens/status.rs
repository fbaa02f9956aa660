//! How far a specimen has come, and why, in words.

use super::trial::{Score, Trial};
use super::{Band, Measures};
use serde::{Deserialize, Serialize};

/// The tests that follow the quick scan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    Short,
    Longer,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// A random direction.
    Control,
    OutsideBand,
    /// For this tier.
    Waiting(Tier),
    /// By this tier's gate.
    Stopped(Tier),
    Complete,
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Short, Self::Longer, Self::Full];

    pub fn name(self) -> &'static str {
        ["short test", "longer test", "full test"][self as usize]
    }

    pub(super) fn most_prompts(self) -> usize {
        [6, 18, usize::MAX][self as usize]
    }
}

impl Status {
    pub(super) fn of(in_band: bool, trial: Option<&Trial>, is_picked: bool) -> Self {
        match trial.and_then(Trial::last) {
            Some((Tier::Full, _)) => Self::Complete,
            _ if is_picked => Self::Waiting(Tier::Full),
            Some((tier, score)) if score.passes() => Self::Waiting(Tier::ALL[tier as usize + 1]),
            Some((tier, _)) => Self::Stopped(tier),
            None if in_band => Self::Waiting(Tier::Short),
            None => Self::OutsideBand,
        }
    }

    pub fn label(self) -> String {
        match self {
            Self::Control => "Random control".into(),
            Self::OutsideBand => "Quick scan only".into(),
            Self::Waiting(tier) => format!("Waiting for the {}", tier.name()),
            Self::Stopped(tier) => format!("Stopped at the {}", tier.name()),
            Self::Complete => "Fully tested".into(),
        }
    }

    /// Larger for a specimen that has come further.
    pub fn progress(self) -> u8 {
        match self {
            Self::Control => 0,
            Self::OutsideBand => 1,
            Self::Waiting(tier) => 2 + 2 * tier as u8,
            Self::Stopped(tier) => 3 + 2 * tier as u8,
            Self::Complete => 7,
        }
    }

    /// `last` is the latest test that it has finished.
    pub(super) fn reason(
        self,
        measures: &Measures,
        band: &Band,
        last: Option<(Tier, Score)>,
        is_picked: bool,
    ) -> String {
        let scan = format!(
            "Its quick scan (KL {:.2}, top-1 agreement {:.2}) is {} the band that feeds the short test ({band}).",
            measures.kl,
            measures.agreement,
            if band.holds(measures) { "inside" } else { "outside" },
        );
        let test = last.map(|(tier, score @ Score { prompts, coherent, good, .. })| {
            let gate =
                if tier == Tier::Full { String::new() } else { format!(" A pass takes {}.", score.needed()) };
            format!(
                "In the {}, {coherent} of its {prompts} replies were coherent, and {good} of those differed \
                 from the control's.{gate}",
                tier.name()
            )
        });
        let next = match self {
            Self::Control => return "It shows what any push of this size does, and takes no tests.".into(),
            Self::OutsideBand | Self::Stopped(_) => "It stays here unless someone picks it by hand.",
            _ if is_picked => "It was picked by hand, which goes straight to the full test.",
            Self::Waiting(_) => "It has not been selected in a round of tests yet.",
            Self::Complete => "It passed every gate on its way.",
        };
        Vec::from_iter([scan].into_iter().chain(test).chain([next.into()])).join(" ")
    }
}
