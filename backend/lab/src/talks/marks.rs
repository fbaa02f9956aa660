//! What a view shows that is not public.

use crate::store::Lab;
use anyhow::Result;
use routescope_shared::api::CorpusId;
use routescope_shared::claim::{Claim, ClaimId};
use routescope_shared::deck::Mark;
use routescope_shared::filter::Filter;
use routescope_shared::report::ReportId;
use routescope_shared::specimens::CatalogId;
use routescope_shared::view::View;
use rusqlite::Params;
use std::collections::BTreeSet;

struct Obstacle {
    mark: Mark,
    /// Why the public cannot have the view at all, as a clause. Without one, it gets the view with less in it.
    bar: Option<String>,
}

pub struct Judge<'a> {
    lab: &'a Lab,
    pub claims: Vec<(ClaimId, Claim)>,
    /// The evidence of the claims that stand published, whose verdicts are public.
    pub backed: BTreeSet<ReportId>,
}

impl Lab {
    pub(crate) fn judge(&self) -> Result<Judge<'_>> {
        let claims = self.stored_claims()?;
        let published = claims.iter().filter(|own| own.1.is_published());
        Ok(Judge {
            lab: self,
            backed: published.flat_map(|own| own.1.now().evidence.clone()).collect(),
            claims,
        })
    }

    /// The one that a view of the specimens shows.
    pub(crate) fn catalog_in(&self, view: &View) -> Result<Option<CatalogId>> {
        let newest = self.catalogs()?.pop().map(|own| own.0);
        Ok(view.get("catalog").or(newest).filter(|_| view.page() == "specimens"))
    }
}

impl Obstacle {
    fn thins(mark: Mark) -> Self {
        Self { mark, bar: None }
    }

    fn bars(mark: Mark, reason: String) -> Self {
        Self { mark, bar: Some(reason) }
    }
}

