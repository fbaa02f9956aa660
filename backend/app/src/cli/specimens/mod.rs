//! `routescope specimens`.

mod opening;
mod scan;
mod settings;
mod text;

use super::options::{Options, Output};
use super::{document, metered};
use crate::terminal::printable;
use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use opening::{Opened, chosen};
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
        let name = self.catalog.as_deref();
        let (text, json) = metered(|report| match self.command {
            Command::Scan(scan) => scan.run(options, name, report),
            Command::Test { specimens, most } => {
                let work =
                    if specimens.is_empty() { Work::Test(most) } else { Work::Pick(parsed(&specimens)?) };
                test(options, name, &work, report)
            }
            Command::List { search, stage, sort, skip } => {
                let parameters = [
                    ("q", search.unwrap_or_default()),
                    ("stage", stage),
                    ("sort", sort),
                    ("skip", skip.to_string()),
                ];
                let query =
                    Query::from_parameters(&parameters.map(|(key, value)| (key.into(), value)).into());
                list(options, name, &query)
            }
            Command::Show { specimen } => show(options, name, specimen.parse()?, report),
            Command::Ask { prompt, specimens } => ask(options, name, &prompt, specimens, report),
            Command::Check => check(options, name, report),
            Command::Settings(changes) => changes.run(options, name),
            Command::Public => mark(options, name, true),
            Command::Private => mark(options, name, false),
            Command::Delete => delete(options, name),
        })?;
        options.print(&text, &json)
    }
}

fn test(options: &Options, name: Option<&str>, work: &Work, report: Report) -> Result<Output> {
    let opened = Opened::new(options, name, work, None, report)?;
    let steerer = opened.steerer(report)?;
    let outcome = steerer.perform(work, &|_| Ok(()), report)?;
    let funnel = opened.lab.catalog_view(steerer.catalog.id)?.funnel;
    Ok((format!("{outcome}\n{}", text::funnel(&funnel)), json!({ "outcome": outcome, "funnel": funnel })))
}

fn list(options: &Options, name: Option<&str>, query: &Query) -> Result<Output> {
    let lab = options.existing_lab()?;
    let listing = lab.specimen_listing(chosen(&lab, options, name)?.id, query)?;
    let entries = Vec::from_iter(listing.entries.iter().map(|own| &own.0));
    Ok((text::listing(listing.total, &entries), json!({ "total": listing.total, "specimens": entries })))
}

fn show(options: &Options, name: Option<&str>, specimen: Specimen, report: Report) -> Result<Output> {
    let opened = Opened::new(options, name, &Work::Examine(specimen), None, report)?;
    let steerer = opened.steerer(report)?;
    steerer.examine(specimen, report)?;
    let view = opened.lab.specimen_view(steerer.catalog.id, specimen)?;
    let view = view.context("the catalog was deleted meanwhile")?;
    Ok((text::page(&view), json!(view)))
}

fn ask(
    options: &Options,
    name: Option<&str>,
    prompt: &str,
    names: Vec<String>,
    report: Report,
) -> Result<Output> {
    let specimens = parsed(&names)?;
    Prompt::check(prompt).map_err(anyhow::Error::msg)?;
    let opened = Opened::new(options, name, &Work::Scan(specimens.clone()), None, report)?;
    let steerer = opened.steerer(report)?;
    let (speakers, started) = (Vec::from_iter(specimens.into_iter().map(Some).chain([None])), Instant::now());
    let (replies, tokens) = steerer.ask(&speakers, prompt, None, report)?;
    let seconds = started.elapsed().as_secs_f64();
    let named = names.into_iter().chain(["unsteered".into()]).zip(replies);
    let entries = Vec::from_iter(named.clone().map(|(name, reply)| format!("{name}\n{}", printable(&reply))));
    let json = json!({ "replies": Value::from_iter(named), "tokens": tokens, "seconds": seconds });
    Ok((entries.join("\n\n"), json))
}

fn check(options: &Options, name: Option<&str>, report: Report) -> Result<Output> {
    let opened = Opened::new(options, name, &Work::Check, None, report)?;
    let check = opened.steerer(report)?.check(report)?;
    Ok((check.to_string(), json!(check)))
}

fn mark(options: &Options, name: Option<&str>, is_public: bool) -> Result<Output> {
    let lab = options.existing_lab()?;
    let catalog = chosen(&lab, options, name)?;
    lab.mark_catalog(catalog.id, is_public)?;
    let state = if is_public { "may be published" } else { "stays in the lab" };
    Ok((format!("The catalog {} {state}.", catalog.name), json!({ "public": is_public })))
}

fn delete(options: &Options, name: Option<&str>) -> Result<Output> {
    let lab = options.existing_lab()?;
    let name = name.context("name the catalog to delete, with --catalog")?;
    let catalog = chosen(&lab, options, Some(name))?;
    lab.delete_catalog(catalog.id)?;
    Ok((format!("Deleted the catalog {}.", catalog.name), json!({ "deleted": catalog.name })))
}

fn parsed(names: &[String]) -> Result<Vec<Specimen>> {
    Ok(names.iter().map(|name| name.parse()).collect::<Result<_, _>>()?)
}
