use super::*;
use routescope_corpus::{kjv, scripture::version_of};
use routescope_shared::import::Format;

#[test]
fn every_style_of_numbering_gives_the_same_verses() {
    let [a, b, c] =
        ["The 2 boats came in.", "They held 3 nets, and 1,000 fish;", "all were sold on day 4 of the fair."];
    for text in [
        format!("John 21:1 {a}\nJohn 21:2 {b}\nJohn 21:3 {c}"),
        format!("Jn. 21:1\t{a}\r\n\r\nJn. 21:2\t{b}\r\n\r\nJn. 21:3\t{c}\r\n"),
        format!("John\u{a0}21:1\u{a0}{a}\nJohn\u{a0}21:2\u{a0}{b}\nJohn\u{a0}21:3\u{a0}{c}"),
        format!("JOHN\n\n21:1 {a}\n21:2 {b}\n21:3 {c}"),
        format!("The Gospel According to Saint John\n\n21:1 {a} 21:2\n{b}\n\n21:3 {c}"),
        format!("John\nChapter 21\n1. {a}\n2. {b}\n3. {c}"),
        format!("John 21\n1 {a}\n2 {b}\n3 {c}"),
        format!("John 21:1-3\n\n1\u{a0}{a} 2\u{a0}{b} 3\u{a0}{c}"),
        format!("John 21\n21 {a} 2 {b} 3 {c}"),
        format!("John 21\n1{a} 2{b} 3{c}"),
        format!("John 21\n¹{a} ²{b} ³ {c}"),
        format!("# John 21\n[1] {a} [2] {b} [3] {c}"),
        format!("John 21\n{a} 2 {b} 3 {c}"),
    ] {
        let import = read("paste", &text);
        assert_eq!(
            (import.format, labels(&import, "ref")),
            (Format::Scripture, vec!["John 21:1–3".into()]),
            "{text}"
        );
        assert_eq!(
            verses(&import.passages[0]),
            [format!("1={a}"), format!("2={b}"), format!("3={c}")],
            "{text}"
        );
        assert!(text.replace('\r', "").contains(texts(&import)[0]), "{text}");
        let bare = try_read("paste", &text, &dropping_numbers()).unwrap();
        assert_eq!(routescope_shared::spacing::flow(texts(&bare)[0]), [a, b, c].join(" "), "{text}");
        assert!(change(&bare, "Dropped verse numbers (digits removed)").count >= 2);
    }
}

#[test]
fn headings_names_and_labels_give_the_reference_and_version() {
    let body = "1-3 Rain fell.\nIt kept on.\n\n4 It stopped.";
    let labelled = [("Ref".into(), "ps 23".into()), ("version".into(), "MSG".into())].into();
    for import in [
        read("paste", &format!("Psalm 23 (MSG)\n{body}")),
        read("paste", &format!("Psalm 23\nThe Message (MSG)\n\n{body}")),
        read("copies/Psalm 23 MSG.txt", body),
        try_read("paste", body, &ImportOptions { labels: labelled, ..Default::default() }).unwrap(),
    ] {
        assert_eq!(
            [labels(&import, "title"), labels(&import, "ref")],
            [["Psalms 23:1–4 (MSG)"], ["Psalms 23:1–4"]]
        );
        assert_eq!(verses(&import.passages[0]), ["1–3=Rain fell.\nIt kept on.", "4=It stopped."]);
    }
}

#[test]
fn chapters_part_and_long_ones_are_cut_between_verses() {
    let chapter = |book: &str, chapter| -> String {
        let line = |(number, words)| format!("{book} {chapter}:{number} {words}\n");
        kjv::verses(book, chapter, 1..=200).into_iter().map(line).collect()
    };
    let text = [chapter("Psalms", 117), chapter("Psalms", 119), chapter("1 John", 1)].concat();
    let import = read("bible.txt", &text);
    assert!(texts(&import).join("\n") + "\n" == text && import.passages.len() > 10);
    for passage in try_read("bible.txt", &text, &dropping_numbers()).unwrap().passages {
        let original = kjv::passage(&passage.label("ref").unwrap().parse().unwrap()).unwrap();
        assert_eq!((&passage.text, passage.verses()), (&original.text, original.verses()));
    }
}

#[test]
fn a_wrapped_word_before_a_number_is_not_a_book() {
    let import =
        try_read("a.txt", "Ruth\n\n4:1 He had a\nson. 4:2 And then\nJohn. 4:3 No more.", &dropping_numbers())
            .unwrap();
    assert_eq!(texts(&import), ["He had a\nson. And then\nJohn. No more."]);
}

#[test]
fn an_unknown_book_gets_no_reference() {
    let import = read("a.txt", "Ruth\n\n4:1 A.\n4:2 B.\n4:3 C.\n\nOdes\n\n1:1 D.\n1:2 E.");
    assert_eq!(labels(&import, "ref"), ["Ruth 4:1–3", ""]);
    let import = read("a.txt", "Tobit 1:1 A.\nTobit 1:2 B.\nTobit 1:3 C.");
    assert_eq!((labels(&import, "title"), verses(&import.passages[0]).len()), (vec!["Tobit 1".into()], 3));
}

#[test]
fn other_numbered_text_is_not_scripture() {
    for text in [
        "Mark\n\nI owe 2 pounds.",
        "10:15 Tea\n10:16 Post\n10:17 Train",
        "Rain.[1] Sun.[2] Fog.[3] End.",
        "1) a\n2) b\n3) c",
        "John 3:16 is often quoted.\n\nThis essay asks why.",
    ] {
        assert_eq!(read("a.txt", text).format, Format::Text, "{text}");
    }
    let options = ImportOptions { format: Some(Format::Scripture), ..Default::default() };
    assert!(try_read("a.txt", "No numbers.", &options).unwrap_err().contains("it has no verse numbers"));
}

#[test]
fn a_pasted_copy_is_unchanged_and_has_verses_only_if_they_are_clear() {
    for (text, expected) in [
        ("1 John 4:7-9\n7-8 Rain fell. 9 It stopped.\n", &["7–8=Rain fell.", "9=It stopped."][..]),
        ("7-9 Rain fell.", &["7–9=Rain fell."]),
        (" Rain fell.\n\nFor 8 days.\nIt stopped.", &["7=Rain fell.", "8=For 8 days.", "9=It stopped."]),
        ("Rain fell, 8 days of it.\nIt stopped.", &[]),
    ] {
        let copy = version_of(&"I John 4:7–9".parse().unwrap(), "Mine", text).unwrap();
        assert_eq!((&*copy.text, copy.title()), (text, "1 John 4:7–9 (Mine)".into()));
        assert_eq!(verses(&copy), expected);
    }
}
