//! The hash of a model's folder: one edited neuron changes it.

use crate::Report;
use anyhow::{Context, Result};
use rayon::prelude::*;
use routescope_shared::job::{Phase, Progress};
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

const BLOCK_BYTES: u64 = 1 << 18;
/// Blocks between two reports.
const STRETCH_BLOCKS: u64 = 1024;
/// A larger file's hash is remembered, since a checkpoint may take minutes to read.
const REMEMBERED_BYTES: u64 = 64 << 20;

pub fn of_files(paths: &[PathBuf], report: Report) -> Result<String> {
    let total = paths.iter().filter_map(|path| path.metadata().ok()).map(|file| file.len()).sum::<u64>();
    let (mut hasher, mut done) = (Xxh3::new(), 0);
    for path in paths {
        let mut advance = |bytes| {
            done += bytes;
            report(Progress { phase: Phase::Hashing, done, total })
        };
        hasher.update(&of_file(path, &mut advance)?.to_le_bytes());
    }
    Ok(format!("{:032x}", hasher.digest128()))
}

fn of_file(path: &Path, advance: &mut dyn FnMut(u64) -> Result<()>) -> Result<u128> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let metadata = file.metadata()?;
    let (length, note) = (metadata.len(), note_for(path, &metadata));
    if let Some(hash) = note.as_ref().and_then(|note| fs::read(note).ok()?.try_into().ok()) {
        return Ok(u128::from_le_bytes(hash));
    }
    let of_block = |buffer: &mut Vec<u8>, block: u64| {
        let bytes = &mut buffer[..BLOCK_BYTES.min(length - block * BLOCK_BYTES) as usize];
        file.read_exact_at(bytes, block * BLOCK_BYTES).map(|()| xxh3_128(bytes))
    };
    let (mut hasher, blocks) = (Xxh3::new(), length.div_ceil(BLOCK_BYTES));
    for first in (0..blocks).step_by(STRETCH_BLOCKS as usize) {
        let stretch = (first..blocks.min(first + STRETCH_BLOCKS)).into_par_iter();
        let hashes: std::io::Result<Vec<u128>> =
            stretch.map_init(|| vec![0; BLOCK_BYTES as usize], of_block).collect();
        hasher.update(bytemuck::cast_slice(&hashes.with_context(unreadable)?));
        if length > REMEMBERED_BYTES {
            advance((length - first * BLOCK_BYTES).min(STRETCH_BLOCKS * BLOCK_BYTES))?;
        }
    }
    let hash = hasher.digest128();
    if let Some(note) = note {
        // Without the note, the file is only read again.
        _ = note.parent().map(fs::create_dir_all);
        _ = fs::write(note, hash.to_le_bytes());
    }
    Ok(hash)
}

/// Where this state of a large file is remembered. Any write moves its change time, which programs cannot
/// set back; but a file changed a moment ago could change again within one tick of that clock.
fn note_for(path: &Path, file: &Metadata) -> Option<PathBuf> {
    let changed =
        SystemTime::UNIX_EPOCH + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec() as u32);
    let is_worth_it = file.len() > REMEMBERED_BYTES && changed.elapsed().ok()? > Duration::from_secs(2);
    let state =
        format!("{:?}", (path.canonicalize().ok()?, file.ino(), file.len(), file.modified().ok()?, changed));
    is_worth_it
        .then_some(dirs::cache_dir()?.join(format!("routescope/hashes/{:032x}", xxh3_128(state.as_bytes()))))
}
