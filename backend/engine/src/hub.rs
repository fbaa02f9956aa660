//! A model's files from the Hugging Face hub, through its standard cache.

use crate::Report;
use anyhow::{Context, Result, anyhow, ensure};
use hf_hub::progress::{DownloadEvent, ProgressEvent, ProgressHandler};
use hf_hub::{HFClient, HFError, HFRepository, HFResult, RepoTypeModel};
use routescope_shared::job::{Phase, Progress};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
const DEFAULT_STALL_SECONDS: u64 = 120;

pub struct Hub {
    id: String,
    /// As asked for until a file is found, and from then on that file's commit.
    pub revision: String,
    /// The folder that downloads go to.
    pub cache: PathBuf,
    repository: HFRepository<RepoTypeModel>,
    runtime: tokio::runtime::Runtime,
}

impl Hub {
    /// `name` is `owner/model` or `owner/model@revision`.
    pub fn new(name: &str) -> Result<Self> {
        let (id, revision) = parse_name(name).with_context(|| {
            format!("the model {name} is neither a folder nor a hub id such as owner/model")
        })?;
        let (owner, model) = hf_hub::split_id(id);
        let client =
            HFClient::builder().retry_max_attempts(3).build().context("cannot set up the hub client")?;
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
        let (cache, repository) = (client.cache_dir().into(), client.model(owner, model));
        Ok(Self { id: id.into(), revision: revision.into(), cache, repository, runtime })
    }

    /// The first of these files that the model has. The network is used only if none is cached.
    pub fn first_of(&mut self, files: &[&str], report: Report) -> Result<Option<PathBuf>> {
        for cached in [true, false] {
            if !cached {
                self.check_online(files[0])?;
            }
            for file in files {
                match self.fetch(file, cached, report)? {
                    Ok(path) => {
                        // The cache keeps a file at snapshots/COMMIT/FILE.
                        let commit =
                            path.iter().rev().nth(1).context("the hub cache has an unknown layout")?;
                        self.revision = commit.to_string_lossy().into();
                        return Ok(Some(path));
                    }
                    Err(HFError::EntryNotFound { .. } | HFError::LocalEntryNotFound { .. }) => {}
                    Err(error) => return Err(self.failure(file, error)),
                }
            }
        }
        Ok(None)
    }

    /// Each of these files that the model has. The cache does not always record that one is absent.
    /// They are fetched in order, so without a network a cached last file vouches for the others.
    pub fn any_of<const N: usize>(&self, files: [&str; N], report: Report) -> Result<[Option<PathBuf>; N]> {
        let was_fetched = self.cached(files[N - 1]).is_some();
        let mut paths = [const { None }; N];
        for (file, path) in files.into_iter().zip(&mut paths) {
            let mut found = self.fetch(file, true, report)?;
            if matches!(found, Err(HFError::LocalEntryNotFound { .. })) && !(was_fetched && is_offline()) {
                self.check_online(file)?;
                found = self.fetch(file, false, report)?;
            }
            match found {
                Ok(found) => *path = Some(found),
                Err(HFError::EntryNotFound { .. }) => {}
                Err(HFError::LocalEntryNotFound { .. } | HFError::Request { .. }) if was_fetched => {}
                Err(error) => return Err(self.failure(file, error)),
            }
        }
        Ok(paths)
    }

    pub fn cached(&self, file: &str) -> Option<PathBuf> {
        self.fetch(file, true, &mut |_| Ok(())).ok()?.ok()
    }

    pub fn pinned_name(&self) -> String {
        format!("{}@{}", self.id, self.revision)
    }

    fn check_online(&self, file: &str) -> Result<()> {
        ensure!(!is_offline(), "{file} of {} is not cached, and HF_HUB_OFFLINE is set", self.id);
        Ok(())
    }

    fn failure(&self, file: &str, error: HFError) -> anyhow::Error {
        anyhow!("cannot download {file} of {}: {}", self.id, reason(error))
    }

