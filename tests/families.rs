//! The contract that every family meets on its tiny checkpoint: transformers' numbers, and the same
//! bits however the work is batched, shared, cached or streamed.

use crate::support::{Captures, exact_settings, fixture, passage_texts, read_json};
use routescope_engine::{Arm, Backend, Isa, Model, Needs, Precision, Request, Sequence, Settings, Wave};
use routescope_shared::capture::{Capture, Record};
use routescope_shared::edits::Edits;
use routescope_shared::ids::ExpertId;
use serde::Deserialize;
use std::collections::BTreeMap;

const REPLY_TOKENS: usize = 40;
const PRECISIONS: [Precision; 2] = [Precision::Fast, Precision::Exact];

macro_rules! contract {
    ($($test:ident: $folder:literal,)*) => {$(
        #[test]
        fn $test() {
            let family = Family::new($folder);
            family.captures_and_edits_match_transformers();
            family.fast_is_as_close_as_bf16_transformers();
            family.cached_decoding_and_the_lens_match_transformers();
            family.batches_and_threads_change_no_bit();
            family.arms_equal_unshared_runs();
            family.streaming_changes_no_bit();
        }
    )*};
}

contract! {
    deepseek_v4: "deepseek-v4",
    deepseek_v4_as_released: "deepseek-v4-released",
    granite: "granite",
    llama: "llama",
    mixtral: "mixtral",
    olmoe: "olmoe",
    qwen3: "qwen3",
    qwen3_5: "qwen3.5",
    qwen3_5_moe: "qwen3.5-moe",
    qwen3_moe: "qwen3-moe",
}

#[derive(Deserialize)]
struct Case {
    model: String,
    /// None, or `--ablate` or `--mask` and its experts.
    options: Vec<String>,
    /// How close bf16 transformers comes to the reference.
    bf16: BTreeMap<String, f64>,
}

#[derive(Deserialize)]
struct Decoded {
    prompts: Vec<Vec<u32>>,
    replies: Vec<Vec<u32>>,
    /// By layer, on the first passage.
    lens_nll: Vec<f32>,
}

struct Family {
    folder: String,
    cases: BTreeMap<String, Case>,
    decoded: Decoded,
    passages: Vec<Vec<u32>>,
}

impl Case {
    fn edits(&self) -> Edits {
        let experts = |option: &str| match &self.options[..] {
            [given, list] if given == option => ExpertId::parse_list(list).unwrap().into_iter().collect(),
            _ => Default::default(),
        };
        Edits { knockout: experts("--ablate"), mask: experts("--mask") }
    }
}

fn cpus() -> impl Iterator<Item = Backend> {
    Isa::available().into_iter().chain([Isa::emulated_avx512()]).map(Backend::Cpu)
}

/// The operations of a GPU, on candle's CPU device.
fn candle() -> Backend {
    Backend::Generic(exact_settings().backend.device().clone())
}

fn capture(model: &Model, passages: &[Vec<u32>], edits: &Edits) -> Vec<Record> {
    let sequence = |tokens: &Vec<u32>| Sequence { tokens: tokens.clone(), edits: edits.clone() };
    Wave::new(model, passages.iter().map(sequence).collect()).unwrap().finish().unwrap()
}

fn replies(model: &Model, prompts: &[Vec<u32>]) -> Vec<Vec<u32>> {
    let request = |prompt: &Vec<u32>| Request { prompt: prompt.clone(), steering: Default::default() };
    let replies = model.generate(&Vec::from_iter(prompts.iter().map(request)), REPLY_TOKENS, &mut |_| Ok(()));
    replies.unwrap().into_iter().map(|reply| reply.tokens).collect()
}

impl Family {
    fn new(name: &str) -> Self {
        let mut cases: BTreeMap<String, Case> = read_json(fixture("reference/cases.json"));
        cases.retain(|_, case| case.model == name);
        let mut decoded: BTreeMap<String, Decoded> = read_json(fixture("reference/contract.json"));
        let model = Model::open(&fixture(name), &exact_settings(), &mut |_| Ok(())).unwrap();
        assert_eq!(cases.len(), if model.info.geometry.rule.is_some() { 3 } else { 1 });
        let passages = passage_texts().iter().map(|text| model.tokenize(text).unwrap().ids).collect();
        Self { folder: fixture(name), cases, decoded: decoded.remove(name).unwrap(), passages }
    }

    fn open(&self, backend: Backend, precision: Precision) -> Model {
        Model::open(&self.folder, &Settings { backend, precision, ..exact_settings() }, &mut |_| Ok(()))
            .unwrap()
    }

    /// Ours, then that of f32 transformers.
    fn run(&self, model: &Model, case: &str) -> [Captures; 2] {
        let (truth, records) =
            (Captures::reference(case), capture(model, &self.passages, &self.cases[case].edits()));
        records.iter().for_each(|record| _ = Capture::new(record.clone(), &model.info.geometry).unwrap());
        [Captures { records, ..truth }, truth]
    }

    fn captures_and_edits_match_transformers(&self) {
        for backend in cpus().chain([candle()]) {
            let model = self.open(backend.clone(), Precision::Exact);
            for case in self.cases.keys() {
                let [ours, truth] = self.run(&model, case);
                assert_eq!(ours.exact_misses(&truth), [], "{case} on {backend:?}");
            }
        }
    }

