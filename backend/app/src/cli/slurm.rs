//! Submits a job's shards as a Slurm array, and their merge after it.

use super::options::{Options, Output};
use anyhow::{Context, Result, ensure};
use routescope_lab::Lab;
use routescope_lab::shards::{Job, Shard};
use routescope_shared::format::counted;
use serde_json::json;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

/// Both run in the job's folder, and get the program and its options as arguments, so nothing is quoted into them.
const TASK: &str = "#!/bin/sh\nexec \"$@\" shard --lab \"labs/$SLURM_ARRAY_TASK_ID\"\n";
const MERGE: &str = "#!/bin/sh\n\"$@\" merge labs/* && rm -r labs\n";

/// The same command again submits only the shards that have not ended.
pub fn submit(options: &Options, lab: &Lab, job: &Job, count: u32, given: &[String]) -> Result<Output> {
    let home = lab.folder().canonicalize()?;
    let (folder, program) =
        (home.join("shards").join(job.key(count)), std::env::current_exe()?.into_os_string());
    let mut open = Vec::new();
    for number in 1..=count {
        let is_done = job.set_up(lab, &folder.join(format!("labs/{number}")), Shard { number, count })?;
        open.extend((!is_done).then_some(number));
    }
    let range = |run: &[u32]| format!("{}-{}", run[0], run[run.len() - 1]);
    let ranges = Vec::from_iter(open.chunk_by(|a, b| a + 1 == *b).map(range)).join(",");

    // Slurm reads a percent sign anywhere in a log's path as a pattern.
    let log = |name: &str| format!("--output={}/{name}.log", folder.display().to_string().replace('%', "%%"));
    let own = [format!("--array={ranges}"), "--requeue".into(), log("shard-%a")];
    let arguments = [program.clone()].into_iter().chain(options.of_machine().into_iter().map(OsString::from));
    let array = (!open.is_empty())
        .then(|| sbatch(&folder, ("shard", TASK), &[given, &own].concat(), arguments))
        .transpose()?;
    // Even if a task fails, so that the log names what is missing.
    let own = array.iter().map(|id| format!("--dependency=afterany:{id}")).chain([log("merge")]);
    let merge = sbatch(
        &folder,
        ("merge", MERGE),
        &[given, &Vec::from_iter(own)].concat(),
        [program, "--lab".into(), home.into()],
    )?;
    let tasks = array.as_ref().map(|id| format!("{} as job {id}, and ", counted(open.len() as u64, "shard")));
    let text = format!(
        "Submitted {}the merge as job {merge}. The logs will be in {}.",
        tasks.unwrap_or_default(),
        folder.display()
    );
    Ok((text, json!({ "array": array, "merge": merge, "shards": open, "folder": folder })))
}

/// Returns the job's id.
fn sbatch(
    folder: &Path,
    (name, script): (&str, &str),
    options: &[String],
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<String> {
    let file = folder.join(format!("{name}.sh"));
    std::fs::write(&file, script)?;
    let mut command = Command::new("sbatch");
    command
        .args(["--parsable", "--open-mode=append", &format!("--job-name=routescope-{name}"), "--chdir"])
        .arg(folder);
    let output = command.args(options).arg(file).args(arguments).stdin(Stdio::null()).output();
    let output = output.context("cannot run sbatch, which is Slurm's")?;
    ensure!(
        output.status.success(),
        "Slurm refused the {name} job: {}",
        String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ")
    );
    // On a federation the cluster's name follows.
    Ok(String::from_utf8(output.stdout)?.trim().split(';').next().unwrap_or_default().into())
}
