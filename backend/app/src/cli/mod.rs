//! The command line.

mod capture;
mod claim;
mod corpus;
mod deck;
mod experiment;
mod group;
mod import;
mod lens;
mod models;
mod options;
mod publish;
mod report;
mod serve;
mod shards;
mod slurm;
mod specimens;
mod upkeep;

use crate::terminal::Meter;
use anyhow::{Context, Result, ensure};
use clap::{CommandFactory, Parser, Subcommand};
use options::Options;
use routescope_engine::Report;
use routescope_lab::{Lab, starter};
use routescope_shared::import::Document;
use serde_json::json;
use std::{io::Write, path::Path, path::PathBuf};

const EXAMPLES: &str = "\
Examples:
  routescope                                  Open a starter lab in ./lab, and serve it
  routescope capture book.txt                 Record which experts a text uses
  routescope discover book --contrast layout=prose:verse --top 6 --save prose
  routescope serve --host 0.0.0.0             Share the lab, with links for editors and viewers
  routescope publish site                     Write a public site, for any static host
  routescope models                           See which models fit this machine";

/// Look inside mixture-of-experts language models. With no command, serves the lab.
#[derive(Parser)]
#[command(name = "routescope", version, after_help = EXAMPLES)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    options: Options,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the lab to a browser, on this machine or to a whole group. An empty lab gets the starter corpora
    Serve(serve::Serve),
    /// Record which experts each token of a corpus uses
    Capture(capture::Capture),
    /// Store routing that vLLM, SGLang or the routing study recorded. This needs no weights
    Import(import::Import),
    /// Add, build, list, export, relabel and delete corpora, and mark them public
    #[command(subcommand)]
    Corpus(corpus::Corpus),
    /// Save, list and delete named groups of experts, and show their rates
    #[command(subcommand)]
    Group(group::Groups),
    /// Rank the experts on a contrast, and save the best as a group
    Discover(experiment::Discover),
    /// Run a controlled experiment. One that was stopped goes on where it was
    #[command(subcommand)]
    Experiment(experiment::Asked),
    /// Run every experiment of the routing study
    Study(experiment::WholeStudy),
    /// List, show, export, rerun and delete the reports of experiments
    #[command(subcommand)]
    Report(report::Reports),
    /// Draft, review, publish and retract claims
    #[command(subcommand)]
    Claim(claim::Claims),
    /// Write a static site of the story, the published claims and the public text. It lists what goes out
    Publish(publish::Publish),
    /// Show or set the Markdown that is the site's front page
    #[command(subcommand)]
    Story(publish::Story),
    /// Draft, list, export and delete decks of slides
    #[command(subcommand)]
    Deck(deck::Decks),
    /// Steer a dense model's neurons, and catalog what each does
    Specimens(specimens::Specimens),
    /// Read the model's predictions between its layers
    #[command(subcommand)]
    Lens(lens::Lens),
    /// Say what models need of the disk and the memory, and whether they fit, without downloading them
    Models(models::Models),
    /// Join the shards of a capture, an ablation or a scan in this lab. Doing it again changes nothing
    Merge(shards::Merge),
    /// Run, or go on with, the shard that this lab was last given
    Shard,
    /// Read the whole lab, and name anything that is damaged
    Check {
        /// Set damaged and unused files aside, so that running again makes them anew
        #[arg(long)]
        repair: bool,
    },
    /// Copy the lab as it is at one moment, even while it is in use
    Backup {
        /// A new or empty folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Add the starter corpora to the lab, capture them and compute their groups
    Starter,
    /// Print a script that completes commands in a shell, such as `source <(routescope completions bash)`
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub fn run(self) -> Result<()> {
        let options = &self.options;
        match self.command.unwrap_or(Command::Serve(serve::Serve::default())) {
            Command::Serve(command) => command.run(options),
            Command::Capture(command) => command.run(options),
            Command::Import(command) => command.run(options),
            Command::Corpus(command) => command.run(options),
            Command::Group(command) => command.run(options),
            Command::Discover(experiment::Discover(command)) | Command::Experiment(command) => {
                command.run(options)
            }
            Command::Study(command) => command.run(options),
            Command::Report(command) => command.run(options),
            Command::Claim(command) => command.run(options),
            Command::Publish(command) => command.run(options),
            Command::Story(command) => command.run(options),
            Command::Deck(command) => command.run(options),
            Command::Specimens(command) => command.run(options),
            Command::Lens(command) => command.run(options),
            Command::Models(command) => command.run(options),
            Command::Merge(command) => command.run(options),
            Command::Shard => shards::resume(options),
            Command::Check { repair } => upkeep::check(options, repair),
            Command::Backup { folder } => upkeep::back_up(options, &folder),
            Command::Starter => build_starter(options),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "routescope", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }
}

fn build_starter(options: &Options) -> Result<()> {
    let (lab, model) = (Lab::open(&options.lab)?, options.open_model()?);
    starter::add_corpora(&lab)?;
    let message = metered(|report| starter::build(&lab, &model, report))?;
    options.print(&message, &json!({ "groups": lab.groups(&lab.use_model(&model.info)?)? }))
}

/// Shows the work's progress, and clears it before the result is printed.
fn metered<T>(work: impl FnOnce(Report) -> T) -> T {
    let mut meter = Meter::default();
    work(&mut |progress| meter.show(progress))
}

fn document(path: &Path) -> Result<Document> {
    ensure!(path.is_file(), "there is no file {}", path.display());
    Ok(routescope_corpus::documents(path)?.found.remove(0))
}

fn text_in(path: &Path) -> Result<String> {
    routescope_corpus::text_of(&document(path)?).with_context(|| format!("cannot read {}", path.display()))
}
