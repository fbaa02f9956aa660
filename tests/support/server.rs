//! A running `routescope serve`, and a client of its API.

use super::{TempLab, eventually};
use routescope_shared::api::{Action, CaptureHeader, Outcome, Overview, PassageId, PassageView};
use routescope_shared::corpus::CorpusSummary;
use routescope_shared::job::{Job, Task};
use routescope_shared::wire;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use ureq::http::{HeaderMap, Request};

/// Dropping it kills the process, as a crash would. Keep its [`TempLab`] alive until then.
pub struct Server {
    /// Such as `http://127.0.0.1:40123/`.
    pub url: String,
    pub process: Child,
    /// What the command printed.
    pub announced: Value,
    /// Sent with every request.
    pub token: Option<String>,
    agent: ureq::Agent,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    /// The message, or the server's sentence about an error.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, String> {
        if self.status == 200 { Ok(wire::decode(&self.body).unwrap()) } else { Err(self.text()) }
    }
}

impl Server {
    pub(super) fn start(lab: &TempLab, options: &[&str]) -> Self {
        let log = lab.path("server.log");
        let mut command = lab.command(&[&["serve", "--port", "0", "--json"], options].concat());
        command.stdout(Stdio::piped()).stderr(std::fs::File::create(&log).unwrap());
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
        let (url, announced, token) = Default::default();
        let mut server = Self { url, announced, token, process: command.spawn().unwrap(), agent };
        let mut line = String::new();
        BufReader::new(server.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        server.announced = serde_json::from_str(&line)
            .unwrap_or_else(|_| panic!("the server did not start: {:?}", std::fs::read_to_string(log)));
        server.url = format!("http://{}/", server.address());
        server
    }

    /// A POST if there is a body, else a GET. `path` has no leading slash. It asks for the page's format
    /// unless the headers name another.
    pub fn request(&self, path: &str, headers: &[(&str, &str)], body: Option<&[u8]>) -> Reply {
        let mut request = Request::builder().uri(format!("{}{path}", self.url));
        if headers.iter().all(|(name, _)| *name != "Accept") {
            request = request.header("Accept", wire::CONTENT_TYPE);
        }
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let response = match body {
            Some(body) => self.agent.run(request.method("POST").body(body).unwrap()),
            None => self.agent.run(request.body(()).unwrap()),
        };
        let (head, mut body) = response.unwrap().into_parts();
        let body = body.with_config().limit(u64::MAX).read_to_vec().unwrap();
        Reply { status: head.status.as_u16(), headers: head.headers, body }
    }

    /// The status and the body, as a program that speaks JSON gets them. A POST if there is a body.
    #[track_caller]
    pub fn json(&self, path: &str, body: Option<Value>) -> (u16, Value) {
        let headers = [("Accept", "*/*"), ("Content-Type", "application/json; charset=utf-8")];
        let reply = self.request(path, &headers, body.map(|body| body.to_string().into_bytes()).as_deref());
        let Ok(body) = serde_json::from_slice(&reply.body) else { panic!("{path}: {}", reply.text()) };
        (reply.status, body)
    }

    /// Such as `127.0.0.1:40123`.
    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.announced["port"])
    }

    /// Sends a request's head over a plain socket, and no body.
    pub fn send_head(&self, head: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address()).unwrap();
        write!(socket, "{head}\r\nHost: localhost\r\n\r\n").unwrap();
        socket
    }

    /// The status of the reply to a head alone.
    pub fn status_of(&self, head: &str) -> u16 {
        let mut start = *b"HTTP/1.1 000";
        self.send_head(head).read_exact(&mut start).unwrap();
        String::from_utf8_lossy(&start[9..]).parse().unwrap()
    }

    /// Of `editor` or `viewer`.
    pub fn token_of(&self, role: &str) -> String {
        self.announced[format!("{role}_link")].as_str().unwrap().split_once("#token=").unwrap().1.into()
    }

    /// The message at `api/{path}`.
    #[track_caller]
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> T {
        self.request(&format!("api/{path}"), &[], None).decode().unwrap()
    }

    pub fn try_act(&self, action: Action) -> Result<Outcome, String> {
        let body = wire::encode(&action);
        self.request("api/actions", &[("Content-Type", wire::CONTENT_TYPE)], Some(&body)).decode()
    }

    #[track_caller]
    pub fn act(&self, action: Action) -> Outcome {
        self.try_act(action).unwrap()
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    pub fn overview(&self) -> Overview {
        self.get("overview")
    }

    #[track_caller]
    pub fn corpus(&self, name: &str) -> CorpusSummary {
        self.overview().corpora.into_iter().find(|corpus| corpus.name == name).expect("the corpus exists")
    }

    /// The latest job with this task.
    #[track_caller]
    pub fn job(&self, task: &Task) -> Job {
        self.overview().jobs.into_iter().rfind(|job| job.task == *task).expect("the job is listed")
    }

    #[track_caller]
    pub fn wait_for_job(&self, task: &Task, is_ready: impl Fn(&Job) -> bool) -> Job {
        eventually(&format!("the job {task:?}"), || Some(self.job(task)).filter(&is_ready))
    }

    /// Waits until no job is queued or running.
    #[track_caller]
    pub fn wait_for_jobs(&self) -> Overview {
        let is_idle = |overview: &Overview| overview.jobs.iter().all(|job| !job.state.is_open());
        eventually("the jobs to end", || Some(self.overview()).filter(is_idle))
    }

    /// Pastes a text, and waits for its job to end.
    #[track_caller]
    pub fn paste(&self, text: &str) -> PassageView {
        let Outcome::Passage(id) = self.act(Action::Paste { text: text.into() }) else {
            panic!("no passage")
        };
        self.wait_for_job(&Task::CapturePassage(id.into()), |job| !job.state.is_open());
        self.get(&format!("passages/{id}"))
    }

    #[track_caller]
    pub fn capture_of(&self, id: PassageId) -> CaptureHeader {
        self.get::<PassageView>(&format!("passages/{id}")).capture.expect("the passage is captured")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
