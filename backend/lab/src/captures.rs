//! The index of captures: what is stored, and what pages read of it.

use crate::files::SEGMENTS;
use crate::models::StoredModel;
use crate::segment::{self, Entry, Segment};
use crate::store::{Lab, hash, json_column, to_json};
use anyhow::{Context, Result, ensure};
use routescope_corpus::labels_as_text;
use routescope_shared::api::{CaptureHeader, Manifest, PassageView};
use routescope_shared::capture::Routing;
use routescope_shared::edits::Edits;
use routescope_shared::piece::PIECE_TOKENS;
use routescope_shared::text::TokenClass;
use routescope_shared::variant::Variant;
use rusqlite::params;
use std::path::PathBuf;

/// The captures of one model under one manifest.
pub(crate) struct Shelf<'a> {
    pub lab: &'a Lab,
    pub model: &'a StoredModel,
    /// As JSON.
    manifest: String,
    edits: String,
}

impl<'a> Shelf<'a> {
    pub fn new(lab: &'a Lab, model: &'a StoredModel, manifest: &Manifest) -> Self {
        Self { lab, model, manifest: to_json(manifest), edits: edits_column(&manifest.edits) }
    }

    fn key(&self, text: &str) -> String {
        hash(format!("{}{text}", self.manifest))
    }

    pub fn has(&self, text: &str) -> Result<bool> {
        Ok(self.lab.db.prepare_cached("SELECT 1 FROM captures WHERE key = ?")?.exists([self.key(text)])?)
    }

    /// The file of a text's capture, and its position there.
    pub fn place(&self, text: &str) -> Result<Option<(PathBuf, usize)>> {
        self.lab.place(&self.key(text))
    }

    /// Stores the entries as one segment. The file is whole on disk before the index names it.
    pub fn commit(&self, entries: &[Entry]) -> Result<()> {
        let keys: Vec<String> = entries.iter().map(|entry| self.key(&entry.text)).collect();
        let Some(file) = self.write(entries, &[])? else { return Ok(()) };
        let transaction = self.lab.begin()?;
        self.index(&file, keys.into_iter().zip(entries.iter().map(|entry| hash(&entry.text))))?;
        Ok(transaction.commit()?)
    }

    /// Returns the file's name, unless there is no entry.
    pub fn write(&self, entries: &[Entry], missing_layers: &[u16]) -> Result<Option<String>> {
        if entries.is_empty() {
            return Ok(None);
        }
        let bytes = segment::encode(entries, &self.model.info.geometry, missing_layers, &self.manifest)?;
        self.lab.store_file(SEGMENTS, "safetensors", &bytes).map(Some)
    }

    /// Within the caller's transaction. Each capture is its key and the hash that passages name it by.
    pub fn index(&self, file: &str, captures: impl Iterator<Item = (String, String)>) -> Result<()> {
        let placed = captures.enumerate().map(|(position, (key, text_hash))| (key, text_hash, position));
        self.lab.index_segment((self.model.id, &self.manifest, &self.edits), file, placed).map(drop)
    }

    pub fn reject(&self, text: &str, reason: &str) -> Result<()> {
        let sql = "INSERT INTO rejections (model, text_hash, manifest, reason) VALUES (?, ?, ?, ?)";
        let transaction = self.lab.begin()?;
        self.lab.db.execute(sql, params![self.model.id, hash(text), self.manifest, reason])?;
        Ok(transaction.commit()?)
    }
}

fn edits_column(edits: &Edits) -> String {
    if edits.is_empty() { String::new() } else { to_json(edits) }
}

impl Lab {
    /// Within the caller's transaction. Returns how many captures were new: another process may have stored the same.
    pub(crate) fn index_segment(
        &self,
        (model, manifest, edits): (i64, &str, &str),
        file: &str,
        captures: impl IntoIterator<Item = (String, String, usize)>,
    ) -> Result<usize> {
        let segment = self
            .db
            .prepare("INSERT INTO segments (model, manifest, edits, file) VALUES (?, ?, ?, ?)")?
            .insert(params![model, manifest, edits, file])?;
        let mut insert = self.db.prepare(
            "INSERT OR IGNORE INTO captures (key, text_hash, segment, position) VALUES (?, ?, ?, ?)",
        )?;
        captures
            .into_iter()
            .map(|(key, text_hash, position)| Ok(insert.execute(params![key, text_hash, segment, position])?))
            .sum()
    }

