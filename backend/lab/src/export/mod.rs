//! Files for use outside the lab.

mod captures;
mod document;
mod parquet;

pub use captures::write_captures;

use crate::PendingFile;
use crate::store::Lab;
use anyhow::{Result, bail, ensure};
use routescope_shared::claim::{ClaimId, ClaimState};
use routescope_shared::report::{Body, ReportId};
use std::io::{Cursor, Write};
use std::path::Path;

/// A path with forward slashes, and the file's bytes.
type File = (String, Vec<u8>);

impl Lab {
    /// One file of a report: `manifest.json`, `report.html`, a table's name with `.csv` or `.parquet`,
    /// or all of them as `report.zip`.
    pub fn report_file(&self, id: ReportId, file: &str) -> Result<Vec<u8>> {
        Ok(match file.rsplit_once('.') {
            Some(("manifest", "json")) => serde_json::to_vec_pretty(&self.report(id)?.report.manifest)?,
            Some(("report", "html")) => document::report(&self.report(id)?).into(),
            Some(("report", "zip")) => zipped(&self.report_files(id)?)?,
            Some((name, "csv")) => self.report_table(id, name)?.csv(),
            Some((name, "parquet")) => parquet::encode(&self.report_table(id, name)?)?,
            _ => bail!("a report has no file named {file}"),
        })
    }

    /// Every file of a report, with each figure as SVG.
    pub(crate) fn report_files(&self, id: ReportId) -> Result<Vec<File>> {
        let report = self.report(id)?.report;
        let tables = report
            .tables()
            .into_iter()
            .map(|table| table.0)
            .chain(report.downloads.iter().map(|own| own.0.clone()));
        let names = tables.flat_map(|name| [format!("{name}.csv"), format!("{name}.parquet")]);
        let names = ["report.html".into(), "manifest.json".into()].into_iter().chain(names);
        let mut files = names
            .map(|name| Ok((name.clone(), self.report_file(id, &name)?)))
            .collect::<Result<Vec<File>>>()?;
        for section in &report.sections {
            if let Body::Plot(plot) = &section.body {
                files.push((format!("{}.svg", section.name), document::svg(plot).into()));
            }
        }
        Ok(files)
    }

    /// Into a new or empty folder, so that nothing is overwritten. Returns how many files there are.
    pub fn export_report(&self, id: ReportId, folder: &Path) -> Result<usize> {
        let files = self.report_files(id)?;
        std::fs::create_dir_all(folder)?;
        ensure!(folder.read_dir()?.next().is_none(), "{} is not empty", folder.display());
        files.iter().try_for_each(|(name, bytes)| PendingFile::new(&folder.join(name))?.write(bytes))?;
        Ok(files.len())
    }

    /// A ZIP archive for an outside reviewer: the claim, how to answer, and every file of its evidence.
    pub fn review_packet(&self, id: ClaimId) -> Result<Vec<u8>> {
        let view = self.claim(id)?;
        ensure!(view.claim.now().state != ClaimState::Draft, "send the claim for review first");
        let mut files = vec![("index.html".into(), document::claim(&view).into())];
        for report in &view.evidence {
            let own = self.report_files(report.id)?.into_iter();
            files.extend(own.map(|(name, bytes)| (format!("report-{}/{name}", report.id), bytes)));
        }
        zipped(&files)
    }
}

pub(crate) fn zipped(files: &[File]) -> Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(name, zip::write::SimpleFileOptions::default())?;
        archive.write_all(bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}
