//! Relabelling and deleting passages.

use crate::files::{LENSES, SEGMENTS};
use crate::store::{Lab, checked_name, to_json};
use anyhow::{Result, ensure};
use routescope_shared::api::PassageId;
use routescope_shared::corpus::Passages;

impl Lab {
    /// An empty value removes the label. Returns how many passages there were.
    pub fn relabel(&self, passages: &Passages, key: &str, value: &str) -> Result<usize> {
        let key = checked_name(key)?;
        ensure!(!key.eq_ignore_ascii_case("text"), "a label cannot be named text");
        let transaction = self.begin()?;
        let ids = self.ids_of(passages)?;
        for &id in &ids {
            let (mut passage, _) = self.passage(id)?;
            passage.relabel(key, value);
            let mut update =
                self.db.prepare_cached("UPDATE passages SET labels = ?, title = ? WHERE id = ?")?;
            update.execute((to_json(&passage.labels), passage.title(), id))?;
        }
        self.corpora_of(&ids)?.iter().try_for_each(|corpus| self.recheck_reports(corpus))?;
        transaction.commit()?;
        Ok(ids.len())
    }

    /// A corpus goes with its last passage. Captures go with the last passage that has their text,
    /// and a segment's file with its last capture. Returns how many passages there were.
    pub fn delete(&self, passages: &Passages) -> Result<usize> {
        let transaction = self.begin()?;
        let ids = self.ids_of(passages)?;
        let corpora = self.corpora_of(&ids)?;
        let sql = "DELETE FROM passages WHERE id IN (SELECT value FROM json_each(?)) RETURNING text_hash";
        let hashes: Vec<String> = self.select(sql, [to_json(&ids)], |row| row.get(0))?;
        let orphaned = "SELECT value FROM json_each(?1) EXCEPT SELECT text_hash FROM passages";
        let files = |sql: &str, parameters: &[&String]| {
            self.select(sql, rusqlite::params_from_iter(parameters), |row| row.get::<_, String>(0))
        };
        let hashes = to_json(&hashes);
        let sql = format!(
            "DELETE FROM readouts WHERE capture IN (SELECT key FROM captures WHERE text_hash IN ({orphaned})) RETURNING file"
        );
        let readouts = files(&sql, &[&hashes])?;
        for table in ["captures", "rejections", "series"] {
            self.db.execute(&format!("DELETE FROM {table} WHERE text_hash IN ({orphaned})"), [&hashes])?;
        }
        let emptied =
            files("DELETE FROM segments WHERE id NOT IN (SELECT segment FROM captures) RETURNING file", &[])?;
        // Several rows can name one file.
        let used = self.named_files()?;
        self.db.execute("DELETE FROM corpora WHERE id NOT IN (SELECT corpus FROM passages)", [])?;
        corpora.iter().try_for_each(|corpus| self.recheck_reports(corpus))?;
        transaction.commit()?;

        let files = emptied.iter().map(|file| format!("{SEGMENTS}/{file}"));
        for file in files
            .chain(readouts.iter().map(|file| format!("{LENSES}/{file}")))
            .filter(|own| !used.contains(own))
        {
            // The lab no longer names the file, so one that stays does no harm.
            _ = std::fs::remove_file(self.folder().join(file));
        }
        Ok(ids.len())
    }

    /// By name.
    fn corpora_of(&self, ids: &[PassageId]) -> Result<Vec<String>> {
        let sql = "SELECT name FROM corpora WHERE id IN (SELECT corpus FROM passages WHERE id IN (SELECT value FROM json_each(?)))";
        self.select(sql, [to_json(&ids)], |row| row.get(0))
    }

    pub(crate) fn ids_of(&self, passages: &Passages) -> Result<Vec<PassageId>> {
        match passages {
            Passages::Listed(ids) => Ok(ids.clone()),
            Passages::Matching(corpus, filter) => self.matching(*corpus, filter),
        }
    }
}
