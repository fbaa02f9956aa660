//! The specimen catalog: steered neurons, how they are triaged, and the queries over them.

mod catalog;
mod id;
mod index;
mod map;
mod parts;
pub mod profile;
mod query;
mod status;
pub mod trial;
mod view;
mod work;

pub use catalog::{
    Band, Catalog, CatalogId, Check, IDENTITY_PROMPT, Prompt, ReferenceAnswer, Rung, Settings,
};
pub use id::{Push, Site, Specimen};
pub use index::{Index, LENS_TOKENS, Measures, NEIGHBOURS, Row};
pub use map::MAP_POINTS;
pub use parts::{Head, Part};
pub use query::{LISTED, Query, Sort, Stage};
pub use status::{Status, Tier};
pub use view::{Answer, CatalogView, Entry, Funnel, Listing, NeuronContexts, Point, Response, SpecimenView};
pub use work::{DEFAULT_MODEL, Sweep, Work};
