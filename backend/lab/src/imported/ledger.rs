//! Stores imported records, once each, and keeps the receipt.

use super::reader::{Arrival, Found};
use crate::captures::Shelf;
use crate::models::shape_of;
use crate::store::{Lab, checked_name, to_json};
use anyhow::{Result, bail, ensure};
use routescope_corpus::Passage;
use routescope_shared::api::{CorpusId, ModelInfo};
use routescope_shared::imported::{Arrivals, Origin, Receipt, Rejected, layer_list};
use std::collections::{BTreeMap, HashMap, HashSet};

/// What an import has done so far.
pub struct Ledger<'a> {
    lab: &'a Lab,
    receipt: Receipt,
    /// For each rejection of the receipt: its corpus, and what identifies it there.
    places: Vec<(String, String)>,
    /// Of each corpus that was met, old ones too.
    tokens: HashMap<CorpusId, u64>,
}

impl<'a> Ledger<'a> {
    pub fn new(lab: &'a Lab) -> Self {
        Self { lab, receipt: Receipt::default(), places: Vec::new(), tokens: HashMap::new() }
    }

    pub fn note(&mut self, note: String) {
        if !self.receipt.notes.contains(&note) {
            self.receipt.notes.push(note);
        }
    }

    /// In one transaction. Each record comes with its digest.
    pub fn store(&mut self, file: &str, info: &ModelInfo, found: Vec<(Found, String)>) -> Result<()> {
        let (lab, transaction) = (self.lab, self.lab.begin()?);
        if let Some(known) = lab.latest_model(Some(&info.name))? {
            let [known, own] = [&known.info, info].map(|own| shape_of(&own.geometry));
            ensure!(known == own, "this lab knows {} with {known}, and not {own}", info.name);
        }
        // By origin and by whether they have REAP, since the passages of a segment have the same tensors.
        let mut segments = BTreeMap::new();
        let mut keys_met = HashSet::new();
        for (Found { corpus, record, arrival }, digest) in found {
            let rejected = |array: Option<&str>, reason| Rejected {
                file: file.into(),
                record,
                array: array.map(String::from),
                reason,
            };
            let admitted = match arrival {
                Ok(arrival) => self.admit(&corpus, &arrival, &digest)?.map_or(Ok(arrival), Err),
                Err(error) => Err(format!("{error:#}")),
            };
            match admitted {
                Err(reason) => self.reject(rejected(None, reason), &corpus, digest),
                Ok(Arrival { key, origin, entry, bad_array, notes, .. }) => {
                    notes.into_iter().for_each(|note| self.note(note));
                    if let Some((name, reason)) = bad_array {
                        self.reject(rejected(Some(name), reason), &corpus, format!("{key} {name}"));
                    }
                    let kind = (to_json(&origin), entry.has_reap());
                    let (_, keys, entries) = segments.entry(kind).or_insert((origin, Vec::new(), Vec::new()));
                    if keys_met.insert(key.clone()) && lab.place(&key)?.is_none() {
                        keys.push(key);
                        entries.push(entry);
                    }
                }
            }
        }
        for (origin, keys, entries) in segments.into_values() {
            let model = lab.use_model(info)?;
            let shelf = Shelf::new(lab, &model, &origin.manifest());
            if let Some(file) = shelf.write(&entries, &origin.missing_layers)? {
                shelf.index(&file, keys.iter().cloned().zip(keys.iter().cloned()))?;
            }
        }
        self.receipt.corpora.iter().try_for_each(|corpus| lab.recheck_reports(&corpus.name))?;
        Ok(transaction.commit()?)
    }

    fn reject(&mut self, rejected: Rejected, corpus: &str, digest: String) {
        self.receipt.rejected.push(rejected);
        self.places.push((corpus.trim().into(), digest));
    }

