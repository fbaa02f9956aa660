//! Specimen catalogs: making one, scanning and testing its specimens, and reading it.

mod catalogs;
mod check;
mod create;
mod examine;
mod loaded;
mod peaks;
mod records;
mod steerer;
mod suite;
mod sweep;
mod tiers;
mod views;

pub use create::{Source, create, is_same_run, start};
pub use steerer::{Steerer, Stream};
pub use suite::read_suite;
pub use sweep::Swept;
pub(crate) use sweep::planned;

use anyhow::Result;
use routescope_engine::Report;
use routescope_shared::format::{grouped, percent};
use routescope_shared::specimens::Work;

impl Steerer<'_> {
    /// Returns a sentence about the outcome. `stream` hears the playground's two replies as they grow.
    pub fn perform(&self, work: &Work, stream: Stream, report: Report) -> Result<String> {
        work.check(&self.catalog.model).map_err(anyhow::Error::msg)?;
        let tested = |replies: usize| format!("New replies: {}.", grouped(replies as u64));
        Ok(match work {
            Work::Scan(specimens) => self.scan_named(specimens, report)?.to_string(),
            Work::Sweep(sweep) => self.sweep(sweep, report)?.to_string(),
            Work::Test(most) => tested(self.test(*most, report)?),
            Work::Pick(specimens) => tested(self.pick(specimens, report)?),
            Work::Examine(specimen) => self.examine(*specimen, report).map(|()| "Done.".into())?,
            Work::Play(specimen, prompt) => {
                self.ask(&[Some(*specimen), None], prompt, Some(stream), report).map(|_| "Done.".into())?
            }
            Work::Check => {
                format!("{} of the probes found themselves.", percent(self.check(report)?.found_in_catalog))
            }
        })
    }
}
