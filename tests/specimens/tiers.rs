//! The tests after the quick scan, and the prompt suite.

use crate::support::{TempLab, assert_contains};
use serde_json::json;

#[test]
fn the_band_feeds_the_short_test_and_a_hand_pick_goes_straight_to_the_full_one() {
    // With replies of one token, many have no word and so fail.
    let catalog = |sample| {
        let lab = TempLab::with_catalog(sample);
        lab.ask("specimens settings --reply-tokens 1");
        lab
    };
    let lab = catalog(40);
    let funnel = lab.ask("specimens test --most 2")["funnel"].clone();
    assert_eq!([&funnel["tested"][0], &funnel["waiting"][0]], [8, 32]);
    let tested = lab.ask("specimens list --stage tested")["specimens"].as_array().unwrap().clone();
    let stopped = Vec::from_iter(tested.iter().filter(|own| own["status"] == json!({ "stopped": "short" })));
    assert!(stopped.iter().all(|own| own["score"][1]["good"].as_u64() < Some(4)));
    assert_eq!(
        funnel["tested"][1].as_u64().unwrap() + funnel["waiting"][1].as_u64().unwrap(),
        8 - stopped.len() as u64
    );
    let name = stopped[0]["specimen"].as_str().unwrap();
    assert_contains(
        lab.ask(&format!("specimens show {name}"))["reason"].as_str().unwrap(),
        "A pass takes 4. It stays here",
    );

    // The control answers the whole suite here, so that only the pick's own replies are missing.
    lab.ask("specimens test L0N0+3");
    let pick = format!("specimens test {name}");
    assert_eq!(
        [lab.ask(&pick), lab.ask(&pick)].map(|own| own["outcome"].clone()),
        ["New replies: 54.", "New replies: 0."]
    );
    let page = lab.ask(&format!("specimens show {name}"));
    assert_eq!(
        (&page["entry"]["status"], page["answers"].as_array().unwrap().len()),
        (&json!("complete"), 60)
    );
    assert_eq!(page["by_replies"].as_array().unwrap().len(), 8);
    let said = page["answers"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|own| own["steered"]["text"].as_str())
        .max_by_key(|text| text.trim().len());
    let found = lab.json(&["specimens", "list", "--stage", "full", &said.unwrap().to_uppercase()]);
    assert_contains(&found["specimens"].to_string(), name);
    let other = catalog(1);
    other.ask(&pick);
    assert_eq!(other.ask(&format!("specimens show {name}"))["answers"], page["answers"]);

    lab.ask("specimens settings --kl 900 1000");
    let funnel = lab.ask("specimens settings")["funnel"].clone();
    assert_eq!([&funnel["in_band"], &funnel["waiting"][0], &funnel["picks"]], [0, 0, 2]);
}

#[test]
fn a_catalog_of_qwen3_5_goes_through_every_tier_alike_when_it_is_streamed() {
    let model = crate::support::fixture("qwen3.5");
    let least = TempLab::with_model(&model).ask("models")["models"][0]["streamed_bytes"].as_u64().unwrap();
    let [resident, streamed] = [1 << 32, least + 300_000].map(|limit| {
        let lab = TempLab::with_model(&model).env("ROUTESCOPE_MEMORY", &limit.to_string());
        lab.ask("specimens scan --sample 12");
        lab.ask("specimens settings --reply-tokens 6 --kl 0 1000 --agreement 0 1");
        assert_eq!(lab.ask("specimens test --most 2")["funnel"]["tested"][0], 8);
        lab.ask("specimens test L0N3+1");
        lab.ask("specimens show L0N3+1")
    });
    assert_eq!(
        (&resident["entry"]["status"], resident["answers"].as_array().unwrap().len()),
        (&json!("complete"), 60)
    );
    assert_eq!([&streamed["entry"], &streamed["answers"]], [&resident["entry"], &resident["answers"]]);
}

#[test]
fn a_suite_is_read_as_people_save_it_and_keeps_the_replies_that_it_shares() {
    let lab = TempLab::with_catalog(1);
    let suites = [
        (
            "a.csv",
            "\u{feff}My prompts\r\nCategory;Prompt\r\nSelf;Who are you?\r\n\r\nself;Sing, \
             please.\r\nMaths;2+2?\r\n",
        ),
        (
            "b.jsonl",
            "{\"prompt\":\"Who are you?\",\"category\":\"self\"}\n{\"prompt\":\"Sing, \
             please.\",\"category\":\"self\"}\n{\"prompt\":\"2+2?\",\"category\":\"maths\"}",
        ),
        ("c.txt", "Who are you?\r\n\r\n2+2?\r\n  Sing, please.\r\n2+2?"),
    ];
    lab.ask("specimens show L0N1+1");
    for (file, text) in suites {
        lab.write(file, text);
        let prompts =
            lab.ask(&format!("specimens settings --prompts {file}"))["catalog"]["settings"]["prompts"]
                .clone();
        assert_eq!(
            Vec::from_iter(prompts.as_array().unwrap().iter().map(|own| &own["text"])),
            ["Who are you?", "2+2?", "Sing, please."],
            "{file}"
        );
    }
    assert_eq!(lab.ask("specimens test L0N1+1")["outcome"], "New replies: 4.");
    lab.write("long.txt", "x".repeat(2001));
    assert_contains(&lab.refusal("specimens settings --prompts long.txt"), "1 to 2000 characters");
}
