//! What the backend and the browser agree on. Pure: no I/O, no tensors, no HTTP.

/// The conversions that `#[serde(into = "String", try_from = "String")]` needs, from `Display` and `FromStr`.
macro_rules! stored_as_text {
    ($name:ty) => {
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = <$name as std::str::FromStr>::Err;

            fn try_from(text: String) -> Result<Self, Self::Error> {
                text.parse()
            }
        }
    };
}

pub mod align;
pub mod api;
pub mod capture;
pub mod claim;
pub mod contrast;
pub mod corpus;
pub mod deck;
pub mod divergence;
pub mod edits;
pub mod experiment;
pub mod figure;
pub mod filter;
pub mod format;
pub mod geometry;
pub mod group_rates;
pub mod ids;
pub mod import;
pub mod imported;
pub mod job;
pub mod lens;
pub mod piece;
pub mod pools;
pub mod profile;
pub mod relay;
pub mod report;
pub mod rewrite;
pub mod routing;
pub mod site;
pub mod spacing;
pub mod specimens;
pub mod splits;
pub mod story;
pub mod sums;
pub mod table;
pub mod text;
pub mod tint;
pub mod variant;
pub mod verdict;
pub mod verses;
pub mod view;
pub mod wire;

#[cfg(test)]
mod examples;
