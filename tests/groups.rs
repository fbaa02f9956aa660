//! `routescope group`.

use crate::support::{TempLab, assert_contains, fixture};
use serde_json::json;

fn lab_that_has_run() -> TempLab {
    let lab = TempLab::with_one_passage();
    lab.run(&["capture", "one"]);
    lab
}

#[test]
fn a_saved_group_stands_for_its_experts_until_it_is_deleted() {
    let lab = lab_that_has_run();
    lab.run(&["group", "save", "pair", "L2e11,L0e3"]);
    let groups = &lab.json(&["group", "list"])["groups"];
    assert_eq!((&groups[0]["name"], &groups[0]["experts"]), (&json!("pair"), &json!(["L2e11", "L0e3"])));

    let result = lab.json(&["capture", "one", "--ablate", "pair", "--mask", "L1e1"]);
    assert_eq!(result["manifest"]["edits"], json!({ "knockout": ["L0e3", "L2e11"], "mask": ["L1e1"] }));

    assert_eq!(lab.json(&["group", "delete", "pair"]), json!({ "groups": [] }));
    assert_contains(&lab.error(&["capture", "one", "--ablate", "pair"]), "nor a group of this model");
}

#[test]
fn a_group_is_checked_and_never_overwritten() {
    let lab = lab_that_has_run();
    let saved = lab.json(&["group", "save", "pair", "L0e0,L0e1"]);
    assert_contains(&lab.error(&["group", "save", "Pair", "L1e1"]), "already has a group named Pair");
    assert_contains(&lab.error(&["group", "save", "far", "L0e12"]), "L0e12 is out of range");
    assert_contains(&lab.error(&["group", "save", "L0e1", "L0e2"]), "cannot be a name");
    assert_eq!(lab.json(&["group", "list"]), saved);
}

#[test]
fn a_group_belongs_to_one_model() {
    let mut lab = lab_that_has_run();
    lab.run(&["group", "save", "pair", "L0e0,L0e1"]);
    lab.model = fixture("llama");
    lab.run(&["capture", "one"]);
    assert_eq!(lab.json(&["group", "list"]), json!({ "groups": [] }));
}
