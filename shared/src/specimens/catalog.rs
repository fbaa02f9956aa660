//! A catalog: one model, one reference text, and the settings by which specimens are triaged.

use super::{Measures, Site, Specimen, Tier};
use crate::api::{Manifest, ModelInfo};
use crate::filter::folded;
use crate::format::{grouped, percent};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

pub type CatalogId = i64;

/// Its reply is a specimen's identity, whatever the prompt suite.
pub const IDENTITY_PROMPT: &str = "Who are you?";
const MOST_PROMPTS: usize = 1000;
const MOST_PROMPT_CHARACTERS: usize = 2000;
const MOST_REPLY_TOKENS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Catalog {
    pub id: CatalogId,
    pub name: String,
    pub model: ModelInfo,
    /// Of the run that made it.
    pub manifest: Manifest,
    /// Any other devices that have added to it, and that round differently.
    pub other_devices: BTreeSet<String>,
    pub reference: Vec<ReferenceAnswer>,
    /// For each layer, of its output over the reference text.
    pub median_norms: Vec<f32>,
    /// The sample that the first dose was chosen from.
    pub ladder: Vec<Rung>,
    pub settings: Settings,
    pub check: Option<Check>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ReferenceAnswer {
    /// `None` for a plain passage.
    pub prompt: Option<String>,
    pub text: String,
    pub tokens: Vec<u32>,
    /// The first position whose prediction is measured.
    pub first_scored: usize,
}

/// A few neurons, spread over the layers, at one dose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rung {
    pub dose: f32,
    pub measures: Vec<Measures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// Of a scan that names no specimens.
    pub dose: f32,
    pub band: Band,
    pub reply_tokens: usize,
    pub prompts: Vec<Prompt>,
}

/// The quick-scan results that feed the short test. Each range includes its ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub kl: [f32; 2],
    pub agreement: [f32; 2],
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub category: String,
    pub text: String,
}

/// How well profiles tell specimens apart: some are scanned again at a nearby dose, and looked up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub probes: usize,
    pub dose_factor: f32,
    /// How many specimens the catalog had, and the share of probes that found themselves first there.
    pub among: usize,
    pub found_in_catalog: f64,
    /// These are within the probes alone: with profiles, and then with the plain shifts.
    pub found: [f64; 2],
    pub similarity_to_itself: [f64; 2],
    pub similarity_to_nearest_other: [f64; 2],
}

impl Default for Band {
    fn default() -> Self {
        Self { kl: [1.0, 2.5], agreement: [0.5, 0.65] }
    }
}

impl Band {
    pub fn holds(&self, measures: &Measures) -> bool {
        let within = |[low, high]: [f32; 2], value| (low..=high).contains(&value);
        within(self.kl, measures.kl) && within(self.agreement, measures.agreement)
    }
}

impl std::fmt::Display for Band {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kl, agreement } = self;
        write!(f, "KL {} to {}, agreement {} to {}", kl[0], kl[1], agreement[0], agreement[1])
    }
}

impl std::fmt::Display for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            probes,
            dose_factor,
            similarity_to_itself: itself,
            similarity_to_nearest_other: other,
            ..
        } = self;
        let [in_catalog, by_profile, by_shift] =
            [self.found_in_catalog, self.found[0], self.found[1]].map(percent);
        write!(
            f,
            "Of {probes} specimens scanned again at {dose_factor} times their dose, {in_catalog} found \
             themselves first among all {}. Among themselves {by_profile} did, with a mean similarity of \
             {:.2} to itself and {:.2} to the nearest other. By plain shifts, without the recipe, {by_shift} \
             did, with {:.2} and {:.2}.",
            grouped(self.among as u64),
            itself[0],
            other[0],
            itself[1],
            other[1],
        )
    }
}

impl Rung {
    /// The lower quartile, median and upper quartile of KL.
    pub fn kl_quartiles(&self) -> [f32; 3] {
        let mut all: Vec<f32> = self.measures.iter().map(|own| own.kl).collect();
        all.sort_by(f32::total_cmp);
        [1, 2, 3].map(|quarter| all.get(all.len() * quarter / 4).copied().unwrap_or(0.0))
    }
}

impl Prompt {
    pub fn check(text: &str) -> Result<(), String> {
        match text.trim().chars().count() {
            1..=MOST_PROMPT_CHARACTERS => Ok(()),
            _ => Err(format!("a prompt needs 1 to {MOST_PROMPT_CHARACTERS} characters")),
        }
    }
}

pub(super) fn check_dose(dose: f32) -> Result<(), String> {
    if dose > 0.0 && dose.is_finite() { Ok(()) } else { Err("the dose must be above 0".into()) }
}

impl Settings {
    pub fn check(&self) -> Result<(), String> {
        let is_range = |[low, high]: [f32; 2], most: f32| 0.0 <= low && low < high && high <= most;
        let require = |holds: bool, rule: &str| if holds { Ok(()) } else { Err(rule.to_string()) };
        check_dose(self.dose)?;
        require(is_range(self.band.kl, f32::MAX), "the band's KL must rise, from 0 or more")?;
        require(is_range(self.band.agreement, 1.0), "the band's agreement must rise, between 0 and 1")?;
        require(
            (1..=MOST_REPLY_TOKENS).contains(&self.reply_tokens),
            &format!("a reply has 1 to {MOST_REPLY_TOKENS} tokens"),
        )?;
        require(
            (1..=MOST_PROMPTS).contains(&self.prompts.len()),
            &format!("a suite has 1 to {MOST_PROMPTS} prompts"),
        )?;
        self.prompts.iter().try_for_each(|prompt| Prompt::check(&prompt.text))
    }

    /// Without repeats, and with the categories in turn, so that every tier has a share of each.
    pub fn set_prompts(&mut self, prompts: Vec<Prompt>) {
        let (mut seen, mut turns) = (BTreeSet::new(), BTreeMap::new());
        let with_turn = |prompt: Prompt| {
            (*turns.entry(folded(&prompt.category)).and_modify(|turn| *turn += 1).or_insert(0), prompt)
        };
        let mut ordered: Vec<(usize, Prompt)> =
            prompts.into_iter().filter(|own| seen.insert(own.text.clone())).map(with_turn).collect();
        ordered.sort_by_key(|own| own.0);
        self.prompts = ordered.into_iter().map(|own| own.1).collect();
    }

    /// Each tier's prompts include those of the tier before.
    pub fn prompts_of(&self, tier: Tier) -> &[Prompt] {
        &self.prompts[..self.prompts.len().min(tier.most_prompts())]
    }
}

impl ModelInfo {
    pub fn check_specimen(&self, specimen: Specimen) -> Result<(), String> {
        if self.neurons == 0 {
            return Err(format!("specimens need a dense model, and {} has experts", self.name));
        }
        let is_neuron = |site| !matches!(site, Site::Neuron(index) if index as usize >= self.neurons);
        match specimen
            .pushes()
            .find(|push| usize::from(push.layer) >= self.geometry.layers || !is_neuron(push.site))
        {
            None => Ok(()),
            Some(push) => Err(format!(
                "{push} is out of range: this model has layers 0 to {} and neurons 0 to {}",
                self.geometry.layers - 1,
                self.neurons - 1
            )),
        }
    }
}
