use super::*;
use routescope_corpus::kjv;
use routescope_shared::align::by_verse;
use routescope_shared::import::Format;

const LINE: &str = r#"{"ref": "ps 23", "genre": "psalm", "layout": {"Plain": "prose"}, "versions": {
    "Lined": [{"n": 1, "text": "One."}, {"n": "2", "text": "Two."}, {"n": 3, "text": ""}, {"N": 4, "Text": "Four."}],
    "Plain": [{"n": "1-3", "text": "One to three."}, {"n": 4, "text": "Four."}]}}"#;

#[test]
fn each_version_is_a_passage() {
    let import = read("a.jsonl", LINE);
    assert_eq!(
        (import.format, texts(&import)),
        (Format::Parallel, vec!["One.\nTwo.\nFour.", "One to three. Four."])
    );
    assert_eq!(verses(&import.passages[1]), ["1–3=One to three.", "4=Four."]);
    assert_eq!(labels(&import, "title"), ["Psalms 23:1–4 (Lined)", "Psalms 23:1–4 (Plain)"]);
    assert_eq!([labels(&import, "layout"), labels(&import, "genre")], [["verse", "prose"], ["psalm"; 2]]);
    assert_eq!(change(&import, "Left out verses without words (digits removed)").before, "verse 3");
}

#[test]
fn errors_name_the_version_and_the_verse() {
    let refused = |old, new, cause| assert_refused("a.jsonl", &LINE.replace(old, new), cause);
    refused("1-3", "one", "line 1: version Plain: \"n\" is \"one\", not a number or a range");
    refused("1-3", "1-4", "line 1: version Plain: verse 4 is repeated or out of order");
    refused("prose", "flat", "line 1: version Plain: the layout is \"flat\"");
}

#[test]
fn the_starter_paraphrases_are_digit_free_prose_that_covers_the_king_james_verses() {
    let import = read("parallel.jsonl", include_str!("../../../lab/starter/parallel.jsonl"));
    assert_eq!((import.passages.len(), &import.changes), (8, &vec![]));
    for paraphrase in import.passages {
        let original = kjv::passage(&paraphrase.label("ref").unwrap().parse().unwrap()).unwrap();
        assert_eq!(original.label("ref"), paraphrase.label("ref"));
        assert!(!paraphrase.text.contains(|c: char| c.is_numeric() || c == '\n'));
        let pairs = by_verse(&original.verses(), &paraphrase.verses());
        assert!(
            pairs.len() < original.verses().len() && pairs.iter().all(|pair| !pair.spans.contains(&None))
        );
    }
}

#[test]
fn very_many_verses_are_stored_and_cut_in_one_pass() {
    let verses: Vec<_> =
        (1..=60_000).map(|n| serde_json::json!({ "n": n, "text": "Rain came down." })).collect();
    let line = serde_json::json!({ "ref": "#1", "versions": { "Long": verses } }).to_string();
    assert_eq!(read("a.jsonl", &line).passages[0].verses().len(), 60_000);
    let options = ImportOptions { passage_characters: Some(20), ..Default::default() };
    let pieces = try_read("a.jsonl", &line, &options).unwrap().passages;
    assert!(pieces.iter().flat_map(Passage::verses).map(|verse| verse.first).eq(1..=60_000));
}
