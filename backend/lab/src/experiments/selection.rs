//! Which passages an experiment reads, and the works that they belong to.

use crate::store::{Lab, hash, to_json};
use anyhow::{Result, bail, ensure};
use routescope_corpus::{Passage, labels_as_text};
use routescope_shared::api::{Labels, PassageId};
use routescope_shared::contrast::Contrast;
use routescope_shared::experiment::{Experiment, Setting};
use routescope_shared::filter::{Filter, folded, label_in};
use routescope_shared::format::shortened;
use std::collections::{BTreeMap, BTreeSet};

pub struct Item {
    pub id: PassageId,
    pub passage: Passage,
    labels: Labels,
    /// An index into the selection's works.
    pub work: usize,
}

pub struct Selection {
    /// In the corpus's order.
    pub items: Vec<Item>,
    pub works: Vec<String>,
    /// Works that selected the group: those that were left out, and those that were not.
    pub held_out: usize,
    pub circular: usize,
    /// A hash of the texts and of the labels that the experiment reads.
    pub inputs: String,
}

impl Item {
    /// Folded.
    pub fn label(&self, key: &str) -> Option<String> {
        label_in(&self.labels, key)
    }

    pub fn is_model_written(&self) -> bool {
        self.label("source").is_some_and(|source| source == "model-written")
    }
}

/// The value of the first of these labels. Passages that have none cannot be told apart by their
/// origin, so they count as one work.
pub fn work_of(passage: &Passage, keys: &[&str], corpus: &str) -> String {
    let named = keys.iter().find_map(|key| passage.label(key).filter(|name| !name.trim().is_empty()));
    named.map_or_else(|| unlabelled_work(corpus), |name| name.trim().into())
}

pub fn unlabelled_work(corpus: &str) -> String {
    format!("Unlabelled passages of {corpus}")
}

impl Selection {
    pub fn new(lab: &Lab, experiment: &Experiment) -> Result<Self> {
        let Experiment { corpus, unit, .. } = experiment;
        let id = lab.existing_corpus(corpus)?;
        let item = |(id, passage): (PassageId, Passage)| Item {
            id,
            labels: labels_as_text(&passage.labels),
            passage,
            work: 0,
        };
        let mut items: Vec<Item> = lab.passages_with_ids(id)?.into_iter().map(item).collect();
        let filter = Filter { labels: experiment.only.clone(), ..Filter::default() };
        items.retain(|item| filter.has_labels(&item.labels));
        ensure!(
            !items.is_empty(),
            "no passage of {corpus} has {}",
            experiment.typed(Setting::Where).unwrap_or_default()
        );

        let contrast = experiment.contrast.as_ref().filter(|contrast| contrast.classes().is_none());
        if let Some(contrast) = contrast {
            check_sides(&items, contrast, corpus)?;
            items.retain(|item| item.label(&contrast.key).is_some_and(|value| contrast.takes(&value)));
        }
        let (held_out, circular) = hold_out(&mut items, experiment);
        if held_out > 0
            && (items.is_empty() || contrast.is_some_and(|own| check_sides(&items, own, corpus).is_err()))
        {
            bail!(
                "too little of {corpus} is left without the works that selected {}; test it on other works, or \
                 include them (--include-selection-works), which gives no verdict",
                experiment.group_name()
            );
        }

        let (mut works, mut indices) = (Vec::new(), BTreeMap::new());
        for item in &mut items {
            let name = work_of(&item.passage, &[unit], corpus);
            item.work = *indices.entry(folded(&name)).or_insert(works.len());
            if item.work == works.len() {
                works.push(name);
            }
        }
        if let Some(most) = experiment.per_work {
            thin(&mut items, most, contrast, experiment.seed);
        }
        Ok(Self { inputs: fingerprint(&items, experiment), items, works, held_out, circular })
    }
}

fn check_sides(items: &[Item], Contrast { key, first, second }: &Contrast, corpus: &str) -> Result<()> {
    let values: BTreeSet<String> = items.iter().filter_map(|item| item.label(key)).collect();
    ensure!(!values.is_empty(), "no passage of {corpus} has the label {key}");
    let listed = shortened(&Vec::from_iter(values.iter().cloned()).join(", "), 200);
    for value in [first, second].into_iter().flatten() {
        ensure!(values.contains(value), "no passage of {corpus} has {key}={value}; its values are {listed}");
    }
    ensure!(
        values.len() > 1,
        "every passage of {corpus} has {key}={listed}, so there is nothing to contrast"
    );
    const MOST_VALUES: usize = 24;
    ensure!(
        first.is_some() || values.len() <= MOST_VALUES,
        "{key} has {} values, and at most {MOST_VALUES} can be taken in turn; name the first side",
        values.len()
    );
    Ok(())
}

/// Returns how many works that selected the group were left out, and how many stayed. A list of experts
/// is taken as it is asked for.
fn hold_out(items: &mut Vec<Item>, experiment: &Experiment) -> (usize, usize) {
    let Some(group) = &experiment.group else { return (0, 0) };
    let selected_on: BTreeSet<String> = group.selected_on.iter().map(|work| folded(work)).collect();
    let seen_as = |item: &Item| {
        let names =
            ["work", &experiment.unit].map(|key| folded(&work_of(&item.passage, &[key], &experiment.corpus)));
        names.into_iter().find(|name| selected_on.contains(name))
    };
    let seen = items.iter().filter_map(seen_as).collect::<BTreeSet<_>>().len();
    if experiment.includes_selection_works || group.name.is_empty() {
        return (0, seen);
    }
    items.retain(|item| seen_as(item).is_none());
    (seen, 0)
}

fn thin(items: &mut Vec<Item>, most: usize, contrast: Option<&Contrast>, seed: u32) {
    fastrand::Rng::with_seed(seed.into()).shuffle(items);
    let mut taken = BTreeMap::new();
    items.retain(|item| {
        let count = taken.entry((item.work, contrast.map(|contrast| item.label(&contrast.key)))).or_insert(0);
        *count += 1;
        *count <= most
    });
    items.sort_by_key(|item| item.id);
}

fn fingerprint(items: &[Item], experiment: &Experiment) -> String {
    let Experiment { contrast, matched, names, unit, .. } = experiment;
    let chosen =
        [contrast.as_ref().map(|contrast| &contrast.key), matched.as_ref(), names.as_ref(), Some(unit)];
    let keys: Vec<&str> =
        chosen.into_iter().flatten().map(String::as_str).chain(["layout", "source", "verses"]).collect();
    let read =
        |item: &Item| (hash(&item.passage.text), Vec::from_iter(keys.iter().map(|key| item.label(key))));
    hash(to_json(&Vec::from_iter(items.iter().map(read))))
}
