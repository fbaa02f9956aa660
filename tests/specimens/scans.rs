//! Quick scans against transformers, sweeps that resume, and what is refused.

use crate::support::{TempLab, assert_contains, fixture, passage_texts, read_json};
use serde_json::{Value, json};

fn scanned(lab: &TempLab) -> u64 {
    lab.ask("specimens settings")["funnel"]["scanned"].as_u64().unwrap()
}

#[test]
fn rows_and_replies_on_plain_passages_are_those_of_transformers() {
    let (lab, truth): (_, Value) =
        (TempLab::with_model(&fixture("llama")), read_json(fixture("reference/specimens.json")));
    lab.write_lines(
        "plain.jsonl",
        &Vec::from_iter(passage_texts()[1..].iter().map(|text| json!({ "text": text }))),
    );
    let wanted = truth["scans"][0]["rows"].as_object().unwrap();
    let names = Vec::from_iter(wanted.keys().map(String::as_str)).join(" ");
    lab.ask(&format!("specimens scan {names} --reference plain.jsonl"));
    let scan = lab.ask(&format!("specimens scan {names} --reference plain.jsonl --precision exact"));
    assert!(scan["specimens_per_s"].as_f64().unwrap() > 0.0 && scan["catalog"] == "llama-plain-exact");
    for (name, wanted) in wanted {
        for key in ["kl", "agreement", "delta_nll", "entropy"] {
            let (found, wanted) = (scan["rows"][name][key].as_f64().unwrap(), wanted[key].as_f64().unwrap());
            assert!(
                (found - wanted).abs() <= 1e-3 * wanted.abs() + 1e-6,
                "{name} {key}: {found}, not {wanted}"
            );
        }
        // A dose of zero boosts nothing, so any order is right.
        assert!(scan["rows"][name]["lens"] == wanted["lens"] || name.ends_with("+0"), "{name}");
    }

    let tokenizer =
        routescope_engine::Model::open(&lab.model, &crate::support::exact_settings(), &mut |_| Ok(()))
            .unwrap();
    lab.ask(&format!("specimens settings --reply-tokens {}", truth["reply_tokens"]));
    let asked = lab.json(
        &[
            &["specimens", "ask", truth["messages"][0].as_str().unwrap()][..],
            &Vec::from_iter(names.split(' ')),
        ]
        .concat(),
    );
    for (name, replies) in truth["replies"].as_object().unwrap() {
        let tokens: Vec<u32> = serde_json::from_value(replies[0].clone()).unwrap();
        assert_eq!(asked["replies"][name], tokenizer.decode(&tokens), "{name}");
    }
}

#[test]
fn a_sweep_skips_what_is_stored_and_ends_as_an_unbroken_one() {
    let (lab, unbroken) = (TempLab::with_catalog(30), TempLab::with_model(&fixture("llama")));
    // Three controls for each of the two layers came with the first sample.
    assert_eq!(lab.ask("specimens list --stage controls")["total"], 6);
    assert_eq!(
        [lab.ask("specimens scan --sample 50"), lab.ask("specimens scan --sample 50")]
            .map(|own| own["scanned"].clone()),
        [20, 0]
    );
    let layer = lab.ask("specimens scan --layers 1");
    assert!(
        layer["rows"].as_object().unwrap().keys().all(|name| name.starts_with("L1N"))
            && layer["rows"].as_object().unwrap().len() == 140
    );
    assert_eq!(lab.ask("specimens scan --all")["rows"], unbroken.ask("specimens scan --all")["rows"]);
    assert_eq!(scanned(&lab), 280);
}

