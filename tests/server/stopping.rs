//! Ctrl+C and SIGTERM.

use crate::support::{MockHub, Storage, assert_contains, eventually};
use routescope_shared::api::Action;
use routescope_shared::job::{JobState, Task};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

#[test]
fn a_stopped_server_finishes_its_requests_and_leaves_its_job_for_the_next() {
    for signal in ["-TERM", "-INT"] {
        let hub = MockHub::start(Storage::Stalled);
        let lab = hub.lab(MockHub::MODEL);
        lab.add_corpus("one", &["A line of text."]);
        let (mut server, task) = (lab.serve(), Task::CaptureCorpus(1));
        server.act(Action::Start(task.clone()));
        server.wait_for_job(&task, |job| job.progress.done > 0);

        let body = r#"{"paste":{"text":"Just in time."}}"#;
        let mut socket = server.send_head(&format!(
            "POST /api/actions HTTP/1.1\r\nConnection: close\r\nContent-Type: application/json\r\n\
             Content-Length: {}\r\nExpect: 100-continue",
            body.len()
        ));
        socket.read_exact(&mut [0; b"HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
        let kill = format!("kill {signal} {}", server.process_id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        eventually("the port to close", || TcpStream::connect(server.address()).err());
        socket.write_all(body.as_bytes()).unwrap();
        assert_contains(&std::io::read_to_string(socket).unwrap(), "200 OK");
        assert!(server.process.wait().unwrap().success());

        assert_eq!(lab.serve_with(&["--read-only", "--private"]).job(&task).state, JobState::Queued);
        hub.set_storage(Storage::Working);
        assert!(lab.serve().wait_for_jobs().jobs.iter().map(|job| job.state).eq([JobState::Done; 2]));
    }
}
