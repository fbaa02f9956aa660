//! `routescope publish` and `routescope story`.

use super::metered;
use super::options::Options;
use crate::terminal::printable;
use crate::web_app;
use anyhow::Result;
use bytesize::ByteSize;
use clap::{Args, Subcommand};
use routescope_lab::Lab;
use routescope_lab::publish::{Audience, Destination};
use routescope_shared::format::counted;
use routescope_shared::story::{Block, Inventory, Item};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(Args)]
pub struct Publish {
    /// A new or empty folder, or an earlier site
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// List what would go out, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(Subcommand)]
pub enum Story {
    /// Print its Markdown
    Show,
    /// Replace it with a Markdown file
    Set { file: PathBuf },
}

impl Publish {
    pub fn run(self, options: &Options) -> Result<()> {
        if !self.dry_run {
            return write(options, Audience::Public, &self.folder, "Put it on any static host.");
        }
        let inventory = Lab::inventory(&options.lab, Audience::Public)?;
        options.print(&format!("{}Nothing was written.", listed(&inventory)), &json!(inventory))
    }
}

/// Lists what will go out, and then makes the folder. `advice` is a last sentence.
pub fn write(options: &Options, audience: Audience, folder: &Path, advice: &str) -> Result<()> {
    let whole = Lab::open_read_only(&options.lab)?;
    let (model, lab) =
        (whole.public_name(&options.browsed_model(&whole)?)?, Lab::open_for(&options.lab, audience)?);
    let (destination, inventory) =
        (Destination::new(&lab, folder, web_app::form_for(audience))?, lab.listed_inventory()?);
    options.print_text(&listed(&inventory))?;
    metered(|report| web_app::write(&lab, audience, &model, &destination.files, report))?;
    destination.replace()?;

    let written = destination.files.written();
    let (files, size) = (written.names.len() as u64, ByteSize(written.bytes).display().si());
    options.print(
        &format!("Wrote {} ({size}) to {}. {advice}", counted(files, "file"), folder.display()),
        &json!({ "files": files, "bytes": written.bytes, "public": inventory.public, "withheld": inventory.withheld }),
    )
}

fn listed(Inventory { public, withheld }: &Inventory) -> String {
    let list = |heading: &str, items: &[Item]| {
        let lines = items
            .iter()
            .map(|Item { name, remark }| format!("  {}\n", printable(&format!("{name}: {remark}"))));
        if items.is_empty() { String::new() } else { format!("{heading}:\n{}", String::from_iter(lines)) }
    };
    list("Going out", public) + &list("Staying in the lab", withheld)
}

impl Story {
    pub fn run(self, options: &Options) -> Result<()> {
        let lab = options.existing_lab()?;
        let Self::Set { file } = self else {
            let markdown = lab.story()?.markdown;
            return options.print(markdown.trim_end(), &json!({ "markdown": markdown }));
        };
        lab.save_story(&super::text_in(&file)?, None)?;
        let views = Vec::from_iter(lab.story()?.blocks.into_iter().filter_map(|block| match block {
            Block::View { withheld, .. } => Some(withheld),
            Block::Html(_) => None,
        }));
        let withheld = Vec::from_iter(views.iter().flatten());
        let remarks =
            withheld.iter().map(|reason| format!("\nOne will not be published: {}.", printable(reason)));
        options.print(
            &format!(
                "Saved the story, with {}.{}",
                counted(views.len() as u64, "view"),
                String::from_iter(remarks)
            ),
            &json!({ "views": views.len(), "withheld": withheld }),
        )
    }
}
