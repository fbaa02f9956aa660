//! `routescope specimens`.

use super::options::Options;
use super::specimen_text as text;
use crate::terminal::Meter;
use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use routescope_corpus::documents;
use routescope_engine::{Model, Report, canonical_name};
use routescope_lab::Lab;
use routescope_lab::specimens::{Source, Steerer, create, read_suite};
use routescope_shared::import::ImportOptions;
use routescope_shared::specimens::{
    Catalog, DEFAULT_MODEL, Prompt, Query, Sort, Specimen, Stage, Sweep, Work,
};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::Instant;

const DEFAULT_SAMPLE: usize = 200;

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
    /// Delete the catalog that --catalog names
    Delete,
}

#[derive(Args)]
struct Scan {
    /// Such as L3N654+1, or a pair such as L3N654+1,L9N2-0.5 [default: a sample of 200]
    #[arg(conflicts_with_all = ["layers", "sample", "all", "dose"])]
    specimens: Vec<String>,
    /// Both signs of every neuron in these, such as 3,10-12
    #[arg(long)]
    layers: Option<String>,
    /// So many at random, from all layers or from those given
    #[arg(long, value_name = "N")]
    sample: Option<usize>,
    /// Both signs of every neuron
    #[arg(long, conflicts_with_all = ["layers", "sample"])]
    all: bool,
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// [default: the catalog's]
    #[arg(long, allow_negative_numbers = true)]
    dose: Option<f32>,
    /// Measure on these plain passages, in a catalog of their own, and not on the model's answers
    #[arg(long, value_name = "FILE", conflicts_with = "catalog")]
    reference: Option<PathBuf>,
}

