//! Every CPU kernel against candle's operations, on seeded shapes that end inside tiles and panels.

mod families;

use crate::{Assignment, Attention, Backend, GatedMlp, Isa, Past, Positions, Precision, Summary};
use candle_core::{DType, Device, Tensor};
use fastrand::Rng;

const REFERENCE: Backend = Backend::Generic(Device::Cpu);

fn random(rng: &mut Rng, rows: usize, columns: usize) -> Tensor {
    let values: Vec<f32> = (0..rows * columns).map(|_| rng.f32() * 2.0 - 1.0).collect();
    Tensor::from_vec(values, (rows, columns), &Device::Cpu).unwrap()
}

fn values(tensor: Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

fn backends() -> impl Iterator<Item = Backend> {
    Isa::available().into_iter().chain([Isa::emulated_avx512()]).map(Backend::Cpu)
}

/// Runs `operation` on every kernel: close to the reference, and the same bits on 1 and 3 threads.
fn check(operation: impl Fn(&Backend, Precision) -> Vec<f32> + Sync) {
    let wanted = operation(&REFERENCE, Precision::Exact);
    let peak = wanted.iter().fold(0f32, |peak, value| peak.max(value.abs()));
    let pools = [1, 3].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap());
    for backend in backends() {
        for (precision, tolerance) in [(Precision::Exact, 1e-5), (Precision::Fast, 2e-2)] {
            let name = backend.describe(precision);
            let [got, threaded] =
                pools.each_ref().map(|pool| pool.install(|| operation(&backend, precision)));
            assert!(got == threaded && got.len() == wanted.len(), "{name}");
            for (got, wanted) in got.iter().zip(&wanted) {
                assert!((got - wanted).abs() <= tolerance * peak, "{name}: {got} is not {wanted}");
            }
        }
    }
}

#[test]
fn linear_for_every_weight_type() {
    let mut rng = Rng::with_seed(1);
    for dtype in [DType::F32, DType::BF16, DType::F16].repeat(6) {
        let (tokens, inputs, outputs) = (rng.usize(1..220), rng.usize(1..90), rng.usize(1..150));
        let x = random(&mut rng, tokens, inputs);
        let weight = random(&mut rng, outputs, inputs).to_dtype(dtype).unwrap();
        check(|backend, precision| {
            values(backend.linear(&x, &backend.matrix(&weight, precision).unwrap()).unwrap())
        });
    }
}

#[test]
fn parallel_rows_and_outliers_do_not_overflow() {
    for inputs in [1, 2, 7, 1024, 16_384] {
        let mut rows = vec![vec![3.0f32; inputs], vec![-3.0; inputs], vec![0.0; inputs], vec![1e-30; inputs]];
        rows.push((0..inputs).map(|channel| if channel == 0 { 128.0 } else { 0.0 }).collect());
        let x = Tensor::new(rows, &Device::Cpu).unwrap();
        check(|backend, precision| {
            values(backend.linear(&x, &backend.matrix(&x, precision).unwrap()).unwrap())
        });
    }
}

#[test]
fn a_nan_is_never_hidden() {
    let weight = random(&mut Rng::with_seed(2), 3, 4);
    let x = Tensor::new(&[[1.0, f32::NAN, 2.0, 3.0]], &Device::Cpu).unwrap();
    for backend in backends() {
        let matrix = backend.matrix(&weight, Precision::Fast).unwrap();
        assert!(values(backend.linear(&x, &matrix).unwrap()).iter().all(|value| value.is_nan()));
        assert!(backend.nll(&x, &matrix, 1.0, &[0]).unwrap()[0].is_nan());
    }
}

#[test]
fn norm_and_residual() {
    let mut rng = Rng::with_seed(3);
    let (x, weight) = (random(&mut rng, 70, 45), random(&mut rng, 1, 45).squeeze(0).unwrap());
    check(|backend, _| {
        values(backend.add_scaled(&x, &backend.rms_norm(&x, &weight, 0.1).unwrap(), 0.22).unwrap())
    });
}

#[test]
fn attention_over_sequences_of_many_lengths() {
    let mut rng = Rng::with_seed(4);
    for (heads, key_heads, head_width, pairs, is_gated) in
        [(4, 2, 16, 8, false), (3, 3, 6, 3, true), (3, 1, 80, 7, true)]
    {
        let sequences = [0..1, 1..26, 26..46, 46..90, 90..620];
        let qkv = random(&mut rng, 620, Attention::width_of(heads, key_heads, head_width, is_gated));
        let angles = (random(&mut rng, 530, pairs) * 3.0).unwrap();
        let (cos, sin) = (&angles.cos().unwrap(), &angles.sin().unwrap());
        let (sequences, none) = (&sequences[..], vec![0; sequences.len()]);
        let some: Vec<usize> = sequences.iter().map(|sequence| rng.usize(..sequence.len())).collect();
        check(|backend, _| {
            let [whole, rest] = [&none, &some].map(|settled| {
                let attention = Attention { heads, key_heads, head_width, scale: 0.9, cos, sin, is_gated };
                let at = Positions { sequences: sequences.into(), settled: settled.clone() };
                values(backend.attention(&qkv, &attention, &at, &mut []).unwrap())
            });
            let width = heads * head_width;
            let kept = sequences
                .iter()
                .zip(&some)
                .map(|(rows, settled)| (rows.start + settled) * width..rows.end * width);
            let kept: Vec<f32> = kept.flat_map(|values| &whole[values]).copied().collect();
            assert!(matches!(backend, Backend::Generic(_)) || kept == rest);
            [whole, rest].concat()
        });
    }
}

