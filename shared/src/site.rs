//! A published site's data. Each file is one gzipped message, named after the path of the API that it answers.
//! What cannot be listed beforehand is computed in the browser, from [`crate::pools`] and from a catalog's
//! [`crate::specimens::Part`]s.

use crate::api::PassageView;
use crate::specimens::{Funnel, Specimen};
use crate::variant::Variant;
use crate::view::{parse_query, query};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The path of the sorted [`key`]s of a site's files, without the many of passages and specimens.
pub const CONTENTS: &str = "contents";
/// Keeps the largest catalog well under a static host's limit on files.
const MOST_SHARDS: u64 = 2_500;

/// `path` may have a query, in any order.
pub fn key(model: &str, path: &str) -> u64 {
    let (path, parameters) = path.split_once('?').unwrap_or((path, ""));
    let is_of_model = ["overview", "corpora/", "passages/"].iter().any(|start| path.starts_with(start));
    let mut parameters = parse_query(parameters);
    parameters.remove("of");
    xxh3_64(format!("{}\n{path}{}", if is_of_model { model } else { "" }, query(&parameters)).as_bytes())
}

/// Without its folder and its ending.
pub fn file_name(key: u64) -> String {
    format!("{key:016x}")
}

/// How many files `catalogs/{id}/shards/{number}` there are, each a list of specimens' views.
pub fn shard_count(funnel: &Funnel) -> u64 {
    ((funnel.scanned + funnel.controls) / 16).clamp(1, MOST_SHARDS)
}

pub fn shard_of(specimen: Specimen, shards: u64) -> u64 {
    xxh3_64(specimen.to_string().as_bytes()) % shards
}

/// `passages/{id}` on a site: a passage with its variants, of which many are one text.
#[derive(Default, Serialize, Deserialize)]
pub struct Versions {
    pub views: Vec<PassageView>,
    /// Each with its place in `views`.
    pub variants: Vec<(Variant, usize)>,
}

impl Versions {
    pub fn view(&self, variant: Variant) -> Option<PassageView> {
        let find = |wanted: &Variant| self.views.get(self.variants.iter().find(|own| own.0 == *wanted)?.1);
        let view = match find(&variant) {
            Some(view) => view.clone(),
            None => {
                let unedited = find(&Variant { knockout: Default::default(), ..variant.clone() })?;
                PassageView { capture: None, ..unedited.clone() }
            }
        };
        Some(PassageView { variant, ..view })
    }
}
