//! An experiment as it is asked for: everything that is fixed before the run.

mod cost;
mod kind;

pub use cost::Cost;
pub use kind::{About, Kind, Setting};

use crate::api::{Group, Labels};
use crate::contrast::Contrast;
use crate::filter::folded;
use crate::ids::ExpertId;
use serde::{Deserialize, Serialize};
use std::ops::RangeInclusive;
use std::str::FromStr;

const MOST_CONTROLS: usize = 1000;
const MOST_TOP: usize = 100;

/// A setting that the kind lacks is empty or zero.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Experiment {
    pub kind: Kind,
    pub corpus: String,
    /// Folded labels that every passage must have.
    pub only: Labels,
    /// As it was when the experiment was asked for. A list of experts has no name.
    pub group: Option<Group>,
    pub contrast: Option<Contrast>,
    pub matched: Option<String>,
    pub names: Option<String>,
    pub unit: String,
    pub top: usize,
    pub controls: usize,
    pub save: Option<String>,
    pub smallest_ratio: Option<f64>,
    /// In nats a token.
    pub smallest_loss: Option<f64>,
    pub per_work: Option<usize>,
    pub seed: u32,
    pub includes_selection_works: bool,
}

/// Every experiment of the routing study, on three corpora by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    /// Selects the groups.
    pub discovery: String,
    /// Tests them.
    pub test: String,
    /// Has `topic` and `name` labels.
    pub topics: Option<String>,
}

impl Study {
    /// On the starter lab's corpora.
    pub fn starter() -> Self {
        let [discovery, test, topics] =
            ["discovery", "confirmation", "topics"].map(|part| format!("starter-{part}"));
        Self { discovery, test, topics: Some(topics) }
    }
}

impl Experiment {
    /// `typed` gives a setting's text, or `None` for its default.
    pub fn read(
        kind: Kind,
        corpus: &str,
        typed: impl Fn(Setting) -> Option<String>,
        groups: &[Group],
    ) -> Result<Self, String> {
        let settings = kind.settings();
        let text = |setting| {
            let (_, default) = settings.iter().find(|own| own.0 == setting)?;
            Some(typed(setting).as_deref().unwrap_or(default).trim().to_string())
                .filter(|text| !text.is_empty())
        };
        let label = |setting| text(setting).map(|key| folded(&key));
        let contrast: Option<Contrast> = text(Setting::Contrast)
            .map(|text| text.parse())
            .transpose()
            .map_err(|error| format!("{error}"))?;
        let experiment = Self {
            kind,
            corpus: corpus.trim().into(),
            only: text(Setting::Where).map_or(Ok(Labels::new()), |text| read_labels(&text))?,
            group: text(Setting::Group).map(|text| Group::read(&text, groups)).transpose()?,
            // The contrast's own label cannot be held steady, and need not be.
            matched: label(Setting::Matched)
                .filter(|key| contrast.as_ref().is_none_or(|own| own.key != *key)),
            contrast,
            names: label(Setting::Names),
            unit: label(Setting::Unit).unwrap_or("work".into()),
            top: number(Setting::Top, text)?.unwrap_or_default(),
            controls: number(Setting::Controls, text)?.unwrap_or_default(),
            save: text(Setting::Save),
            smallest_ratio: number(Setting::SmallestRatio, text)?,
            smallest_loss: number(Setting::SmallestLoss, text)?,
            per_work: number(Setting::PerWork, text)?,
            seed: number(Setting::Seed, text)?.unwrap_or_default(),
            includes_selection_works: text(Setting::IncludeSelectionWorks).is_some_and(|text| text == "true"),
        };
        experiment.check().map(|()| experiment)
    }

    /// Also for one that came from a manifest or a request.
    pub fn check(&self) -> Result<(), String> {
        let within = |setting: Setting, value: Option<f64>, range: RangeInclusive<f64>| {
            let is_left_out = !self.kind.has(setting) && value.is_none_or(|value| value == 0.0);
            if is_left_out || value.is_some_and(|value| range.contains(&value)) {
                return Ok(());
            }
            Err(format!("{} must be from {} to {}", setting.about().name, range.start(), range.end()))
        };
        within(Setting::Top, Some(self.top as f64), 1.0..=MOST_TOP as f64)?;
        within(Setting::Controls, Some(self.controls as f64), 0.0..=MOST_CONTROLS as f64)?;
        within(Setting::SmallestRatio, self.smallest_ratio, 1.001..=1000.0)?;
        within(Setting::SmallestLoss, self.smallest_loss, 0.000_001..=100.0)?;
        within(Setting::PerWork, Some(self.per_work.unwrap_or(1) as f64), 1.0..=1e6)?;
        let fault = match (&self.contrast, &self.group) {
            (_, None) if self.kind.needs_group() => "this experiment needs a group of experts",
            (_, Some(group)) if group.experts.is_empty() => "a group needs an expert",
            (None, _) if !matches!(self.kind, Kind::Lens | Kind::DigitPairs) => {
                "this experiment needs a contrast"
            }
            (Some(contrast), _) if contrast.classes().is_some() && self.kind != Kind::Discover => {
                "only discover takes a contrast of tokens; this experiment contrasts a label"
            }
            (Some(Contrast { first: None, .. }), _) if !self.kind.takes_each_value() => {
                "this experiment needs the contrast's first side, as in layout=prose:verse"
            }
            _ => return Ok(()),
        };
        Err(fault.into())
    }

