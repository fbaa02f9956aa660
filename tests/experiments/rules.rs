//! The rules that every experiment follows: held-out works, enough works, balanced digits, words only.

use super::{number, verdict};
use crate::support::{TempLab, assert_contains, fixture, laid_out, passages};
use serde_json::{Value, json};

const DISCOVER: &str = "discover first --contrast layout=prose:verse --top 3";

#[test]
fn discover_ranks_by_the_rates_of_works_on_word_tokens() {
    let lab = TempLab::with_works();
    let report = lab.ask(DISCOVER);
    assert_eq!((verdict(&report, 0).0, report["experts"].as_array().unwrap().len()), ("supported", 3));
    // An ablation's table spells every token but the first.
    let tokens = lab.table(&lab.ask("experiment ablation first --group L0e0 --controls 0"), "tokens");
    let (captures, mut works) = (lab.export("first", &[]), [[0.0; 37]; 12]);
    for row in tokens.iter().filter(|row| row["Text"].contains(char::is_alphabetic)) {
        let (passage, token) = (number(row, "Passage") as usize - 1, number(row, "Token") as usize);
        works[passage / 2][36] += 1.0;
        for (slot, &expert) in captures.records[passage].routing.experts[token * 9..][..9].iter().enumerate()
        {
            works[passage / 2][slot / 3 * 12 + usize::from(expert)] += 1.0;
        }
    }
    let rate = |cell: usize, side| {
        works.iter().skip(side).step_by(2).map(|work| work[cell] / work[36] / 6.0).sum::<f64>()
    };
    let name = |cell: usize| format!("L{}e{}", cell / 12, cell % 12);
    let all = lab.table(&report, "all-experts");
    for cell in 0..36 {
        let row = all.iter().find(|row| row["Expert"] == name(cell)).unwrap();
        assert!(
            (number(row, "First rate") - rate(cell, 0)).abs()
                + (number(row, "Second rate") - rate(cell, 1)).abs()
                < 1e-6
        );
    }
    let best = (0..36).max_by(|&a, &b| (rate(a, 0) - rate(a, 1)).total_cmp(&(rate(b, 0) - rate(b, 1))));
    assert_eq!(report["experts"][0], name(best.unwrap()));
}

#[test]
fn the_works_that_selected_a_group_are_held_out() {
    let lab = TempLab::with_works();
    let experts = lab.ask(&format!("{DISCOVER} --save found"))["experts"].clone();
    assert_eq!(lab.ask("group list")["groups"][0]["selected_on"].as_array().unwrap().len(), 12);
    let null =
        |corpus, group| format!("experiment null {corpus} --contrast layout=prose:verse --group {group}");
    assert_contains(&lab.refusal(&null("first", "found")), "without the works that selected found");

    let held_out = lab.ask(&null("second", "found"));
    assert_eq!(verdict(&held_out, 0).0, "supported");
    let shouted = |mut own: Value| {
        own["work"] = own["work"].as_str().unwrap().to_uppercase().into();
        own
    };
    let seen = passages("first", 6, laid_out).into_iter().map(shouted);
    lab.add_passages("both", &Vec::from_iter(seen.chain(passages("second", 6, laid_out))));
    let both = lab.ask(&null("both", "found"));
    assert_eq!(
        (&both["findings"], &both["notes"]),
        (&held_out["findings"], &json!(["Held out, for having selected the group: 12 works."]))
    );

    for group in ["found --include-selection-works", experts[0].as_str().unwrap()] {
        let circular = lab.ask(&null("first", group));
        assert_eq!(verdict(&circular, 0).0, "inconclusive");
        assert_contains(&verdict(&circular, 0).1, "12 works here selected these experts");
    }
}

#[test]
fn many_passages_do_not_make_up_for_few_works() {
    let lab = TempLab::new();
    let mut many = passages("one", 40, laid_out);
    many.iter_mut().enumerate().for_each(|(index, own)| own["book"] = (index / 2 % 8).into());
    lab.add_passages("first", &many);
    assert_eq!(verdict(&lab.ask(DISCOVER), 0).0, "supported");
    let few = lab.ask(&format!("{DISCOVER} --unit book"));
    assert_eq!((verdict(&few, 0).0, &few["tables"]["balance"][0]["works"]), ("inconclusive", &json!(4)));
    lab.ask("corpus relabel first work=");
    let unlabelled = lab.ask(DISCOVER);
    assert_contains(&verdict(&unlabelled, 0).1, "has 1 work");
    assert_contains(&unlabelled["notes"].to_string(), "for lack of a work label: 160 passages");
}

