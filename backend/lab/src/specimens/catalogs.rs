//! The lab's catalogs, their settings and their hand picks.

use super::suite::starter_suite;
use crate::store::{Lab, checked_name, json_column, to_json};
use anyhow::{Context, Result, ensure};
use routescope_shared::specimens::profile::Recipe;
use routescope_shared::specimens::{Catalog, CatalogId, Settings, Specimen};

impl Lab {
    /// The ids and names, oldest first.
    pub fn catalogs(&self) -> Result<Vec<(CatalogId, String)>> {
        self.select("SELECT id, name FROM catalogs ORDER BY id", [], |row| row.try_into())
    }

    pub fn catalog(&self, id: CatalogId) -> Result<Catalog> {
        let mut found =
            self.select("SELECT body FROM catalogs WHERE id = ?", [id], |row| json_column(row, 0))?;
        Ok(Catalog { id, ..found.pop().with_context(|| format!("this lab has no catalog {id}"))? })
    }

    pub(crate) fn catalog_with_key(&self, key: &str) -> Result<Option<CatalogId>> {
        Ok(self.select("SELECT id FROM catalogs WHERE key = ?", [key], |row| row.get(0))?.pop())
    }

    /// A name that is taken gets a number. If another process has made this catalog meanwhile, that one stays.
    pub fn add_catalog(
        &self,
        key: &str,
        catalog: &Catalog,
        recipe: &Recipe,
        vocabulary: &[String],
    ) -> Result<CatalogId> {
        let transaction = self.begin()?;
        if let Some(id) = self.catalog_with_key(key)? {
            return Ok(id);
        }
        let (taken, stem) = (self.catalogs()?, checked_name(&catalog.name)?);
        let mut names =
            (1..).map(|number| if number == 1 { stem.into() } else { format!("{stem}-{number}") });
        let name =
            names.find(|name| taken.iter().all(|own| own.1 != *name)).expect("the numbers have no end");
        // Passages of a reference, and other prompts, are a user's text.
        let suite = starter_suite();
        let is_public = catalog.reference.iter().all(|answer| answer.prompt.is_some())
            && catalog.settings.prompts.iter().all(|prompt| suite.contains(prompt));
        let body = to_json(&Catalog { name: name.clone(), ..catalog.clone() });
        let id = self
            .db
            .prepare("INSERT INTO catalogs (name, key, is_public, body) VALUES (?, ?, ?, ?)")?
            .insert((name, key, is_public, body))?;
        let sql = "INSERT INTO catalog_tables (catalog, recipe, vocabulary) VALUES (?, ?, ?)";
        self.db.execute(sql, (id, to_json(recipe), to_json(&vocabulary)))?;
        transaction.commit()?;
        Ok(id)
    }

    /// Nothing that was measured is lost: statuses follow from the new settings, and replies stay stored.
    pub fn configure_catalog(&self, id: CatalogId, settings: Settings) -> Result<()> {
        settings.check().map_err(anyhow::Error::msg)?;
        self.change_catalog(id, |catalog| catalog.settings = settings)
    }

    pub(super) fn change_catalog(&self, id: CatalogId, change: impl FnOnce(&mut Catalog)) -> Result<()> {
        let transaction = self.begin()?;
        let mut catalog = self.catalog(id)?;
        let known = [catalog.settings.prompts.clone(), starter_suite()].concat();
        change(&mut catalog);
        // A mark does not cover prompts that come after it.
        if !catalog.settings.prompts.iter().all(|prompt| known.contains(prompt)) {
            self.db.execute("UPDATE catalogs SET is_public = 0 WHERE id = ?", [id])?;
        }
        self.db.execute("UPDATE catalogs SET body = ? WHERE id = ?", (to_json(&catalog), id))?;
        Ok(transaction.commit()?)
    }

    pub fn delete_catalog(&self, id: CatalogId) -> Result<()> {
        let transaction = self.begin()?;
        ensure!(
            self.db.execute("DELETE FROM catalogs WHERE id = ?", [id])? == 1,
            "this lab has no catalog {id}"
        );
        Ok(transaction.commit()?)
    }

    pub(crate) fn recipe(&self, id: CatalogId) -> Result<Recipe> {
        Ok(self.db.query_row("SELECT recipe FROM catalog_tables WHERE catalog = ?", [id], |row| {
            json_column(row, 0)
        })?)
    }

    pub(crate) fn vocabulary(&self, id: CatalogId) -> Result<Vec<String>> {
        Ok(self.db.query_row("SELECT vocabulary FROM catalog_tables WHERE catalog = ?", [id], |row| {
            json_column(row, 0)
        })?)
    }

    pub(super) fn picks(&self, id: CatalogId) -> Result<Vec<Specimen>> {
        self.select("SELECT json_quote(specimen) FROM picks WHERE catalog = ?", [id], |row| {
            json_column(row, 0)
        })
    }

    pub(super) fn add_picks(&self, id: CatalogId, specimens: &[Specimen]) -> Result<()> {
        let transaction = self.begin()?;
        let sql = "INSERT OR IGNORE INTO picks (catalog, specimen) SELECT ?, value FROM json_each(?)";
        self.db.execute(sql, (id, to_json(&specimens)))?;
        Ok(transaction.commit()?)
    }
}
