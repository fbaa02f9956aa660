//! A server for several people: tokens, read-only, JSON, limits and stopping.

use crate::support::{
    MockHub, Server, Storage, TempLab, assert_contains, eventually, files_in, manual_block, passages_file,
};
use routescope_shared::api::Action;
use routescope_shared::job::{JobState, Task};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

const TOKEN: &str = "an-editors-own-token";

fn captured_lab() -> TempLab {
    let lab = TempLab::new();
    lab.run(&["capture", &passages_file()]);
    lab
}

/// A POST if there is a body.
fn ask(server: &Server, path: &str, body: Option<Value>) -> (u16, Value) {
    let headers = [("Accept", "*/*"), ("Content-Type", "application/json; charset=utf-8")];
    let reply =
        server.request(path, &headers, body.map(|body| body.to_string()).as_deref().map(str::as_bytes));
    (reply.status, serde_json::from_slice(&reply.body).unwrap_or_else(|_| panic!("{path}: {}", reply.text())))
}

fn paste(server: &Server) -> (u16, Value) {
    ask(server, "api/actions", Some(json!({ "paste": { "text": "A line to share." } })))
}

/// The status line of the reply to a request's head, with no body sent.
fn status_of(server: &Server, head: &str) -> String {
    let mut socket =
        TcpStream::connect(server.url.trim_start_matches("http://").trim_end_matches('/')).unwrap();
    write!(socket, "{head}\r\nHost: localhost\r\n\r\n").unwrap();
    let mut start = [0; 12];
    socket.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into()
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
                assert_eq!(ask(&server, path, None).0, 401, "{options:?} {path}");
            }
            assert_eq!(paste(&server).0, 401);
            assert_eq!(ask(&server, "health", None), (200, json!({ "status": "ok" })));
        }
        server.token = Some(viewer.clone());
        assert_eq!(ask(&server, "api/overview", None).1["role"], "viewer");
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

#[test]
fn a_proxy_before_a_server_without_tokens_is_refused() {
    let lab = captured_lab();
    let server = lab.serve();
    assert_contains(
        &server.request("api/overview", &[("X-Forwarded-For", "192.0.2.1")], None).text(),
        "--public-url",
    );
    assert_eq!(status_of(&server, "GET /api/overview HTTP/1.0"), "403");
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
    let before = (contents(&lab.path("lab")), hub.take_requests()).0;

    let mut server = lab.serve_with(&["--read-only", "--private", "--token", TOKEN]);
    server.token = Some(TOKEN.into());
    assert_eq!(paste(&server), (403, json!({ "error": "This server is read-only." })));
    for path in
        ["passages/1", "corpora/1/totals", "corpora/1/experts/L0e1", "groups/L0e1/rates", "reports", "claims"]
    {
        assert_eq!(ask(&server, &format!("api/{path}"), None).0, 200, "{path}");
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
    let get = |path: &str| ask(&server, &format!("api/{path}"), None).1;
    let capture = &get("passages/2")["capture"];
    let routing = get(&format!("captures/{}/0", capture["key"].as_str().unwrap()));
    assert_eq!(
        (&capture["tokens"], &routing["experts"]),
        (&json!(record.tokens), &json!(record.routing.experts))
    );
    let norms: Vec<f32> = serde_json::from_value(routing["norms"].clone()).unwrap();
    assert!(norms.iter().zip(&record.routing.norms).all(|(got, wanted)| (got / wanted - 1.0).abs() < 0.005));

    let act = |action: Value| ask(&server, "api/actions", Some(action));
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
fn a_body_is_refused_before_it_is_sent_and_the_queue_has_a_limit() {
    let hub = MockHub::start(Storage::Stalled);
    let lab = hub.lab(MockHub::MODEL);
    lab.add_corpus("many", &Vec::from_iter((0..101).map(|number| format!("Passage {number}."))));
    let mut server = lab.serve_with(&["--token", TOKEN]);
    let post = |token: &str, bytes: usize| {
        let headers = format!(
            "Content-Type: application/json\r\nContent-Length: {bytes}\r\nAuthorization: Bearer {token}"
        );
        format!("POST /api/actions HTTP/1.1\r\n{headers}")
    };
    for (token, bytes, status) in
        [("", 9, "401"), (&server.token_of("viewer"), 9, "403"), (TOKEN, 1 << 30, "400")]
    {
        assert_eq!(status_of(&server, &post(token, bytes)), status);
    }

    server.token = Some(TOKEN.into());
    let start = |id: i64| server.try_act(Action::Start(Task::CapturePassage(id.into())));
    (1..=100).for_each(|id| _ = start(id).unwrap());
    assert_contains(&start(101).unwrap_err(), "100 jobs are waiting already");
    server.act(Action::Cancel(50));
    start(101).unwrap();

    let address = server.url.replace("http://", "").replace('/', "");
    let stall = || {
        let mut socket = TcpStream::connect(&address).unwrap();
        write!(socket, "{}\r\nHost: localhost\r\n\r\n", post(TOKEN, 9)).map(|()| socket).unwrap()
    };
    let mut uploads = Vec::new();
    eventually("the uploads to fill up", || {
        uploads.push(stall());
        (paste(&server).0 == 503).then_some(())
    });
    assert_eq!(ask(&server, "api/overview", None).0, 200);
    drop(uploads);
    eventually("room for an upload", || (paste(&server).0 != 503).then_some(()));
}

#[test]
fn a_stopped_server_finishes_its_requests_and_leaves_its_job_for_the_next() {
    for signal in ["-TERM", "-INT"] {
        let hub = MockHub::start(Storage::Stalled);
        let lab = hub.lab(MockHub::MODEL);
        lab.add_corpus("one", &["A line of text."]);
        let (mut server, task) = (lab.serve(), Task::CaptureCorpus(1));
        server.act(Action::Start(task.clone()));
        server.wait_for_job(&task, |job| job.progress.done > 0);

        let address = server.url.replace("http://", "").replace('/', "");
        let (mut socket, body) =
            (TcpStream::connect(&address).unwrap(), r#"{"paste":{"text":"Just in time."}}"#);
        let head = format!(
            "Content-Type: application/json\r\nContent-Length: {}\r\nExpect: 100-continue",
            body.len()
        );
        write!(
            socket,
            "POST /api/actions HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n{head}\r\n\r\n"
        )
        .unwrap();
        socket.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill {signal} {}", server.process.id())])
                .status()
                .unwrap()
                .success()
        );
        eventually("the port to close", || TcpStream::connect(&address).err());
        socket.write_all(body.as_bytes()).unwrap();
        assert_contains(&std::io::read_to_string(socket).unwrap(), "200 OK");
        assert!(server.process.wait().unwrap().success());

        assert_eq!(lab.serve_with(&["--read-only", "--private"]).job(&task).state, JobState::Queued);
        hub.set_storage(Storage::Working);
        assert!(lab.serve().wait_for_jobs().jobs.iter().map(|job| job.state).eq([JobState::Done; 2]));
    }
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

#[test]
fn each_shell_gets_its_completions() {
    for shell in ["bash", "fish", "zsh"] {
        assert_contains(&TempLab::new().run(&["completions", shell]).0, "public-url");
    }
}
