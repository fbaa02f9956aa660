//! Reads parts of a safetensors file. It is not mapped, so what was read does not stay resident.

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use safetensors::tensor::{Metadata, TensorInfo};
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

pub struct TensorFile<S = PlainFile> {
    source: S,
    header: Arc<Header>,
}

pub struct Header {
    tensors: Metadata,
    pub data_start: usize,
}

pub struct PlainFile {
    pub path: PathBuf,
    pub bytes: usize,
    file: File,
}

/// A way to get a file's bytes.
pub trait Source {
    fn file(&self) -> &PlainFile;
    fn fill(&self, out: &mut [u8], start: usize) -> Result<()>;
}

impl PlainFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        Ok(Self { path: path.into(), bytes: file.metadata()?.len() as usize, file })
    }
}

impl Source for PlainFile {
    fn file(&self) -> &PlainFile {
        self
    }

    fn fill(&self, out: &mut [u8], start: usize) -> Result<()> {
        self.file
            .read_exact_at(out, start as u64)
            .with_context(|| format!("cannot read {}", self.path.display()))
    }
}

impl Header {
    pub fn read(source: &impl Source) -> Result<Self> {
        let mut prefix = [0; 8];
        source.fill(&mut prefix, 0)?;
        let header_bytes = u64::from_le_bytes(prefix);
        ensure!(header_bytes <= MAX_HEADER_BYTES, "it does not start with a header");
        let mut json = vec![0; header_bytes as usize];
        source.fill(&mut json, prefix.len())?;
        let (tensors, data_start) = (serde_json::from_slice::<Metadata>(&json)?, prefix.len() + json.len());
        let (found, expected) = (source.file().bytes, data_start.saturating_add(tensors.data_len()));
        ensure!(found == expected, "it has {found} bytes where its header says {expected}");
        Ok(Self { tensors, data_start })
    }
}

impl TensorFile {
    pub fn open(path: &Path) -> Result<Self> {
        let file = PlainFile::open(path)?;
        let header = Header::read(&file)
            .with_context(|| format!("{} is not a whole safetensors file", path.display()))?;
        Ok(Self::new(file, header.into()))
    }
}

impl<S: Source> TensorFile<S> {
    pub fn new(source: S, header: Arc<Header>) -> Self {
        Self { source, header }
    }

    pub fn path(&self) -> &Path {
        &self.source.file().path
    }

    pub fn names(&self) -> Vec<String> {
        self.header.tensors.offset_keys()
    }

    pub fn metadata(&self, key: &str) -> Result<&String> {
        let value = self.header.tensors.metadata().as_ref().and_then(|metadata| metadata.get(key));
        value.with_context(|| format!("{} lacks its {key}", self.path().display()))
    }

    pub fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.header
            .tensors
            .info(name)
            .with_context(|| format!("{} lacks the tensor {name}", self.path().display()))
    }

    /// The values under `rows` of a tensor's first axis.
    pub fn read<T: Pod>(&self, name: &str, rows: Range<usize>) -> Result<Vec<T>> {
        let row_values: usize = self.info(name)?.shape.iter().skip(1).product();
        let count = self.info(name)?.shape.first().copied().unwrap_or(1);
        ensure!(rows.end <= count, "the tensor {name} in {} is shorter than expected", self.path().display());
        let mut values = bytemuck::zeroed_vec(rows.len() * row_values);
        self.read_into(name, rows.start * row_values, &mut values)?;
        Ok(values)
    }

    /// Fills `out` from the flattened tensor, starting at its value number `first`.
    pub fn read_into<T: Pod>(&self, name: &str, first: usize, out: &mut [T]) -> Result<()> {
        let info = self.info(name)?;
        let start = info.data_offsets.0 + first * size_of::<T>();
        let fits =
            info.dtype.bitsize() == 8 * size_of::<T>() && start + size_of_val(out) <= info.data_offsets.1;
        ensure!(
            fits,
            "the tensor {name} in {} has another type or size than expected",
            self.path().display()
        );
        self.source.fill(bytemuck::cast_slice_mut(out), self.header.data_start + start)
    }
}