#[derive(Args)]
struct Changes {
    /// Of later scans that name no specimens
    #[arg(long)]
    dose: Option<f32>,
    /// The band that feeds the short test
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"])]
    kl: Option<Vec<f32>>,
    #[arg(long, num_args = 2, value_names = ["LOW", "HIGH"])]
    agreement: Option<Vec<f32>>,
    /// The longest reply
    #[arg(long, value_name = "N")]
    reply_tokens: Option<usize>,
    /// A suite: CSV or JSON Lines with `prompt` and any `category`, or text with a prompt a line
    #[arg(long, value_name = "FILE")]
    prompts: Option<PathBuf>,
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

impl Scan {
    fn run(self, options: &Options, name: Option<&str>, report: Report) -> Result<(String, Value)> {
        let layers =
            Sweep::read_layers(self.layers.as_deref().unwrap_or_default()).map_err(anyhow::Error::msg)?;
        ensure!(self.layers.is_none() || !layers.is_empty(), "--layers names no layer");
        let sample = self.sample.or((!self.all && layers.is_empty()).then_some(DEFAULT_SAMPLE));
        let sweep = Sweep { layers, sample, seed: self.seed, dose: self.dose };
        let work = if self.specimens.is_empty() {
            Work::Sweep(sweep.clone())
        } else {
            Work::Scan(parsed(&self.specimens)?)
        };
        let source = match &self.reference {
            None => Source::Answers,
            Some(path) => {
                ensure!(path.is_file(), "there is no file {}", path.display());
                let passages =
                    routescope_corpus::read(&documents(path)?.found[0], &ImportOptions::default())?.passages;
                let stem = path.file_stem().unwrap_or_default().to_string_lossy().into();
                Source::Passages(stem, passages.into_iter().map(|own| own.text).collect())
            }
        };
        with_steerer(options, name, &work, Some(source), report, |lab, steerer, report| {
            let swept = match &work {
                Work::Scan(specimens) => steerer.scan_named(specimens, report)?,
                _ => steerer.sweep(&sweep, report)?,
            };
            // Named specimens keep the spelling that they were asked for in.
            let names = self
                .specimens
                .iter()
                .cloned()
                .chain(swept.rows[self.specimens.len()..].iter().map(|row| row.specimen.to_string()));
            let rows = Value::from_iter(names.zip(swept.rows.iter().map(text::row)));
            let (seconds, catalog) = (swept.elapsed.as_secs_f64(), &steerer.catalog);
            let shown = lab.with_index(catalog.id, |_, index| {
                Ok(Vec::from_iter(
                    swept
                        .rows
                        .iter()
                        .take(20)
                        .filter_map(|row| Some(index.entry(index.place(row.specimen)?))),
                ))
            })?;
            let text = format!(
                "{}\n{swept} The catalog is {}.",
                text::listing(swept.rows.len() as u64, &Vec::from_iter(&shown)),
                catalog.name
            );
            let per_second = swept.scanned as f64 / seconds;
            Ok((
                text,
                json!({ "specimens_per_s": per_second, "scanned": swept.scanned, "seconds": seconds, "catalog": catalog.name, "rows": rows }),
            ))
        })
    }
}

impl Changes {
    fn run(self, options: &Options, name: Option<&str>) -> Result<(String, Value)> {
        let lab = options.existing_lab()?;
        let Catalog { id, settings: before, .. } = chosen(&lab, options, name)?;
        let mut settings = before.clone();
        settings.dose = self.dose.unwrap_or(settings.dose);
        settings.reply_tokens = self.reply_tokens.unwrap_or(settings.reply_tokens);
        for (range, typed) in
            [(&mut settings.band.kl, self.kl), (&mut settings.band.agreement, self.agreement)]
        {
            *range = typed.map_or(*range, |own| [own[0], own[1]]);
        }
        if let Some(path) = self.prompts {
            ensure!(path.is_file(), "there is no file {}", path.display());
            settings.set_prompts(read_suite(&documents(&path)?.found[0])?);
        }
        if settings != before {
            lab.configure_catalog(id, settings)?;
        }
        let (view, names) =
            (lab.catalog_view(id)?, Vec::from_iter(lab.catalogs()?.into_iter().map(|own| own.1)));
        Ok((
            text::catalog(&view, &names),
            json!({ "catalog": view.catalog, "funnel": view.funnel, "catalogs": names }),
        ))
    }
}

fn parsed(names: &[String]) -> Result<Vec<Specimen>> {
    Ok(names.iter().map(|name| name.parse()).collect::<Result<_, _>>()?)
}

/// The catalog of this name, or else the newest, of the model if one was given.
fn chosen(lab: &Lab, options: &Options, name: Option<&str>) -> Result<Catalog> {
    found(lab, options, name)?
        .context("this lab has no catalog of that model; start one with `specimens scan`")
}

fn found(lab: &Lab, options: &Options, name: Option<&str>) -> Result<Option<Catalog>> {
    let all = lab.catalogs()?;
    if let Some(name) = name {
        let names = || Vec::from_iter(all.iter().map(|own| own.1.as_str())).join(", ");
        let (id, _) = all
            .iter()
            .find(|own| own.1.eq_ignore_ascii_case(name.trim()))
            .with_context(|| format!("this lab has no catalog named {name}, only [{}]", names()))?;
        return lab.catalog(*id).map(Some);
    }
    let all = all.iter().map(|own| lab.catalog(own.0)).collect::<Result<Vec<_>>>()?;
    let model = options.model.as_deref().map(canonical_name);
    Ok(all.into_iter().rfind(|own| {
        model.as_ref().is_none_or(|name| *name == own.model.name) && options.allows_precision(&own.manifest)
    }))
}

/// Opens the catalog's model. With a `source`, or in a lab without a catalog, the catalog is made if need
/// be, but not for work that would be refused.
fn with_steerer<T>(
    options: &Options,
    name: Option<&str>,
    work: &Work,
    source: Option<Source>,
    report: Report,
    run: impl FnOnce(&Lab, &Steerer, Report) -> Result<T>,
) -> Result<T> {
    let lab = Lab::open(&options.lab)?;
    let catalog = found(&lab, options, name)?;
    let existing = catalog.as_ref().filter(|_| name.is_some() || source.is_none());
    let model: Model = match existing {
        Some(catalog) => options.open_model_of(&catalog.manifest)?,
        None => {
            let newest = lab.catalogs()?.pop().map(|(id, _)| lab.catalog(id)).transpose()?;
            options.open_model_or(newest.as_ref().map_or(DEFAULT_MODEL, |own| &own.model.name))?
        }
    };
    work.check(&model.info).map_err(anyhow::Error::msg)?;
    let id = existing
        .map_or_else(|| create(&lab, &model, &source.unwrap_or(Source::Answers), report), |own| Ok(own.id))?;
    run(&lab, &Steerer::new(&lab, &model, id, report)?, report)
}
