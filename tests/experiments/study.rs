//! The whole study on the starter lab, and the experiments that need its labels.

use super::number;
use crate::support::TempLab;
use serde_json::Value;

#[test]
fn one_command_runs_every_experiment_as_a_demonstration() {
    let lab = TempLab::new();
    let study = lab.ask("study");
    let reports = study["reports"].as_array().unwrap();
    let kinds = Vec::from_iter(reports.iter().map(|report| report["kind"].as_str().unwrap())).join(" ");
    assert_eq!(
        kinds,
        "discover discover ablation contexts null topics factorial secular-factorial lens digit-pairs \
         digit-pairs follows"
    );
    assert!(
        reports
            .iter()
            .all(|own| own["is_demonstration"] == true && own["tables"]["balance"][0]["works"].is_u64())
    );
    assert_eq!((&lab.ask("study --cost")["tokens"], lab.ask("study")), (&0.into(), study.clone()));
    assert_eq!(lab.ask("claim list")["claims"], Value::Array(Vec::new()));

    let names = |report: &Value| {
        Vec::from_iter(
            report["findings"]
                .as_array()
                .unwrap()
                .iter()
                .map(|own| own["name"].as_str().unwrap().to_string()),
        )
    };
    assert_eq!(names(&reports[11]), ["Selectivity", "Sensitivity to layout", "Causal importance"]);
    assert_eq!(reports[11]["findings"][2]["estimate"], reports[2]["findings"][0]["estimate"]);
    assert_eq!((names(&reports[5]).len(), &*names(&reports[5])[4]), (10, "Lucifer, at the name"));

    // Every firing of the dump is one of the capture's, and its text is the passage's.
    let (captures, firings) = (lab.export("starter-discovery", &[]), lab.table(&reports[3], "firings"));
    let texts = lab.stored_passages("starter-discovery");
    assert!(firings.len() > 500);
    for row in firings {
        let (passage, token) = (number(&row, "Passage") as usize - 1, number(&row, "Token") as usize);
        let id: routescope_shared::ids::ExpertId = row["Expert"].parse().unwrap();
        assert!(
            captures.records[passage].routing.experts[token * 9 + 3 * usize::from(id.layer)..][..3]
                .contains(&id.expert)
        );
        assert!(texts[passage]["text"].as_str().unwrap().contains(row["After"].trim_start_matches('\'')));
        assert_eq!(texts[passage]["tradition"], row["Side"]);
    }
}

#[test]
fn the_lens_experiment_ends_in_the_models_own_loss() {
    let lab = TempLab::with_works();
    let report = lab.ask("experiment lens first");
    let rows = report["tables"]["by-density"].as_array().unwrap();
    let last =
        rows.iter().find(|row| row["layer"] == "2" && row["series"] == "no digits (12 works)").unwrap();
    let captures = lab.export("first", &[]);
    let of_work = |work: &[routescope_shared::capture::Record]| {
        let losses =
            Vec::from_iter(work.iter().flat_map(|record| &record.nll[1..]).map(|&loss| f64::from(loss)));
        losses.iter().sum::<f64>() / losses.len() as f64 / 12.0
    };
    assert!(
        (last["estimate"].as_f64().unwrap() - captures.records.chunks(2).map(of_work).sum::<f64>()).abs()
            < 1e-9
    );
}
