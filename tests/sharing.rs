//! A server for other people and their programs: tokens, read-only and JSON.

use crate::support::{
    MockHub, Server, Storage, TempLab, assert_contains, files_in, manual_block, passages_file,
};
use routescope_shared::job::{JobState, Task};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

const TOKEN: &str = "an-editors-own-token";

fn paste(server: &Server) -> (u16, Value) {
    server.json("api/actions", Some(json!({ "paste": { "text": "A line to share." } })))
}

fn captured_lab() -> TempLab {
    let lab = TempLab::new();
    lab.run(&["capture", &passages_file()]);
    lab
}

#[test]
fn a_shared_server_makes_tokens_and_tells_editors_from_viewers() {
    let lab = captured_lab();
    let mut tokens = Vec::new();
    for options in [["--host", "0.0.0.0"], ["--public-url", "https://Lab.example/Scope"], ["--token", TOKEN]]
    {
        let mut server = lab.serve_with(&options);
        let [editor, viewer] = ["editor", "viewer"].map(|role| server.token_of(role));
        for token in [None, Some(editor[1..].into()), Some(format!("{editor}0"))] {
            server.token = token;
            for path in [
                "api/overview",
                "api/passages/1",
                "api/reports/1/report.zip",
                "%61pi/overview",
                "api/sign-in",
            ] {
                assert_eq!(server.json(path, None).0, 401, "{options:?} {path}");
            }
            assert_eq!(paste(&server).0, 401);
            assert_eq!(server.json("health", None), (200, json!({ "status": "ok" })));
        }
        server.token = Some(viewer.clone());
        assert_eq!(server.json("api/overview", None).1["role"], "viewer");
        assert_eq!(paste(&server), (403, json!({ "error": "That needs an editor's link." })));
        server.token = Some(editor.clone());
        assert_eq!(paste(&server).0, 200);
        server.token = Some(viewer.clone());
        assert_contains(&server.wait_for_jobs().jobs[0].title, "A line to share");
        tokens.extend([editor, viewer]);
    }
    assert_eq!(tokens[4], TOKEN);
    assert!(
        tokens
            .iter()
            .all(|token| token.len() >= 16 && tokens.iter().filter(|own| *own == token).count() == 1)
    );
    assert_contains(&lab.error(&["serve", "--token", "short"]), "at least 16 characters");
    assert_contains(&lab.error(&["serve", "--token", TOKEN, "--viewer-token", TOKEN]), "different tokens");
}

#[test]
fn signing_in_gives_a_cookie_that_other_sites_cannot_use() {
    let lab = captured_lab();
    let mut server = lab.serve_with(&["--public-url", "https://Lab.example/Scope", "--token", TOKEN]);
    assert_eq!(server.announced["editor_link"], format!("https://lab.example/Scope/#token={TOKEN}"));
    server.token = Some(TOKEN.into());
    let reply = server.request("api/sign-in", &[("Content-Type", "application/json")], Some(b""));
    let (cookie, rules) = reply.headers["set-cookie"].to_str().unwrap().split_once("; ").unwrap();
    assert_eq!(rules, "HttpOnly; SameSite=Strict; Secure");
    server.token = None;
    for (origin, status) in
        [("https://lab.example", 200), ("https://lab.exam", 403), ("https://other.example", 403)]
    {
        assert_eq!(
            server.request("api/overview", &[("Cookie", cookie), ("Origin", origin)], None).status,
            status
        );
    }
}

fn contents(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    // A reader of a logged database makes an index of the log, and an empty log.
    files_in(folder)
        .into_iter()
        .filter(|(name, bytes)| !bytes.is_empty() && name != "lab.sqlite-shm")
        .collect()
}