    /// Gives the record a passage, unless it has one. Returns why it cannot have one.
    fn admit(&mut self, name: &str, arrival: &Arrival, digest: &str) -> Result<Option<String>> {
        let (lab, index) = (self.lab, self.corpus(name, &arrival.origin)?);
        let corpus = &mut self.receipt.corpora[index];
        if corpus.origin != arrival.origin {
            return Ok(Some(format!(
                "it has {}, and the corpus {}",
                described(&arrival.origin),
                described(&corpus.origin)
            )));
        }
        let identity = arrival.identity.as_ref().unwrap_or(&arrival.key);
        let sql = "SELECT text_hash = ? FROM passages WHERE corpus = ? AND identity = ?";
        match lab.select(sql, (&arrival.key, corpus.id, identity), |row| row.get(0))?.pop() {
            Some(true) => corpus.known += 1,
            Some(false) => {
                return Ok(Some("the corpus has other numbers for it; import it under another name".into()));
            }
            None => {
                let total = self.tokens.entry(corpus.id).or_default();
                if *total + u64::from(arrival.tokens) > u32::MAX.into() {
                    return Ok(Some("a corpus can have 4,294,967,295 tokens at most".into()));
                }
                let passage = Passage { text: arrival.entry.text.clone(), labels: arrival.labels.clone() };
                let id = lab.insert_passage(corpus.id, &passage, &arrival.key, false)?;
                let mut update =
                    lab.db.prepare_cached("UPDATE passages SET identity = ?, tokens = ? WHERE id = ?")?;
                update.execute((identity, arrival.tokens, id))?;
                *total += u64::from(arrival.tokens);
                corpus.records += 1;
                corpus.tokens += u64::from(arrival.tokens);
            }
        }
        // An earlier import, with other options, may have rejected it.
        let sql = "DELETE FROM import_rejections WHERE corpus = ? AND digest = ?";
        lab.db.prepare_cached(sql)?.execute((corpus.id, digest))?;
        Ok(None)
    }

    /// Its index in the receipt. A new corpus takes the origin of its first record.
    fn corpus(&mut self, name: &str, origin: &Origin) -> Result<usize> {
        let (lab, name) = (self.lab, checked_name(name)?);
        if let Some(index) = self.receipt.corpora.iter().position(|own| own.name == name) {
            return Ok(index);
        }
        let id = match lab.corpus_named(name)? {
            Some(id) => id,
            None => lab
                .db
                .prepare("INSERT INTO corpora (name, origin) VALUES (?, ?)")?
                .insert((name, to_json(origin)))?,
        };
        let origin = match lab.origin(id)? {
            None => bail!(
                "the corpus {name} holds text for the model to run, so imported routing needs another name"
            ),
            Some(own) if own.model != origin.model => {
                bail!("the corpus {name} is of {}, so this needs another name", own.model)
            }
            Some(own) => own,
        };
        let sql = "SELECT coalesce(sum(tokens), 0) FROM passages WHERE corpus = ?";
        self.tokens.insert(id, lab.db.query_row(sql, [id], |row| row.get(0))?);
        self.receipt.corpora.push(Arrivals {
            id,
            name: name.into(),
            origin,
            records: 0,
            tokens: 0,
            known: 0,
        });
        Ok(self.receipt.corpora.len() - 1)
    }

    /// A rejection is kept with its corpus, if any record made one.
    pub fn close(self) -> Result<Receipt> {
        let transaction = self.lab.begin()?;
        let sql = "INSERT OR REPLACE INTO import_rejections (corpus, digest, is_array, record)
             SELECT id, ?2, ?3, ?4 FROM corpora WHERE name = ?1 AND origin IS NOT NULL";
        for (rejected, (corpus, digest)) in self.receipt.rejected.iter().zip(&self.places) {
            self.lab.db.prepare_cached(sql)?.execute((
                corpus,
                digest,
                rejected.array.is_some(),
                to_json(rejected),
            ))?;
        }
        transaction.commit()?;
        Ok(self.receipt)
    }
}

fn described(origin: &Origin) -> String {
    match origin.missing_layers.as_slice() {
        [] => origin.to_string(),
        layers => format!("{origin} without {}", layer_list(layers)),
    }
}
