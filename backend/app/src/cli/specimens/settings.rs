//! `routescope specimens settings`.

use super::opening::chosen;
use super::{Options, Output, document, text};
use anyhow::Result;
use clap::Args;
use routescope_lab::specimens::read_suite;
use routescope_shared::specimens::Catalog;
use serde_json::json;
use std::path::PathBuf;

#[derive(Args)]
pub struct Changes {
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

impl Changes {
    pub fn run(self, options: &Options, name: Option<&str>) -> Result<Output> {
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
            settings.set_prompts(read_suite(&document(&path)?)?);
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
