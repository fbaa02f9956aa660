//! `routescope discover`, `experiment` and `study`. Their options are made from each kind's settings.

use super::metered;
use super::options::Options;
use super::report;
use super::shards::Spread;
use anyhow::{Result, ensure};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches, Subcommand};
use routescope_engine::{Model, canonical_name};
use routescope_lab::shards::{Job, Share};
use routescope_lab::{Lab, StoredModel, experiments, starter, tasks};
use routescope_shared::edits::Edits;
use routescope_shared::experiment::{About, Experiment, Kind, Setting, Study};
use routescope_shared::job::Task;
use serde_json::json;
use std::time::Instant;

const COST_HELP: &str = "Say what it would take, and run nothing";

/// One kind of experiment with its arguments.
pub struct Asked(Kind, ArgMatches);

/// Discover has a command of its own too.
pub struct Discover(pub Asked);

#[derive(Args)]
pub struct WholeStudy {
    /// The corpus that selects the groups: a stored name or a file [default: the starter lab's corpora]
    #[arg(long, value_name = "CORPUS", requires = "test")]
    discover: Option<String>,
    /// The corpus that tests them. Both need `layout`, `religious`, `tradition` and `work` labels
    #[arg(long, value_name = "CORPUS", requires = "discover")]
    test: Option<String>,
    /// Passages with `topic` and `name` labels, some with the topic `control`
    #[arg(long, value_name = "CORPUS", requires = "test")]
    topics: Option<String>,
    #[arg(long, help = COST_HELP)]
    cost: bool,
}

fn with_settings(command: Command, kind: Kind) -> Command {
    let option = |(setting, default): (Setting, &'static str)| {
        let About { name, help, .. } = setting.about();
        let plain = Arg::new(name).long(name).help(help);
        let option = plain.clone().allow_negative_numbers(true);
        match setting {
            Setting::IncludeSelectionWorks => {
                plain.action(ArgAction::Set).num_args(0).default_missing_value("true")
            }
            Setting::Group => option.required(kind.needs_group()),
            Setting::Where if default.is_empty() => option.action(ArgAction::Append),
            Setting::Where => option.action(ArgAction::Append).default_value(default),
            _ if default.is_empty() => option,
            _ => option.default_value(default),
        }
    };
    let corpus = Arg::new("corpus").value_name("CORPUS").required(true);
    let command = command
        .next_help_heading(None)
        .arg(corpus.help("The name of a stored corpus, or a file, which is then stored"))
        .args(kind.settings().into_iter().map(option))
        .arg(Arg::new("cost").long("cost").help(COST_HELP).action(ArgAction::SetTrue));
    if kind == Kind::Ablation { Spread::augment_args(command) } else { command }
}

impl FromArgMatches for Asked {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let asked = matches.subcommand().and_then(|(name, own)| Some(Self(Kind::named(name)?, own.clone())));
        asked.ok_or_else(|| clap::Error::new(clap::error::ErrorKind::MissingSubcommand))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|own| *self = own)
    }
}

impl Subcommand for Asked {
    fn augment_subcommands(command: Command) -> Command {
        command.subcommands(Kind::ALL.map(|kind| {
            let About { name, title, help } = kind.about();
            with_settings(Command::new(name).about(format!("{}. {help}", title.trim_end_matches('?'))), kind)
        }))
    }

    fn augment_subcommands_for_update(command: Command) -> Command {
        Self::augment_subcommands(command)
    }

    fn has_subcommand(name: &str) -> bool {
        Kind::named(name).is_some()
    }
}

impl FromArgMatches for Discover {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self(Asked(Kind::Discover, matches.clone())))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|own| *self = own)
    }
}

