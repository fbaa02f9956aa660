//! The kinds of experiment and their settings. The command line and the page's form are made from these.

use crate::imported::{Detail, Origin};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Discover,
    Ablation,
    Contexts,
    Null,
    Topics,
    Factorial,
    SecularFactorial,
    Lens,
    DigitPairs,
    Follows,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Setting {
    Group,
    Contrast,
    Matched,
    Top,
    Save,
    Controls,
    Names,
    SmallestRatio,
    SmallestLoss,
    Where,
    Unit,
    PerWork,
    Seed,
    IncludeSelectionWorks,
}

/// How a kind or a setting is presented.
pub struct About {
    /// On the command line and in the page's address.
    pub name: &'static str,
    pub title: &'static str,
    pub help: &'static str,
}

impl Kind {
    pub const ALL: [Self; 10] = [
        Self::Discover,
        Self::Ablation,
        Self::Contexts,
        Self::Null,
        Self::Topics,
        Self::Factorial,
        Self::SecularFactorial,
        Self::Lens,
        Self::DigitPairs,
        Self::Follows,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.about().name == name)
    }

    pub fn about(self) -> About {
        let (name, title, help) = match self {
            Self::Discover => ("discover", "Discover", "Which experts prefer one kind of text or token?"),
            Self::Ablation => {
                ("ablation", "Ablation", "Does switching a group off hurt one kind of text more?")
            }
            Self::Contexts => ("contexts", "Context dump", "What sets off the experts of each tradition?"),
            Self::Null => ("null", "Secular null", "At the same layout, is religious text routed alike?"),
            Self::Topics => {
                ("topics", "Theology observation", "Does a named figure or topic change routing?")
            }
            Self::Factorial => {
                ("factorial", "Format-edit factorial", "Is it the layout, the subject, or both?")
            }
            Self::SecularFactorial => {
                ("secular-factorial", "Secular factorial", "Is it the layout as shown, or as written?")
            }
            Self::Lens => ("lens", "Lens robustness", "Do digits distort what the lens shows?"),
            Self::DigitPairs => {
                ("digit-pairs", "Digit minimal pairs", "Does a group just see verse numbers?")
            }
            Self::Follows => {
                ("follows", "What does it follow?", "Layout, word order, punctuation or diction?")
            }
        };
        About { name, title, help }
    }

    /// Each with its default, which may be empty.
    pub fn settings(self) -> Vec<(Setting, &'static str)> {
        use Setting::*;
        const LAYOUT: (Setting, &str) = (Contrast, "layout=prose:verse");
        const RELIGIOUS: (Setting, &str) = (Contrast, "religious=true:false");
        const RATIO: (Setting, &str) = (SmallestRatio, "1.25");
        const DAMAGE: (Setting, &str) = (SmallestLoss, "0.01");
        let own: &[(Setting, &str)] = match self {
            Self::Discover => &[LAYOUT, (Matched, ""), (Top, "6"), (Save, ""), RATIO],
            Self::Ablation => &[(Group, ""), LAYOUT, (Matched, ""), (Controls, "20"), DAMAGE],
            Self::Contexts => &[(Contrast, "tradition=*:*"), (Matched, "layout"), (Top, "1"), RATIO],
            Self::Null => &[(Group, ""), RELIGIOUS, (Matched, "layout"), RATIO],
            Self::Topics => {
                &[(Group, ""), (Contrast, "topic=*:control"), (Matched, "layout"), (Names, "name"), RATIO]
            }
            Self::Factorial => &[(Group, ""), RELIGIOUS, (Matched, "layout"), RATIO],
            Self::SecularFactorial => {
                &[(Group, ""), LAYOUT, (Matched, ""), RATIO, (Where, "religious=false")]
            }
            Self::Lens => &[LAYOUT, (Matched, ""), (SmallestLoss, "0.1"), (PerWork, "2")],
            Self::DigitPairs => &[(Group, ""), RATIO],
            Self::Follows => &[(Group, ""), LAYOUT, (Matched, ""), (Controls, "20"), RATIO, DAMAGE],
        };
        let has = |setting| own.iter().any(|own| own.0 == setting);
        let common = [(Where, ""), (Unit, "work"), (PerWork, ""), (Seed, "0")];
        let held_out = has(Group).then_some((IncludeSelectionWorks, ""));
        own.iter()
            .copied()
            .chain(common.into_iter().filter(|common| !has(common.0)))
            .chain(held_out)
            .collect()
    }

    pub(super) fn has(self, setting: Setting) -> bool {
        self.settings().iter().any(|own| own.0 == setting)
    }

    /// Whether its contrast may have `*` as the first side.
    pub fn takes_each_value(self) -> bool {
        matches!(self, Self::Contexts | Self::Topics)
    }

    /// What it needs and this imported routing lacks.
    pub fn lacks(self, origin: &Origin) -> Option<&'static str> {
        match self {
            Self::Discover | Self::Null => (origin.detail == Detail::CorpusTotals).then_some("passages"),
            Self::Topics => (!origin.has_text()).then_some("each token's text"),
            Self::Contexts => Some("each token's REAP"),
            _ => Some("new runs of the model"),
        }
    }

    pub fn needs_group(self) -> bool {
        self.has(Setting::Group) && !matches!(self, Self::Null | Self::Topics)
    }
}

impl Setting {
    pub fn about(self) -> About {
        let (name, title, help) = match self {
            Self::Group => ("group", "Group", "A saved group, or experts such as L20e3,L9e22"),
            Self::Contrast => (
                "contrast",
                "Contrast",
                "LABEL=FIRST:SECOND. A * first is each value in turn, and second all the others. \
                 Discover also takes tokens=digit:word, with word, digit, newline or other",
            ),
            Self::Matched => {
                ("matched", "Held steady", "A label to match the two sides on, besides digit density")
            }
            Self::Top => ("top", "Experts to keep", "How many of the best experts"),
            Self::Save => {
                ("save", "Save as", "The name of a new group, which remembers the works that chose it")
            }
            Self::Controls => {
                ("controls", "Random controls", "Matched random groups. Under 19 cannot support a finding")
            }
            Self::Names => ("names", "Name label", "The label that holds each passage's name or key word"),
            Self::SmallestRatio => (
                "smallest-ratio",
                "Smallest meaningful ratio",
                "Of firing rates. 1.25 takes 0.80 to 1.25 as no effect",
            ),
            Self::SmallestLoss => ("smallest-loss", "Smallest meaningful loss", "In nats a token"),
            Self::Where => ("where", "Only passages with", "Such as religious=false, or several with commas"),
            Self::Unit => ("unit", "Work label", "The label whose values are resampled and permuted whole"),
            Self::PerWork => (
                "per-work",
                "Passages a work",
                "At most this many, drawn at random, on each side. Empty is all",
            ),
            Self::Seed => ("seed", "Seed", "Of the samples, controls and permutations"),
            Self::IncludeSelectionWorks => (
                "include-selection-works",
                "Include the works that selected the group",
                "They are no evidence, so the group then gets no verdict",
            ),
        };
        About { name, title, help }
    }

    /// Whether the form shows it only on request.
    pub fn is_advanced(self) -> bool {
        matches!(self, Self::Unit | Self::PerWork | Self::Seed | Self::IncludeSelectionWorks | Self::Names)
    }
}
