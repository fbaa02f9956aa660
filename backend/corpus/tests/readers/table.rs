use super::*;
use routescope_shared::import::Format;

#[test]
fn tables_as_people_save_them_equal_json_lines() {
    let clean = read(
        "a.jsonl",
        r#"{"text": "Rain, then\n\"sun\"; 3 hours", "religious": true, "year": 1900} {"text": "Fog", "religious": false}"#,
    );
    let cell = "\"Rain, then\n\"\"sun\"\"; 3 hours\"";
    for (name, table) in [
        ("a.csv", format!("text,religious,year\n{cell},true,1900\nFog,false,\n")),
        ("a.csv", format!("Year;RELIGIOUS;Text;;\r\n1900;TRUE;{cell};;\r\n;;;;\r\n\r\n;FALSE;Fog;;")),
        (
            "a.csv",
            format!("Weather, by day\nSaved:,Monday\n\nreligious,text,year\nTrue,{cell},1900.0\nFalse,Fog"),
        ),
        ("a.csv", format!("religious, text, year\ntrue, {cell}, 1900\nfalse, Fog\n")),
        ("a.csv", format!("Weather\ncontent,religious,year\n{cell},true,1900\nFog,false\n")),
        ("paste", format!("text\treligious\tyear\n{cell}\ttrue\t1900\nFog\tfalse")),
    ] {
        let import = read(name, &table);
        assert_eq!((import.format, &import.passages), (Format::Table, &clean.passages), "{table}");
    }
}

#[test]
fn nothing_is_lost_without_a_record() {
    let import = read("a.tsv", "Sayings\nid\ttext\n007\t\"Go,\" she said.\n8\t\n");
    assert_eq!((texts(&import), labels(&import, "id")), (vec!["\"Go,\" she said."], vec!["007".into()]));
    assert_eq!(change(&import, "Left out rows above the header").before, "Sayings");
    assert_eq!(change(&import, "Left out rows without text (digits removed)").count, 1);
    assert_eq!(texts(&read("a.csv", "text\nRain, then sun\n")), ["Rain, then sun"]);
}

#[test]
fn ambiguous_tables_name_the_cause() {
    let unclear = "it is unclear which of the columns [\"question\", \"answer\"] holds the text; name it with --text-column";
    assert_refused("a.csv", "Question;Answer\nWhy, then?;Because.", unclear);
    assert_refused("a.csv", "id,text\n\n1,Rain, then sun", "line 3 has 3 cells and the header has 2");
    assert_refused(
        "a.csv",
        "id,text\n1,\"Go,\" she said",
        "line 2 has a cell that opens with a quotation mark",
    );
    assert_refused(
        "a.csv",
        "id,text\n1,a\n2,\"open\n3,b",
        "line 3 has a cell that opens with a quotation mark",
    );
    assert_refused("a.csv", "id,text\n1,", "no row has text in the column \"text\"");
    assert_refused("a.csv", "text,Text\na,b", "two columns are named \"text\"");
    let options = ImportOptions { text_column: Some("ANSWER".into()), ..Default::default() };
    assert_eq!(texts(&try_read("a.csv", "Question;Answer\nWhy?;Because.", &options).unwrap()), ["Because."]);
}

#[test]
fn any_cells_survive_any_delimiter() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..60 {
        let mut cell = || {
            (0..6)
                .map(|_| rng.choice(['a', ',', ';', '\t', '"', '\n', ' ', '水']).unwrap())
                .chain(['z'])
                .collect()
        };
        let cells: [String; 3] = std::array::from_fn(|_| cell());
        let mut writer =
            csv::WriterBuilder::new().delimiter(rng.choice(*b",;\t").unwrap()).from_writer(Vec::new());
        writer.write_record(["id", "text"]).unwrap();
        cells.iter().for_each(|cell| writer.write_record(["1", cell]).unwrap());
        assert_eq!(texts(&read("a.csv", &String::from_utf8(writer.into_inner().unwrap()).unwrap())), cells);
    }
}

#[test]
fn a_very_wide_table_is_read_in_one_pass() {
    let header: String = (0..100_000).map(|column| format!(",c{column}")).collect();
    let import = read("a.csv", &format!("text{header}\nRain{}", ",1".repeat(100_000)));
    assert_eq!(import.passages[0].labels.len(), 100_000);
}
