//! What leaves the lab. A [`Choice`] says what that is, and a connection that is restricted to it can read nothing
//! else. A site, an exported deck and a public server are all made from such a connection.

mod catalog;
mod choice;
mod files;
mod folder;
mod inventory;
mod neighbours;
mod restrict;
mod routing;

pub use choice::Audience;
pub(crate) use choice::Choice;
pub use files::{Files, Form};
pub use folder::Destination;

use crate::export::zipped;
use crate::store::Lab;
use anyhow::{Context, Result};
use routescope_engine::Report;
use routescope_shared::api::{Overview, Role};
use routescope_shared::site;

impl Lab {
    /// Writes all the data that this restricted connection shows. The pages open with `model`, if it is among it.
    pub fn write_site(&self, files: &Files, model: &str, report: Report) -> Result<()> {
        let choice = self.choice.as_ref().context("only a restricted lab is published")?;
        let (names, first) = (self.model_names()?, self.shown_model(model)?);
        for name in names.iter().chain([&String::new()]) {
            let overview = self.overview(if name.is_empty() { &first } else { name }, Role::Public)?;
            files.answer(name, "overview", &Overview { revision: 0, ..overview })?;
        }
        for name in names.iter().chain(names.is_empty().then_some(&first)) {
            self.write_routing(files, name, choice, report)?;
        }
        files.answer("", "parallels", &self.parallels()?)?;
        files.answer("", "story", &self.story()?)?;
        files.answer("", "claims", &self.claims()?)?;
        let reports = self.reports()?;
        files.answer("", "reports", &reports)?;
        for id in reports.iter().map(|summary| summary.id) {
            files.answer("", &format!("reports/{id}"), &self.report(id)?)?;
            let mut downloads = self.report_files(id)?;
            downloads.push(("report.zip".into(), zipped(&downloads)?));
            for (name, bytes) in downloads {
                files.plain(&format!("files/reports/{id}/{name}"), &bytes)?;
            }
        }
        for deck in &choice.decks {
            files.answer("", &format!("decks/{}", deck.id), deck)?;
        }
        for (id, _) in self.catalogs()? {
            self.write_catalog(files, id, choice, report)?;
        }
        files.answer("", site::CONTENTS, &files.listed())
    }

    /// `wanted`, unless a restricted connection shows nothing of it: then the last used that it does show.
    pub fn shown_model(&self, wanted: &str) -> Result<String> {
        if self.choice.is_none() || self.latest_model(Some(wanted))?.is_some() {
            return Ok(wanted.into());
        }
        Ok(self.latest_model(None)?.map_or_default(|model| model.info.name))
    }
}