    fn fast_is_as_close_as_bf16_transformers(&self) {
        for backend in cpus() {
            let model = self.open(backend.clone(), Precision::Fast);
            for (name, case) in &self.cases {
                let [ours, truth] = self.run(&model, name);
                let figures = ours.compared_with(&truth);
                assert_eq!(figures.len(), case.bf16.len());
                for (figure, value) in figures {
                    let bound = case.bf16[figure];
                    let is_close = if figure.ends_with("error") { value <= bound } else { value >= bound };
                    assert!(
                        is_close,
                        "{name} on {backend:?}: {figure} is {value}, and {bound} in bf16 transformers"
                    );
                }
            }
        }
        // A GPU's products also round their results, as those of bf16 transformers do.
        let (model, figure) = (self.open(candle(), Precision::Fast), "nll_mean_absolute_error");
        for (name, case) in &self.cases {
            let [ours, truth] = self.run(&model, name);
            assert!(ours.compared_with(&truth)[figure] <= 1.5 * case.bf16[figure], "{name}");
        }
    }

    fn cached_decoding_and_the_lens_match_transformers(&self) {
        for backend in cpus().chain([candle()]) {
            let (model, passage) = (self.open(backend.clone(), Precision::Exact), &self.passages[0]);
            assert_eq!(replies(&model, &self.decoded.prompts), self.decoded.replies, "{backend:?}");
            let layers = model.lens(passage, None, &mut |_| Ok(())).unwrap();
            assert_eq!(layers.len(), self.decoded.lens_nll.len());
            for ((layer, predictions), wanted) in layers.iter().zip(&self.decoded.lens_nll) {
                let nll = predictions.iter().map(|prediction| prediction.nll).sum::<f32>()
                    / (passage.len() - 1) as f32;
                assert!((nll - wanted).abs() < 1e-4, "layer {layer} on {backend:?}: {nll} is not {wanted}");
            }
        }
    }

    fn batches_and_threads_change_no_bit(&self) {
        let pools =
            [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
        for (backend, precision) in cpus().flat_map(|backend| PRECISIONS.map(|own| (backend.clone(), own))) {
            let (model, place) = (self.open(backend.clone(), precision), backend.describe(precision));
            let run = |passages: &[Vec<u32>]| capture(&model, passages, &Edits::default());
            let together = run(&self.passages);
            for pool in &pools {
                let alone: Vec<Record> = pool.install(|| self.passages.chunks(1).flat_map(run).collect());
                assert!(alone == together && pool.install(|| run(&self.passages)) == together, "{place}");
            }
            let prompts = &self.decoded.prompts;
            assert_eq!(replies(&model, &prompts[1..2])[0], replies(&model, prompts)[1], "{place}");
        }
    }

    fn arms_equal_unshared_runs(&self) {
        let cpu = exact_settings().backend;
        let tokens = Vec::from_iter(self.passages.iter().map(Vec::as_slice));
        for (backend, precision, tolerance) in
            [(cpu, Precision::Fast, 0.0), (candle(), Precision::Exact, 1e-3)]
        {
            let model = self.open(backend, precision);
            let plain = capture(&model, &self.passages, &Edits::default());
            // One expert leaves a passage's start unreached, which the cases' several may not.
            let one_expert =
                |&layer: &u16| Edits { knockout: [ExpertId { layer, expert: 1 }].into(), ..Edits::default() };
            let all = self
                .cases
                .values()
                .map(Case::edits)
                .chain(model.info.geometry.routed_layers.iter().map(one_expert));
            let mut has_skipped = false;
            for (edits, is_sham) in all.flat_map(|edits| [(edits.clone(), false), (edits, true)]) {
                let arm = Arm { edits, is_sham, measures_shift: false };
                let reached = model.run_arms(&tokens, &[&arm], &mut |_| Ok(())).unwrap().remove(0);
                has_skipped |= reached.iter().any(|own| own.positions.first() > Some(&3));
                let unshared =
                    if is_sham { plain.clone() } else { capture(&model, &self.passages, &arm.edits) };
                for ((own, plain), unshared) in reached.iter().zip(&plain).zip(unshared) {
                    let mut nll = plain.nll.clone();
                    own.positions.iter().zip(&own.nll).for_each(|(&at, &loss)| nll[at] = loss);
                    assert!(
                        nll.iter().zip(&unshared.nll).all(|(a, b)| (a - b).abs() <= tolerance),
                        "{arm:?}"
                    );
                }
            }
            assert_eq!(has_skipped, model.info.geometry.rule.is_some());
        }
    }

    fn streaming_changes_no_bit(&self) {
        for (backend, precision) in
            [(exact_settings().backend, Precision::Fast), (candle(), Precision::Exact)]
        {
            let settings = Settings { backend: backend.clone(), precision, ..exact_settings() };
            let least = Needs::of(&self.folder, &settings, &mut |_| Ok(())).unwrap().streamed_bytes;
            // A config does not say which small tensors are f32.
            let settings = Settings { memory_bytes: Some(least + 300_000), ..settings };
            let streamed = Model::open(&self.folder, &settings, &mut |_| Ok(())).unwrap();
            // A waiting wave takes all the room but one layer's.
            let filler = Sequence { tokens: vec![1; 100], edits: Edits::default() };
            let _waiting = Wave::new(&streamed, vec![filler; 30]).unwrap();
            let resident = self.open(backend, precision);
            let [one, other] = [&resident, &streamed].map(|model| {
                let captures = Vec::from_iter(
                    self.cases.values().map(|case| capture(model, &self.passages, &case.edits())),
                );
                let sensitivity = model.sensitivity(&self.passages[0][..20], &mut |_| Ok(())).unwrap();
                (captures, sensitivity, replies(model, &self.decoded.prompts[..2]))
            });
            assert!(one == other && streamed.is_streamed() && !resident.is_streamed());
            assert!(streamed.loaded_bytes() > 5 * resident.loaded_bytes());
        }
    }
}
