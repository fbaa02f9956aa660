//! The limits on a text, a request and the queue.

use crate::support::{MockHub, Storage, TempLab, assert_contains, eventually};
use routescope_shared::api::Action;
use routescope_shared::job::Task;
use routescope_shared::text::MAX_TEXT_BYTES;
use serde_json::json;

#[test]
fn a_text_that_cannot_be_captured_is_refused_with_its_reason() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    let refusal = |text: String| server.try_act(Action::Paste { text }).unwrap_err();
    assert_eq!(refusal(" \n".into()), "The text is empty.");
    assert_contains(&refusal("a".repeat(MAX_TEXT_BYTES + 1)), "and the limit is 1,048,576");
    let view = server.paste(&"7".repeat(16_385));
    assert_eq!(view.capture, None);
    assert_eq!(view.rejection.unwrap(), "the passage has 16,385 tokens, and the limit is 16,384");
}

#[cfg(target_os = "linux")]
#[test]
fn the_longest_passage_needs_far_less_memory_than_its_attention_scores() {
    const TOKENS: usize = 16_384;
    let lab = TempLab::with_one_passage().env("RAYON_NUM_THREADS", "2");
    let server = lab.serve();
    assert_eq!(server.paste(&"7".repeat(TOKENS)).capture.unwrap().tokens.len(), TOKENS);
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.process_id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let peak_bytes = 1024 * peak.trim_end_matches("kB").trim().parse::<usize>().unwrap();
    let one_heads_scores = TOKENS * TOKENS * size_of::<f32>();
    assert!(peak_bytes < one_heads_scores / 4, "{peak}");
}

#[test]
fn a_body_is_refused_before_it_is_sent_and_the_queue_has_a_limit() {
    const TOKEN: &str = "an-editors-own-token";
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
    for (token, bytes, status) in [("", 9, 401), (&server.token_of("viewer"), 9, 403), (TOKEN, 1 << 30, 400)]
    {
        assert_eq!(server.status_of(&post(token, bytes)), status);
    }

    server.token = Some(TOKEN.into());
    let start = |id: i64| server.try_act(Action::Start(Task::CapturePassage(id.into())));
    (1..=100).for_each(|id| _ = start(id).unwrap());
    assert_contains(&start(101).unwrap_err(), "100 jobs are waiting already");
    server.act(Action::Cancel(50));
    start(101).unwrap();

    let paste = || server.json("api/actions", Some(json!({ "paste": { "text": "One more." } }))).0;
    let mut uploads = Vec::new();
    eventually("the uploads to fill up", || {
        uploads.push(server.send_head(&post(TOKEN, 9)));
        (paste() == 503).then_some(())
    });
    assert_eq!(server.json("api/overview", None).0, 200);
    drop(uploads);
    eventually("room for an upload", || (paste() != 503).then_some(()));
}
