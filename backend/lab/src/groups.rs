//! Named sets of one model's experts.

use crate::experiments::selection::work_of;
use crate::models::StoredModel;
use crate::store::{Lab, checked_name, json_column, to_json};
use crate::study_model;
use anyhow::{Result, ensure};
use routescope_shared::api::{CorpusId, Group};
use routescope_shared::ids::ExpertId;
use rusqlite::{Row, params};
use std::collections::BTreeSet;

impl Lab {
    /// Refuses a name that is taken, so that nothing is overwritten.
    pub fn add_group(&self, model: &StoredModel, group: &Group) -> Result<()> {
        let name = self.check_group_name(model, &group.name)?;
        ensure!(!group.experts.is_empty(), "a group needs an expert");
        for (index, &id) in group.experts.iter().enumerate() {
            model.info.geometry.row_of(id)?;
            ensure!(!group.experts[..index].contains(&id), "{id} is in the group twice");
        }
        let transaction = self.begin()?;
        self.db.execute(
            "INSERT INTO expert_groups (model, name, experts, description, selected_on) VALUES (?, ?, ?, ?, ?)",
            params![model.id, name, to_json(&group.experts), group.description, to_json(&group.selected_on)],
        )?;
        Ok(transaction.commit()?)
    }

    /// Returns it trimmed.
    pub(crate) fn check_group_name<'a>(&self, model: &StoredModel, name: &'a str) -> Result<&'a str> {
        let name = checked_name(name)?;
        ensure!(
            ExpertId::parse_list(name).is_err(),
            "{name} reads as a list of experts, so it cannot be a name"
        );
        ensure!(
            Group::named(&self.groups(model)?, name).is_none(),
            "this model already has a group named {name}"
        );
        Ok(name)
    }

    /// A group picked with a corpus's figures in view counts as selected on that corpus's works.
    pub fn add_picked_group(
        &self,
        model: &StoredModel,
        mut group: Group,
        picked_on: Option<CorpusId>,
    ) -> Result<()> {
        if let Some(corpus) = picked_on {
            let name = self.corpus_name(corpus)?;
            let works: BTreeSet<String> =
                self.passages(corpus)?.iter().map(|passage| work_of(passage, &["work"], &name)).collect();
            group.description = format!("Picked by a user of this lab on the atlas of {name}.");
            group.selected_on = works.into_iter().collect();
        }
        self.add_group(model, &group)
    }

    pub fn delete_group(&self, model: &StoredModel, name: &str) -> Result<()> {
        let is_ready_made = Group::named(&self.ready_made_groups(model)?, name).is_some();
        ensure!(!is_ready_made, "the group {name} comes with this model, and cannot be deleted");
        let sql = "DELETE FROM expert_groups WHERE model IN (SELECT owner FROM owners WHERE model = ?) AND name = ?";
        let transaction = self.begin()?;
        let deleted = self.db.execute(sql, params![model.id, name])?;
        ensure!(deleted > 0, "this model has no group named {name}");
        Ok(transaction.commit()?)
    }

    pub fn groups(&self, model: &StoredModel) -> Result<Vec<Group>> {
        let sql = "SELECT name, experts, description, selected_on FROM expert_groups
             WHERE model IN (SELECT owner FROM owners WHERE model = ?) ORDER BY id";
        let saved = self.select(sql, [model.id], read_group)?;
        Ok([self.ready_made_groups(model)?, saved].concat())
    }

    fn ready_made_groups(&self, model: &StoredModel) -> Result<Vec<Group>> {
        let mut query = self.db.prepare_cached("SELECT 1 FROM models WHERE id = ? AND is_of_study")?;
        Ok(if query.exists([model.id])? { study_model::groups() } else { Vec::new() })
    }

    /// The experts of a group given by name, or of a list such as `L20e3,L9e22`.
    pub fn resolve_experts(&self, model: &StoredModel, name_or_list: &str) -> Result<Vec<ExpertId>> {
        Ok(Group::read(name_or_list, &self.groups(model)?).map_err(anyhow::Error::msg)?.experts)
    }
}

/// From `name, experts, description, selected_on`.
pub(crate) fn read_group(row: &Row) -> rusqlite::Result<Group> {
    let (experts, selected_on) = (json_column(row, 1)?, json_column(row, 3)?);
    Ok(Group { name: row.get(0)?, experts, description: row.get(2)?, selected_on })
}
