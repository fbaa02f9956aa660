//! Decides what an audience gets, and takes out of it what that audience may not see.

use crate::experiments::selection::unlabelled_work;
use crate::groups::read_group;
use crate::store::Lab;
use crate::talks::Judge;
use anyhow::{Result, ensure};
use routescope_shared::api::{Group, PassageId};
use routescope_shared::claim::{Claim, ClaimId};
use routescope_shared::deck::{DeckId, DeckView, Mark};
use routescope_shared::filter::{Filter, folded};
use routescope_shared::report::{Report, ReportId};
use routescope_shared::specimens::CatalogId;
use routescope_shared::story::{Block, Item};
use routescope_shared::view::View;
use std::collections::{BTreeMap, BTreeSet};

const NO_VERDICTS: &str = "No published claim rests on this report, so it goes without its verdicts.";
const ONLY_TOTALS: &str = "The text behind this report is not public, so it has totals and no excerpts.";
const CHOSEN_PRIVATELY: &str = "Chosen on text that is not public.";

#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    Public,
    /// Those who get an exported deck. Unless they are of the lab, it lacks its marked slides.
    Deck {
        id: DeckId,
        is_lab: bool,
    },
}

#[derive(Default)]
pub struct Choice {
    pub is_deck: bool,
    pub story: Vec<Block>,
    pub decks: Vec<DeckView>,
    /// All that the story and the slides show or link to.
    pub views: Vec<View>,
    /// Those that go along although they are not public.
    pub own_passages: Vec<PassageId>,
    pub catalogs: Vec<CatalogId>,
    pub claims: Vec<(ClaimId, Claim)>,
    pub reports: BTreeMap<ReportId, Report>,
    /// By their rows.
    pub groups: Vec<(i64, Group)>,
    /// The views and slides that were left out.
    pub withheld: Vec<Item>,
}

impl Lab {
    pub(super) fn choose(&self, audience: Audience) -> Result<Choice> {
        let (mut choice, judge) = (Choice::default(), self.judge()?);
        let is_lab = matches!(audience, Audience::Deck { is_lab: true, .. });
        match audience {
            Audience::Public => self.choose_story(&mut choice)?,
            Audience::Deck { id, .. } => {
                choice.is_deck = true;
                choice.add_deck(self.deck(id)?, is_lab);
                ensure!(
                    !choice.decks[0].slides.is_empty(),
                    "that deck has no slide to export; those with the lab's own text or drafts need --private"
                );
            }
        }
        if is_lab {
            choice.own_passages = choice.views.iter().flat_map(View::passages).collect();
            for corpus in choice.views.iter().flat_map(|view| view.corpora().chain(view.get("against"))) {
                choice.own_passages.extend(self.matching(corpus, &Filter::default())?);
            }
        }
        choice.catalogs = match choice.is_deck {
            true => choice
                .views
                .iter()
                .filter_map(|view| self.catalog_in(view).transpose())
                .collect::<Result<_>>()?,
            false => self.select("SELECT id FROM catalogs WHERE is_public", [], |row| row.get(0))?,
        };
        for (id, claim) in &judge.claims {
            if !choice.is_deck || choice.shows("claims", "claim", *id) {
                let shown = if is_lab { Some(claim.clone()) } else { claim.public() };
                choice.claims.extend(shown.map(|own| (*id, own)));
            }
        }
        let works = self.public_works()?;
        self.choose_reports(&mut choice, &judge, is_lab, &works)?;
        self.choose_groups(&mut choice, is_lab, &works)?;
        Ok(choice)
    }

    fn choose_story(&self, choice: &mut Choice) -> Result<()> {
        let (story, views) = self.story_with_views()?;
        for block in story.blocks {
            match block {
                Block::View { view, withheld: Some(remark), .. } => choice
                    .withheld
                    .push(Item { name: format!("The story's view of the page {}", view.title()), remark }),
                block => choice.story.push(block),
            }
        }
        let linked = BTreeSet::from_iter(views.iter().filter_map(|view| view.get::<DeckId>("deck")));
        choice.views = views;
        for (id, _) in self.decks()?.into_iter().filter(|deck| linked.contains(&deck.0)) {
            let mut deck = self.deck(id)?;
            deck.slides.iter_mut().for_each(|(slide, _)| slide.notes.clear());
            choice.add_deck(deck, false);
        }
        Ok(())
    }

