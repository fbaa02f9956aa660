//! Steering on the tiny checkpoints, against the values that tools/make_fixtures.py got from transformers.

mod chat;
mod generate;
mod neurons;
mod scan;

use candle_core::{Device, Tensor};
use routescope_engine::{
    Backend, BeginningOfText, Isa, Model, Precision, Reference, ReferenceText, Settings, Steering,
};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use tempfile::TempDir;

const GENERIC: Backend = Backend::Generic(Device::Cpu);

static ORACLE: LazyLock<Oracle> = LazyLock::new(|| Oracle::read("specimens"));
static QWEN_ORACLE: LazyLock<Oracle> = LazyLock::new(|| Oracle::read("specimens-qwen3.5"));

#[derive(Deserialize)]
struct Oracle {
    /// By layer, at the first prompt's last token.
    last_activations: Vec<Vec<f32>>,
    messages: Vec<String>,
    prompts: Vec<Vec<u32>>,
    reply_tokens: usize,
    /// By specimen and prompt, calibrated on the first scan's texts.
    replies: BTreeMap<String, Vec<Vec<u32>>>,
    /// On plain passages, and on answers to the prompts.
    scans: [OracleScan; 2],
}

#[derive(Deserialize)]
struct OracleScan {
    texts: Vec<(Vec<u32>, usize)>,
    median_norms: Vec<f32>,
    rows: BTreeMap<String, OracleRow>,
}

#[derive(Deserialize)]
struct OracleRow {
    kl: f32,
    agreement: f32,
    delta_nll: f32,
    entropy: f32,
    boosted: Vec<(u32, f32)>,
    suppressed: Vec<(u32, f32)>,
}

impl Oracle {
    fn read(name: &str) -> Self {
        serde_json::from_slice(&std::fs::read(fixture(&format!("reference/{name}.json"))).unwrap()).unwrap()
    }
}

impl OracleScan {
    fn reference(&self, model: &Model) -> Reference {
        let text = |(tokens, first_scored): (Vec<u32>, usize)| ReferenceText { tokens, first_scored };
        model.reference(&Vec::from_iter(self.texts.iter().cloned().map(text))).unwrap()
    }
}

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").join(path)
}

fn cpus() -> impl Iterator<Item = Backend> {
    Isa::available().into_iter().chain([Isa::emulated_avx512()]).map(Backend::Cpu)
}

fn backends() -> impl Iterator<Item = Backend> {
    cpus().chain([GENERIC])
}

fn open_on(folder: &Path, backend: Backend, precision: Precision) -> Model {
    let settings =
        Settings { backend, precision, beginning_of_text: BeginningOfText::Tokenizer, memory_bytes: None };
    Model::open(folder.to_str().unwrap(), &settings, &mut |_| Ok(())).unwrap()
}

fn open(folder: &Path) -> Model {
    open_on(folder, cpus().next().unwrap(), Precision::Exact)
}

fn llama(backend: Backend, precision: Precision) -> Model {
    open_on(&fixture("llama"), backend, precision)
}

/// Llama and Qwen3.5 on every backend, each with its values from transformers.
fn exact_models() -> impl Iterator<Item = (Model, &'static Oracle)> {
    backends().flat_map(|backend| {
        [("llama", &*ORACLE), ("qwen3.5", &*QWEN_ORACLE)]
            .map(|(name, oracle)| (open_on(&fixture(name), backend.clone(), Precision::Exact), oracle))
    })
}

/// A copy of the tiny Llama, with some files replaced or, for `None`, removed.
fn llama_with(files: &[(&str, Option<&str>)]) -> TempDir {
    copy_with("llama", files)
}

fn copy_with(checkpoint: &str, files: &[(&str, Option<&str>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for file in fixture(checkpoint).read_dir().unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    for (name, text) in files {
        let path = folder.path().join(name);
        text.map_or_else(|| std::fs::remove_file(&path), |text| std::fs::write(&path, text)).unwrap();
    }
    folder
}

/// A copy of the tiny Llama, with one tensor changed.
fn llama_with_tensor(name: &str, change: impl Fn(&Tensor) -> Tensor) -> TempDir {
    let folder = llama_with(&[]);
    for shard in 1..=3 {
        let path = folder.path().join(format!("model-0000{shard}-of-00003.safetensors"));
        let mut tensors = candle_core::safetensors::load(&path, &Device::Cpu).unwrap();
        tensors.entry(name.into()).and_modify(|tensor| *tensor = change(tensor));
        candle_core::safetensors::save(&tensors, &path).unwrap();
    }
    folder
}

/// From a name such as `L0N5+1,L1N9-0.5`.
fn steering(model: &Model, median_norms: &[f32], specimen: &str) -> Steering {
    let edit = |part: &str| {
        let (layer, rest) = part[1..].split_once('N').unwrap();
        let (neuron, dose) = rest.split_at(rest.find(['+', '-']).unwrap());
        let layer: u16 = layer.parse().unwrap();
        let size = dose.parse::<f32>().unwrap() * median_norms[usize::from(layer)];
        let direction = model.neuron_direction(layer, neuron.parse().unwrap()).unwrap();
        (layer, direction.iter().map(|value| value * size).collect())
    };
    Steering(specimen.split(',').map(edit).collect())
}

fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[track_caller]
fn assert_close(got: f32, wanted: f32, tolerance: f32) {
    assert!((got - wanted).abs() <= tolerance * wanted.abs() + 1e-6, "{got} is not {wanted}");
}

#[track_caller]
fn assert_fails<T>(result: anyhow::Result<T>, reason: &str) {
    let error = format!("{:#}", result.err().expect("an error"));
    assert!(error.contains(reason), "{error}");
}
