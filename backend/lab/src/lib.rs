//! A lab: a folder of corpora, captures, groups, reports, claims, specimens, decks and jobs. Browsing one needs no weights.

mod captures;
mod claims;
mod corpora;
mod curation;
pub mod experiments;
pub mod export;
mod files;
mod group_rates;
mod groups;
pub mod imported;
pub mod imports;
mod jobs;
mod lenses;
mod listing;
mod members;
mod models;
mod overview;
mod pending_file;
mod profile;
pub mod publish;
mod reports;
pub mod run;
mod segment;
pub mod shards;
pub mod specimens;
pub mod starter;
mod store;
mod study_model;
mod talks;
pub mod tasks;
mod upkeep;
mod visibility;

pub use models::{StoredModel, reopen};
pub use pending_file::PendingFile;
pub use store::{Lab, is_disk_full, machine_name};
pub use upkeep::Checked;
