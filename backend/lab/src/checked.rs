//! Safetensors files that end in a checksum of each block before it, so that a read of any part finds damage there.
//! docs/lab.md has the format.

use crate::files::damaged;
use anyhow::{Context, Result, bail, ensure};
use quick_cache::{Weighter, sync::Cache};
use routescope_engine::tensor_file::{Header, PlainFile, Source, TensorFile};
use safetensors::{Dtype, tensor::TensorView};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use xxhash_rust::xxh3::xxh3_64;

/// A page of memory, so that a check reads no more from the disk.
const BLOCK_BYTES: usize = 4096;
type Checksum = [u8; 4];
/// The format orders tensors by falling width and then by name, which puts this one last.
const CHECKSUMS: &str = "xxh3";
/// Enough for about 60 GB of segments.
const MOST_OPENED_BYTES: u64 = 64 << 20;

/// By path and length. A file is named by its contents, so what was read of it stays true.
static OPENED: LazyLock<Cache<(PathBuf, usize), Opened, ByBytes>> =
    LazyLock::new(|| Cache::with_weighter(1024, MOST_OPENED_BYTES, ByBytes));

type Opened = (Arc<Header>, Arc<[Checksum]>);

#[derive(Clone)]
struct ByBytes;

impl<K> Weighter<K, Opened> for ByBytes {
    fn weight(&self, _: &K, (header, checksums): &Opened) -> u64 {
        (header.data_start + size_of_val(&**checksums)) as u64
    }
}

pub type CheckedFile = TensorFile<Blocks>;

pub struct Blocks {
    file: PlainFile,
    checksums: Arc<[Checksum]>,
}

pub fn serialize(tensors: Vec<(&str, TensorView)>, metadata: Vec<(String, String)>) -> Result<Vec<u8>> {
    // The header's length depends on this one, so it is bounded: JSON takes at most six bytes for one.
    let most_bytes = tensors.iter().map(|own| own.1.data().len() + 256).sum::<usize>()
        + metadata.iter().map(|own| 6 * own.1.len() + 256).sum::<usize>();
    let room = vec![0; (most_bytes / BLOCK_BYTES + 2) * size_of::<Checksum>()];
    let last = (CHECKSUMS, TensorView::new(Dtype::U8, vec![room.len()], &room)?);
    let mut bytes =
        safetensors::serialize(tensors.into_iter().chain([last]), Some(metadata.into_iter().collect()))?;
    let covered = covered_bytes(bytes.len());
    let (blocks, checksums) = bytes.split_at_mut(covered);
    for (own, block) in checksums.as_chunks_mut().0.iter_mut().zip(blocks.chunks(BLOCK_BYTES)) {
        *own = checksum(block);
    }
    Ok(bytes)
}

pub fn open(path: &Path) -> Result<CheckedFile> {
    let file = PlainFile::open(path)?;
    let key = (file.path.clone(), file.bytes);
    if let Some((header, checksums)) = OPENED.get(&key) {
        return Ok(TensorFile::new(Blocks { file, checksums }, header));
    }
    let covered = covered_bytes(file.bytes);
    let mut checksums = vec![Checksum::default(); covered.div_ceil(BLOCK_BYTES)];
    file.fill(checksums.as_flattened_mut(), covered)?;
    let blocks = Blocks { file, checksums: checksums.into() };
    let header = Arc::new(Header::read(&blocks).with_context(|| damaged(path))?);
    OPENED.insert(key, (header.clone(), blocks.checksums.clone()));
    Ok(TensorFile::new(blocks, header))
}

/// Where the checksums begin. It follows from the length, so the header is checked before it is believed.
fn covered_bytes(file_bytes: usize) -> usize {
    let blocks = file_bytes.div_ceil(BLOCK_BYTES + size_of::<Checksum>());
    file_bytes.saturating_sub(blocks * size_of::<Checksum>())
}

fn checksum(block: &[u8]) -> Checksum {
    (xxh3_64(block) as u32).to_le_bytes()
}

impl Source for Blocks {
    fn file(&self) -> &PlainFile {
        &self.file
    }

    fn fill(&self, out: &mut [u8], start: usize) -> Result<()> {
        let (PlainFile { path, bytes, .. }, end) = (&self.file, start + out.len());
        let (covered, skipped) = (covered_bytes(*bytes), start % BLOCK_BYTES);
        ensure!(end <= covered, damaged(path));
        let mut blocks = vec![0; end.next_multiple_of(BLOCK_BYTES).min(covered) - (start - skipped)];
        self.file.fill(&mut blocks, start - skipped)?;
        let stored = &self.checksums[start / BLOCK_BYTES..];
        if blocks.chunks(BLOCK_BYTES).zip(stored).any(|(block, stored)| checksum(block) != *stored) {
            // The damage may be in the checksums, and the file may be made anew.
            OPENED.remove(&(path.clone(), *bytes));
            bail!(damaged(path));
        }
        out.copy_from_slice(&blocks[skipped..][..out.len()]);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_gives_what_was_written_or_names_the_file() {
        let (mut rng, folder, mut refused) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap(), 0);
        for length in (0..20_000).step_by(7) {
            let values = Vec::from_iter((0..length).map(|_| rng.u8(..)));
            let tensor = ("values", TensorView::new(Dtype::U8, vec![length], &values).unwrap());
            let note = "\u{1}".repeat(rng.usize(..400));
            let mut bytes = serialize(vec![tensor], vec![("note".into(), note.clone())]).unwrap();
            let plain = safetensors::SafeTensors::deserialize(&bytes).unwrap();
            assert_eq!(plain.tensor("values").unwrap().data(), values);

            let start = rng.usize(..=length);
            let part = start..rng.usize(start..=length);
            let read = |name: &str, bytes: &[u8]| {
                let path = folder.path().join(format!("{name}-{length}"));
                std::fs::write(&path, bytes)?;
                let file = open(&path)?;
                assert_eq!(
                    (file.metadata("note")?, &file.read("values", part.clone())?[..]),
                    (&note, &values[part.clone()])
                );
                anyhow::Ok(())
            };
            let whole = bytes.clone();
            read("whole", &whole).unwrap();
            let at = rng.usize(..bytes.len());
            if rng.bool() {
                bytes[at] ^= 1 << rng.u8(..8)
            } else {
                bytes.truncate(at)
            }
            if let Err(error) = read("changed", &bytes) {
                assert!(error.to_string().contains(&format!("changed-{length} is damaged")), "{error:#}");
                refused += 1;
                read("changed", &whole).unwrap();
            }
        }
        assert!(refused > 2000, "{refused}");
    }
}