    pub fn passage_view(&self, variant: Variant, model: Option<&StoredModel>) -> Result<PassageView> {
        let (passage, corpus) = self.variant(&variant)?;
        let edits = variant.edits();
        let (mut capture, mut unedited_nll) = (None, None);
        let imported = self.origin(corpus)?;
        if let Some(origin) = &imported {
            let sql = "SELECT key FROM shown WHERE model = ? AND text_hash = ?";
            let parameters = (model.map(|model| model.id), self.imported_key(variant.passage)?);
            let key = self.select(sql, parameters, |row| row.get(0))?.pop();
            let key =
                key.with_context(|| format!("this passage was imported for the model {}", origin.model))?;
            capture =
                origin.has_tokens().then(|| self.read_header(key, origin.manifest())).transpose()?.flatten();
        } else if let Some(model) = model {
            capture = self.header(model, &passage.text, &edits)?;
            if let Some(edited) = capture.as_ref().filter(|_| !edits.is_empty()) {
                let unedited = Manifest { edits: Edits::default(), ..edited.manifest.clone() };
                let sql = "SELECT key FROM captures JOIN segments ON segments.id = segment WHERE text_hash = ? AND manifest = ?";
                let key: Option<String> =
                    self.select(sql, (hash(&passage.text), to_json(&unedited)), |row| row.get(0))?.pop();
                let located = key.map(|key| self.locate(&key)).transpose()?.flatten();
                unedited_nll = located
                    .map(|(segment, position)| segment.tokens(position))
                    .transpose()?
                    .map(|(.., nll)| nll);
                // Alone, a knockout's losses say nothing.
                capture.take_if(|_| unedited_nll.is_none());
            }
        }
        let sql = "SELECT reason FROM rejections WHERE model = ? AND text_hash = ? ORDER BY id DESC LIMIT 1";
        let mut reasons =
            self.select(sql, params![model.map(|model| model.id), hash(&passage.text)], |row| row.get(0))?;
        let neighbours: (_, _) = self.db.query_row(
            "SELECT (SELECT id FROM passages WHERE +corpus = ?1 AND id < ?2 ORDER BY id DESC),
                    (SELECT id FROM passages WHERE +corpus = ?1 AND id > ?2 ORDER BY id)",
            [corpus, variant.passage],
            |row| row.try_into(),
        )?;
        Ok(PassageView {
            variant,
            corpus,
            neighbours: neighbours.into(),
            title: passage.title(),
            labels: labels_as_text(&passage.labels),
            verses: passage.verses(),
            text: passage.text,
            rejection: reasons.pop().filter(|_| capture.is_none() && imported.is_none()),
            capture,
            imported,
            unedited_nll,
        })
    }

    /// The newest capture of a text under these edits.
    pub fn header(&self, model: &StoredModel, text: &str, edits: &Edits) -> Result<Option<CaptureHeader>> {
        let sql = "SELECT key, manifest FROM captures JOIN segments ON segments.id = segment
             WHERE model = ? AND text_hash = ? AND edits = ? ORDER BY captures.id DESC LIMIT 1";
        let read = |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?, json_column(row, 1)?));
        let Some((key, manifest)) =
            self.select(sql, (model.id, hash(text), edits_column(edits)), read)?.pop()
        else {
            return Ok(None);
        };
        self.read_header(key, manifest)
    }

    fn read_header(&self, key: String, manifest: Manifest) -> Result<Option<CaptureHeader>> {
        let Some((segment, position)) = self.locate(&key)? else { return Ok(None) };
        let (tokens, spans, nll) = segment.tokens(position)?;
        Ok(Some(CaptureHeader {
            key,
            manifest,
            tokens,
            spans,
            nll,
            sums: segment.sums(&[position], &TokenClass::ALL)?,
        }))
    }

    pub fn piece(&self, key: &str, index: usize) -> Result<Routing> {
        let (segment, position) = self.locate(key)?.context("this lab has no such capture")?;
        let tokens = segment.range_of(position)?;
        ensure!(index < tokens.len().div_ceil(PIECE_TOKENS), "the capture has no piece {index}");
        let start = tokens.start + index * PIECE_TOKENS;
        segment.routing(start..tokens.end.min(start + PIECE_TOKENS))
    }

    /// A capture's segment, and its position there.
    fn locate(&self, key: &str) -> Result<Option<(Segment, usize)>> {
        self.place(key)?.map(|(path, position)| Ok((Segment::open(&path)?, position))).transpose()
    }

    pub(crate) fn place(&self, key: &str) -> Result<Option<(PathBuf, usize)>> {
        let sql = "SELECT file, position FROM captures JOIN segments ON segments.id = segment WHERE key = ?";
        let found: Option<(String, usize)> = self.select(sql, [key], |row| row.try_into())?.pop();
        Ok(found.map(|(file, position)| (self.segment_path(&file), position)))
    }
}
