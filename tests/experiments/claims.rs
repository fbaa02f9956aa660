//! A claim's way through the ledger.

use crate::support::{TempLab, assert_contains};
use std::io::Read;

const ACCEPT: &str = "claim review 1 accept --reviewer Grace --notes Checked.";

fn lab_with_a_claim() -> TempLab {
    let lab = TempLab::with_works();
    lab.ask("experiment null first --group L0e1");
    lab.json(&["claim", "add", "L0e1 ignores <i>religion</i>.", "--author", "Ada Byron", "--evidence", "1"]);
    lab
}

#[test]
fn only_a_claim_that_another_person_accepted_is_published() {
    let lab = lab_with_a_claim();
    assert_contains(&lab.refusal("claim publish 1"), "only a reviewed claim");
    assert_contains(&lab.refusal(ACCEPT), "not in review");
    assert_contains(&lab.refusal("claim edit 1 --evidence 9"), "no report 9");
    lab.ask("claim submit 1");
    for (line, reason) in [
        ("claim publish 1", "only a reviewed claim"),
        ("claim review 1 accept --reviewer byron,ada --notes Fine.", "other than its author"),
        ("claim review 1 accept --reviewer Grace --notes=", "notes cannot be empty"),
        (&format!("{ACCEPT} --date 2020-02-30"), "is not a date"),
        (&format!("{ACCEPT} --date 2020-02-03"), "dated between"),
        ("claim delete 1", "retract it instead"),
        ("report delete 1", "evidence for claim 1"),
    ] {
        assert_contains(&lab.refusal(line), reason);
    }
    assert_eq!(lab.ask("claim review 1 ask-for-changes --reviewer Grace --notes Vague.")["state"], "draft");
    lab.ask("claim submit 1");
    assert_eq!(
        [lab.ask(ACCEPT), lab.ask("claim publish 1")].map(|own| own["state"].clone()),
        ["reviewed", "published"]
    );
    lab.ask("claim retract 1 --reason Digits.");
    assert_contains(&lab.refusal("claim submit 1"), "stays as it is");
    let listed = lab.run(&["claim", "list"]).0;
    for part in ["RETRACTED: L0e1 ignores", "Accepted by Grace. Checked.", "Retracted. Digits."] {
        assert_contains(&listed, part);
    }
}

#[test]
fn changed_evidence_returns_a_claim_to_review() {
    let lab = lab_with_a_claim();
    let now = || {
        let claim = lab.ask("claim list")["claims"][0].clone();
        format!("{} {} {}", claim["state"].as_str().unwrap(), claim["version"], claim["evidence"])
    };
    lab.ask_each(&["claim submit 1", ACCEPT, "claim publish 1", "report rerun 1", "corpus delete second"]);
    assert_eq!(now(), "published 1 [1]");
    lab.json(&["corpus", "delete", "first", "--where", "work=first 0"]);
    assert_eq!(now(), "in_review 2 [1]");
    assert_contains(&lab.refusal(&format!("{ACCEPT} --of-version 2")), "run it again first");
    lab.ask("report rerun 1");
    assert_eq!(now(), "in_review 3 [2]");
    assert_contains(&lab.refusal(ACCEPT), "the claim is at version 3");
    lab.ask(&format!("{ACCEPT} --of-version 3"));
    lab.ask("claim edit 1 --statement Stronger.");
    assert_eq!(now(), "in_review 4 [2]");
}

#[test]
fn a_packet_has_the_claim_its_evidence_and_how_to_answer() {
    let lab = lab_with_a_claim();
    assert_contains(&lab.refusal("claim packet 1 packet.zip"), "for review first");
    lab.ask("claim submit 1");
    lab.ask("claim packet 1 packet.zip");
    assert_contains(&lab.refusal("claim packet 1 packet.zip"), "exists already");
    let mut packet = zip::ZipArchive::new(std::fs::File::open(lab.path("packet.zip")).unwrap()).unwrap();
    for (file, part) in [
        ("index.html", "L0e1 ignores &lt;i&gt;religion"),
        ("index.html", "Version: 1"),
        ("report-1/report.html", "<svg"),
        ("report-1/manifest.json", "\"kind\": \"null\""),
        ("report-1/passages.csv", "first 11"),
    ] {
        let mut text = String::new();
        packet.by_name(file).unwrap().read_to_string(&mut text).unwrap();
        assert_contains(&text, part);
    }
}