    /// The outer error is a stall or a stop by `report`; either drops the request.
    fn fetch(&self, file: &str, cached: bool, report: Report) -> Result<HFResult<PathBuf>> {
        let seconds = std::env::var("HF_HUB_DOWNLOAD_TIMEOUT").ok().and_then(|text| text.parse().ok());
        let patience = Duration::from_secs(seconds.unwrap_or(DEFAULT_STALL_SECONDS));
        let bytes = Arc::new(Bytes::default());
        let request = self.repository.download_file().filename(file).revision(&self.revision);
        let mut download = std::pin::pin!(request.local_files_only(cached).progress(bytes.clone()).send());
        let mut last_change = (0, Instant::now());
        loop {
            let step =
                self.runtime.block_on(async { tokio::time::timeout(REPORT_INTERVAL, &mut download).await });
            let (done, total) = (bytes.done.load(Relaxed), bytes.total.load(Relaxed));
            if !cached {
                report(Progress { phase: Phase::Downloading, done, total })?;
            }
            if let Ok(result) = step {
                if let Ok(path) = &result {
                    let is_whole = keep_if_whole(path, total)?;
                    ensure!(is_whole, "cannot download {file} of {}: the hub sent something else", self.id);
                }
                return Ok(result);
            }
            if done != last_change.0 {
                last_change = (done, Instant::now());
            }
            let stalled = last_change.1.elapsed() > patience;
            ensure!(!stalled, "cannot download {file} of {}: nothing arrived for {patience:?}", self.id);
        }
    }
}

/// The client caches whatever the file store answers, an error page too. A size of 0 is unknown.
fn keep_if_whole(link: &Path, stated_bytes: u64) -> std::io::Result<bool> {
    let is_whole = stated_bytes == 0 || link.metadata()?.len() == stated_bytes;
    if !is_whole {
        fs::remove_file(link.canonicalize()?)?;
        fs::remove_file(link)?;
    }
    Ok(is_whole)
}

/// The id and the revision, if `name` has the form of a hub id.
pub fn parse_name(name: &str) -> Option<(&str, &str)> {
    let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let is_word = |word: &str| !word.is_empty() && !word.starts_with('.') && word.chars().all(is_allowed);
    (id.split('/').count() == 2 && id.split('/').chain(revision.split('/')).all(is_word))
        .then_some((id, revision))
}

/// The values that the hub's Python client takes as true.
fn is_offline() -> bool {
    std::env::var("HF_HUB_OFFLINE")
        .is_ok_and(|value| ["1", "ON", "YES", "TRUE"].contains(&&*value.to_uppercase()))
}

fn reason(error: HFError) -> String {
    match error {
        HFError::AuthRequired { .. } | HFError::Forbidden { .. } | HFError::RepoNotFound { .. } => {
            "the hub has no such model, or it needs a token in HF_TOKEN".into()
        }
        HFError::Http { context } => format!("the hub answered {}", context.status),
        HFError::Request { source, .. } => {
            format!("the connection failed ({})", anyhow!(source).root_cause())
        }
        other => anyhow!(other).root_cause().to_string(),
    }
}

#[derive(Default)]
struct Bytes {
    done: AtomicU64,
    total: AtomicU64,
}

impl ProgressHandler for Bytes {
    fn on_progress(&self, event: &ProgressEvent) {
        let ProgressEvent::Download(event) = event else { return };
        match event {
            DownloadEvent::Start { total_bytes, .. } => self.total.store(*total_bytes, Relaxed),
            DownloadEvent::AggregateProgress { bytes_completed, .. } => {
                _ = self.done.fetch_max(*bytes_completed, Relaxed)
            }
            DownloadEvent::Progress { files } => {
                self.done.fetch_max(files.iter().map(|file| file.bytes_completed).sum(), Relaxed);
            }
            DownloadEvent::Complete => {}
        }
    }
}