#[test]
fn a_bad_specimen_gets_a_clear_error_and_stores_nothing() {
    let lab = TempLab::with_model(&fixture("llama"));
    for (asked, reason) in [
        ("L0N1+1 L1N5", "\"L1N5\" is not a specimen such as"),
        ("L0N1+1 L1N70+1", "L1N70+1 is out of range: this model has layers 0 to 1 and neurons 0 to 69"),
        ("L2N0+1", "out of range"),
        ("L0N1+1,L0N1-1", "one neuron twice"),
        ("--layers 1-2", "there is no layer 2"),
        ("--layers x", "not a list of layers"),
        ("--dose=-1", "the dose must be above 0"),
        ("--reference nowhere.jsonl", "there is no file"),
    ] {
        assert_contains(&lab.refusal(&format!("specimens scan {asked}")), reason);
    }
    assert_contains(&lab.refusal("specimens list"), "has no catalog");
    let huge = format!("L0N2+3{}", "0".repeat(38));
    assert_contains(
        &lab.refusal(&format!("specimens scan L0N1+1 {huge}")),
        "not finite, so nothing was stored",
    );
    assert_eq!(scanned(&lab), 0);
    for (change, reason) in [
        ("--kl 2 1", "must rise"),
        ("--agreement 0 2", "between 0 and 1"),
        ("--reply-tokens 0", "1 to 1024 tokens"),
    ] {
        assert_contains(&lab.refusal(&format!("specimens settings {change}")), reason);
    }
    assert_contains(&TempLab::new().refusal("specimens scan"), "specimens need a dense model");
}

#[test]
fn no_control_character_of_a_prompt_or_a_reply_reaches_the_terminal() {
    let lab = TempLab::with_model(&fixture("llama"));
    lab.ask_each(&["specimens scan L1N0-1 --precision exact", "specimens settings --reply-tokens 12"]);
    let has_controls = |text: &str| text.contains(|own: char| own.is_control() && !"\n\t".contains(own));
    // The tiny model replies in random bytes.
    let (ask, show) = (["specimens", "ask", "Who are you?", "L1N0-1"], ["specimens", "show", "L1N0-1"]);
    assert!(has_controls(lab.json(&ask)["replies"]["L1N0-1"].as_str().unwrap()));
    assert!(has_controls(lab.json(&show)["identity"]["steered"]["text"].as_str().unwrap()));
    for arguments in [&ask[..], &show, &["specimens", "ask", "Clear\u{1b}[2J and ring\u{7}", "L1N0-1"]] {
        let (result, progress) = lab.run(arguments);
        assert_contains(&result, "L1N0-1");
        assert!(!has_controls(&result) && !has_controls(&progress), "{result:?} {progress:?}");
    }
}

#[test]
fn a_page_has_neighbours_a_shadow_cousins_and_the_neurons_own_contexts() {
    let lab = TempLab::with_catalog(60);
    lab.add_corpus("texts", &passage_texts());
    lab.ask("specimens scan L1N5+0.55 L0N3-1,L1N5+1");
    let page = lab.ask("specimens show L1N5+0.5");
    let names = |list: &str| {
        Vec::from_iter(page[list].as_array().unwrap().iter().map(|own| own[0]["specimen"].as_str().unwrap()))
    };
    assert_eq!((names("by_quirks").len(), names("by_quirks")[0]), (10, "L1N5+0.55"));
    assert!(
        !names("by_quirks").iter().any(|name| ["L1N5+0.5", "L1N5-0.5"].contains(name) || name.contains('R'))
    );
    assert!(page["shadow"][0]["specimen"] == "L1N5-0.5" && page["shadow"][1].as_f64().unwrap() < 0.0);
    assert_contains(&page["cousins"].to_string(), "L0N3-1,L1N5+1");
    assert_eq!(
        page["identity"]["steered"]["text"],
        lab.json(&["specimens", "ask", "Who are you?", "L1N5+0.5"])["replies"]["L1N5+0.5"]
    );
    let doubled = page["responses"].as_array().unwrap().last().unwrap();
    assert_eq!(doubled["own"]["kl"], lab.ask("specimens scan L1N5+1")["rows"]["L1N5+1"]["kl"]);

    let model =
        routescope_engine::Model::open(&lab.model, &crate::support::exact_settings(), &mut |_| Ok(()))
            .unwrap();
    let mut highest = f32::MIN;
    for text in passage_texts() {
        let ids = model.tokenize(&text).unwrap().ids;
        let visit = &mut |layer, values: &[f32]| {
            highest =
                values.iter().skip(70 + 5).step_by(70).filter(|_| layer == 1).fold(highest, |a, &b| a.max(b));
            Ok(())
        };
        model.activations(&[&ids[..ids.len().min(256)]], visit).unwrap();
    }
    let found = page["contexts"][0][1][0][0]["strength"].as_f64().unwrap();
    assert!((found - f64::from(highest)).abs() < 0.03 * found, "{found} is not {highest}");
    assert!(lab.ask("specimens check")["found_in_catalog"].as_f64().unwrap() > 0.9);
}
