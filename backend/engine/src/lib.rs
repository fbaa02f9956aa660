//! From a checkpoint to an observed, editable forward pass.
//!
//! [`Model::open`] reads a checkpoint's config and headers. A [`Wave`] takes many sequences through
//! the model one layer at a time, and ends in a record for each. [`Model::scan`] and
//! [`Model::generate`] run it under a [`Steering`].

mod architecture;
mod arms;
mod chat;
mod checkpoint;
mod config;
mod decoder;
mod device;
mod families;
mod feed_forward;
mod generate;
mod hub;
mod junction;
mod lens;
mod lens_file;
mod loader;
mod memory;
mod mixers;
mod model;
mod needs;
mod outline;
mod pacing;
mod reference;
mod residency;
mod revision;
mod rope;
mod scan;
mod sensitivity;
mod source;
mod speller;
mod steering;
mod stored;
pub mod tensor_file;
mod tokenizer;
mod vectors;
mod wave;
mod weights;

pub use arms::{Arm, Reached};
pub use device::DeviceChoice;
pub use generate::{NotFinite, Reply, Request};
pub use lens_file::LensFile;
pub use memory::{Fit, byte_size};
pub use model::{MAX_TOKENS, Model, Settings};
pub use needs::Needs;
pub use outline::Outline;
pub use reference::{MAX_REFERENCE_TOKENS, Reference, ReferenceText};
pub use routescope_kernels::{Allocator, Backend, Isa, Precision};
pub use scan::Scanned;
pub use source::{canonical_name, is_hub_id};
pub use speller::Speller;
pub use steering::Steering;
pub use tokenizer::{BeginningOfText, Tokenized};
pub use vectors::Vectors;
pub use wave::{Sequence, Wave};

use routescope_shared::job::Progress;

/// Raise this when a change alters any number that a run records.
const ENGINE_VERSION: u32 = 1;

/// Hears the progress of long work, and stops it by returning an error.
pub type Report<'a> = &'a mut dyn FnMut(Progress) -> anyhow::Result<()>;

/// Hears the share of the work that is done, and stops the work by returning an error. It may use
/// the model for another job.
pub type Pause<'a> = &'a mut dyn FnMut(f64) -> anyhow::Result<()>;
