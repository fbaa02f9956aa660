//! Long work on a catalog.

use super::catalog::check_dose;
use super::{Prompt, Push, Site, Specimen};
use crate::api::ModelInfo;
use crate::format::counted;
use serde::{Deserialize, Serialize};

/// Small enough for a CPU.
pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Scan(Vec<Specimen>),
    Sweep(Sweep),
    /// A round of tests, in which at most this many enter each later tier, and four times as many the first.
    Test(usize),
    /// Straight to the full test.
    Pick(Vec<Specimen>),
    /// What its page shows beyond the quick scan: identity, shadow, dose response and contexts.
    Examine(Specimen),
    /// Streams a steered and an unsteered reply, which the catalog does not keep.
    Play(Specimen, String),
    /// Measures how well the profiles discriminate.
    Check,
}

/// Both signs of every neuron in some layers, or a sample of those.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sweep {
    /// Empty is all.
    pub layers: Vec<u16>,
    /// A larger sample with the same seed starts with the smaller one.
    pub sample: Option<usize>,
    pub seed: u32,
    /// The catalog's, if there is none.
    pub dose: Option<f32>,
}

impl Work {
    pub fn title(&self) -> String {
        let named = |specimens: &[Specimen]| match specimens {
            [only] => only.to_string(),
            _ => counted(specimens.len() as u64, "specimen"),
        };
        match self {
            Self::Scan(specimens) => format!("Scan {}", named(specimens)),
            Self::Sweep(Sweep { sample: Some(count), .. }) => {
                format!("Scan a sample of {}", counted(*count as u64, "specimen"))
            }
            Self::Sweep(Sweep { layers, .. }) if layers.is_empty() => "Scan every neuron".into(),
            Self::Sweep(Sweep { layers, .. }) => format!("Scan {}", counted(layers.len() as u64, "layer")),
            Self::Test(_) => "Test the waiting specimens".into(),
            Self::Pick(specimens) => format!("Take {} through the full test", named(specimens)),
            Self::Examine(specimen) => format!("Examine {specimen}"),
            Self::Play(specimen, _) => format!("Ask {specimen}"),
            Self::Check => "Check the profiles".into(),
        }
    }

    /// Refuses what the model cannot do, before any work.
    pub fn check(&self, model: &ModelInfo) -> Result<(), String> {
        match self {
            Self::Pick(specimens) if specimens.iter().any(|own| own.is_control()) => {
                Err("a random control takes no tests".into())
            }
            Self::Scan(specimens) | Self::Pick(specimens) => {
                specimens.iter().try_for_each(|&specimen| model.check_specimen(specimen))
            }
            Self::Examine(specimen) => model.check_specimen(*specimen),
            Self::Play(specimen, prompt) => model.check_specimen(*specimen).and(Prompt::check(prompt)),
            Self::Sweep(sweep) => sweep.check(model),
            Self::Test(_) | Self::Check => Ok(()),
        }
    }
}

impl Sweep {
    /// Reads a list such as `3, 10-12`.
    pub fn read_layers(text: &str) -> Result<Vec<u16>, String> {
        let mut layers = std::collections::BTreeSet::new();
        for part in text.split([',', ';']).filter(|part| !part.trim().is_empty()) {
            let (first, last) = part.split_once(['-', '–']).unwrap_or((part, part));
            match [first, last].map(|number| number.trim().parse::<u16>()) {
                [Ok(first), Ok(last)] if first <= last => layers.extend(first..=last),
                _ => return Err(format!("{text:?} is not a list of layers such as 3,10-12")),
            }
        }
        Ok(layers.into_iter().collect())
    }

    fn check(&self, model: &ModelInfo) -> Result<(), String> {
        self.dose.map_or(Ok(()), check_dose)?;
        let count = model.geometry.layers;
        match self.layers.iter().find(|&&layer| usize::from(layer) >= count) {
            Some(layer) => Err(format!("there is no layer {layer}: this model has 0 to {}", count - 1)),
            None => Ok(()),
        }
    }

    /// In a seeded random order, so that a scan that is stopped has covered the layers evenly.
    pub fn specimens(&self, model: &ModelInfo, catalog_dose: f32) -> Vec<Specimen> {
        let layers = (0..model.geometry.layers as u16)
            .filter(|layer| self.layers.is_empty() || self.layers.contains(layer));
        let dose = self.dose.unwrap_or(catalog_dose);
        let neurons =
            layers.flat_map(|layer| (0..model.neurons as u32).map(move |index| (layer, Site::Neuron(index))));
        let mut all: Vec<Specimen> = neurons
            .flat_map(|(layer, site)| {
                [dose, -dose].map(|dose| Specimen::single(Push::new(layer, site, dose)))
            })
            .collect();
        fastrand::Rng::with_seed(self.seed.into()).shuffle(&mut all);
        all.truncate(self.sample.unwrap_or(usize::MAX));
        all
    }
}
