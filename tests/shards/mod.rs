//! One job in several shards, and their merge.

mod slurm;

use crate::support::{TempLab, assert_contains, fixture};

const CAPTURE: &str = "capture long.jsonl";
const ABLATION: &str = "experiment ablation long.jsonl --group L1e2,L2e3 --controls 3";
const SCAN: &str = "specimens scan --sample 150";

fn lab_of(model: &str) -> TempLab {
    let lab = TempLab::with_model(&fixture(model));
    lab.write_long_corpus("long.jsonl", 3);
    lab
}

#[test]
fn merged_shards_equal_a_single_run_and_merging_again_changes_nothing() {
    for (model, line) in [("granite", CAPTURE), ("granite", ABLATION), ("llama", SCAN)] {
        let mut lab = lab_of(model);
        lab.ask(&format!("{line} --lab single"));
        for number in 1..=3 {
            lab.ask(&format!("{line} --shard {number}/3 --lab part{number}"));
            lab.ask(&format!("{line} --shard {}/3 --lab one", number - 1));
        }
        let single = lab.holdings("single");
        assert!(lab.holdings("part2").len() < single.len());
        assert_contains(&lab.refusal("merge part2"), "of 3, shards 1, 3 are missing");
        assert!(lab.holdings("lab").is_empty());

        // A merge needs no weights.
        lab.model = "no/model".into();
        assert!(lab.ask("merge part3 part1 part2 part1")["new"].as_u64() > Some(0));
        assert_eq!([&lab.ask("merge part1 part2 part3")["new"], &lab.ask("merge --lab one")["new"]], [0, 0]);
        ["part1", "part2", "part3"].iter().for_each(|own| std::fs::remove_dir_all(lab.path(own)).unwrap());
        assert!(lab.holdings("lab") == single, "{line}");
        assert_eq!(lab.holdings("one").len(), single.len());
    }
}

#[test]
fn shards_that_differ_are_refused_with_the_difference() {
    let mut lab = lab_of("granite");
    lab.ask(&format!("{ABLATION} --shard 1/2 --lab first"));
    for (name, change, difference) in [
        ("precision", "--shard 2/2 --precision exact", "precision: \"fast\" and \"exact\""),
        ("seed", "--shard 2/2 --seed 5", "seed: 0 and 5"),
        ("count", "--shard 2/3", "number of shards: 2 and 3"),
    ] {
        lab.ask(&format!("{ABLATION} {change} --lab {name}"));
        assert_contains(&lab.refusal(&format!("merge first {name}")), difference);
    }
    lab.ask(&format!("{ABLATION} --shard 2/2 --lab second"));
    lab.write_long_corpus("long.jsonl", 4);
    lab.ask(&format!("{ABLATION} --shard 2/2 --lab text"));
    assert_contains(&lab.refusal("merge first text"), "differ in their corpus");
    assert_contains(&lab.refusal("merge first second --lab text"), "corpus long is not the one");
    lab.write_long_corpus("long.jsonl", 3);
    lab.model = fixture("olmoe");
    lab.ask(&format!("{ABLATION} --shard 2/2 --lab other"));
    assert_contains(&lab.refusal("merge first other"), "differ in their model");
    assert!(lab.holdings("lab").is_empty());
}
