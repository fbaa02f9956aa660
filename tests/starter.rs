//! The lab that a newcomer gets.

use crate::support::{TempLab, assert_contains, fixture};
use routescope_shared::api::Action;
use routescope_shared::job::{JobState, Task};
use std::collections::BTreeSet;

const CORPORA: [&str; 4] =
    ["starter-discovery", "starter-confirmation", "starter-parallel", "starter-topics"];

/// The values that one label takes in a stored corpus.
fn values_of(lab: &TempLab, corpus: &str, label: &str) -> BTreeSet<String> {
    let passages = lab.stored_passages(corpus);
    passages.iter().map(|passage| passage[label].as_str().unwrap().into()).collect()
}

#[test]
fn the_first_serve_captures_both_sets_and_computes_two_groups_from_the_discovery_set() {
    let lab = TempLab::new();
    let overview = lab.serve().wait_for_jobs();
    assert_eq!(overview.jobs.iter().map(|job| job.state).collect::<Vec<_>>(), [JobState::Done]);
    assert_eq!(overview.corpora.iter().map(|corpus| &corpus.name).collect::<Vec<_>>(), CORPORA);
    for corpus in &overview.corpora {
        assert_eq!((corpus.captured, corpus.rejected), (corpus.passages, 0));
        let sources = values_of(&lab, &corpus.name, "source");
        assert!(sources.contains("model-written"));
        assert!(sources.iter().all(|own| ["King James Version", "model-written"].contains(&own.as_str())));
    }

    let [discovery, confirmation, ..] = CORPORA.map(|corpus| values_of(&lab, corpus, "work"));
    assert!(discovery.is_disjoint(&confirmation));
    let [prose, digits] = &overview.groups[..] else { panic!("{:?}", overview.groups) };
    assert_eq!([&prose.name, &digits.name], ["prose-selective", "digit-experts"]);
    assert_eq!(BTreeSet::from_iter(&prose.experts).len(), 6);
    assert_contains(&prose.description, "counterpart of");
    assert_ne!(prose.experts, digits.experts);
    for group in [prose, digits] {
        assert_contains(&group.description, CORPORA[0]);
        assert!(
            !group.selected_on.is_empty() && group.selected_on.iter().all(|work| discovery.contains(work))
        );
    }
}

#[test]
fn a_restart_neither_repeats_the_set_up_nor_brings_back_a_deleted_group() {
    let lab = TempLab::new();
    let server = lab.serve();
    server.wait_for_jobs();
    server.act(Action::DeleteGroup { name: "digit-experts".into() });
    let before = server.overview();
    drop(server);
    assert_eq!(lab.serve().wait_for_jobs(), before);
}

#[test]
fn another_model_captures_the_starter_corpora_as_they_were_edited() {
    let mut lab = TempLab::new();
    lab.run(&["starter"]);
    lab.run(&["corpus", "relabel", CORPORA[0], "mine=true"]);
    lab.run(&["corpus", "delete", CORPORA[1]]);
    let before = lab.run(&["corpus", "list"]).0;
    lab.model = fixture("llama");
    lab.serve().wait_for_jobs();
    assert_eq!(lab.run(&["corpus", "list"]).0, before);
}

#[test]
fn a_lab_with_its_own_corpus_gets_no_starter() {
    let lab = TempLab::new();
    lab.add_corpus("mine", &["A line of text."]);
    let overview = lab.serve().overview();
    assert_eq!((overview.corpora.len(), overview.jobs.len()), (1, 0));
}

#[test]
fn a_dense_model_gets_the_corpora_and_no_groups() {
    let lab = TempLab::with_model(&fixture("llama"));
    let server = lab.serve();
    assert_eq!(server.wait_for_jobs().groups, []);
    assert_contains(&server.job(&Task::Starter).message, "captured, 0 rejected");
}

#[test]
fn the_starter_command_loads_the_weights_once() {
    let (result, progress) = TempLab::new().run(&["starter"]);
    assert_contains(&result, "The starter lab is ready");
    assert_eq!(progress.matches("Loading the model: 0%").count(), 1, "{progress}");
}
