//! `routescope capture`: edits, tokens, limits and what is stored.

use crate::support::{Captures, TempLab, assert_contains, fixture, passage_texts, passages_file};
use serde_json::json;

/// The id of `<|end_of_text|>`, which is also both models' beginning-of-text token.
const CONTROL_TOKEN: u32 = 0;

/// For each token of the first passage, the experts that it used in one layer.
fn choices(captures: &Captures, layer: usize) -> Vec<&[u16]> {
    captures.records[0].routing.experts.chunks(captures.top_k).skip(layer).step_by(captures.rows).collect()
}

#[test]
fn a_knockout_keeps_the_routing_and_changes_only_the_tokens_that_used_the_expert() {
    let lab = TempLab::new();
    let plain = lab.export(&passages_file(), &[]);
    // In the last layer, so that no other token or router sees the change.
    let edited = lab.export(&passages_file(), &["--ablate", "L2e4"]);
    assert!(edited.records[0].routing == plain.records[0].routing);
    let losses = plain.records[0].nll.iter().zip(&edited.records[0].nll);
    let changed: Vec<bool> = losses.map(|(before, after)| before != after).collect();
    let used: Vec<bool> = choices(&plain, 2).iter().map(|experts| experts.contains(&4)).collect();
    assert_eq!(changed, used[..changed.len()]);
    assert!(changed.contains(&true) && changed.contains(&false));
}

#[test]
fn a_mask_makes_the_router_take_the_next_best_expert() {
    let lab = TempLab::new();
    let (plain, edited) =
        (lab.export(&passages_file(), &[]), lab.export(&passages_file(), &["--mask", "L1e4"]));
    assert_eq!(choices(&edited, 0), choices(&plain, 0));
    assert_ne!(choices(&edited, 1), choices(&plain, 1));
    for (before, after) in choices(&plain, 1).into_iter().zip(choices(&edited, 1)) {
        assert!(
            before.iter().all(|expert| after.contains(expert) == (*expert != 4)),
            "{before:?}, {after:?}"
        );
    }
}

#[test]
fn the_margin_is_zero_when_a_mask_leaves_no_other_choice() {
    let nine: Vec<String> = (3..12).map(|expert| format!("L0e{expert}")).collect();
    let edited = TempLab::new().export(&passages_file(), &["--mask", &nine.join(",")]);
    assert!(choices(&edited, 0).iter().all(|experts| *experts == [0, 1, 2]));
    for margins in edited.records[0].routing.margins.chunks(edited.rows) {
        assert!(margins[0] == 0.0 && margins[1] > 0.0, "{margins:?}");
    }
}

#[test]
fn the_beginning_of_text_policy_is_applied_and_recorded() {
    for (model, policy, is_added) in [
        ("granite", "tokenizer", false),
        ("granite", "always", true),
        ("llama", "tokenizer", true),
        ("llama", "always", true),
        ("llama", "never", false),
    ] {
        let lab = TempLab::with_model(&fixture(model));
        lab.add_corpus("digits", &["12"]);
        let result = lab.json(&["capture", "digits", "--bos", policy, "--export", "out"]);
        assert_eq!(result["manifest"]["beginning_of_text"], json!(is_added.then_some(CONTROL_TOKEN)));
        let tokens = &Captures::read(lab.path("out")).records[0].tokens;
        assert_eq!((tokens[0] == CONTROL_TOKEN, tokens.len()), (is_added, 2 + usize::from(is_added)));

        let bytes = std::fs::read(lab.path("out")).unwrap();
        let header = safetensors::SafeTensors::read_metadata(&bytes).unwrap().1;
        let manifest = &header.metadata().as_ref().unwrap()["manifest"];
        assert_eq!(manifest.parse::<serde_json::Value>().unwrap(), result["manifest"]);
    }
}

#[test]
fn a_control_tokens_spelling_is_ordinary_text() {
    let lab = TempLab::new();
    lab.add_corpus("spelled", &["<|end_of_text|>"]);
    let tokens = lab.export("spelled", &[]).records.remove(0).tokens;
    assert!(tokens.len() > 1 && !tokens.contains(&CONTROL_TOKEN), "{tokens:?}");
}

#[test]
fn a_passage_one_token_past_the_limit_is_refused_and_counted() {
    let lab = TempLab::new();
    lab.add_corpus("mixed", &["7".repeat(16_385), "short".into()]);
    let reason = "the passage has 16,385 tokens, and the limit is 16,384";
    assert_contains(&lab.error(&["capture", "mixed", "--export", "out"]), reason);
    assert!(!lab.path("out").exists());
    assert_contains(&lab.error(&["capture", "mixed"]), reason);
    assert_eq!(lab.run(&["corpus", "list"]).0, "mixed: 2 passages, 1 captured, 1 rejected\n");
}

#[test]
fn a_record_that_is_not_finite_never_enters_the_store() {
    let lab = TempLab::with_copy_of("granite");
    lab.configure("/logits_scaling", |_| json!(1e-40));
    lab.add_corpus("one", &["Two words."]);
    assert_contains(&lab.error(&["capture", "one"]), "was rejected: nll holds");
    assert_eq!(lab.run(&["corpus", "list"]).0, "one: 1 passage, 0 captured, 1 rejected\n");
}

#[test]
fn the_result_counts_the_tokens_and_names_the_kernels() {
    let lab = TempLab::new().env("ROUTESCOPE_KERNELS", "emulated-avx512");
    let result = lab.json(&["capture", &passages_file()]);
    let reference = Captures::reference("granite");
    assert_eq!(result["tokens"], reference.records.iter().map(|record| record.tokens.len()).sum::<usize>());
    let number = |key: &str| result[key].as_f64().unwrap();
    assert!((number("tokens_per_s") * number("seconds") - number("tokens")).abs() < 1e-6);
    assert_eq!(result["manifest"]["device"], "cpu emulated-avx512 bf16");
}

#[test]
fn a_stored_capture_is_reused_until_anything_that_decides_it_changes() {
    let (lab, file, all) = (TempLab::with_copy_of("granite"), passages_file(), passage_texts().len() as u64);
    let run_and_reused = |arguments: &[&str]| {
        let result = lab.json(&[&["capture"], arguments].concat());
        [&result["passages"], &result["reused"]].map(|count| count.as_u64().unwrap())
    };
    for options in
        [&[][..], &["--precision", "exact"], &["--ablate", "L0e1"], &["--mask", "L0e1"], &["--bos", "always"]]
    {
        let arguments = [&[file.as_str()], options].concat();
        assert_eq!(run_and_reused(&arguments), [all, 0], "{options:?}");
        assert_eq!(run_and_reused(&arguments), [0, all], "{options:?}");
    }
    assert_eq!(run_and_reused(&[&file, "--fresh"]), [all, 0]);

    lab.add_corpus("overlap", &[&passage_texts()[1], "Something new."]);
    assert_eq!(run_and_reused(&["overlap"]), [1, 1]);
    lab.configure("/residual_multiplier", |_| json!(0.5));
    assert_eq!(run_and_reused(&["overlap"]), [2, 0]);
}
