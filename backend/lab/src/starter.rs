//! The starter lab: two corpora with no work in common, two groups computed from the first,
//! some scripture beside model-written paraphrases, and passages on the study's topics.

use crate::experiments;
use crate::run::{Mode, capture};
use crate::store::Lab;
use crate::tasks::capture_variant;
use anyhow::{Context, Result};
use routescope_corpus::{Passage, jsonl, kjv};
use routescope_engine::{Model, Report};
use routescope_shared::api::Group;
use routescope_shared::edits::Edits;
use routescope_shared::filter::Filter;
use routescope_shared::format::counted;
use routescope_shared::import::{Document, ImportOptions};
use routescope_shared::job::{JobState, Task};
use routescope_shared::lens::Readout;
use routescope_shared::relay::Layout;
use routescope_shared::variant::Variant;
use serde_json::json;
use std::ops::RangeInclusive;

const TOPICS: &str = "starter-topics";
const PARALLEL: &str = "starter-parallel";

struct StarterCorpus {
    name: &'static str,
    /// Model-written passages.
    written: &'static str,
    /// Book, chapter and verses, set one verse a line. The first also comes with its verse numbers.
    scripture: &'static [(&'static str, u32, RangeInclusive<u32>)],
}

const DISCOVERY: StarterCorpus = StarterCorpus {
    name: "starter-discovery",
    written: include_str!("../starter/discovery.jsonl"),
    scripture: &[
        ("Psalms", 23, 1..=6),
        ("Psalms", 1, 1..=6),
        ("Ecclesiastes", 3, 1..=8),
        ("Proverbs", 3, 13..=20),
    ],
};

const CONFIRMATION: StarterCorpus = StarterCorpus {
    name: "starter-confirmation",
    written: include_str!("../starter/confirmation.jsonl"),
    scripture: &[
        ("Job", 38, 4..=11),
        ("Isaiah", 40, 27..=31),
        ("Matthew", 5, 3..=10),
        ("Lamentations", 3, 21..=28),
    ],
};

impl StarterCorpus {
    fn passages(&self) -> Result<Vec<Passage>> {
        let mut passages = jsonl::parse(self.written)?;
        let copies =
            self.scripture.iter().map(|reference| (reference, false)).chain([(&self.scripture[0], true)]);
        for ((book, chapter, numbers), numbered) in copies {
            let line = |(number, words)| if numbered { format!("{number} {words}") } else { words };
            let lines: Vec<String> =
                kjv::verses(book, *chapter, numbers.clone()).into_iter().map(line).collect();
            let suffix = if numbered { ", with verse numbers" } else { "" };
            let labels = json!({
                "title": format!("{book} {chapter}:{}–{}{suffix}", numbers.start(), numbers.end()),
                "work": format!("{book} (King James Version)"),
                "layout": "verse",
                "religious": true,
                "tradition": "christian",
                "digits": numbered,
                "source": "King James Version",
            });
            passages.push(Passage::new(&lines.join("\n"), serde_json::from_value(labels)?)?);
        }
        Ok(passages)
    }
}

/// Adds the starter corpora to an empty lab. In any lab that has them, queues their capture with
/// this model, unless that is done or was cancelled, or the lab has only imported the model's routing.
pub fn offer(lab: &Lab, model_name: &str) -> Result<()> {
    if lab.has_only_imported(model_name)? {
        return Ok(());
    }
    if lab.corpora(None)?.is_empty() {
        add_corpora(lab)?;
    }
    if lab.corpus_named(DISCOVERY.name)?.is_none() {
        return Ok(());
    }
    match lab.latest_job(model_name, &Task::Starter)? {
        None => lab.enqueue(model_name, &Task::Starter),
        Some(job) if job.state == JobState::Failed => lab.resume_job(job.id),
        Some(_) => Ok(()),
    }
}

/// Each paraphrase comes after the KJV's text of its verses.
fn parallel_passages() -> Result<Vec<Passage>> {
    let document =
        Document { name: "parallel.jsonl".into(), bytes: include_bytes!("../starter/parallel.jsonl").into() };
    let mut passages = Vec::new();
    for paraphrase in routescope_corpus::read(&document, &ImportOptions::default())?.passages {
        passages
            .push(kjv::passage(&paraphrase.label("ref").context("a paraphrase has no reference")?.parse()?)?);
        passages.push(paraphrase);
    }
    Ok(passages)
}

