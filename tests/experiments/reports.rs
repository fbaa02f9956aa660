//! A report's files, and running it again.

use super::{Record, number};
use crate::support::{TempLab, assert_contains, laid_out, passages};
use parquet::file::reader::SerializedFileReader;
use parquet::record::Field;
use std::fs;

const NULL: &str = "experiment null first --group L0e1,L2e3";

#[test]
fn csv_and_parquet_hold_the_same_numbers_and_text_stays_text() {
    let (lab, mut odd) = (TempLab::new(), passages("=1+<script>", 6, laid_out));
    odd[0]["title"] = "@SUM(A1), \"quoted\"".into();
    lab.add_passages("first", &odd);
    let report = lab.ask(NULL);
    let rows: Vec<Record> = lab.table(&report, "passages");
    assert_eq!((&*rows[0]["Work"], &*rows[0]["Title"]), ("'=1+<script> 0", "'@SUM(A1), \"quoted\""));
    for name in ["passages", "findings", "equivalence", "all-experts", "balance"] {
        let file = fs::File::open(lab.path(format!("report-1/{name}.parquet"))).unwrap();
        let (typed, rows) =
            (Vec::from_iter(SerializedFileReader::new(file).unwrap()), lab.table(&report, name));
        assert!(typed.len() == rows.len() && !rows.is_empty());
        for (typed, row) in typed.into_iter().zip(rows) {
            for (column, field) in typed.unwrap().get_column_iter() {
                match field {
                    Field::Str(text) => assert_eq!(text, row[column].trim_start_matches('\'')),
                    Field::Long(count) => assert_eq!(count.to_string(), row[column]),
                    Field::Double(value) => assert_eq!(*value as f32, number(&row, column) as f32),
                    other => assert_eq!((other, &*row[column]), (&Field::Null, "")),
                }
            }
        }
    }
    for file in ["report.html", "works.svg"] {
        let text = fs::read_to_string(lab.path("report-1").join(file)).unwrap();
        assert!(text.contains("=1+&lt;script&gt;") && !text.contains("<script"));
    }
    assert_contains(&lab.refusal("report export 1 report-1"), "is not empty");
}

#[test]
fn a_manifest_reruns_in_another_lab_and_says_whether_the_result_is_the_same() {
    let (lab, other) = (TempLab::with_works(), TempLab::new());
    lab.ask("discover second --save found");
    let report = lab
        .ask("experiment follows first --group found --controls 2 --seed 7 --per-work 1 --precision exact");
    lab.table(&report, "findings");
    other.write("manifest.json", fs::read(lab.path("report-2/manifest.json")).unwrap());
    other.add_corpus("earlier", &["So that passages get other ids."]);
    assert_contains(&other.refusal("report rerun manifest.json"), "no corpus named first");
    other.add_passages("first", &passages("first", 6, laid_out));
    let again = other.ask("report rerun manifest.json");
    assert_eq!((&again["reproduced"], &again["findings"]), (&true.into(), &report["findings"]));
    other.ask("corpus relabel first layout=verse --where religious=true --where layout=prose");
    assert_eq!(other.ask("report rerun 1")["reproduced"], false);
}

#[test]
fn a_report_is_kept_once_and_says_when_it_is_outdated_replaced_or_retuned() {
    let lab = TempLab::with_works();
    assert_eq!([lab.ask(NULL), lab.ask(NULL)].map(|own| own["report"].clone()), [1, 1]);
    let shown = |id| lab.run(&["report", "show", id]).0;
    lab.ask("corpus relabel first shelf=top");
    assert!(!shown("1").contains("changed"));
    lab.add_passages("first", &passages("more", 1, laid_out));
    assert_contains(&shown("1"), "Its passages or their labels have changed");
    assert_eq!(lab.ask(NULL)["report"], 2);
    assert_contains(&shown("1"), "replaces it: report 2");
    lab.ask(&format!("{NULL} --smallest-ratio 3"));
    assert_contains(&shown("3"), "Its smallest effect was chosen after report 1");
    lab.ask("report delete 2");
    assert_eq!(lab.ask("report list")["reports"].as_array().unwrap().len(), 1);
}
