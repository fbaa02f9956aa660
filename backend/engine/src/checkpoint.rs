//! The tensors of a checkpoint, in one safetensors file or several.

use crate::Report;
use crate::config::Config;
use crate::source::Source;
use crate::tensor_file::TensorFile;
use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;
use candle_core::{Device, Tensor, WithDType};
use half::{bf16, f16};
use safetensors::Dtype;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::{ops::Range, sync::Arc};

const SINGLE_FILE: &str = "model.safetensors";
const INDEX_FILE: &str = "model.safetensors.index.json";

pub struct Checkpoint {
    file_of: HashMap<String, Arc<TensorFile>>,
}

/// Rows of a stored tensor, seen as a matrix over its last axis.
#[derive(Clone)]
pub struct Stored {
    file: Arc<TensorFile>,
    name: String,
    dtype: Dtype,
    rows: Range<usize>,
    columns: usize,
}

impl Checkpoint {
    pub fn open(source: &mut Source, report: Report) -> Result<Self> {
        let first = source.first_of(&[SINGLE_FILE, INDEX_FILE], report)?;
        let mut paths = Vec::new();
        if first.ends_with(INDEX_FILE) {
            let shard_of: BTreeMap<String, String> = Config::read(&first)?.required("weight_map")?;
            for shard in shard_of.values().collect::<BTreeSet<_>>() {
                ensure!(!shard.contains('/'), "{INDEX_FILE} names {shard}, which is not beside it");
                paths.push(source.first_of(&[shard], report)?);
            }
        } else {
            paths.push(first);
        }
        let mut file_of = HashMap::new();
        for path in paths {
            let file = Arc::new(TensorFile::open(&path)?);
            file_of.extend(file.names().into_iter().map(|name| (name, file.clone())));
        }
        Ok(Self { file_of })
    }

    pub fn has(&self, name: &str) -> bool {
        self.file_of.contains_key(name)
    }

    /// Finds a tensor under any of its `names`, and checks its shape and type without reading it.
    pub fn find(&self, prefix: &str, names: &[&str], shape: &[usize]) -> Result<Stored> {
        let name = names.iter().map(|name| format!("{prefix}{name}")).find(|name| self.has(name));
        let name = name.with_context(|| format!("the checkpoint lacks the tensor {prefix}{}", names[0]))?;
        let file = self.file_of[&name].clone();
        let info = file.info(&name)?;
        let dtype = info.dtype;
        ensure!(
            [Dtype::BF16, Dtype::F16, Dtype::F32].contains(&dtype),
            "{name} is stored as {dtype}, which is not supported"
        );
        ensure!(
            info.shape == shape,
            "{name} has the shape {:?} where config.json implies {shape:?}",
            info.shape
        );
        let (&columns, leading) = shape.split_last().expect("weights have an axis");
        Ok(Stored { file, name, dtype, rows: 0..leading.iter().product(), columns })
    }
}

impl Stored {
    /// Block number `index`, when the rows are cut into blocks of `rows`.
    pub fn block(&self, index: usize, rows: usize) -> Self {
        let start = self.rows.start + index * rows;
        Self { rows: start..start + rows, ..self.clone() }
    }

    pub fn read_rows(&self, rows: Range<usize>) -> Result<Tensor> {
        Self::read(&[Self { rows: self.rows.start + rows.start..self.rows.start + rows.end, ..self.clone() }])
    }

    /// Reads the parts, one under another, into a `[rows, columns]` tensor of their stored type.
    pub fn read(parts: &[Self]) -> Result<Tensor> {
        match parts[0].dtype {
            dtype if parts.iter().any(|part| part.dtype != dtype) => {
                bail!("{} and the tensors multiplied with it are stored in different types", parts[0].name)
            }
            Dtype::BF16 => Self::read_as::<bf16>(parts),
            Dtype::F16 => Self::read_as::<f16>(parts),
            _ => Self::read_as::<f32>(parts),
        }
    }

    fn read_as<T: Pod + WithDType>(parts: &[Self]) -> Result<Tensor> {
        let (rows, columns) = (parts.iter().map(|part| part.rows.len()).sum::<usize>(), parts[0].columns);
        let mut values: Vec<T> = bytemuck::zeroed_vec(rows * columns);
        let mut rest = values.as_mut_slice();
        for part in parts {
            let out = rest.split_off_mut(..part.rows.len() * columns).expect("sized to the parts");
            part.file.read_into(&part.name, part.rows.start * columns, out)?;
        }
        Ok(Tensor::from_vec(values, (rows, columns), &Device::Cpu)?)
    }
}
