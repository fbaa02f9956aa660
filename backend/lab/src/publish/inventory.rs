//! The list of what goes out, and of what stays.

use super::Choice;
use crate::store::Lab;
use anyhow::{Context, Result};
use routescope_shared::format::{counted, grouped, shortened};
use routescope_shared::story::{Block, Inventory, Item};

impl Lab {
    /// Of a restricted connection, and for the lab's eyes only: it names what is withheld.
    pub fn listed_inventory(&self) -> Result<Inventory> {
        let choice = self.choice.as_ref().context("only a restricted lab has an inventory")?;
        let withheld = if choice.is_deck { Vec::new() } else { self.left_behind()? };
        Ok(Inventory {
            public: self.going_out(choice)?,
            withheld: [withheld, choice.withheld.clone()].concat(),
        })
    }

    fn going_out(&self, choice: &Choice) -> Result<Vec<Item>> {
        let mut items = Vec::new();
        let mut add = |name: String, remark: String| items.push(Item { name, remark });
        if !choice.is_deck {
            let views = choice.story.iter().filter(|block| matches!(block, Block::View { .. })).count();
            add("The story".into(), format!("with {}", counted(views as u64, "view")));
        }
        for deck in &choice.decks {
            let (slides, notes) =
                (counted(deck.slides.len() as u64, "slide"), if choice.is_deck { "with" } else { "without" });
            add(format!("Deck {}", deck.id), format!("{}, {slides} {notes} notes", deck.title));
        }
        for (id, claim) in choice.claims.iter().rev() {
            let now = claim.now();
            add(
                format!("Claim {id}"),
                format!("{}, “{}”", now.state.label().to_lowercase(), shortened(&now.statement, 80)),
            );
        }
        for (id, report) in &choice.reports {
            let experiment = &report.manifest.experiment;
            let limits = [
                (report.findings.is_empty(), "; no verdicts"),
                (report.manifest.inputs.is_empty(), "; totals only"),
            ];
            let limits = String::from_iter(limits.iter().filter(|own| own.0).map(|own| own.1));
            add(
                format!("Report {id}"),
                format!("{}, {}{limits}", experiment.kind.about().title, experiment.subject()),
            );
        }
        for corpus in self.corpora(None)? {
            let holdings = if corpus.imported.is_some() {
                corpus.holdings()
            } else {
                counted(corpus.passages, "passage")
            };
            let own = (corpus.public < corpus.passages)
                .then(|| format!(", {} of them not public", grouped(corpus.passages - corpus.public)));
            add(format!("Corpus {}", corpus.name), holdings + &own.unwrap_or_default());
        }
        for name in self.model_names()? {
            let groups = self
                .latest_model(Some(&name))?
                .map(|model| self.groups(&model))
                .transpose()?
                .unwrap_or_default();
            let groups = Vec::from_iter(groups.into_iter().map(|group| group.name)).join(", ");
            let groups = if groups.is_empty() { groups } else { format!(", and the groups {groups}") };
            add(format!("Model {name}"), format!("its routing of that text{groups}"));
        }
        for (id, name) in self.catalogs()? {
            add(format!("Catalog {name}"), counted(self.catalog_view(id)?.funnel.scanned, "specimen"));
        }
        Ok(items)
    }

    fn left_behind(&self) -> Result<Vec<Item>> {
        let sql = "SELECT name, count(*) FROM main.passages JOIN main.corpora ON corpora.id = corpus WHERE NOT is_public GROUP BY corpus";
        let mut items = self.select(sql, [], |row| {
            let (name, count): (String, u64) = row.try_into()?;
            Ok(Item {
                name: format!("Corpus {name}"),
                remark: format!("{} not marked public", counted(count, "passage")),
            })
        })?;
        for (table, name, title, remark) in [
            ("claims", "id", "Claims", "not published"),
            ("reports", "id", "Reports", "in no published claim, and not in the story"),
            ("expert_groups", "name", "Groups", "chosen on text that is not public"),
            ("catalogs", "name", "Catalogs", "not marked public"),
        ] {
            let sql = format!(
                "SELECT group_concat({name}, ', ') FROM main.{table} WHERE id NOT IN (SELECT id FROM temp.{table})"
            );
            let names: Option<String> = self.db.query_row(&sql, [], |row| row.get(0))?;
            items.extend(names.map(|names| Item {
                name: format!("{title} {}", shortened(&names, 200)),
                remark: remark.into(),
            }));
        }
        Ok(items)
    }
}
