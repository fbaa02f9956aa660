//! The ledger of claims. `routescope_shared::claim` has its rules; this adds those that need the lab.

use crate::store::{Lab, json_column, to_json};
use anyhow::{Context, Result, bail, ensure};
use routescope_shared::claim::{Claim, ClaimId, ClaimView, Review, Step};
use routescope_shared::report::{ReportId, Standing};

impl Lab {
    pub fn add_claim(&self, author: &str, statement: &str, evidence: Vec<ReportId>) -> Result<ClaimId> {
        let transaction = self.begin()?;
        self.check_evidence(&evidence)?;
        let claim = Claim::new(author, statement, evidence, &self.today()?).map_err(anyhow::Error::msg)?;
        let id = self.db.prepare("INSERT INTO claims (body) VALUES (?)")?.insert([to_json(&claim)])?;
        transaction.commit()?;
        Ok(id)
    }

    pub fn move_claim(&self, id: ClaimId, step: Step) -> Result<()> {
        let transaction = self.begin()?;
        let mut claim = self.claim(id)?.claim;
        if let Step::Review(Review { date: Some(date), .. }) = &step {
            self.check_date(date, &claim)?;
        }
        let relies_on_evidence =
            !matches!(step, Step::Retract { .. } | Step::Review(Review { accepts: false, .. }));
        claim.take(step, &self.today()?).map_err(anyhow::Error::msg)?;
        if relies_on_evidence {
            self.check_evidence(&claim.now().evidence)?;
        }
        self.store_claim(id, &claim)?;
        Ok(transaction.commit()?)
    }

    pub fn delete_claim(&self, id: ClaimId) -> Result<()> {
        let transaction = self.begin()?;
        ensure!(
            self.claim(id)?.claim.can_be_deleted(),
            "a claim that has been in review stays; retract it instead"
        );
        self.db.execute("DELETE FROM claims WHERE id = ?", [id])?;
        Ok(transaction.commit()?)
    }

    /// Newest first.
    pub fn claims(&self) -> Result<Vec<ClaimView>> {
        self.stored_claims()?.into_iter().map(|(id, claim)| self.with_evidence(id, claim)).collect()
    }

    pub fn claim(&self, id: ClaimId) -> Result<ClaimView> {
        let mut found =
            self.select("SELECT body FROM claims WHERE id = ?", [id], |row| json_column(row, 0))?;
        self.with_evidence(id, found.pop().with_context(|| format!("this lab has no claim {id}"))?)
    }

    pub(crate) fn stored_claims(&self) -> Result<Vec<(ClaimId, Claim)>> {
        self.select("SELECT id, body FROM claims ORDER BY id DESC", [], |row| {
            Ok((row.get(0)?, json_column(row, 1)?))
        })
    }

    /// Within the transaction that outdated a report, or replaced it `by` another.
    pub(crate) fn tell_claims(&self, report: ReportId, by: Option<ReportId>) -> Result<()> {
        for (id, mut claim) in self.stored_claims()? {
            if claim.evidence_changed(report, by, &self.today()?) {
                self.store_claim(id, &claim)?;
            }
        }
        Ok(())
    }

    fn with_evidence(&self, id: ClaimId, claim: Claim) -> Result<ClaimView> {
        let evidence =
            claim.now().evidence.iter().map(|&report| self.report_summary(report)).collect::<Result<_>>()?;
        Ok(ClaimView { id, claim, evidence })
    }

    fn store_claim(&self, id: ClaimId, claim: &Claim) -> Result<()> {
        self.db.execute("UPDATE claims SET body = ? WHERE id = ?", (to_json(claim), id))?;
        Ok(())
    }

    fn check_evidence(&self, evidence: &[ReportId]) -> Result<()> {
        for &id in evidence {
            match self.report_summary(id)?.standing {
                Standing::Current => {}
                Standing::Outdated => {
                    bail!("the passages behind report {id} have changed; run it again first")
                }
                Standing::Replaced(by) => bail!("report {id} has been replaced by report {by}"),
            }
        }
        Ok(())
    }

    /// A day of slack at each end allows for time zones.
    fn check_date(&self, date: &str, claim: &Claim) -> Result<()> {
        let made =
            claim.history.iter().find(|event| event.version == claim.now().version).map(|event| &event.date);
        let sql = "SELECT date(?1, '+0 days') IS ?1, ?1 BETWEEN date(?2, '-1 day') AND date('now', '+1 day')";
        let (is_date, is_in_time): (bool, bool) =
            self.db.query_row(sql, (date, made), |row| row.try_into())?;
        ensure!(is_date, "{date:?} is not a date such as 2031-01-31");
        ensure!(is_in_time, "a review is dated between the making of that version and today");
        Ok(())
    }

    /// In UTC.
    fn today(&self) -> Result<String> {
        Ok(self.db.query_row("SELECT date('now')", [], |row| row.get(0))?)
    }
}
