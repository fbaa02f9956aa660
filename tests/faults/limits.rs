//! Input that is too large or too deep, under a cap on memory.

use crate::support::{TempLab, assert_contains};
use std::io::Write;
use std::process::Command;

/// Of data, which leaves out the program and its threads' reserved stacks.
const CAP_KILOBYTES: usize = 3 << 20;

#[test]
#[cfg(target_os = "linux")]
fn a_command_refuses_it_with_a_sentence() {
    let lab = TempLab::with_one_passage();
    let deep = format!("{}{}", "[".repeat(2_000_000), "]".repeat(2_000_000));
    lab.write("deep.jsonl", format!("{{\"text\": \"a\", \"more\": {deep}}}"));
    lab.write("deep-routing.jsonl", format!("{{\"choices\": {deep}}}"));
    lab.write("deep.md", format!("{} a", ">".repeat(2_000_000)));
    // Sparse, so that it takes no room.
    for name in ["huge.txt", "huge.jsonl"] {
        let mut file = std::fs::File::create(lab.path(name)).unwrap();
        file.write_all(b"{\"text\": \"").unwrap();
        file.set_len(50 << 30).unwrap();
    }
    for line in [
        "corpus add deep.jsonl --name a",
        "corpus add huge.txt --name a",
        "corpus build huge.jsonl --name a",
        "capture huge.jsonl",
        "import deep-routing.jsonl",
        "import huge.jsonl",
        "report rerun deep.jsonl",
        "report rerun huge.jsonl",
        "lens add huge.txt",
        "story set huge.txt",
        "story set deep.md",
    ] {
        let own = lab.command_line(line);
        let mut capped = Command::new("sh");
        capped
            .args(["-c", &format!("ulimit -d {CAP_KILOBYTES} && exec \"$@\""), "sh"])
            .arg(own.get_program())
            .args(own.get_args());
        let output = capped.current_dir(lab.path("")).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(
            output.status.code() == Some(1) && said.len() < 600 && !said.contains("memory"),
            "{line}: {said:.600}"
        );
    }
}

#[test]
fn the_server_refuses_it_and_goes_on() {
    let lab = TempLab::with_one_passage();
    let server = lab.serve();
    let post = |body: String| {
        server.request("api/actions", &[("Content-Type", "application/json")], Some(body.as_bytes()))
    };
    let deep = format!("{}{}", "[".repeat(1_000_000), "]".repeat(1_000_000));
    for (body, reason) in [
        (format!("{{\"paste\": {{\"text\": \"{}\"}}}}", "a ".repeat(4 << 20)), "the limit is"),
        (format!("{{\"paste\": {{\"text\": {deep}}}}}"), "not understood"),
        (format!("{{\"preview_story\": \"{}\"}}", "a".repeat(4 << 20)), "at most"),
        (
            format!("{{\"save_group\": {{\"name\": \"a\", \"experts\": [\"{}\"]}}}}", "L".repeat(4 << 20)),
            "not an expert id",
        ),
    ] {
        let reply = post(body);
        assert!(reply.status == 400 && reply.body.len() < 1000, "{:.1000}", reply.text());
        assert_contains(&reply.text(), reason);
    }
    // Within the limit, depth is no trouble.
    assert_eq!(
        post(format!("{{\"preview_story\": \"{} {}\"}}", ">".repeat(200_000), "![[*".repeat(100_000))).status,
        200
    );
    assert_eq!(server.overview().corpora.len(), 1);
}
