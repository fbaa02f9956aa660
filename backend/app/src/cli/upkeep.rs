//! `routescope check` and `routescope backup`.

use super::metered;
use super::options::Options;
use anyhow::{Result, bail};
use bytesize::ByteSize;
use routescope_lab::Lab;
use routescope_shared::format::counted;
use serde_json::json;
use std::path::Path;

pub fn check(options: &Options, repairs: bool) -> Result<()> {
    let lab = if repairs { options.existing_lab()? } else { Lab::open_read_only(&options.lab)? };
    let checked = metered(|report| lab.check(report))?;
    let (damaged, strays) = (checked.damaged.len() as u64, checked.strays.len() as u64);
    let mut lines = vec![format!(
        "Read the database and {} ({}).",
        counted(checked.files, "file"),
        ByteSize(checked.bytes).display().si()
    )];
    lines.extend(checked.faults.iter().map(|fault| format!("In the database: {fault}")));
    lines.extend(checked.damaged.iter().map(|file| format!("Damaged or missing: {file}")));
    lines.extend(
        (strays > 0)
            .then(|| format!("Left by runs that were stopped, and unused: {}.", counted(strays, "file"))),
    );
    if repairs && checked.faults.is_empty() && damaged + strays > 0 {
        lab.repair(&checked)?;
        lines.push(
            "Those are now in the lab's folder damaged. Capture or import again to make anew what they held."
                .into(),
        );
    } else if checked.faults.is_empty() && damaged == 0 {
        lines.push("The lab is whole.".into());
    }
    options.print(&lines.join("\n"), &json!(checked))?;
    match (checked.faults.is_empty(), checked.damaged.first()) {
        (false, _) => bail!("lab.sqlite is damaged; go back to a backup"),
        (_, Some(file)) if !repairs => {
            bail!("{file} is damaged or missing; copy it from a backup, or run `check --repair`")
        }
        _ => Ok(()),
    }
}

pub fn back_up(options: &Options, folder: &Path) -> Result<()> {
    let lab = Lab::open_read_only(&options.lab)?;
    let bytes = metered(|report| lab.back_up(folder, report))?;
    let text = format!(
        "Copied the lab ({}) to {}, which --lab opens.",
        ByteSize(bytes).display().si(),
        folder.display()
    );
    options.print(&text, &json!({ "bytes": bytes }))
}
