//! What is marked public, and the names by which the public knows the lab's models.

use crate::store::{Lab, hash, json_column, to_json};
use anyhow::{Result, ensure};
use routescope_engine::is_hub_id;
use routescope_shared::api::PassageId;
use routescope_shared::corpus::Passages;
use routescope_shared::report::ReportId;
use routescope_shared::specimens::CatalogId;

impl Lab {
    /// Returns how many passages there were.
    pub fn mark_passages(&self, passages: &Passages, is_public: bool) -> Result<usize> {
        let transaction = self.begin()?;
        let sql = "UPDATE passages SET is_public = ? WHERE id IN (SELECT value FROM json_each(?))";
        let count = self.db.execute(sql, (is_public, to_json(&self.ids_of(passages)?)))?;
        transaction.commit()?;
        Ok(count)
    }

    pub fn mark_catalog(&self, id: CatalogId, is_public: bool) -> Result<()> {
        let transaction = self.begin()?;
        let count = self.db.execute("UPDATE catalogs SET is_public = ? WHERE id = ?", (is_public, id))?;
        ensure!(count == 1, "this lab has no catalog {id}");
        Ok(transaction.commit()?)
    }

    /// What a report notes of the passages that it read: their ids, and a hash of their labels.
    pub(crate) fn sources(&self, ids: &[PassageId]) -> Result<(String, bool)> {
        let sql = "SELECT labels, is_public FROM json_each(?) CROSS JOIN passages ON passages.id = value";
        let rows: Vec<(String, bool)> = self.select(sql, [to_json(&ids)], |row| row.try_into())?;
        let labels = hash(String::from_iter(rows.iter().map(|row| row.0.as_str())));
        Ok((to_json(&(ids, labels)), rows.iter().all(|row| row.1)))
    }

    /// Whether all that a report can quote is public: its passages are there, marked, and labelled as they were.
    pub(crate) fn read_public_text(&self, id: ReportId) -> Result<bool> {
        let sql = "SELECT sources, sources -> 0 FROM reports WHERE id = ?";
        let (then, ids): (String, Vec<PassageId>) =
            self.db.query_row(sql, [id], |row| Ok((row.get(0)?, json_column(row, 1)?)))?;
        Ok(self.sources(&ids)? == (then, true))
    }

    /// Each model that is a folder, with that folder's own name, numbered if it is taken.
    pub(crate) fn aliases(&self) -> Result<Vec<(String, String)>> {
        if self.choice.is_some() {
            return Ok(Vec::new());
        }
        let sql = "SELECT name FROM (SELECT 0 AS kind, id, name FROM models
             UNION ALL SELECT 1, id, body ->> '$.model.name' FROM catalogs) ORDER BY kind, id";
        let names: Vec<String> = self.select(sql, [], |row| row.get(0))?;
        let mut aliases: Vec<(String, String)> = Vec::new();
        for name in names.iter().filter(|name| !is_hub_id(name)) {
            let stem = name.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or("model");
            if stem == name || aliases.iter().any(|own| own.0 == *name) {
                continue;
            }
            let mut numbered =
                (1..).map(|number| if number == 1 { stem.into() } else { format!("{stem}-{number}") });
            let is_free =
                |alias: &String| !names.contains(alias) && aliases.iter().all(|own| own.1 != *alias);
            aliases.push((name.clone(), numbered.find(is_free).expect("the numbers have no end")));
        }
        Ok(aliases)
    }

    pub fn public_name(&self, model: &str) -> Result<String> {
        Ok(self.aliases()?.into_iter().find(|own| own.0 == model).map_or(model.into(), |own| own.1))
    }

    /// From either of a model's names.
    pub fn stored_name(&self, model: &str) -> Result<String> {
        Ok(self.aliases()?.into_iter().find(|own| own.1 == model).map_or(model.into(), |own| own.0))
    }
}
