//! Catalogs in memory. A process reads each once, and after that only what was added.

use crate::store::Lab;
use anyhow::Result;
use routescope_shared::specimens::trial::{Controls, Trial};
use routescope_shared::specimens::{Catalog, CatalogId, Index, MAP_POINTS, Point};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

#[derive(Default)]
struct Loaded {
    /// As of this revision of the lab.
    catalog: Option<(u64, Catalog)>,
    index: Index,
    last_row: i64,
    last_reply: i64,
    /// With the number of rows that it was drawn from.
    map: Mutex<(usize, Vec<Point>)>,
}

type Shared = Arc<RwLock<Loaded>>;

static LOADED: Mutex<BTreeMap<(PathBuf, CatalogId), Shared>> = Mutex::new(BTreeMap::new());

impl Lab {
    /// `read` must not come back here, nor wait for the model.
    pub fn with_index<T>(
        &self,
        id: CatalogId,
        read: impl FnOnce(&Catalog, &Index) -> Result<T>,
    ) -> Result<T> {
        self.with_loaded(id, |catalog, loaded| read(catalog, &loaded.index))
    }

    /// Once it is full, it is drawn anew only when the catalog has grown by a tenth.
    pub fn specimen_map(&self, id: CatalogId) -> Result<Vec<Point>> {
        self.with_loaded(id, |_, Loaded { index, map, .. }| {
            let mut map = map.lock().unwrap_or_else(PoisonError::into_inner);
            let slack = if map.1.len() < MAP_POINTS { 0 } else { map.0 / 10 };
            if index.rows().len() > map.0 + slack {
                *map = (index.rows().len(), index.map());
            }
            Ok(map.1.iter().filter_map(|own| Some(index.point(index.place(own.specimen)?, own.at))).collect())
        })
    }

    fn with_loaded<T>(&self, id: CatalogId, read: impl FnOnce(&Catalog, &Loaded) -> Result<T>) -> Result<T> {
        // The one in memory may be that of a connection that sees more.
        let (revision, catalog) = (self.revision()?, self.catalog(id)?);
        let existing: Vec<CatalogId> = self.select("SELECT id FROM main.catalogs", [], |row| row.get(0))?;
        let shared = {
            let mut all = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
            all.retain(|(folder, own), _| folder != self.folder() || existing.contains(own));
            all.entry((self.folder().into(), id)).or_default().clone()
        };
        let is_stale = |loaded: &Loaded| loaded.catalog.as_ref().is_none_or(|own| own.0 < revision);
        if is_stale(&shared.read().unwrap_or_else(PoisonError::into_inner)) {
            let mut loaded = shared.write().unwrap_or_else(PoisonError::into_inner);
            if is_stale(&loaded) {
                self.refresh(id, &mut loaded)?;
            }
        }
        let loaded = shared.read().unwrap_or_else(PoisonError::into_inner);
        read(&catalog, &loaded)
    }

    fn refresh(&self, id: CatalogId, loaded: &mut Loaded) -> Result<()> {
        // One snapshot, so that no reply is read before its specimen.
        let _snapshot = self.db.is_autocommit().then(|| self.db.unchecked_transaction()).transpose()?;
        let (revision, catalog, index) = (self.revision()?, self.catalog(id)?, &mut loaded.index);
        if index.vocabulary.is_empty() {
            (index.vocabulary, index.band) = (self.vocabulary(id)?, catalog.settings.band);
        }
        loaded.last_row = self.read_rows(id, loaded.last_row, |row, profile| index.add(row, profile))?;
        let suite = |own: &Catalog| (own.settings.reply_tokens, own.settings.prompts.clone());
        if loaded.catalog.as_ref().is_some_and(|(_, before)| suite(before) != suite(&catalog)) {
            loaded.last_reply = 0;
        }
        // The control's reply to a prompt is stored before any specimen's.
        let (speakers, controls) = (
            self.speakers_since(id, loaded.last_reply)?,
            Controls::new(&self.replies(&catalog, None)?, &catalog.settings),
        );
        let trial =
            |own| Ok((own, Trial::new(&self.replies(&catalog, Some(own))?, &controls, &catalog.settings)));
        index.set_trials(speakers.iter().filter_map(|own| own.0).map(trial).collect::<Result<_>>()?);
        loaded.last_reply = speakers.iter().map(|own| own.1).fold(loaded.last_reply, i64::max);
        index.set_triage(catalog.settings.band, &self.picks(id)?);
        loaded.catalog = Some((revision, catalog));
        Ok(())
    }
}
