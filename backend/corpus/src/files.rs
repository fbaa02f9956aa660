//! Documents from a file or a folder.

use crate::import::split_ending;
use anyhow::{Context, Result, ensure};
use routescope_shared::format::grouped;
use routescope_shared::import::Document;
use std::borrow::Cow;
use std::{fs::File, io::Read, path::Path};
use walkdir::{DirEntry, WalkDir};

pub(crate) const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
const MAX_FOLDER_BYTES: u64 = 512 << 20;
const MAX_FOLDER_FILES: u64 = 20_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Documents {
    pub found: Vec<Document>,
    /// A clause for each file left out, such as `cover.png is not a text, table or JSON Lines file`.
    pub skipped: Vec<String>,
}

/// A file of any name, or the files of known kinds below a folder, sorted and without hidden ones.
/// Each is named by its path inside the folder.
pub fn documents(path: &Path) -> Result<Documents> {
    let file = || {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(Documents { found: vec![Document { name, bytes: contents(path)? }], skipped: Vec::new() })
    };
    if path.is_dir() { folder(path) } else { file() }
        .with_context(|| format!("cannot read {}", path.display()))
}

fn folder(root: &Path) -> Result<Documents> {
    let name_of = |path: &Path| {
        let parts = path.strip_prefix(root).unwrap_or(path).iter().map(|part| part.to_string_lossy());
        parts.collect::<Vec<_>>().join("/")
    };
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let (mut documents, mut paths, mut total) = (Documents::default(), Vec::new(), 0);
    // Sizes first, so that a folder past the limits is refused before any of it is read.
    for entry in WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown)
    {
        let files = (paths.len() + documents.skipped.len()) as u64;
        match entry.and_then(|entry| Ok((entry.metadata()?, name_of(entry.path()), entry.into_path()))) {
            Ok((metadata, ..)) if metadata.is_dir() => continue,
            Ok((metadata, name, _)) if !metadata.is_file() || split_ending(&name).1.is_none() => {
                documents.skipped.push(format!("{name} is not a text, table or JSON Lines file"));
            }
            Ok((metadata, name, path)) => {
                check_size(metadata.len()).with_context(|| name.clone())?;
                total += metadata.len();
                paths.push((name, path));
            }
            Err(error) => {
                documents.skipped.push(format!("{} cannot be opened", name_of(error.path().unwrap_or(root))))
            }
        }
        ensure!(files < MAX_FOLDER_FILES, "it holds over {} files", grouped(MAX_FOLDER_FILES));
        ensure!(total <= MAX_FOLDER_BYTES, "it holds over {} MiB of text", MAX_FOLDER_BYTES >> 20);
    }
    for (name, path) in paths {
        let bytes = contents(&path).with_context(|| name.clone())?;
        if decode(&bytes).is_ok_and(|text| text.trim().is_empty()) {
            documents.skipped.push(format!("{name} is empty"));
        } else {
            documents.found.push(Document { name, bytes });
        }
    }
    ensure!(
        !documents.found.is_empty(),
        "it holds no .txt, .md, .jsonl, .json, .csv or .tsv file with any text"
    );
    Ok(documents)
}

fn contents(path: &Path) -> Result<Vec<u8>> {
    let (file, mut bytes) = (File::open(path)?, Vec::new());
    check_size(file.metadata()?.len())?;
    // A pipe has no size until it is read.
    check_size(file.take(MAX_DOCUMENT_BYTES + 1).read_to_end(&mut bytes)? as u64)?;
    Ok(bytes)
}

pub(crate) fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_DOCUMENT_BYTES, "it is over the limit of {} MiB", MAX_DOCUMENT_BYTES >> 20);
    Ok(())
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!malformed, "it is not UTF-8 text");
    ensure!(!text.contains('\0'), "it is not UTF-8 text, or it holds a NUL character");
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    #[test]
    fn a_folder_is_read_in_order_and_says_what_it_left_out() {
        let root = tempfile::tempdir().unwrap();
        for name in ["b.txt", "a/z.CSV", "a/cover.png", ".hidden.txt", ".git/notes.txt", "blank.md"] {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, if name == "blank.md" { "\n" } else { name }).unwrap();
        }
        let Documents { found, skipped } = documents(root.path()).unwrap();
        assert_eq!(found.iter().map(|document| &document.name).collect::<Vec<_>>(), ["a/z.CSV", "b.txt"]);
        assert_eq!(skipped, ["a/cover.png is not a text, table or JSON Lines file", "blank.md is empty"]);
        assert_eq!(documents(&root.path().join("b.txt")).unwrap().found, found[1..]);

        File::create(root.path().join("huge.txt")).unwrap().set_len(MAX_DOCUMENT_BYTES + 1).unwrap();
        let message = format!("{:#}", documents(root.path()).unwrap_err());
        assert!(message.ends_with("huge.txt: it is over the limit of 64 MiB"), "{message}");
    }
}