#[test]
fn attention_continues_from_a_past_and_from_its_clone() {
    let mut rng = Rng::with_seed(7);
    let (heads, key_heads, head_width, tokens) = (4, 2, 80, 150);
    let qkv = random(&mut rng, tokens, (heads + 2 * key_heads) * head_width);
    let angles = (random(&mut rng, tokens, head_width / 2) * 3.0).unwrap();
    let (cos, sin) = (&angles.cos().unwrap(), &angles.sin().unwrap());
    check(|backend, _| {
        let attend = |past: &mut Past, start: usize, length: usize| {
            let attention = Attention { heads, key_heads, head_width, scale: 0.3, cos, sin, is_gated: false };
            values(
                backend
                    .attention(
                        &qkv.narrow(0, start, length).unwrap(),
                        &attention,
                        &Positions::new([length]),
                        &mut [past],
                    )
                    .unwrap(),
            )
        };
        let (mut past, mut pieces) = (Past::default(), Vec::new());
        for (start, length) in [(0, 63), (63, 1), (64, 1), (65, 85)] {
            attend(&mut past.clone(), 0, 1);
            pieces.extend(attend(&mut past, start, length));
        }
        assert!(matches!(backend, Backend::Generic(_)) || pieces == attend(&mut Past::default(), 0, tokens));
        pieces
    });
}

#[test]
fn experts_and_a_dense_mlp() {
    let mut rng = Rng::with_seed(5);
    let weights: Vec<_> = (0..5).map(|_| (random(&mut rng, 2 * 21, 40), random(&mut rng, 40, 21))).collect();
    for tokens in [1, 50, 400, 1100] {
        let x = random(&mut rng, tokens, 40);
        let experts: Vec<u16> = (0..tokens).flat_map(|_| [rng.u16(0..9) / 8, rng.u16(3..5)]).collect();
        let gates = values(random(&mut rng, tokens, 2));
        check(|backend, precision| {
            let bank = |members: &[(Tensor, Tensor)]| {
                let (gate_up, down): (Vec<_>, Vec<_>) = members.iter().cloned().unzip();
                let matrix =
                    |parts: &[Tensor]| backend.matrix(&Tensor::cat(parts, 0).unwrap(), precision).unwrap();
                GatedMlp { gate_up: matrix(&gate_up), down: matrix(&down), limit: 2.0 }
            };
            let bank_size = backend.bank_size(1).min(3);
            let (banks, dense) = (Vec::from_iter(weights.chunks(bank_size).map(bank)), bank(&weights[2..3]));
            let banks =
                &Vec::from_iter(banks.iter().enumerate().map(|(index, bank)| (index != 2).then_some(bank)));
            let assignment = Assignment { top_k: 2, experts: &experts, weights: &gates, bank_size, banks };
            let (sums, norms) = backend.experts(&x, &assignment).unwrap();
            let activations = backend.mlp_activations(&x, &dense).unwrap();
            [values(sums), norms, values(backend.gated_mlp(&x, &dense).unwrap()), values(activations)]
                .concat()
        });
    }
}

#[test]
fn nll_over_a_vocabulary_of_several_tiles() {
    let mut rng = Rng::with_seed(6);
    let (x, head) = (random(&mut rng, 33, 50), random(&mut rng, 1303, 50));
    let targets: Vec<u32> =
        [0, 511, 512, 1302].into_iter().chain((4..33).map(|_| rng.u32(0..1303))).collect();
    check(|backend, precision| {
        backend.nll(&x, &backend.matrix(&head, precision).unwrap(), 1.7, &targets).unwrap()
    });
}

#[test]
fn a_divergence_from_summaries_is_that_of_the_logits() {
    let mut rng = Rng::with_seed(8);
    let (before, head, scale) = (random(&mut rng, 33, 50), random(&mut rng, 1303, 50), 1.7);
    let after = (&before + (random(&mut rng, 33, 50) * 0.02).unwrap()).unwrap();
    check(|backend, precision| {
        let (matrix, rounded) =
            (backend.matrix(&head, precision).unwrap(), |x| backend.rounded(x, precision).unwrap());
        let [old, new] = [&before, &after].map(|x| backend.summaries(x, &matrix, scale, &[0; 33]).unwrap());
        let expected = backend.expected_rows(&rounded(&before), &old, &rounded(&head)).unwrap();
        let drift = backend.drift(&rounded(&before), &rounded(&after), &expected).unwrap();
        let change: f64 = old.iter().zip(&new).map(|(old, new)| new.log_sum_exp() - old.log_sum_exp()).sum();
        let kl = (change - f64::from(scale) * drift.expected_logit) as f32;
        let wanted: f32 =
            backend.shifts(&before, &after, &matrix, scale).unwrap().iter().map(|shift| shift.kl).sum();
        assert!((kl / wanted - 1.0).abs() < 1e-3, "{}: {kl} is not {wanted}", backend.describe(precision));

        let tops = backend.likeliest(&after, &matrix).unwrap();
        assert!(tops.into_iter().eq(new.iter().map(|summary| Some(summary.top))));
        new.iter().map(Summary::entropy).chain(drift.total).collect()
    });
}