    fn choose_reports(
        &self,
        choice: &mut Choice,
        judge: &Judge,
        is_lab: bool,
        works: &BTreeSet<String>,
    ) -> Result<()> {
        let cited = choice.claims.iter().flat_map(|own| &own.1.history).flat_map(|event| &event.evidence);
        let cited = BTreeSet::from_iter(cited.copied());
        for id in self.reports()?.iter().map(|summary| summary.id) {
            if !cited.contains(&id) && !choice.shows("experiments", "report", id) {
                continue;
            }
            let view = self.report(id)?;
            let tuned = view.tuning_caution();
            let mut report = view.report;
            if !is_lab {
                // The report that it names may stay behind.
                report.notes.extend(tuned);
                if !judge.backed.contains(&id) {
                    report.findings.clear();
                    report.notes.insert(0, NO_VERDICTS.into());
                }
                if !self.read_public_text(id)? {
                    report.sections.retain(|section| !section.quotes());
                    report.downloads.clear();
                    report.manifest.inputs.clear();
                    report.notes.push(ONLY_TOTALS.into());
                }
                report.manifest.experiment.group.iter_mut().for_each(|group| _ = redact(group, works));
            }
            choice.reports.insert(id, report);
        }
        Ok(())
    }

    /// Those that public text selected, or none did, and those that a view or a report names.
    fn choose_groups(&self, choice: &mut Choice, is_lab: bool, works: &BTreeSet<String>) -> Result<()> {
        let sql = "SELECT name, experts, description, selected_on, id FROM expert_groups ORDER BY id";
        let saved = self.select(sql, [], |row| Ok((row.get(4)?, read_group(row)?)))?;
        let in_reports =
            choice.reports.values().filter_map(|own| Some(&*own.manifest.experiment.group.as_ref()?.name));
        let named = BTreeSet::from_iter(
            choice.views.iter().map(|view| view.text("group")).chain(in_reports).map(folded),
        );
        for (row, whole) in saved {
            let mut group = whole.clone();
            if !redact(&mut group, works) || named.contains(&folded(&group.name)) {
                choice.groups.push((row, if is_lab { whole } else { group }));
            }
        }
        Ok(())
    }

    /// Folded. A group names its works by `work` or by another label, so this is every value of a public passage.
    fn public_works(&self) -> Result<BTreeSet<String>> {
        let sql = "SELECT DISTINCT CAST(value AS TEXT) FROM passages, json_each(labels) WHERE is_public AND atom IS NOT NULL";
        let values = self.select(sql, [], |row| row.get::<_, String>(0))?;
        let sql =
            "SELECT name FROM corpora WHERE (SELECT min(is_public) FROM passages WHERE corpus = corpora.id)";
        let whole = self.select(sql, [], |row| Ok(unlabelled_work(row.get_ref(0)?.as_str()?)))?;
        Ok(values.iter().chain(&whole).map(|work| folded(work)).collect())
    }
}

impl Choice {
    fn add_deck(&mut self, mut deck: DeckView, keeps_marked: bool) {
        let mut marked: BTreeMap<Mark, Vec<String>> = BTreeMap::new();
        for (number, (_, marks)) in (1..).zip(&deck.slides) {
            if !keeps_marked && let Some(&mark) = marks.first() {
                marked.entry(mark).or_default().push(format!("{number}"));
            }
        }
        self.withheld.extend(marked.into_iter().map(|(mark, numbers)| Item {
            name: format!("Deck {}, slides {}", deck.id, numbers.join(", ")),
            remark: mark.label().to_lowercase(),
        }));
        deck.slides.retain(|(_, marks)| keeps_marked || marks.is_empty());
        self.views.extend(deck.slides.iter().filter_map(|own| own.0.view.clone()));
        self.decks.push(deck);
    }

    /// Whether a view of that page has this id under the key. One without an id lists them all in a deck, and
    /// on a site only those that go out anyway.
    fn shows(&self, page: &str, key: &str, id: i64) -> bool {
        let mut views = self.views.iter().filter(|view| view.page() == page);
        views.any(|view| view.get(key).map_or(self.is_deck, |own: i64| own == id))
    }
}

/// Returns whether there was anything to take out.
fn redact(group: &mut Group, public_works: &BTreeSet<String>) -> bool {
    let before = group.selected_on.len();
    group.selected_on.retain(|work| public_works.contains(&folded(work)));
    let is_changed = group.selected_on.len() < before;
    if is_changed {
        group.description = CHOSEN_PRIVATELY.into();
    }
    is_changed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_is_shown_only_by_its_own_page_and_by_the_list_only_in_a_deck() {
        let shows = |address: &str| {
            [false, true].map(|is_deck| {
                let choice =
                    Choice { is_deck, views: vec![View::parse(address).unwrap()], ..Choice::default() };
                choice.shows("experiments", "report", 5)
            })
        };
        assert_eq!(shows("?page=experiments&report=5"), [true, true]);
        assert_eq!(shows("?page=experiments&report=6"), [false, false]);
        assert_eq!(shows("?page=experiments"), [false, true]);
        assert_eq!(shows("?page=atlas&report=5"), [false, false]);
    }
}
