//! What the tests share: fixtures, the binary in a temporary lab, its server, a browser and
//! stand-ins for the hub and for Project Gutenberg.

mod captures;
mod holdings;
mod hub;
mod lab;
mod mirror;
mod page;
mod recorded;
mod server;
mod site;
mod works;

pub use captures::Captures;
pub use hub::{MockHub, Storage};
pub use lab::TempLab;
pub use mirror::MockMirror;
pub use page::Page;
pub use recorded::{Recorded, V4, v4_config};
pub use server::{Reply, Server};
pub use site::{FileServer, Site, files_in};
pub use works::{laid_out, passages};

use routescope_engine::{BeginningOfText, DeviceChoice, Precision, Settings};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::path::Path;
use std::time::{Duration, Instant};

/// The absolute path of a file or folder in `tests/fixtures`.
pub fn fixture(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").join(name);
    path.canonicalize().unwrap_or_else(|error| panic!("{name}: {error}")).display().to_string()
}

pub fn exact_settings() -> Settings {
    let backend = DeviceChoice::Cpu.backend().unwrap();
    Settings {
        backend,
        precision: Precision::Exact,
        beginning_of_text: BeginningOfText::Tokenizer,
        memory_bytes: None,
    }
}

/// The corpus that the references were computed on.
pub fn passages_file() -> String {
    fixture("passages.jsonl")
}

pub fn passage_texts() -> Vec<String> {
    let passages = json_lines(&std::fs::read_to_string(passages_file()).unwrap());
    passages.iter().map(|passage| passage["text"].as_str().unwrap().into()).collect()
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn read_json<T: DeserializeOwned>(path: impl AsRef<Path>) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// Polls until `probe` gives a value. The deadline is there only to end a test that hangs.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(value) = probe() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}

/// The first block of code in this language on a page of the docs.
pub fn manual_block(page: &str, language: &str) -> String {
    let text =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(page)).unwrap();
    text.split_once(&format!("```{language}\n")).unwrap().1.split("```").next().unwrap().into()
}