    /// A setting as it could be typed, unless it is empty.
    pub fn typed(&self, setting: Setting) -> Option<String> {
        let only = Vec::from_iter(self.only.iter().map(|(key, value)| format!("{key}={value}"))).join(", ");
        let typed = match setting {
            Setting::Group => Some(ExpertId::join(self.experts())),
            Setting::Contrast => self.contrast.as_ref().map(Contrast::to_string),
            Setting::Matched => self.matched.clone(),
            Setting::Top => Some(self.top.to_string()),
            Setting::Save => self.save.clone(),
            Setting::Controls => Some(self.controls.to_string()),
            Setting::Names => self.names.clone(),
            Setting::SmallestRatio => self.smallest_ratio.map(|own| own.to_string()),
            Setting::SmallestLoss => self.smallest_loss.map(|own| own.to_string()),
            Setting::Where => Some(only),
            Setting::Unit => Some(self.unit.clone()),
            Setting::PerWork => self.per_work.map(|own| own.to_string()),
            Setting::Seed => Some(self.seed.to_string()),
            Setting::IncludeSelectionWorks => self.includes_selection_works.then(|| "true".into()),
        };
        typed.filter(|text| !text.is_empty())
    }

    /// Empty without a group.
    pub fn experts(&self) -> &[ExpertId] {
        self.group.as_ref().map_or(&[], |group| &group.experts)
    }

    pub fn group_name(&self) -> String {
        match &self.group {
            Some(group) if !group.name.is_empty() => group.name.clone(),
            _ if self.experts().len() > 3 => format!("the {} experts", self.experts().len()),
            _ => ExpertId::join(self.experts()),
        }
    }

    /// Such as `prose-selective, layout=prose:verse, on confirm`.
    pub fn subject(&self) -> String {
        let parts = [
            self.group.as_ref().map(|_| self.group_name()),
            self.contrast.as_ref().map(Contrast::to_string),
            Some(format!("on {}", self.corpus)),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

fn number<T: FromStr>(
    setting: Setting,
    text: impl Fn(Setting) -> Option<String>,
) -> Result<Option<T>, String> {
    let read =
        |text: String| text.parse().map_err(|_| format!("{} cannot be {text:?}", setting.about().name));
    text(setting).map(read).transpose()
}

fn read_labels(text: &str) -> Result<Labels, String> {
    let mut labels = Labels::new();
    for pair in text.split([',', ';']).filter(|pair| !pair.trim().is_empty()) {
        let (key, value) = pair.split_once('=').ok_or(format!("{:?} is not LABEL=VALUE", pair.trim()))?;
        if labels.insert(folded(key), folded(value)).is_some() {
            return Err(format!("a passage has one {}, so it can be asked for once", folded(key)));
        }
    }
    Ok(labels)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(kind: Kind, typed: &[(&str, &str)]) -> Result<Experiment, String> {
        let saved =
            Group { selected_on: vec!["Psalms".into()], ..Group::picked("H2".into(), ids("L1e2,L3e4")) };
        let typed = |setting: Setting| Some(typed.iter().find(|own| own.0 == setting.about().name)?.1.into());
        Experiment::read(kind, "corpus", typed, &[saved])
    }

    fn ids(list: &str) -> Vec<ExpertId> {
        ExpertId::parse_list(list).unwrap()
    }

    #[test]
    fn every_kind_reads_with_its_defaults() {
        for kind in Kind::ALL {
            assert_eq!(read(kind, &[("group", " h2")]).map(|read| read.kind), Ok(kind));
            assert_eq!(read(kind, &[]).is_err(), kind.needs_group());
            assert_eq!(Kind::named(kind.about().name), Some(kind));
        }
    }

    #[test]
    fn a_list_inherits_the_works_of_the_group_it_comes_from() {
        let works = |list| read(Kind::Ablation, &[("group", list)]).unwrap().group.unwrap().selected_on.len();
        assert_eq!(["L3e4", "L3e4,L1e2,L5e5", "L3e4,L5e5"].map(works), [1, 1, 0]);
    }

    #[test]
    fn bad_settings_are_named() {
        for (setting, text, reason) in [
            ("controls", "1001", "controls must be from 0 to 1000"),
            ("controls", "-1", "controls cannot be"),
            ("smallest-ratio", "0.8", "smallest-ratio must be"),
            ("smallest-loss", "NaN", "smallest-loss must be"),
            ("smallest-loss", "", "smallest-loss must be"),
            ("per-work", "0", "per-work must be"),
            ("where", "a=1, A=2", "once"),
            ("where", "a", "not LABEL=VALUE"),
            ("contrast", "layout", "first side"),
            ("contrast", "tokens=digit", "only discover"),
        ] {
            let error = read(Kind::Follows, &[("group", "H2"), (setting, text)]).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
}
