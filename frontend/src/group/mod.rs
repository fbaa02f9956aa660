//! The group of experts that the address names: `group` is a saved name or a list of ids, and `off`
//! lists the members that are toggled off.

mod controls;
mod page;
mod rates;
mod tinting;

pub use controls::{GroupPicker, Legend};
pub use page::GroupPage;
pub use rates::{rate_text, rates_in_corpora};
pub use tinting::{TintKey, group_tints, ramp};

use crate::lab::Lab;
use crate::passage::Captured;
use crate::url::Url;
use leptos::prelude::*;
use routescope_shared::api::Group;
use routescope_shared::format::sentence;
use routescope_shared::geometry::Geometry;
use routescope_shared::ids::ExpertId;
use routescope_shared::text::TokenClass;
use std::sync::Arc;

/// The value of `group` for a group with no expert.
const EMPTY: &str = "-";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Member {
    pub id: ExpertId,
    pub cell: usize,
    /// Its place in the group, which picks its colour.
    pub hue: usize,
    pub is_on: bool,
}

#[derive(Clone, Copy)]
pub struct Chosen {
    url: Url,
    /// An unsaved group has no name. The error says why the address names no group of this model.
    pub group: Memo<Result<Group, String>>,
    pub members: Memo<Vec<Member>>,
    /// The members that are toggled on.
    pub active: Memo<Vec<Member>>,
}

impl Chosen {
    /// With nothing in the address it is the first saved group, or else `fallback`.
    pub fn new(fallback: impl Fn() -> Group + Send + Sync + 'static) -> Self {
        let (url, lab) = (Url::get(), Lab::get());
        let (named, off) = (url.parameter::<String>("group"), url.parameter::<String>("off"));
        let geometry = move || lab.model.get().map(|model| model.geometry);
        let group = Memo::new(move |_| match (named.get(), geometry()) {
            (Some(name), Some(geometry)) => resolve(&name, &lab.groups.read(), &geometry),
            _ => Ok(lab.groups.read().first().cloned().unwrap_or_else(&fallback)),
        });
        let members = Memo::new(move |_| {
            let (Ok(group), Some(geometry)) = (group.get(), geometry()) else { return Vec::new() };
            let off = off.get().and_then(|list| ExpertId::parse_list(&list).ok()).unwrap_or_default();
            let member = |(hue, id)| {
                Some(Member { id, cell: geometry.cell_of(id).ok()?, hue, is_on: !off.contains(&id) })
            };
            group.experts.into_iter().enumerate().filter_map(member).collect()
        });
        let active =
            Memo::new(move |_| members.get().into_iter().filter(|member: &Member| member.is_on).collect());
        url.imply("group", move || {
            let Group { name, experts, .. } = group.get().ok()?;
            [name, ExpertId::join(&experts), EMPTY.into()].into_iter().find(|own| !own.is_empty())
        });
        Self { url, group, members, active }
    }

    pub fn ids(self) -> Vec<ExpertId> {
        self.members.read().iter().map(|member| member.id).collect()
    }

    /// Of the members that are toggled on.
    pub fn cells(self) -> Vec<usize> {
        self.active.read().iter().map(|member| member.cell).collect()
    }

    /// Shows or hides a member.
    pub fn toggle(self, id: ExpertId) {
        let members = self.members.get_untracked();
        let off: Vec<_> = members
            .iter()
            .filter(|member| member.is_on == (member.id == id))
            .map(|member| member.id)
            .collect();
        self.url.replace(&[("off", &ExpertId::join(&off))]);
    }

    /// Adds an expert, or removes it. The result is a new group, not yet saved.
    pub fn add_or_remove(self, id: ExpertId) {
        let mut ids = untrack(|| self.ids());
        match ids.iter().position(|&member| member == id) {
            Some(index) => _ = ids.remove(index),
            None => ids.push(id),
        }
        self.set(&ids);
    }

    /// Makes these experts the group, not yet saved.
    pub fn set(self, ids: &[ExpertId]) {
        self.url.push(&[
            ("group", &if ids.is_empty() { EMPTY.into() } else { ExpertId::join(ids) }),
            ("off", ""),
        ]);
    }
}

/// What to show of a passage while the lab has no group.
pub fn strongest_in(captured: Option<Arc<Captured>>) -> Group {
    let is_imported = captured.as_ref().is_some_and(|captured| captured.is_imported());
    let experts = captured.map(|captured| {
        let strength = |&cell: &usize| {
            let activity = captured.header().sums.activity(cell, &TokenClass::ALL);
            if is_imported { activity.firings.into() } else { activity.reap }
        };
        let mut cells: Vec<usize> = (0..captured.geometry.cells()).collect();
        cells.sort_by(|a, b| strength(b).total_cmp(&strength(a)));
        cells.into_iter().take(6).map(|cell| captured.geometry.expert_at(cell)).collect()
    });
    let which = if is_imported { "fire most in" } else { "contribute most to" };
    unsaved(
        experts.unwrap_or_default(),
        &format!("The lab has no saved group yet, so these are the experts that {which} this passage."),
    )
}

pub fn unsaved(experts: Vec<ExpertId>, description: &str) -> Group {
    Group { description: description.into(), ..Group::picked(String::new(), experts) }
}

fn resolve(name: &str, saved: &[Group], geometry: &Geometry) -> Result<Group, String> {
    if let Some(group) = saved.iter().find(|group| group.name.eq_ignore_ascii_case(name)) {
        return Ok(group.clone());
    }
    if name == EMPTY {
        return Ok(unsaved(Vec::new(), "No expert is picked yet."));
    }
    let experts = ExpertId::parse_list(name).map_err(|_| format!("This model has no group named {name}."))?;
    match experts.iter().find_map(|&id| geometry.row_of(id).err()) {
        Some(unknown) => Err(sentence(&unknown.to_string())),
        None => {
            Ok(unsaved(experts, "These experts are listed in the page's address, and not saved in the lab."))
        }
    }
}
