//! Restricts a connection to a choice. SQLite looks a name up among temporary tables first, so each of the lab's
//! tables gets a stand-in that has only what was chosen, and every query is filtered without knowing it.

use super::{Audience, Choice};
use crate::store::{Lab, hash, to_json};
use anyhow::{Result, ensure};
use routescope_shared::story::Inventory;
use routescope_shared::variant::Variant;
use std::path::Path;

/// Their rows are reached only through a passage, a model or a catalog, or under [`Lab::check_capture`].
/// Any table that is neither here nor given a stand-in reads as empty.
const UNFILTERED: [&str; 9] = [
    "revision",
    "captures",
    "readouts",
    "catalog_tables",
    "specimens",
    "probes",
    "replies",
    "picks",
    "peaks",
];

/// A model's folder, and its public name.
type Alias = (String, String);

impl Lab {
    /// Read-only, and fixed at the lab's present state for as long as it is open.
    pub fn open_for(folder: &Path, audience: Audience) -> Result<Self> {
        let mut lab = Self::open_read_only(folder)?;
        lab.db.execute_batch("PRAGMA temp_store = memory; BEGIN")?;
        let choice = lab.choose(audience)?;
        let aliases = lab.aliases()?;
        lab.create_stand_ins(&choice, &aliases)?;
        lab.fill_stand_ins(&choice, &aliases)?;
        lab.hide_other_tables()?;
        lab.choice = Some(choice);
        Ok(lab)
    }

    /// Lets a restricted connection be kept without holding the lab's log back. It is good for one more request
    /// whenever [`Self::resume`] says so.
    pub fn suspend(&self) -> Result<()> {
        Ok(self.db.execute_batch("COMMIT")?)
    }

    pub fn resume(&self) -> Result<bool> {
        self.db.execute_batch("BEGIN")?;
        Ok(self.db.query_row(
            "SELECT number = (SELECT number FROM temp.chosen_at) FROM revision",
            [],
            |row| row.get(0),
        )?)
    }

    pub fn inventory(folder: &Path, audience: Audience) -> Result<Inventory> {
        Self::open_for(folder, audience)?.listed_inventory()
    }

    /// A capture is asked for by its key, which anyone who guesses a text can work out. On a restricted connection
    /// it must be that of a passage that is shown, or `of` a variant of one.
    pub fn check_capture(&self, key: &str, of: Option<&Variant>) -> Result<()> {
        if self.choice.is_none() {
            return Ok(());
        }
        let relaid = of.map(|variant| self.variant(variant)).transpose()?.map(|own| hash(own.0.text));
        let sql = "SELECT 1 FROM captures WHERE key = ? AND (text_hash = ? OR text_hash IN (SELECT text_hash FROM passages))";
        ensure!(self.db.prepare_cached(sql)?.exists((key, relaid))?, "this lab has no such capture");
        Ok(())
    }

