//! An experiment's passages, each captured in every version that the experiment needs.

use super::observed::Observed;
use super::selection::{Item, Selection};
use super::versions::{Version, matching_words};
use crate::captures::Shelf;
use crate::models::StoredModel;
use crate::run::{Mode, capture};
use crate::store::Lab;
use anyhow::{Context, Result, bail};
use routescope_corpus::Passage;
use routescope_engine::{Model, Report};
use routescope_shared::api::Manifest;
use routescope_shared::contrast::Contrast;
use routescope_shared::edits::Edits;
use routescope_shared::experiment::Experiment;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::imported::Origin;
use routescope_shared::text::TokenClass;
use routescope_shared::verdict::{Direction, Scale, Threshold};
use routescope_stats::Tally;
use std::collections::HashSet;

pub struct Bench<'a> {
    pub lab: &'a Lab,
    pub experiment: &'a Experiment,
    pub model: StoredModel,
    /// Of the unedited model.
    pub manifest: Manifest,
    pub imported: Option<Origin>,
    /// Without the passages of which any version has no capture.
    pub selection: Selection,
    /// How many those were.
    pub missing: usize,
    /// `[versions, items]`.
    observed: Vec<Vec<Observed>>,
}

impl<'a> Bench<'a> {
    /// Runs what is not stored yet. A passage that is rejected in one version is left out in all.
    pub fn capture(
        lab: &'a Lab,
        model: &Model,
        experiment: &'a Experiment,
        selection: Selection,
        report: Report,
    ) -> Result<Self> {
        let outcome =
            capture(lab, model, &texts(experiment, &selection), &Edits::default(), Mode::Resume, report)?;
        let manifest = model.manifest(&Edits::default());
        let bench = Self::stored(lab, lab.use_model(&model.info)?, manifest, experiment, selection)?;
        match outcome.rejections.first() {
            Some(rejection) if bench.items().is_empty() => bail!("no passage could run; {rejection}"),
            _ => Ok(bench),
        }
    }

    pub fn stored(
        lab: &'a Lab,
        model: StoredModel,
        manifest: Manifest,
        experiment: &'a Experiment,
        mut selection: Selection,
    ) -> Result<Self> {
        let versions = Version::used_by(experiment.kind);
        let observed = versions.iter().map(|_| Vec::new()).collect();
        let items = std::mem::take(&mut selection.items);
        let mut bench =
            Self { lab, experiment, model, manifest, imported: None, selection, missing: 0, observed };
        for item in items {
            let read = |version: &Version| bench.observe(version.text(&item.passage, experiment.seed));
            match versions.iter().map(read).collect::<Result<Option<Vec<_>>>>()? {
                Some(own) => {
                    bench.observed.iter_mut().zip(own).for_each(|(all, own)| all.push(own));
                    bench.selection.items.push(item);
                }
                None => bench.missing += 1,
            }
        }
        Ok(bench)
    }

    /// For a kind that reads the passages only as they are stored.
    pub fn imported(
        lab: &'a Lab,
        model: StoredModel,
        origin: Origin,
        experiment: &'a Experiment,
        selection: Selection,
    ) -> Result<Self> {
        let read = |item: &Item| {
            let place = lab.place(&lab.imported_key(item.id)?)?.context("a passage was deleted meanwhile")?;
            Observed::read(place, item.passage.text.clone(), experiment.experts(), &model.info.geometry)
        };
        let observed = vec![selection.items.iter().map(read).collect::<Result<_>>()?];
        Ok(Self {
            lab,
            experiment,
            model,
            manifest: origin.manifest(),
            imported: Some(origin),
            selection,
            missing: 0,
            observed,
        })
    }

    /// `None` if the text has no capture.
    pub fn observe(&self, text: String) -> Result<Option<Observed>> {
        let place = Shelf::new(self.lab, &self.model, &self.manifest).place(&text)?;
        place.map(|place| Observed::read(place, text, self.experiment.experts(), self.geometry())).transpose()
    }

    /// Without it there are no token classes, and no digit density to balance the sides on.
    pub fn has_text(&self) -> bool {
        self.imported.as_ref().is_none_or(Origin::has_text)
    }

    /// The tokens on which two kinds of text are compared, and their name: words, where they are known.
    pub fn compared(&self) -> (&'static [TokenClass], &'static str) {
        if self.has_text() { (&[TokenClass::Word], "words") } else { (&TokenClass::ALL, "all tokens") }
    }

    pub fn digit_density(&self, item: usize) -> f64 {
        if self.has_text() { self.plain()[item].digit_density() } else { 0.0 }
    }

