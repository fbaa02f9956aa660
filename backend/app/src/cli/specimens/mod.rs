//! `routescope specimens`.

mod opening;
mod scan;
mod settings;
mod text;

use super::document;
use super::options::Options;
use crate::terminal::Meter;
use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use opening::{chosen, with_steerer};
use routescope_engine::Report;
use routescope_shared::specimens::{Prompt, Query, Sort, Specimen, Stage, Work};
use scan::Scan;
use serde_json::{Value, json};
use settings::Changes;
use std::time::Instant;

#[derive(Args)]
pub struct Specimens {
    #[command(subcommand)]
    command: Command,
    /// By name [default: the lab's newest; for `scan`, that of the model, precision and reference]
    #[arg(long, global = true)]
    catalog: Option<String>,
}

#[derive(Subcommand)]
enum Command {
    /// Measure how steering shifts the model's predictions. A stopped scan goes on where it was
    Scan(Scan),
    /// Run a round of tests, or take named specimens straight through the full test
    Test {
        specimens: Vec<String>,
        /// At most this many enter the longer and the full test, and four times as many the short one
        #[arg(long, default_value_t = 25, conflicts_with = "specimens")]
        most: usize,
    },
    /// Search the catalog
    List {
        /// An id such as L3 or L3N654, or text in a word quirk or a reply
        search: Option<String>,
        #[arg(long, default_value = "any", value_parser = PossibleValuesParser::new(Stage::ALL.map(|own| own.1)))]
        stage: String,
        #[arg(long, default_value = "progress", value_parser = PossibleValuesParser::new(Sort::ALL.map(|own| own.1)))]
        sort: String,
        /// Pass over this many of the first
        #[arg(long, default_value_t = 0)]
        skip: usize,
    },
    /// Examine one specimen, and show its page
    Show { specimen: String },
    /// Put one prompt to some specimens and to the unsteered model. Nothing is stored
    Ask {
        prompt: String,
        #[arg(required = true)]
        specimens: Vec<String>,
    },
    /// Measure whether a specimen at a nearby dose finds itself by its profile
    Check,
    /// Show the catalog, or change how it triages
    Settings(Changes),
    /// Let the catalog be published, with its reference text and prompts
    Public,
    /// Keep the catalog to the lab
    Private,
    /// Delete the catalog that --catalog names
    Delete,
}

impl Specimens {
    pub fn run(self, options: &Options) -> Result<()> {
        let (name, mut meter) = (self.catalog.as_deref(), Meter::default());
        let report: Report = &mut |progress| meter.show(progress);
        let (text, json) = match self.command {
            Command::Scan(scan) => scan.run(options, name, report)?,
            Command::List { search, stage, sort, skip } => {
                let lab = options.existing_lab()?;
                let parameters = [
                    ("q", search.unwrap_or_default()),
                    ("stage", stage),
                    ("sort", sort),
                    ("skip", skip.to_string()),
                ];
                let query =
                    Query::from_parameters(&parameters.map(|(key, value)| (key.into(), value)).into());
                let listing = lab.specimen_listing(chosen(&lab, options, name)?.id, &query)?;
                let entries = Vec::from_iter(listing.entries.iter().map(|own| &own.0));
                (
                    text::listing(listing.total, &entries),
                    json!({ "total": listing.total, "specimens": entries }),
                )
            }
            Command::Settings(changes) => changes.run(options, name)?,
            command @ (Command::Public | Command::Private) => {
                let (lab, is_public) = (options.existing_lab()?, matches!(command, Command::Public));
                let catalog = chosen(&lab, options, name)?;
                lab.mark_catalog(catalog.id, is_public)?;
                let state = if is_public { "may be published" } else { "stays in the lab" };
                (format!("The catalog {} {state}.", catalog.name), json!({ "public": is_public }))
            }
            Command::Delete => {
                let lab = options.existing_lab()?;
                let catalog =
                    chosen(&lab, options, Some(name.context("name the catalog to delete, with --catalog")?))?;
                lab.delete_catalog(catalog.id)?;
                (format!("Deleted the catalog {}.", catalog.name), json!({ "deleted": catalog.name }))
            }
            Command::Test { specimens, most } => {
                let work =
                    if specimens.is_empty() { Work::Test(most) } else { Work::Pick(parsed(&specimens)?) };
                with_steerer(options, name, &work, None, report, |lab, steerer, report| {
                    let outcome = steerer.perform(&work, &|_| Ok(()), report)?;
                    let funnel = lab.catalog_view(steerer.catalog.id)?.funnel;
                    Ok((
                        format!("{outcome}\n{}", text::funnel(&funnel)),
                        json!({ "outcome": outcome, "funnel": funnel }),
                    ))
                })?
            }
            Command::Show { specimen } => {
                let specimen: Specimen = specimen.parse()?;
                with_steerer(
                    options,
                    name,
                    &Work::Examine(specimen),
                    None,
                    report,
                    |lab, steerer, report| {
                        steerer.examine(specimen, report)?;
                        let view = lab
                            .specimen_view(steerer.catalog.id, specimen)?
                            .context("the catalog was deleted meanwhile")?;
                        Ok((text::page(&view), json!(view)))
                    },
                )?
            }
            Command::Ask { prompt, specimens: names } => {
                let specimens = parsed(&names)?;
                Prompt::check(&prompt).map_err(anyhow::Error::msg)?;
                with_steerer(
                    options,
                    name,
                    &Work::Scan(specimens.clone()),
                    None,
                    report,
                    |_, steerer, report| {
                        let (speakers, started) =
                            (Vec::from_iter(specimens.into_iter().map(Some).chain([None])), Instant::now());
                        let (replies, tokens) = steerer.ask(&speakers, &prompt, None, report)?;
                        let (seconds, named) = (
                            started.elapsed().as_secs_f64(),
                            names.into_iter().chain(["unsteered".into()]).zip(replies),
                        );
                        let lines =
                            Vec::from_iter(named.clone().map(|(name, reply)| format!("{name}\n{reply}")));
                        Ok((
                            lines.join("\n\n"),
                            json!({ "replies": Value::from_iter(named), "tokens": tokens, "seconds": seconds }),
                        ))
                    },
                )?
            }
            Command::Check => {
                with_steerer(options, name, &Work::Check, None, report, |_, steerer, report| {
                    steerer.check(report).map(|check| (check.to_string(), json!(check)))
                })?
            }
        };
        drop(meter);
        options.print(&text, &json)
    }
}

fn parsed(names: &[String]) -> Result<Vec<Specimen>> {
    Ok(names.iter().map(|name| name.parse()).collect::<Result<_, _>>()?)
}
