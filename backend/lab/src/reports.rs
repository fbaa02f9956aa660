//! Stored reports. One's result never changes: a run with another result is a new report, which replaces it.

use crate::experiments::selection::Selection;
use crate::store::{Lab, json_column, to_json};
use anyhow::{Context, Result, ensure};
use routescope_shared::api::PassageId;
use routescope_shared::experiment::Experiment;
use routescope_shared::report::{Report, ReportId, ReportSummary, ReportView, Standing};
use routescope_shared::table::Table;
use rusqlite::{Row, params};

const SUMMARY: &str = "SELECT id, date(time), model, experiment, verdicts, is_demonstration, is_outdated, \
    replaced_by FROM reports";

impl Lab {
    /// `downloads` are each a name, what a row is, and a table. A result that is stored keeps its id.
    pub(crate) fn add_report(
        &self,
        report: &Report,
        downloads: &[(String, String, Table)],
        passages: &[PassageId],
    ) -> Result<ReportId> {
        let (transaction, db, manifest) = (self.begin()?, &self.db, &report.manifest);
        let (model, experiment) = (&manifest.model.model, to_json(&manifest.experiment));
        let sql = "SELECT id, inputs = ?3 AND result = ?4 FROM reports WHERE model = ?1 AND experiment = ?2 \
            AND replaced_by IS NULL";
        let earlier: Option<(ReportId, bool)> = self
            .select(sql, [model, &experiment, &manifest.inputs, &manifest.result], |row| row.try_into())?
            .pop();
        let (sources, _) = self.sources(passages)?;
        let id = match earlier {
            // Its excerpts follow the passages' present ids and labels.
            Some((id, true)) => {
                db.execute("UPDATE reports SET sources = ?, body = ? WHERE id = ?", (sources, to_json(report), id))?;
                db.execute("DELETE FROM downloads WHERE report = ?", [id])?;
                id
            }
            _ => db
                .prepare(
                    "INSERT INTO reports (model, experiment, inputs, result, verdicts, is_demonstration, sources, body)
                     VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                )?
                .insert(params![
                    model,
                    experiment,
                    manifest.inputs,
                    manifest.result,
                    to_json(&report.verdicts()),
                    report.is_demonstration,
                    sources,
                    to_json(report)
                ])?,
        };
        for (name, _, table) in downloads {
            db.execute(
                "INSERT INTO downloads (report, name, body) VALUES (?, ?, ?)",
                (id, name, to_json(table)),
            )?;
        }
        if let Some((earlier, false)) = earlier {
            db.execute(
                "UPDATE reports SET replaced_by = ?1 WHERE id = ?2 OR replaced_by = ?2",
                [id, earlier],
            )?;
            self.tell_claims(earlier, Some(id))?;
        }
        // The corpus may have been edited while the experiment ran.
        self.recheck_reports(&manifest.experiment.corpus)?;
        transaction.commit()?;
        Ok(id)
    }

    /// Within the transaction that changed a corpus: marks the reports that no longer describe it.
    pub(crate) fn recheck_reports(&self, corpus: &str) -> Result<()> {
        let sql = "SELECT id, experiment, inputs, is_outdated FROM reports WHERE experiment ->> 'corpus' = \
            ? AND replaced_by IS NULL";
        let read = |row: &Row| Ok((row.get(0)?, json_column(row, 1)?, row.get(2)?, row.get(3)?));
        let reports: Vec<(ReportId, Experiment, String, bool)> = self.select(sql, [corpus], read)?;
        for (id, experiment, inputs, was_outdated) in reports {
            let is_outdated = !Selection::new(self, &experiment).is_ok_and(|now| now.inputs == inputs);
            if is_outdated != was_outdated {
                self.db.execute("UPDATE reports SET is_outdated = ? WHERE id = ?", (is_outdated, id))?;
            }
            if is_outdated && !was_outdated {
                self.tell_claims(id, None)?;
            }
        }
        Ok(())
    }

    /// Of every model, newest first.
    pub fn reports(&self) -> Result<Vec<ReportSummary>> {
        self.select(&format!("{SUMMARY} ORDER BY id DESC"), [], read_summary)
    }

    pub(crate) fn report_summary(&self, id: ReportId) -> Result<ReportSummary> {
        let mut found = self.select(&format!("{SUMMARY} WHERE id = ?"), [id], read_summary)?;
        found.pop().with_context(|| format!("this lab has no report {id}"))
    }

    pub fn report(&self, id: ReportId) -> Result<ReportView> {
        let summary = self.report_summary(id)?;
        let report =
            self.db.query_row("SELECT body FROM reports WHERE id = ?", [id], |row| json_column(row, 0))?;
        let untuned = |own: &ReportSummary| {
            (
                own.model.clone(),
                Experiment { smallest_ratio: None, smallest_loss: None, ..own.experiment.clone() },
            )
        };
        let first = self.reports()?.into_iter().rfind(|other| untuned(other) == untuned(&summary));
        let tried_before = first.filter(|first| first.experiment != summary.experiment).map(|first| first.id);
        Ok(ReportView { summary, report, tried_before })
    }

    /// A table of the page or a download, by its name.
    pub fn report_table(&self, id: ReportId, name: &str) -> Result<Table> {
        let sql = "SELECT body FROM downloads WHERE report = ? AND name = ?";
        if let Some(table) = self.select(sql, (id, name), |row| json_column(row, 0))?.pop() {
            return Ok(table);
        }
        let found = self.report(id)?.report.tables().into_iter().find(|table| table.0 == name);
        Ok(found.with_context(|| format!("report {id} has no table named {name}"))?.1)
    }

    /// With the reports that it replaced. Evidence stays for as long as any version of a claim cites it.
    pub fn delete_report(&self, id: ReportId) -> Result<()> {
        let transaction = self.begin()?;
        self.report_summary(id)?;
        let sql = "DELETE FROM reports WHERE id = ?1 OR replaced_by = ?1 RETURNING id";
        let deleted: Vec<ReportId> = self.select(sql, [id], |row| row.get(0))?;
        for (claim, stored) in self.stored_claims()? {
            let is_cited =
                stored.history.iter().any(|event| event.evidence.iter().any(|own| deleted.contains(own)));
            ensure!(!is_cited, "report {id} is evidence for claim {claim}, so it stays");
        }
        Ok(transaction.commit()?)
    }
}

fn read_summary(row: &Row) -> rusqlite::Result<ReportSummary> {
    let standing = match (row.get(7)?, row.get(6)?) {
        (Some(id), _) => Standing::Replaced(id),
        (None, true) => Standing::Outdated,
        (None, false) => Standing::Current,
    };
    Ok(ReportSummary {
        id: row.get(0)?,
        date: row.get(1)?,
        model: row.get(2)?,
        experiment: json_column(row, 3)?,
        verdicts: json_column(row, 4)?,
        is_demonstration: row.get(5)?,
        standing,
    })
}