impl Args for Discover {
    fn augment_args(command: Command) -> Command {
        with_settings(command, Kind::Discover)
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl Asked {
    pub fn run(self, options: &Options) -> Result<()> {
        let (Self(kind, matches), lab) = (self, Lab::open(&options.lab)?);
        let typed = |name| Some(Vec::from_iter(matches.get_many::<String>(name)?.cloned()).join(","));
        let corpus = stored_name(&lab, &typed("corpus").unwrap_or_default())?;
        let spread =
            if kind == Kind::Ablation { Spread::from_arg_matches(&matches)? } else { Spread::default() };
        let subject = Subject::of(options, &lab, &corpus, || spread.options(options).open_model())?;
        let groups = lab.groups(&subject.stored)?;
        let experiment = Experiment::read(kind, &corpus, |setting| typed(setting.about().name), &groups);
        let (experiment, only_cost) = (experiment.map_err(anyhow::Error::msg)?, matches.get_flag("cost"));
        let Some(model) = subject.opened.as_ref().filter(|_| spread.is_asked() && !only_cost) else {
            return run_experiment(options, &lab, &subject, experiment, only_cost, None);
        };
        tasks::price(&lab, &subject.stored, None, &Task::Experiment(experiment.clone().into()))?;
        let job = Job::new(&lab, model, &Edits::default(), Share::Ablation(experiment.into()))?;
        let (text, json) = spread.run(options, &lab, model, &job)?;
        options.print(&text, &json)
    }
}

/// The model that an experiment is about.
pub struct Subject {
    stored: StoredModel,
    /// `None` for imported routing.
    opened: Option<Model>,
}

impl Subject {
    pub fn of(
        options: &Options,
        lab: &Lab,
        corpus: &str,
        open: impl FnOnce() -> Result<Model>,
    ) -> Result<Self> {
        let Some((origin, stored)) = lab.imported(corpus)? else { return Self::opened(lab, open()?) };
        let is_its_model = options
            .model
            .as_deref()
            .is_none_or(|own| canonical_name(own).eq_ignore_ascii_case(&origin.model));
        ensure!(
            is_its_model,
            "the corpus {corpus} holds imported routing of another model, {}",
            origin.model
        );
        Ok(Self { stored, opened: None })
    }

    fn opened(lab: &Lab, model: Model) -> Result<Self> {
        Ok(Self { stored: lab.use_model(&model.info)?, opened: Some(model) })
    }
}

/// `expected` is the result that a manifest names.
pub fn run_experiment(
    options: &Options,
    lab: &Lab,
    subject: &Subject,
    experiment: Experiment,
    only_cost: bool,
    expected: Option<&str>,
) -> Result<()> {
    if !quote(options, lab, subject, &Task::Experiment(experiment.clone().into()), only_cost)? {
        return Ok(());
    }
    let (model, started) = (subject.opened.as_ref(), Instant::now());
    let id = metered(|report| experiments::run(lab, model, &experiment, report))?;
    let seconds = (started.elapsed() - model.map_or_default(Model::loading_time)).as_secs_f64();
    let view = lab.report(id)?;
    let (mut text, mut result) = (report::summary(&view), report::json(&view));
    result["seconds"] = seconds.into();
    if let Some(is_same) = expected.map(|expected| expected == view.report.manifest.result) {
        result["reproduced"] = is_same.into();
        text += if is_same {
            "\nThe result is the manifest's, bit for bit."
        } else {
            "\nThe result is not the manifest's."
        };
    }
    options.print(&text, &result)
}

impl WholeStudy {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = Lab::open(&options.lab)?;
        let name = |corpus: Option<String>| corpus.map(|corpus| stored_name(&lab, &corpus)).transpose();
        let study = match (name(self.discover)?, name(self.test)?, name(self.topics)?) {
            (Some(discovery), Some(test), topics) => Study { discovery, test, topics },
            _ => starter::add_corpora(&lab).map(|()| Study::starter())?,
        };
        let task = Task::Study(study.clone());
        tasks::needs_weights(&lab, &task)?;
        let subject = Subject::opened(&lab, options.open_model()?)?;
        let (true, Some(model)) = (quote(options, &lab, &subject, &task, self.cost)?, &subject.opened) else {
            return Ok(());
        };
        let ids = metered(|report| experiments::study::run_all(&lab, model, &study, report))?;
        let views = ids.into_iter().map(|id| lab.report(id)).collect::<Result<Vec<_>>>()?;
        let text = Vec::from_iter(views.iter().map(report::summary)).join("\n\n");
        options.print(&text, &json!({ "reports": Vec::from_iter(views.iter().map(report::json)) }))
    }
}

fn stored_name(lab: &Lab, name_or_path: &str) -> Result<String> {
    lab.corpus_name(lab.find_or_import(name_or_path)?)
}

/// Shows a task's cost, as the result if that is all that was asked for. Returns whether to run it.
fn quote(options: &Options, lab: &Lab, subject: &Subject, task: &Task, only_cost: bool) -> Result<bool> {
    let manifest = subject.opened.as_ref().map(|model| model.manifest(&Edits::default()));
    let cost = tasks::price(lab, &subject.stored, manifest, task)?;
    if only_cost {
        options.print(&cost.to_string(), &json!(cost))?;
    } else {
        eprintln!("{cost}");
    }
    Ok(!only_cost)
}