    pub fn is_captured(&self, id: ExpertId) -> bool {
        self.imported.as_ref().is_none_or(|origin| !origin.missing_layers.contains(&id.layer))
    }

    /// The firings of some experts on each item's tokens of some classes: together, and then each alone.
    pub fn tallies(
        &self,
        experts: &[ExpertId],
        classes: &[TokenClass],
    ) -> Result<(Vec<Tally>, Vec<Vec<Tally>>)> {
        let cells = experts.iter().map(|&id| self.geometry().cell_of(id)).collect::<Result<Vec<_>, _>>()?;
        let (mut together, mut alone) = (Vec::new(), vec![Vec::new(); cells.len()]);
        for observed in self.plain() {
            let (firings, tokens) = observed.firings(classes)?;
            let tallies =
                cells.iter().map(|&cell| Tally { total: firings[cell].into(), tokens: tokens as f64 });
            together.push(tallies.clone().sum());
            alone.iter_mut().zip(tallies).for_each(|(all, own)| all.push(own));
        }
        Ok((together, alone))
    }

    pub fn geometry(&self) -> &Geometry {
        &self.model.info.geometry
    }

    pub fn items(&self) -> &[Item] {
        &self.selection.items
    }

    /// For each item.
    pub fn version(&self, version: Version) -> &[Observed] {
        let index = Version::used_by(self.experiment.kind).iter().position(|&own| own == version);
        &self.observed[index.expect("an experiment reads only the versions that it names")]
    }

    /// The version nearest to the stored text, whose digit density balances the sides.
    pub fn plain(&self) -> &[Observed] {
        match Version::used_by(self.experiment.kind)[0] {
            Version::Numbered => self.version(Version::Unnumbered),
            first => self.version(first),
        }
    }

    /// The group's firings on each item's tokens of some classes.
    pub fn class_tallies(&self, version: Version, classes: &[TokenClass]) -> Vec<Tally> {
        self.version(version).iter().map(|own| own.tally(own.of_classes(classes))).collect()
    }

    pub fn word_tallies(&self, version: Version) -> Vec<Tally> {
        self.class_tallies(version, &[TokenClass::Word])
    }

    /// The group's firings on the words that some versions share, as `[versions, items]`.
    pub fn matching_word_tallies<const N: usize>(&self, versions: [Version; N]) -> [Vec<Tally>; N] {
        let mut tallies = [const { Vec::new() }; N];
        for item in 0..self.items().len() {
            let observed = versions.map(|version| &self.version(version)[item]);
            for ((tallies, own), words) in tallies.iter_mut().zip(observed).zip(matching_words(observed)) {
                tallies.push(own.tally(words));
            }
        }
        tallies
    }

    /// The items in which two versions differ. The others would pull a paired effect towards none.
    pub fn changed(&self, [first, second]: [Version; 2]) -> impl Iterator<Item = usize> {
        (0..self.items().len())
            .filter(move |&item| self.version(first)[item].text != self.version(second)[item].text)
    }

    pub fn contrast(&self) -> &Contrast {
        self.experiment.contrast.as_ref().expect("a checked experiment of this kind has a contrast")
    }

    pub fn ratio_threshold(&self, direction: Direction) -> Threshold {
        let smallest = self.experiment.smallest_ratio.expect("a checked experiment of this kind has a ratio");
        Threshold { scale: Scale::Ratio, direction, smallest }
    }

    /// For differences of firing rates: the smallest ratio, applied to the rate of an even router.
    pub fn rate_threshold(&self, direction: Direction) -> Threshold {
        let even_rate = self.geometry().top_k() as f64 / self.geometry().experts as f64;
        let smallest = (self.ratio_threshold(direction).smallest - 1.0) * even_rate;
        Threshold { scale: Scale::Difference, direction, smallest }
    }

    pub fn loss_threshold(&self, direction: Direction) -> Threshold {
        let smallest = self.experiment.smallest_loss.expect("a checked experiment of this kind has a loss");
        Threshold { scale: Scale::Difference, direction, smallest }
    }
}

/// Every distinct version of every passage, under the passage's title.
pub fn texts(experiment: &Experiment, selection: &Selection) -> Vec<Passage> {
    let (mut seen, mut texts) = (HashSet::new(), Vec::new());
    for Item { passage, .. } in &selection.items {
        let versions =
            Version::used_by(experiment.kind).iter().map(|version| version.text(passage, experiment.seed));
        texts.extend(versions.filter(|text| seen.insert(text.clone())).map(|text| titled(text, passage)));
    }
    texts
}

pub fn titled(text: String, original: &Passage) -> Passage {
    Passage { text, labels: [("title".into(), original.title().into())].into_iter().collect() }
}
