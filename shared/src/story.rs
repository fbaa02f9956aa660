//! The lab's story, which is the front page of its public site, and the list of what goes out with it.

use crate::view::View;
use serde::{Deserialize, Serialize};

/// `api/story`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Story {
    /// Empty for the public.
    pub markdown: String,
    /// How often it has been saved. Until then it is made from what the lab has.
    pub version: u32,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Block {
    /// Made from Markdown, with the author's own tags escaped.
    Html(String),
    View {
        view: View,
        caption: String,
        /// Why the public will not get it, as a clause.
        withheld: Option<String>,
    },
}

/// `api/inventory`: what a site would have, and what stays in the lab.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    pub public: Vec<Item>,
    pub withheld: Vec<Item>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    /// Such as `Corpus psalms`.
    pub name: String,
    pub remark: String,
}

/// For text that may leave the lab.
pub fn refuse_tokens(text: &str) -> Result<(), String> {
    match text.contains("#token=") {
        true => {
            Err("that has a sign-in link, which must not be passed on; remove “#token=” and what follows"
                .into())
        }
        false => Ok(()),
    }
}
