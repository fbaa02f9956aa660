//! `routescope group`.

use super::options::Options;
use anyhow::{Context, Result, ensure};
use clap::Subcommand;
use routescope_shared::api::Group;
use routescope_shared::filter::folded;
use routescope_shared::format::{counted, rounded};
use routescope_shared::group_rates::{GroupRates, SetRates, per_million};
use routescope_shared::ids::ExpertId;
use serde_json::json;

#[derive(Subcommand)]
pub enum Groups {
    /// Name a set of the model's experts
    Save {
        name: String,
        /// Such as L20e3,L9e22
        experts: String,
    },
    /// List the model's groups, and how each was chosen
    List,
    /// Show a group's firings per million tokens in each corpus, summed over its experts
    Rates {
        #[arg(value_name = "GROUP|L20e3,L9e22")]
        group: String,
        /// Split each corpus by this label
        #[arg(long, value_name = "LABEL")]
        by: Option<String>,
    },
    /// Delete a group. Captures are not affected
    Delete { name: String },
}

impl Groups {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = options.existing_lab()?;
        let name = options.browsed_model(&lab)?;
        let model =
            lab.latest_model(Some(&name))?.with_context(|| format!("this lab has not run {name} yet"))?;
        match self {
            Self::Save { name, experts } => {
                lab.add_group(&model, &Group::picked(name, ExpertId::parse_list(&experts)?))?
            }
            Self::Delete { name } => lab.delete_group(&model, &name)?,
            Self::Rates { group, by } => {
                let experts = lab.resolve_experts(&model, &group)?;
                let rates = lab.group_rates(&model, &experts, by.as_deref().unwrap_or_default())?;
                return print_rates(options, &experts, &rates, by);
            }
            Self::List => {}
        }
        let groups = lab.groups(&model)?;
        let entry = |group: &Group| {
            format!("{}: {}\n  {}", group.name, ExpertId::join(&group.experts), group.description)
        };
        let text = Vec::from_iter(groups.iter().map(entry)).join("\n");
        options.print_list(&text, "This model has no groups.", &json!({ "groups": groups }))
    }
}

fn print_rates(
    options: &Options,
    experts: &[ExpertId],
    rates: &GroupRates,
    by: Option<String>,
) -> Result<()> {
    if let Some(by) = by {
        ensure!(rates.labels.contains(&folded(&by)), "the label {by} splits no corpus of this model");
    }
    let line = |set: &SetRates| {
        let rate = per_million(&set.members)
            .map_or("not captured".into(), |rate| format!("{} per million", rounded(rate)));
        let origin = set.imported.as_ref().map_or_default(|origin| format!(" (imported {origin})"));
        format!("{}: {rate}, in {}{origin}", set.name, counted(set.tokens, "token"))
    };
    let row = |set: &SetRates| {
        let firings = Vec::from_iter(set.members.iter().map(|own| (own.tokens > 0).then_some(own.firings)));
        let rate = per_million(&set.members);
        let SetRates { name, tokens, imported, .. } = set;
        json!({ "name": name, "tokens": tokens, "per_million": rate, "firings": firings, "imported": imported })
    };
    let text = Vec::from_iter(rates.sets.iter().map(line)).join("\n");
    let json = json!({ "experts": experts, "rates": Vec::from_iter(rates.sets.iter().map(row)) });
    options.print_list(&text, "This model has no captured corpus.", &json)
}
