//! Answers that a server keeps in memory follow what the command line does to the lab meanwhile.

use crate::support::{Server, TempLab, laid_out, passages};
use serde_json::Value;
use std::collections::BTreeMap;

const TOTALS: &str = "corpora/1/totals";
const VERSE_TOTALS: &str = "corpora/1/totals?is.layout=verse";
const EXPERT: &str = "corpora/1/experts/L1e1";
/// It finds passages by the value of their label `layout`.
const SEARCH: &str = "corpora/1/passages?q=verse";
const DETAILS: &str = "corpora/1";
const RATES: &str = "groups/L1e1/rates";
const ALL: [&str; 6] = [TOTALS, VERSE_TOTALS, EXPERT, SEARCH, DETAILS, RATES];

fn answers(server: &Server) -> BTreeMap<&'static str, (u16, Value)> {
    ALL.map(|path| (path, server.json(&format!("api/{path}"), None))).into()
}

/// Runs `line`, which must change at least the answers at `changed`. The running server must then
/// answer as one does that is started anew with `options`.
#[track_caller]
fn assert_follows(lab: &TempLab, server: &Server, options: &[&str], line: &str, changed: &[&str]) {
    let before = answers(server);
    lab.ask(line);
    let (after, fresh) = (answers(server), answers(&lab.serve_with(options)));
    for path in ALL {
        assert_eq!(after[path], fresh[path], "{path} after `{line}`");
        assert!(after[path] != before[path] || !changed.contains(&path), "`{line}` left {path} as it was");
    }
}

#[test]
fn answers_follow_passages_that_are_added_captured_relabelled_and_deleted() {
    let lab = TempLab::with_works();
    lab.ask("capture first");
    lab.write_lines("more.jsonl", &passages("more", 2, laid_out));
    let server = lab.serve();
    for (line, changed) in [
        ("corpus add more.jsonl --name first", &[SEARCH, DETAILS][..]),
        ("capture first", &[TOTALS, VERSE_TOTALS, EXPERT, SEARCH, RATES]),
        (
            "corpus relabel first layout=verse --where religious=true",
            &[VERSE_TOTALS, EXPERT, SEARCH, DETAILS],
        ),
        ("corpus delete first --where religious=true", &ALL),
    ] {
        // A lab has one working server at a time.
        assert_follows(&lab, &server, &["--read-only", "--private"], line, changed);
        assert!(answers(&server).values().all(|(status, _)| *status == 200), "{line}");
    }
}

#[test]
fn a_public_servers_answers_follow_passages_that_are_made_public_and_private_again() {
    let (lab, options) = (TempLab::with_works(), ["--read-only"]);
    lab.ask("capture first");
    let server = lab.serve_with(&options);
    let with_nothing_public = answers(&server);
    for line in [
        "corpus public first --where religious=true",
        "corpus public first",
        "corpus private first --where religious=true",
        "corpus private first",
    ] {
        assert_follows(&lab, &server, &options, line, &ALL);
    }
    assert_eq!(answers(&server), with_nothing_public);
}
