//! A lab of each format version, which every later release must open whole. None is ever made again.

use crate::support::{MockHub, Recorded, Storage, TempLab, fixture, laid_out, passages, read_json};
use routescope_shared::api::Action;
use routescope_shared::job::Task;
use serde_json::{Map, Value, json};

const PATHS: [&str; 20] = [
    "overview",
    "corpora/1",
    "corpora/1/passages",
    "corpora/1/totals",
    "corpora/1/experts/L1e2",
    "corpora/2",
    "corpora/2/totals",
    "passages/1",
    "passages/1~L1e2",
    "passages/13",
    "reports",
    "reports/2",
    "claims",
    "story",
    "decks/1",
    "catalogs/1",
    "catalogs/1/specimens/L1N5+1",
    "captures/KEY/0",
    "captures/KEY/sensitivity",
    "captures/KEY/lens/jacobian/0",
];

fn answers(lab: &TempLab) -> Map<String, Value> {
    let server = lab.serve_with(&["--read-only", "--private"]);
    let key = server.capture_of(1).key;
    let get = |path: &str| {
        let (status, answer) = server.json(&format!("api/{}", path.replace("KEY", &key)), None);
        assert_eq!(status, 200, "{path}: {answer}");
        (path.into(), answer)
    };
    PATHS.into_iter().map(get).collect()
}

/// A later release may add fields, and round differently.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            fields.iter().for_each(|(key, own)| assert_holds(&now[key], own, &format!("{place}/{key}")))
        }
        (Value::Array(now), Value::Array(then)) if now.len() == then.len() => {
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, place))
        }
        (Value::Number(now), Value::Number(then)) => {
            let [now, then] = [now, then].map(|own| own.as_f64().unwrap());
            assert!((now - then).abs() <= 1e-5 * then.abs(), "{place}: {now} was {then}")
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[test]
fn a_lab_of_format_1_opens_whole() {
    let lab = TempLab::with_model(MockHub::MODEL);
    lab.copy_folder(fixture("lab-1/lab"), "lab");
    lab.ask("check --repair");
    assert_holds(&answers(&lab).into(), &read_json(fixture("lab-1/answers.json")), "");
    assert_eq!(lab.ask("merge")["new"], 0);
    lab.ask_each(&[
        "report export 2 report",
        "corpus relabel made kind=old",
        "publish site",
        "deck export 1 talk --private",
    ]);
}

#[test]
#[ignore = "writes the fixture of a new format version, to the folder that FIXTURE names"]
fn write_a_lab_of_this_format() {
    let (hub, folder) = (MockHub::start(Storage::Working), std::env::var("FIXTURE").unwrap());
    let mut lab = hub.lab(&format!("{}@refs/pr/1", MockHub::MODEL));
    lab.add_passages("made", &passages("made", 3, |side, words| laid_out(side, words[..7].into())));
    lab.ask_each(&[
        "specimens scan L1N5+1 L0N3+1,L1N5-1",
        "specimens settings --reply-tokens 4",
        "specimens test L1N5+1",
        "specimens show L1N5+1",
    ]);
    lab.model = MockHub::MODEL.into();
    lab.write_lines(
        "served.jsonl",
        &[Recorded::random(9, [3, 12, 3], 1).vllm(), json!({ "choices": [{ "routed_experts": "" }] })],
    );
    lab.partial_import(&["served.jsonl"]);
    lab.json(&["lens", "add", &fixture("reference/lens.pt")]);
    lab.ask_each(&[
        "corpus public made --where religious=true",
        "discover made --top 2 --save found",
        "experiment ablation made --group L1e2 --controls 1",
        "capture made --ablate L1e2 --shard 1/1",
        "deck draft 2",
    ]);
    lab.publish_claim("It is a fixture.", "2", "So it is.");
    lab.set_story("# A fixture\n\n![](?page=claims&claim=1)");
    let server = lab.serve();
    for kind in ["jacobian", "sensitivity"] {
        server.act(Action::Start(Task::Read(1.into(), kind.parse().unwrap())));
    }
    server.wait_for_jobs();
    drop(server);
    lab.ask(&format!("backup {folder}/lab"));
    std::fs::write(format!("{folder}/answers.json"), Value::from(answers(&lab)).to_string()).unwrap();
}