impl Judge<'_> {
    pub fn marks(&self, view: &View) -> Result<Vec<Mark>> {
        Ok(BTreeSet::from_iter(self.obstacles(view)?.iter().map(|own| own.mark)).into_iter().collect())
    }

    pub fn bar(&self, view: &View) -> Result<Option<String>> {
        Ok(self.obstacles(view)?.into_iter().find_map(|own| own.bar))
    }

    fn obstacles(&self, view: &View) -> Result<Vec<Obstacle>> {
        let mut found = Vec::new();
        for id in view.passages() {
            found.extend(self.unless_public(
                format!("passage {id}"),
                "SELECT is_public FROM passages WHERE id = ?",
                [id],
            )?);
        }
        // Part of a corpus would give other figures than the author saw, but will do as an average.
        let corpora =
            view.corpora().map(|id| (id, "min")).chain(view.get::<CorpusId>("against").map(|id| (id, "max")));
        for (id, all_or_any) in corpora {
            let name =
                self.lab.corpus_name(id).map_or(format!("corpus {id}"), |name| format!("text in {name}"));
            let sql = format!("SELECT {all_or_any}(is_public) FROM passages WHERE corpus = ?");
            found.extend(self.unless_public(name, &sql, [id])?);
        }
        found.extend(self.of_filter(view)?);
        match view.page() {
            "experiments" => found.extend(self.of_reports(view)?),
            "claims" => found.extend(self.of_claims(view)),
            _ => found.extend(self.of_catalog(view)?),
        }
        Ok(found)
    }

    /// `sql` gives one flag, or nothing.
    fn unless_public(&self, what: String, sql: &str, parameters: impl Params) -> Result<Option<Obstacle>> {
        Ok(match self.lab.select(sql, parameters, |row| row.get::<_, Option<bool>>(0))?.pop().flatten() {
            Some(true) => None,
            Some(false) => Some(Obstacle::bars(Mark::OwnText, format!("{what} is not marked public"))),
            None => Some(Obstacle::bars(Mark::Deleted, format!("the lab has no {what}"))),
        })
    }

    /// Its labels and words may be those of passages that have been deleted.
    fn of_filter(&self, view: &View) -> Result<Option<Obstacle>> {
        let Some(corpus) = view.get("corpus").filter(|_| view.page() != "specimens") else { return Ok(None) };
        let sides = ["a", "b"].into_iter().zip(Filter::sides(&view.0));
        let sides = sides
            .filter(|(key, _)| !view.text(key).is_empty() && !["", "-"].contains(&view.text("by")))
            .map(|own| own.1);
        for filter in sides.chain([Filter::from_parameters(&view.0)]).filter(|own| *own != Filter::default())
        {
            if self.lab.matching(corpus, &filter)?.is_empty() {
                return Ok(Some(Obstacle::bars(Mark::Deleted, "no passage matches its filter".into())));
            }
        }
        Ok(None)
    }

    fn of_reports(&self, view: &View) -> Result<Vec<Obstacle>> {
        let all = self.lab.reports()?;
        let Some(id) = view.get::<ReportId>("report") else {
            let has_draft = all.iter().any(|report| !self.backed.contains(&report.id));
            return Ok(has_draft.then(|| Obstacle::thins(Mark::Draft)).into_iter().collect());
        };
        if all.iter().all(|report| report.id != id) {
            return Ok(vec![Obstacle::bars(Mark::Deleted, format!("the lab has no report {id}"))]);
        }
        let mut found = Vec::from_iter((!self.backed.contains(&id)).then(|| Obstacle::thins(Mark::Draft)));
        if self.lab.read_public_text(id)? {
            return Ok(found);
        }
        let part = view.text("part");
        if part.is_empty() {
            found.push(Obstacle::thins(Mark::OwnText));
        } else if self.lab.report(id)?.report.sections.iter().any(|own| own.name == part && own.quotes()) {
            found.push(Obstacle::bars(
                Mark::OwnText,
                format!("it quotes report {id}'s text, which is not public"),
            ));
        }
        Ok(found)
    }

    fn of_claims(&self, view: &View) -> Option<Obstacle> {
        // Otherwise the lab's card has wording that the public has not seen.
        let is_out =
            |claim: &Claim| claim.public().is_some_and(|own| own.now().version == claim.now().version);
        let Some(id) = view.get::<ClaimId>("claim") else {
            return self.claims.iter().any(|own| !is_out(&own.1)).then(|| Obstacle::thins(Mark::Draft));
        };
        match self.claims.iter().find(|own| own.0 == id) {
            None => Some(Obstacle::bars(Mark::Deleted, format!("the lab has no claim {id}"))),
            Some((_, claim)) if is_out(claim) => None,
            Some((_, claim)) if claim.public().is_some() => Some(Obstacle::thins(Mark::Draft)),
            Some(_) => Some(Obstacle::bars(Mark::Draft, format!("claim {id} has not been published"))),
        }
    }

    fn of_catalog(&self, view: &View) -> Result<Option<Obstacle>> {
        let Some(id) = self.lab.catalog_in(view)? else { return Ok(None) };
        if view.text("view") == "playground" {
            return Ok(Some(Obstacle::bars(Mark::OwnText, "the playground needs the model".into())));
        }
        let sql = "SELECT is_public FROM catalogs WHERE id = ?";
        if let Some(obstacle) = self.unless_public(format!("catalog {id}"), sql, [id])? {
            return Ok(Some(obstacle));
        }
        let Some(specimen) = view.specimen() else { return Ok(None) };
        let contexts = self.lab.neuron_contexts(id, specimen)?.unwrap_or_default();
        let quoted = contexts.iter().flat_map(|own| own.1.iter().flatten().map(|context| context.passage));
        let mut is_own =
            self.lab.db.prepare_cached("SELECT 1 FROM passages WHERE id = ? AND NOT is_public")?;
        let flags = quoted.map(|id| is_own.exists([id])).collect::<Result<Vec<bool>, _>>()?;
        Ok(flags.contains(&true).then(|| Obstacle::thins(Mark::OwnText)))
    }
}
