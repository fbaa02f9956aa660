//! The tensors of a checkpoint, in one safetensors file or several.

use crate::Report;
use crate::config::Config;
use crate::source::Source;
use crate::stored::{Stored, rows_per_scale};
use crate::tensor_file::TensorFile;
use anyhow::{Context, Result, bail, ensure};
use candle_core::DType;
use routescope_kernels::{Format, Storage};
use safetensors::Dtype;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

pub const SINGLE_FILE: &str = "model.safetensors";
const INDEX_FILE: &str = "model.safetensors.index.json";

/// The list of a checkpoint's files, where it has several.
pub struct Index {
    pub shards: BTreeSet<String>,
    /// Of all their tensors, those that are not run too.
    pub stated_bytes: Option<usize>,
}

impl Index {
    /// `None` for a checkpoint in one file.
    pub fn fetch(source: &Source, report: Report) -> Result<Option<Self>> {
        if source.present(SINGLE_FILE).is_some() {
            return Ok(None);
        }
        let [path] = source.any_of([INDEX_FILE], report)?;
        path.as_deref().map(Self::read).transpose()
    }

    /// The same without a download, and so `None` also for an index that is not here yet.
    pub fn present(source: &Source) -> Result<Option<Self>> {
        let path = source.present(INDEX_FILE).filter(|_| source.present(SINGLE_FILE).is_none());
        path.as_deref().map(Self::read).transpose()
    }

    fn read(path: &Path) -> Result<Self> {
        let index = Config::read(path)?;
        let total_size: Option<f64> =
            index.section("metadata")?.unwrap_or_default().optional("total_size")?;
        let shard_of: BTreeMap<String, String> = index.required("weight_map")?;
        if let Some(shard) = shard_of.values().find(|shard| shard.contains('/')) {
            bail!("{INDEX_FILE} names {shard}, which is not beside it");
        }
        Ok(Self {
            shards: shard_of.into_values().collect(),
            stated_bytes: total_size.map(|size| size as usize),
        })
    }
}

#[derive(Default)]
pub struct Checkpoint {
    file_of: BTreeMap<String, Arc<TensorFile>>,
    /// For a checkpoint without files, the type that its tensors are taken to have.
    assumed: Option<DType>,
    /// What the tensors found so far take on disk.
    pub found_bytes: Cell<usize>,
}

impl Checkpoint {
    /// `index` is from [`Index::fetch`].
    pub fn open(source: &mut Source, index: Option<Index>, report: Report) -> Result<Self> {
        // This also counts an index among the used files, which make a folder's revision.
        let first = source.first_of(&[SINGLE_FILE, INDEX_FILE], report)?;
        let paths = match index {
            Some(Index { shards, .. }) => {
                shards.iter().map(|shard| source.first_of(&[shard], report)).collect::<Result<_>>()?
            }
            None => vec![first],
        };
        let mut file_of = BTreeMap::new();
        for path in paths {
            let file = Arc::new(TensorFile::open(&path)?);
            file_of.extend(file.names().into_iter().map(|name| (name, file.clone())));
        }
        Ok(Self { file_of, ..Self::default() })
    }

    /// Has whatever a family asks for, and nothing to read: enough to check a config and to size a model.
    pub fn assumed(config: &Config) -> Result<Self> {
        let stated: Option<String> = config.optional(config.first_key(&["dtype", "torch_dtype"]))?;
        let dtype = if stated.is_some_and(|dtype| dtype == "float32") { DType::F32 } else { DType::BF16 };
        Ok(Self { assumed: Some(dtype), ..Self::default() })
    }

    pub fn has_prefix(&self, prefix: &str) -> bool {
        self.file_of.range(prefix.to_owned()..).next().is_some_and(|(name, _)| name.starts_with(prefix))
    }

    /// Checks a tensor's shape and type without reading it. If a quantised `X.weight` is `expected`,
    /// either format will do, with its scales in `X.scale`.
    pub fn find(&self, name: &str, shape: &[usize], expected: Option<Format>) -> Result<Stored> {
        let (&columns, leading) = shape.split_last().expect("weights have an axis");
        let rows = leading.iter().product();
        let stored = match self.assumed {
            Some(dtype) => {
                Stored::new(expected.map_or(Storage::Plain(dtype), Storage::Quantised), rows, columns)
            }
            None => {
                let storage = match self.file(name)?.info(name)?.dtype {
                    Dtype::BF16 => Storage::Plain(DType::BF16),
                    Dtype::F16 => Storage::Plain(DType::F16),
                    Dtype::F32 => Storage::Plain(DType::F32),
                    Dtype::I8 if expected.is_some() => Storage::Quantised(Format::Fp4),
                    Dtype::F8_E4M3 if expected.is_some() => Storage::Quantised(Format::Fp8),
                    other => bail!("{name} is stored as {other}, which is not supported"),
                };
                self.locate(Stored::new(storage, rows, columns), name, shape)?
            }
        };
        self.found_bytes.set(self.found_bytes.get() + stored.disk_bytes());
        Ok(stored)
    }

    /// All of a table of 64-bit integers; nothing of an assumed checkpoint.
    pub fn integers(&self, name: &str, shape: [usize; 2]) -> Result<Vec<i64>> {
        if self.assumed.is_some() {
            return Ok(Vec::new());
        }
        self.checked(name, &shape, Some(Dtype::I64))?.read(name, 0..shape[0])
    }

    fn locate(&self, mut stored: Stored, name: &str, shape: &[usize]) -> Result<Stored> {
        let Storage::Quantised(format) = stored.storage else {
            stored.values = Some((self.checked(name, shape, None)?, name.into()));
            return Ok(stored);
        };
        let (rows, columns) = (stored.rows.len(), stored.columns);
        ensure!(
            columns.is_multiple_of(format.per_word()),
            "{name} is quantised in rows of the odd length {columns}"
        );
        let scale_rows = rows.div_ceil(rows_per_scale(format));
        let scales = format!("{}scale", name.trim_end_matches("weight"));
        let file = self.checked(&scales, &[scale_rows, format.groups(columns)], Some(Dtype::F8_E8M0));
        let file = file.with_context(|| format!("the quantisation of {name} is not supported"))?;
        stored.scales = Some((file, scales.into()));
        stored.values =
            Some((self.checked(name, &[rows, columns / format.per_word() * 4], None)?, name.into()));
        Ok(stored)
    }

    fn checked(&self, name: &str, shape: &[usize], dtype: Option<Dtype>) -> Result<Arc<TensorFile>> {
        let file = self.file(name)?;
        let info = file.info(name)?;
        ensure!(
            dtype.is_none_or(|dtype| dtype == info.dtype),
            "{name} is stored as {}, which is not supported",
            info.dtype
        );
        ensure!(
            info.shape == shape,
            "{name} has the shape {:?} where config.json implies {shape:?}",
            info.shape
        );
        Ok(file.clone())
    }

    fn file(&self, name: &str) -> Result<&Arc<TensorFile>> {
        self.file_of.get(name).with_context(|| format!("the checkpoint lacks the tensor {name}"))
    }
}