#[test]
fn a_read_only_server_loads_no_model_starts_no_job_and_changes_nothing() {
    let hub = MockHub::start(Storage::Working);
    let lab = hub.lab(MockHub::MODEL);
    assert_eq!(lab.error(&["serve", "--port", "0", "--read-only"]), "There is no lab in lab.");
    lab.run(&["capture", &passages_file()]);
    routescope_lab::Lab::open(&lab.path("lab")).unwrap().enqueue(MockHub::MODEL, &Task::Starter).unwrap();
    std::fs::remove_dir_all(lab.path("hub-home")).unwrap();
    hub.take_requests();
    let before = contents(&lab.path("lab"));

    let mut server = lab.serve_with(&["--read-only", "--private", "--token", TOKEN]);
    server.token = Some(TOKEN.into());
    assert_eq!(paste(&server), (403, json!({ "error": "This server is read-only." })));
    for path in
        ["passages/1", "corpora/1/totals", "corpora/1/experts/L0e1", "groups/L0e1/rates", "reports", "claims"]
    {
        assert_eq!(server.json(&format!("api/{path}"), None).0, 200, "{path}");
    }
    assert_eq!(server.job(&Task::Starter).state, JobState::Queued);
    assert!(server.announced["editor_link"].is_null() && hub.take_requests().is_empty());
    assert!(contents(&lab.path("lab")) == before);

    // It takes no lock, and shows what others add.
    let working = lab.serve();
    working.wait_for_jobs();
    assert_eq!(server.overview().corpora, working.overview().corpora);
}

#[test]
fn the_api_speaks_json() {
    let lab = TempLab::new();
    let record = lab.export(&passages_file(), &[]).records.remove(1);
    let server = lab.serve();
    let get = |path: &str| server.json(&format!("api/{path}"), None).1;
    let capture = &get("passages/2")["capture"];
    let routing = get(&format!("captures/{}/0", capture["key"].as_str().unwrap()));
    assert_eq!(
        (&capture["tokens"], &routing["experts"]),
        (&json!(record.tokens), &json!(record.routing.experts))
    );
    let norms: Vec<f32> = serde_json::from_value(routing["norms"].clone()).unwrap();
    assert!(norms.iter().zip(&record.routing.norms).all(|(got, wanted)| (got / wanted - 1.0).abs() < 0.005));

    let act = |action: Value| server.json("api/actions", Some(action));
    assert_eq!(
        act(json!({ "save_group": { "name": "pair", "experts": ["L0e1", "L2e3"] } })),
        (200, json!("done"))
    );
    assert_eq!(act(json!({ "start": { "capture_corpus": 1 } })).0, 200);
    let id = paste(&server).1["passage"].clone();
    server.wait_for_jobs();
    assert_eq!(get(&format!("passages/{id}"))["text"], "A line to share.");
    assert_eq!(get("overview")["groups"][0]["experts"], json!(["L0e1", "L2e3"]));
    assert_contains(act(json!({ "cancel": 1 })).1["error"].as_str().unwrap(), "already ended");
    assert_eq!(act(json!({ "delete_group": { "name": "pair" } })).0, 200);
    assert_eq!(get("overview?model=other"), json!({ "error": "This lab has no model other." }));
    assert_contains(act(json!({ "shout": 1 })).1["error"].as_str().unwrap(), "unknown variant `shout`");
}

#[test]
#[ignore = "needs PYTHON, with NumPy and pandas"]
fn the_manuals_python_example_loads_what_an_export_has() {
    let lab = TempLab::new();
    let records = lab.export(&passages_file(), &[]).records;
    let server = lab.serve_with(&["--token", TOKEN]);
    let totals = "print(json.dumps([len(firings), int(firings.expert.sum()), float(firings.reap.sum())]))";
    let script = manual_block("api.md", "python").replace("http://127.0.0.1:8080/", &server.url) + totals;
    let mut python = Command::new(std::env::var("PYTHON").unwrap());
    let output = python
        .args(["-c", &script])
        .env("ROUTESCOPE_TOKEN", TOKEN)
        .env("no_proxy", "127.0.0.1")
        .output()
        .unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let last =
        printed.lines().last().unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&output.stderr)));
    let (rows, ids, reap): (usize, u64, f32) = serde_json::from_str(last).unwrap();

    let experts =
        Vec::from_iter(records.iter().flat_map(|own| &own.routing.experts).map(|&id| u64::from(id)));
    let wanted: f32 = records
        .iter()
        .flat_map(|own| own.routing.gates.iter().zip(&own.routing.norms))
        .map(|(a, b)| a * b)
        .sum();
    assert!((rows, ids) == (experts.len(), experts.iter().sum()) && (reap / wanted - 1.0).abs() < 1e-3);
}