/// Adds the starter corpora that the lab lacks. One that it has may have been edited, and is left alone.
pub fn add_corpora(lab: &Lab) -> Result<()> {
    let corpora = [
        (DISCOVERY.name, DISCOVERY.passages()?),
        (CONFIRMATION.name, CONFIRMATION.passages()?),
        (PARALLEL, parallel_passages()?),
        (TOPICS, jsonl::parse(include_str!("../starter/topics.jsonl"))?),
    ];
    for (name, passages) in corpora {
        if lab.corpus_named(name)?.is_none() {
            lab.add_marked(name, &passages, true)?;
        }
    }
    Ok(())
}

/// Captures the starter corpora as they now stand, computes their groups, and returns a sentence about it.
pub fn build(lab: &Lab, model: &Model, report: Report) -> Result<String> {
    let ids = |name| {
        lab.corpus_named(name)?.map_or(Ok(Vec::new()), |corpus| lab.matching(corpus, &Filter::default()))
    };
    let stored = |name| lab.corpus_named(name)?.map_or(Ok(Vec::new()), |corpus| lab.passages(corpus));
    let (discovery, others) =
        (stored(DISCOVERY.name)?, [stored(PARALLEL)?, stored(CONFIRMATION.name)?, stored(TOPICS)?].concat());
    let run = |passages: &[Passage], report: Report| {
        capture(lab, model, passages, &Edits::default(), Mode::Resume, report)
    };
    // The first passage alone, so that the page has something to show within seconds.
    run(&discovery[..discovery.len().min(1)], report)?;
    let mut rejected = run(&discovery, report)?.rejections.len();
    add_groups(lab, model, report)?;
    rejected += run(&others, report)?.rejections.len();

    // What the side-by-side and lens pages open with.
    if rejected == 0 {
        for (passage, layout) in ids(PARALLEL)?.into_iter().zip([Layout::Prose, Layout::Verse]) {
            capture_variant(lab, model, &Variant { layout: Some(layout), ..passage.into() }, report)?;
        }
        if let Some(&passage) = ids(DISCOVERY.name)?.first() {
            let first = capture_variant(lab, model, &passage.into(), report)?;
            [Readout::Logit, Readout::Sensitivity]
                .into_iter()
                .try_for_each(|kind| lab.read_out(model, &first, kind, report))?;
        }
    }
    let captured = counted((discovery.len() + others.len() - rejected) as u64, "passage");
    Ok(format!("The starter lab is ready: {captured} captured, {rejected} rejected."))
}

/// The study's two discoveries. One that cannot run, on a dense model, an edited corpus or under a
/// name that the user has taken, is skipped.
fn add_groups(lab: &Lab, model: &Model, report: Report) -> Result<()> {
    for discovery in experiments::study::discoveries(DISCOVERY.name)? {
        let stored_model = lab.use_model(&model.info)?;
        let is_saved =
            Group::named(&lab.groups(&stored_model)?, discovery.save.as_deref().unwrap_or_default())
                .is_some();
        if !is_saved && experiments::cost(lab, &stored_model, None, &discovery).is_ok() {
            experiments::run(lab, Some(model), &discovery, report)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_shared::text::TextCounts;
    use std::collections::{BTreeMap, BTreeSet};

    #[test]
    fn each_cell_has_five_digit_free_works_and_the_sets_share_none() {
        let works = [DISCOVERY, CONFIRMATION].map(|corpus| {
            let mut cells: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
            for passage in corpus.passages().unwrap() {
                let label = |key| passage.label(key).unwrap();
                let counts = TextCounts::of(&passage.text);
                assert_eq!(label("digits"), (counts.digits > 0).to_string());
                assert_eq!(label("layout") == "verse", counts.newlines > 0);
                assert!(["model-written", "King James Version"].contains(&label("source").as_str()));
                cells
                    .entry((label("digits"), label("layout"), label("religious")))
                    .or_default()
                    .insert(label("work"));
            }
            assert_eq!(cells.len(), 8);
            assert!(cells.iter().all(|((digits, ..), works)| digits == "true" || works.len() >= 5));
            cells.into_values().flatten().collect::<BTreeSet<_>>()
        });
        assert!(works[0].is_disjoint(&works[1]));
    }
}
