//! The binary, run in a temporary folder with its own lab and hub cache.

use super::{Captures, Server, files_in, fixture, json_lines, read_json};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use tempfile::TempDir;

pub struct TempLab {
    folder: TempDir,
    /// Given as `--model` to every command.
    pub model: String,
    variables: BTreeMap<String, String>,
}

impl TempLab {
    /// With the tiny Granite: 3 layers of 12 experts, 3 of them chosen.
    pub fn new() -> Self {
        Self::with_model(&fixture("granite"))
    }

    pub fn with_model(model: &str) -> Self {
        let lab = Self { folder: TempDir::new().unwrap(), model: model.into(), variables: BTreeMap::new() };
        lab.env("HF_HUB_OFFLINE", "1").env("NO_PROXY", "127.0.0.1")
    }

    /// With its own copy of a fixture checkpoint, in the folder `model`, for a test to change.
    pub fn with_copy_of(checkpoint: &str) -> Self {
        let lab = Self::with_model("./model");
        lab.copy_folder(fixture(checkpoint), "model");
        lab
    }

    /// Sets a value, named by a JSON pointer, in the config of that copy.
    pub fn configure(&self, pointer: &str, change: impl FnOnce(&Value) -> Value) {
        let mut config: Value = read_json(self.path("model/config.json"));
        let value = config.pointer_mut(pointer).unwrap_or_else(|| panic!("the config lacks {pointer}"));
        *value = change(value);
        self.write("model/config.json", config.to_string());
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.into(), value.into());
        self
    }

    /// A path in the commands' working folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    /// The text "NaN" becomes a bare NaN, as Python writes it.
    pub fn write_lines(&self, name: &str, lines: &[Value]) {
        self.write(
            name,
            Vec::from_iter(lines.iter().map(Value::to_string)).join("\n").replace("\"NaN\"", "NaN"),
        );
    }

    /// Copies every file under a folder to the folder `name`.
    pub fn copy_folder(&self, from: impl AsRef<Path>, name: &str) {
        for (file, bytes) in files_in(from.as_ref()) {
            let path = self.path(name).join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, bytes).unwrap();
        }
    }

    pub fn add_passages(&self, name: &str, passages: &[Value]) {
        self.write_lines("added.jsonl", passages);
        self.json(&["corpus", "add", "added.jsonl", "--name", name]);
    }

    /// Stores passages without labels as a corpus.
    pub fn add_corpus(&self, name: &str, texts: &[impl AsRef<str>]) {
        self.add_passages(name, &Vec::from_iter(texts.iter().map(|text| json!({ "text": text.as_ref() }))));
    }

    /// The text and labels that `corpus export` gives.
    #[track_caller]
    pub fn stored_passages(&self, corpus: &str) -> Vec<Value> {
        json_lines(&self.run(&["corpus", "export", corpus]).0)
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_routescope"));
        let is_setting =
            |name: &str| ["HF_", "HUGGINGFACE_", "ROUTESCOPE_"].iter().any(|p| name.starts_with(p));
        for (name, _) in std::env::vars_os().filter(|(name, _)| is_setting(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        command.env("HF_HOME", self.path("hub-home")).envs(&self.variables);
        command.current_dir(self.folder.path()).stdin(Stdio::null());
        command.args(arguments).args(["--model", &self.model, "--device", "cpu"]);
        command
    }

    /// Of a line without spaces inside its arguments.
    pub fn command_line(&self, line: &str) -> Command {
        self.command(&Vec::from_iter(line.split(' ')))
    }

    /// Runs a command that must succeed, and returns its standard output and standard error.
    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> (String, String) {
        let Output { status, stdout, stderr } = self.command(arguments).output().unwrap();
        let (stdout, stderr) = (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap());
        assert!(status.success(), "{arguments:?} failed: {stderr}");
        (stdout, stderr)
    }

    /// The result of a command run with `--json`, which must be all of its standard output.
    #[track_caller]
    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat()).0).unwrap()
    }

    /// The error of a command that must fail with one sentence, after nothing but progress.
    #[track_caller]
    pub fn error(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments:?}: {stderr}");
        let lines: Vec<&str> = stderr.lines().filter(|line| !line.ends_with('%')).collect();
        let [line] = lines[..] else { panic!("not one line: {stderr}") };
        assert!(line.ends_with('.') && !line.contains(". "), "not one sentence: {line}");
        line.strip_prefix("error: ").unwrap_or_else(|| panic!("not an error: {line}")).into()
    }

    /// A command line without spaces inside its arguments, run with `--json`.
    #[track_caller]
    pub fn ask(&self, line: &str) -> Value {
        self.json(&Vec::from_iter(line.split(' ')))
    }

    #[track_caller]
    pub fn ask_each(&self, lines: &[&str]) {
        for line in lines {
            self.ask(line);
        }
    }

    /// The error of such a line, without its capital.
    #[track_caller]
    pub fn refusal(&self, line: &str) -> String {
        let error = self.error(&Vec::from_iter(line.split(' ')));
        if error[1..].starts_with(char::is_numeric) { error } else { error[..1].to_lowercase() + &error[1..] }
    }

    /// The unrounded captures of a corpus.
    #[track_caller]
    pub fn export(&self, corpus: &str, options: &[&str]) -> Captures {
        self.run(&[&["capture", corpus, "--export", "export.safetensors"], options].concat());
        Captures::read(self.path("export.safetensors"))
    }

    /// An empty lab gets the starter corpora, and a job that captures them.
    pub fn serve(&self) -> Server {
        self.serve_with(&[])
    }

    pub fn serve_with(&self, options: &[&str]) -> Server {
        Server::start(self, options)
    }
}