#[test]
fn digits_are_balanced_or_there_is_no_verdict() {
    let lab = TempLab::new();
    let counted =
        |side, words: Vec<&str>| if side == 0 { words.join(" 1984 ") } else { laid_out(side, words) };
    lab.add_passages("first", &passages("counted", 6, counted));
    let unbalanced = lab.ask(DISCOVER);
    assert_eq!(verdict(&unbalanced, 0).0, "inconclusive");
    assert_contains(&verdict(&unbalanced, 0).1, "cannot be balanced on digit density");

    lab.add_passages("first", &passages("plain", 6, laid_out));
    let balanced = lab.ask(DISCOVER);
    let prose = &balanced["tables"]["balance"][0];
    assert_eq!(
        (verdict(&balanced, 0).0, &prose["set_aside"], &prose["digits_as_compared"]),
        ("supported", &json!(12), &json!(0.0))
    );
    assert!(prose["digits_as_given"].as_f64().unwrap() > 0.1);
}

#[test]
fn layouts_are_scored_on_the_same_tokens_and_newlines_apart() {
    // The first layer sees each token almost alone, so the same tokens give nearly the same rate.
    let report = TempLab::with_works().ask("experiment factorial first --group L0e1,L0e2,L0e3");
    let chances = |what: &str| {
        let rows = report["tables"]["counts"].as_array().unwrap().iter().filter(|row| row["count"] == what);
        rows.map(|row| row["tokens_experts"].as_u64().unwrap()).sum::<u64>()
    };
    let words =
        ["as prose", "as verse", "hard-wrapped"].map(|layout| chances(&format!("Matching words, {layout}")));
    assert!(words[0] > 1000 && words == [words[0]; 3]);
    assert_eq!([chances("Newlines, as prose"), chances("Newlines, as verse")], [0, 24 * 3 * 3]);
    assert!(["refuted", "negligible"].contains(&verdict(&report, 0).0), "{}", report["findings"][0]);
}

#[test]
fn digit_experts_answer_to_verse_numbers_and_not_on_the_words() {
    let lab = TempLab::with_works();
    lab.add_passages("dated", &passages("dated", 6, |_, words| words.join(" 1 2 3 4 ")));
    lab.ask("discover dated --contrast tokens=digit:word --top 2 --save digits");
    let rates = &lab.ask("experiment digit-pairs first --group digits")["tables"]["rates"];
    let rate = |row: usize| rates[row]["estimate"].as_f64().unwrap();
    // With numbers and without: all tokens, matching words, and digits, of which there are none without.
    assert!(rate(0) > rate(1) && rate(4) > 1.5 * rate(2) && (rate(2) - rate(3)).abs() < 0.03, "{rates}");
    assert!(rates[5]["estimate"].is_null());
}

#[test]
fn what_cannot_run_is_refused_before_any_work() {
    let mut lab = TempLab::with_works();
    lab.ask("experiment lens first --cost");
    lab.ask("group save taken L0e0");
    for (line, reason) in [
        ("discover first --contrast genre=a:b", "no passage of first has the label genre"),
        ("discover first --contrast layout=prose:poem", "its values are prose, verse"),
        ("discover first --contrast prose:verse", "is not a contrast"),
        ("discover first --where layout=prose", "no passage of first has layout=verse"),
        ("discover first --top 0", "top must be from 1 to 100"),
        ("discover first --save TAKEN", "already has a group named TAKEN"),
        ("discover nowhere", "no file or corpus named nowhere"),
        ("experiment ablation first --group L3e0", "L3e0 is out of range"),
        ("experiment ablation first --group nameless", "nor a group of this model"),
        ("experiment ablation first --group L0e0 --controls 99999", "controls must be from 0 to 1000"),
        (
            "experiment ablation first --group L0e0,L0e1,L0e2,L0e3,L0e4,L0e5,L0e6,L0e7,L0e8,L0e9",
            "the mask leaves 2 experts",
        ),
        ("study --discover first --test second", "has the label tradition"),
        ("report show 1", "no report 1"),
    ] {
        assert_contains(&lab.refusal(line), reason);
    }
    assert_eq!(lab.path("lab/segments").read_dir().unwrap().count(), 0);
    lab.model = fixture("llama");
    assert_contains(&lab.refusal(DISCOVER), "this model is dense");
    assert_eq!(lab.ask("experiment lens first")["findings"].as_array().unwrap().len(), 3);
}
