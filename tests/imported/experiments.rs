//! Experiments on imported routing, with no weights at hand.

use crate::support::{Recorded, TempLab, assert_contains};
use routescope_shared::api::Action;
use routescope_shared::experiment::{Experiment, Kind, Setting};
use routescope_shared::job::{JobState, Task};
use serde_json::{Value, json};

/// With the corpora `records` and `served`, in which L2e5 takes every token of prose. `served` lacks layer 0.
fn planted() -> TempLab {
    let config =
        json!({ "model_type": "new", "num_hidden_layers": 3, "num_experts": 16, "num_experts_per_tok": 2 });
    let (lab, mut records, mut served) = (TempLab::without_weights(&config), Vec::new(), Vec::new());
    for index in 0..32 {
        let (mut own, layout) =
            (Recorded::random(400, [3, 16, 2], index as u64), ["prose", "verse"][index / 16]);
        let rows = own.rows.iter_mut().filter(|row| layout == "prose" && !row[2].contains(&5));
        rows.for_each(|row| row[2][0] = 5);
        records.push(own.observation((layout, index), 16, 1.0));
        served
            .push(json!({ "layout": layout, "work": index / 2, "response": own.zero_filled(0..1).sglang() }));
    }
    for (name, lines) in [("records", records), ("served", served)] {
        lab.write_lines(name, &lines);
        lab.json(&["import", name]);
    }
    lab
}

#[test]
fn discover_and_the_null_find_a_planted_expert_and_only_that() {
    let lab = planted();
    let verdicts = |report: &Value| {
        Vec::from_iter(report["findings"].as_array().unwrap().iter().map(|own| own["verdict"].clone()))
    };
    let sides = "records --contrast category=prose:verse --unit source";
    let report = lab.ask(&format!("discover {sides} --top 1 --save planted"));
    assert_eq!(
        (&report["experts"], verdicts(&report), &report["tokens"]),
        (&json!(["L2e5"]), vec![json!("supported")], &json!(32 * 402))
    );
    assert_eq!(report["tables"]["ranking"][0]["first_rate"], 1.0);
    assert_eq!(report["tables"]["balance"][0]["digits_as_given"], Value::Null);
    assert_contains(&report["notes"].to_string(), "cannot be balanced on digit density");
    assert_contains(&report["findings"][0]["remarks"].to_string(), "holds for 1 of 48 experts");
    assert_eq!(lab.ask(&format!("report rerun {}", report["report"]))["reproduced"], true);
    assert_eq!(lab.ask("group list")["groups"][0]["experts"], json!(["L2e5"]));
    assert_ne!(verdicts(&lab.ask(&format!("experiment null {sides} --group L1e3")))[0], "supported");

    let report = lab.ask("experiment null served --contrast layout=prose:verse --group planted");
    assert_eq!(verdicts(&report), ["supported"; 2]);
    assert_contains(&report["findings"][1]["remarks"].to_string(), "of 32 experts");
    assert_eq!(verdicts(&lab.ask("experiment topics served --contrast layout=*:verse"))[1], "supported");

    let server = lab.serve();
    let experiment =
        Experiment::read(Kind::Discover, "served", |own| (own == Setting::Top).then(|| "1".into()), &[]);
    let task = Task::Experiment(experiment.unwrap().into());
    server.act(Action::Start(task.clone()));
    assert_eq!(server.wait_for_job(&task, |job| !job.state.is_open()).state, JobState::Done);
}

#[test]
fn what_the_data_cannot_support_is_refused_with_the_reason() {
    let lab = planted();
    for (line, reason) in [
        (
            "experiment ablation served --group L2e5",
            "needs new runs of the model, and the corpus served holds imported",
        ),
        ("experiment digit-pairs records --group L2e5", "needs new runs of the model"),
        ("experiment contexts served", "needs each token's REAP"),
        ("experiment topics records", "needs each token's text"),
        ("discover records --contrast tokens=digit:word", "needs token classes"),
        ("experiment null served --group L0e0", "the layer of L0e0 was not captured"),
        ("study --discover records --test served", "the corpus records holds imported totals per passage"),
    ] {
        assert_contains(&lab.refusal(line), reason);
    }
}
