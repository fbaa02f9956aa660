//! A published folder: its decoded files, and a plain file server that shows it under a sub-path.

use super::TempLab;
use base64::prelude::{BASE64_STANDARD, Engine};
use routescope_shared::{site, wire};
use serde::de::DeserializeOwned;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use tiny_http::{Header, Response, Server};

/// Every file under a folder, by its relative path.
pub fn files_in(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in folder.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => files.extend(
                files_in(&entry.path()).into_iter().map(|(rest, bytes)| (format!("{name}/{rest}"), bytes)),
            ),
            false => _ = files.insert(name, std::fs::read(entry.path()).unwrap()),
        }
    }
    files
}

/// Data files are unpacked, and named without their ending.
pub struct Site(pub BTreeMap<String, Vec<u8>>);

impl Site {
    pub fn read(folder: &Path) -> Self {
        let unpacked = |(name, bytes): (String, Vec<u8>)| {
            let Some((stem, ending)) = name.strip_prefix("data/").and_then(|own| own.split_once('.')) else {
                return (name, bytes);
            };
            let packed = match ending {
                "js" => BASE64_STANDARD.decode(bytes.split(|&byte| byte == b'"').nth(1).unwrap()).unwrap(),
                _ => bytes,
            };
            let mut plain = Vec::new();
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut plain).unwrap();
            (stem.into(), plain)
        };
        Self(files_in(folder).into_iter().map(unpacked).collect())
    }

    /// Of the model that it opens with.
    pub fn find<T: DeserializeOwned>(&self, path: &str) -> Option<T> {
        let file = |model: &str, path| self.0.get(&site::file_name(site::key(model, path)));
        let overview: routescope_shared::api::Overview = wire::decode(file("", "overview").unwrap()).unwrap();
        file(&overview.model_name, path).map(|bytes| wire::decode(bytes).unwrap())
    }

    #[track_caller]
    pub fn get<T: DeserializeOwned>(&self, path: &str) -> T {
        self.find(path).unwrap_or_else(|| panic!("the site lacks {path}"))
    }
}

impl TempLab {
    /// Into the folder `site`.
    #[track_caller]
    pub fn publish(&self) -> Site {
        self.ask("publish site");
        Site::read(&self.path("site"))
    }

    pub fn set_story(&self, markdown: &str) {
        self.write("story.md", markdown);
        self.ask("story set story.md");
    }

    /// Drafted, reviewed and published.
    #[track_caller]
    pub fn publish_claim(&self, statement: &str, evidence: &str, notes: &str) -> String {
        self.json(&["claim", "add", statement, "--author", "Ada", "--evidence", evidence]);
        let id = routescope_lab::Lab::open(&self.path("lab")).unwrap().claims().unwrap()[0].id.to_string();
        self.ask(&format!("claim submit {id}"));
        self.json(&["claim", "review", &id, "accept", "--reviewer", "Grace", "--notes", notes]);
        self.ask(&format!("claim publish {id}"));
        id
    }
}

/// A request's path, with the bytes that it got or `None` for a 404.
type Served = (String, Option<usize>);

/// It compresses nothing, rewrites nothing and takes no ranges.
pub struct FileServer {
    pub url: String,
    pub log: Arc<Mutex<Vec<Served>>>,
    server: Arc<Server>,
}

impl FileServer {
    pub fn start(folder: PathBuf) -> Self {
        const PREFIX: &str = "/~ada/some%20paper/";
        let (server, log) = (Arc::new(Server::http("127.0.0.1:0").unwrap()), Arc::<Mutex<Vec<_>>>::default());
        let (listening, seen) = (server.clone(), log.clone());
        std::thread::spawn(move || {
            for request in listening.incoming_requests() {
                let path = request.url().split('?').next().unwrap().to_string();
                let file =
                    path.strip_prefix(PREFIX).map(|own| if own.is_empty() { "index.html" } else { own });
                let bytes = file.and_then(|own| std::fs::read(folder.join(own)).ok());
                let kind = match file.and_then(|own| own.rsplit('.').next()) {
                    Some("html") => "text/html",
                    Some("css") => "text/css",
                    Some("js") => "text/javascript",
                    _ => "application/octet-stream",
                };
                seen.lock().unwrap().push((path, bytes.as_ref().map(Vec::len)));
                let status = if bytes.is_some() { 200 } else { 404 };
                let response = Response::from_data(bytes.unwrap_or_default()).with_status_code(status);
                _ = request.respond(response.with_header(Header::from_bytes("Content-Type", kind).unwrap()));
            }
        });
        Self { url: format!("http://{}{PREFIX}", server.server_addr()), log, server }
    }
}

impl Drop for FileServer {
    fn drop(&mut self) {
        self.server.unblock();
    }
}
