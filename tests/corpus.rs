//! `routescope corpus`. The readers have their own tests.

use crate::support::{MockMirror, TempLab, assert_contains, json_lines, passages_file};
use routescope_shared::api::Action;
use routescope_shared::corpus::CorpusDetails;
use routescope_shared::job::{JobState, Task};
use serde_json::json;

const NUMBERED: &str = "Ruth 1:1 There was a famine.\nRuth 1:2 A family left.\nRuth 1:3 The father died.\n";

#[test]
fn text_and_labels_survive_add_and_export() {
    let (lab, file) = (TempLab::new(), passages_file());
    let labelled = json!({ "text": " spaced \n", "year": 1611, "tags": ["a", { "b": null }], "שפה": true });
    lab.write("labelled.jsonl", labelled.to_string());
    let mut expected = json_lines(&std::fs::read_to_string(&file).unwrap());
    expected.push(labelled);

    let added = lab.json(&["corpus", "add", &file, "labelled.jsonl", "--name", "all"]);
    assert_eq!([&added["added"], &added["known"]], [expected.len(), 0]);
    let exported = lab.run(&["corpus", "export", "all"]).0;
    assert_eq!(json_lines(&exported), expected);

    lab.write("exported.jsonl", exported);
    let again = lab.json(&["corpus", "add", "exported.jsonl", "--name", "all"]);
    assert_eq!([&again["added"], &again["known"]], [0, expected.len()]);
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let (lab, text) = (TempLab::new(), "\u{feff}{\"text\": \"שלום\\r\\n小猫\"}\r\n\r\n");
    lab.write("utf8", text);
    lab.write("utf16", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    for name in ["utf8", "utf16"] {
        lab.run(&["corpus", "add", name, "--name", name]);
        assert_eq!(lab.stored_passages(name), [json!({ "text": "שלום\n小猫" })]);
    }
}

#[test]
fn one_bad_line_is_named_and_nothing_is_added() {
    let lab = TempLab::new();
    lab.add_corpus("kept", &["first"]);
    lab.write("bad.jsonl", "{\"text\": \"fine\"}\n{\"body\": \"lost\"}\n");
    let error = lab.error(&["corpus", "add", &passages_file(), "bad.jsonl", "--name", "kept"]);
    assert_contains(&error, "bad.jsonl: line 2: there is no \"text\"");
    assert_eq!(lab.stored_passages("kept"), [json!({ "text": "first" })]);
}

#[test]
fn a_captured_file_is_stored_and_a_changed_one_gets_its_own_name() {
    let lab = TempLab::new();
    for text in ["first", "first", "second"] {
        lab.write("notes.jsonl", json!({ "text": text }).to_string());
        lab.run(&["capture", "notes.jsonl"]);
    }
    assert_eq!(
        lab.run(&["corpus", "list"]).0,
        "notes: 1 passage, 1 captured, 0 rejected\nnotes-2: 1 passage, 1 captured, 0 rejected\n"
    );
}

#[test]
fn verse_numbers_stay_unless_asked_and_their_removal_is_previewed_and_recorded() {
    let lab = TempLab::new();
    lab.write("ruth.txt", NUMBERED);
    let preview = lab.run(&["corpus", "add", "ruth.txt", "--drop-verse-numbers", "--preview"]).0;
    assert_contains(&preview, "(digits removed) (3)");
    assert!(!lab.path("lab").exists());

    lab.run(&["corpus", "add", "ruth.txt", "--name", "kept"]);
    lab.run(&["corpus", "add", "ruth.txt", "--name", "dropped", "--drop-verse-numbers"]);
    assert_contains(lab.stored_passages("kept")[0]["text"].as_str().unwrap(), "2 A family left.");
    assert_eq!(
        lab.stored_passages("dropped")[0]["text"],
        "There was a famine.\nA family left.\nThe father died."
    );
    let details: CorpusDetails = lab.serve().get("corpora/2");
    assert_eq!(details.imports[0].counts.digits, 0);
    assert!(details.imports[0].changes.iter().any(|change| change.description.ends_with("(digits removed)")));
}

#[test]
fn a_folder_of_mixed_files_and_a_book_by_number() {
    let mirror = MockMirror::start();
    let lab = mirror.lab();
    std::fs::create_dir(lab.path("texts")).unwrap();
    lab.write("texts/a.csv", "Layout;Text\r\nverse;\"one\r\ntwo\"\r\n");
    lab.write("texts/cover.png", "not text");
    assert_contains(
        &lab.error(&[
            "corpus",
            "add",
            "texts/a.csv",
            &format!("gutenberg:{}", MockMirror::MISSING),
            "--name",
            "all",
        ]),
        MockMirror::MISSING,
    );
    let (_, remarks) =
        lab.run(&["corpus", "add", "texts", "gutenberg:7", "--name", "all", "--label", "set=mine"]);
    assert_contains(&remarks, "Skipped: cover.png");

    let passages = lab.stored_passages("all");
    assert_eq!(passages[0], json!({ "text": "one\ntwo", "layout": "verse", "set": "mine" }));
    assert_eq!(passages.len(), 7);
    for passage in &passages[1..] {
        assert_eq!(
            passage["text"].as_str().unwrap().contains('\n'),
            passage["layout"] == "verse",
            "{passage}"
        );
    }
}

#[test]
fn the_study_corpus_is_built_by_one_command_or_as_a_job() {
    let mirror = MockMirror::start();
    let lab = mirror.lab();
    lab.run(&["corpus", "build", "--name", "command"]);
    let server = lab.serve();
    server.act(Action::Start(Task::BuildCorpus("job".into())));
    assert_eq!(server.wait_for_jobs().jobs[0].state, JobState::Done);

    let passages = lab.stored_passages("command");
    assert_eq!(passages, lab.stored_passages("job"));
    for (set, layout) in
        ["discovery", "confirmation"].into_iter().flat_map(|set| [(set, "prose"), (set, "verse")])
    {
        assert!(
            passages.iter().any(|passage| passage["set"] == set && passage["layout"] == layout),
            "{set} {layout}"
        );
    }
}

#[test]
fn a_long_record_is_never_cut_unasked() {
    let lab = TempLab::new();
    lab.add_corpus("long", &["many words ".repeat(20_000)]);
    assert_eq!(lab.stored_passages("long").len(), 1);
}

#[test]
fn relabelling_and_deleting_touch_only_what_matches() {
    let lab = TempLab::new();
    lab.run(&["capture", &passages_file()]);
    lab.run(&["lens", "read", "passages"]);
    let mut expected = lab.stored_passages("passages");
    lab.add_corpus("copy", &[expected[1]["text"].as_str().unwrap()]);

    assert_eq!(
        lab.json(&["corpus", "relabel", "passages", "--search", "KETTLE", "short=TRUE"])["passages"],
        1
    );
    expected[1]["short"] = true.into();
    assert_eq!(lab.stored_passages("passages"), expected);
    assert_eq!(lab.run(&["corpus", "delete", "passages", "--where", "short=true"]).0, "Deleted 1 passage.\n");
    expected.remove(1);
    assert_eq!(lab.stored_passages("passages"), expected);

    lab.run(&["corpus", "delete", "passages"]);
    assert_eq!(lab.run(&["corpus", "list"]).0, "copy: 1 passage, 1 captured, 0 rejected\n");
    let files =
        || ["lab/segments", "lab/lenses"].map(|folder| std::fs::read_dir(lab.path(folder)).unwrap().count());
    assert_eq!(files(), [1, 1]);
    lab.run(&["corpus", "delete", "copy"]);
    assert_eq!(files(), [0, 0]);
}