    /// Those of reports, claims and groups start empty.
    fn create_stand_ins(&self, choice: &Choice, aliases: &[Alias]) -> Result<()> {
        let renamed = |json| with_aliases(json, aliases);
        let among =
            |ids: &[i64]| format!("IN ({})", Vec::from_iter(ids.iter().map(i64::to_string)).join(","));
        self.db.execute_batch(&format!(
            "CREATE TEMP TABLE chosen_at AS SELECT number FROM main.revision;
             CREATE TEMP VIEW passages AS SELECT * FROM main.passages WHERE is_public OR id {own_passages};
             CREATE TEMP TABLE corpora AS SELECT id, name, {origin} AS origin, number AS passages_stamp,
                 number AS captures_stamp FROM main.corpora, chosen_at
                 WHERE EXISTS (SELECT 1 FROM passages WHERE corpus = corpora.id);
             CREATE TEMP TABLE models AS SELECT id, {name} ->> '$' AS name, revision, {info} AS info, shape, is_of_study,
                 last_used, NULL AS pace FROM main.models
                 WHERE id IN (SELECT model FROM passages CROSS JOIN main.shown USING (text_hash));
             CREATE TEMP VIEW segments AS SELECT id, model, {manifest} AS manifest, edits, file FROM main.segments;
             CREATE TEMP VIEW lenses AS SELECT id, model, 'a fitted lens' AS name, file FROM main.lenses;
             CREATE TEMP TABLE catalogs AS SELECT id, name, '' AS key, is_public, {body} AS body FROM main.catalogs
                 WHERE id {catalogs};
             CREATE TEMP TABLE reports AS SELECT * FROM main.reports WHERE 0;
             CREATE TEMP TABLE claims AS SELECT * FROM main.claims WHERE 0;
             CREATE TEMP TABLE expert_groups AS SELECT * FROM main.expert_groups WHERE 0;
             CREATE TEMP VIEW downloads AS SELECT * FROM main.downloads
                 WHERE report IN (SELECT id FROM reports WHERE body -> 'downloads' != '[]');",
            own_passages = among(&choice.own_passages),
            catalogs = among(&choice.catalogs),
            origin = renamed("origin"),
            name = renamed("json_quote(name)"),
            info = renamed("info"),
            manifest = renamed("manifest"),
            body = renamed("body"),
        ))?;
        Ok(())
    }

    /// With the reports, claims and groups as the choice has redacted them.
    fn fill_stand_ins(&self, choice: &Choice, aliases: &[Alias]) -> Result<()> {
        let db = &self.db;
        let sql = format!(
            "INSERT INTO temp.reports (id, time, model, experiment, verdicts, is_demonstration, is_outdated, replaced_by, body)
             SELECT id, time, {} ->> '$', ?2, ?3, is_demonstration, is_outdated, replaced_by, {} FROM main.reports WHERE id = ?1",
            with_aliases("json_quote(model)", aliases),
            with_aliases("?4", aliases),
        );
        for (id, report) in &choice.reports {
            db.execute(
                &sql,
                (id, to_json(&report.manifest.experiment), to_json(&report.verdicts()), to_json(report)),
            )?;
        }
        for (id, claim) in &choice.claims {
            db.execute("INSERT INTO temp.claims (id, body) VALUES (?, ?)", (id, to_json(claim)))?;
        }
        for (row, group) in &choice.groups {
            let sql = "INSERT INTO temp.expert_groups (id, model, name, experts, description, selected_on)
                 SELECT id, model, name, experts, ?, ? FROM main.expert_groups WHERE id = ?";
            db.execute(sql, (&group.description, to_json(&group.selected_on), row))?;
        }
        Ok(())
    }

    /// Gives an empty stand-in to each table that has none yet and is not [`UNFILTERED`].
    fn hide_other_tables(&self) -> Result<()> {
        let db = &self.db;
        let sql = "SELECT name, type = 'view', sql FROM main.sqlite_schema WHERE type IN ('table', 'view')
             AND name NOT LIKE 'sqlite%' AND name NOT IN (SELECT name FROM temp.sqlite_schema)";
        for (name, is_view, sql) in self.select(sql, [], |row| <(String, bool, String)>::try_from(row))? {
            if is_view {
                // The lab's own would read the lab's tables.
                db.execute_batch(&sql.replacen("CREATE VIEW", "CREATE TEMP VIEW", 1))?;
            } else if !UNFILTERED.contains(&name.as_str()) {
                db.execute_batch(&format!("CREATE TEMP TABLE {name} AS SELECT * FROM main.{name} WHERE 0"))?;
            }
        }
        Ok(())
    }
}

/// SQL for the JSON that `json` gives, with the public name wherever a whole string is a model's folder.
fn with_aliases(json: &str, aliases: &[Alias]) -> String {
    let literal = |text: &String| format!("'{}'", to_json(text).replace('\'', "''"));
    aliases.iter().fold(json.into(), |inner, (path, alias)| {
        format!("replace({inner}, {}, {})", literal(path), literal(alias))
    })
}
