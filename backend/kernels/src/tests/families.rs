//! The operations that only some families use, at the head sizes of their releases.

use super::{check, random, values};
use crate::{Backend, DeltaNet, Entries, Format, Latent, Past, Positions, Precision, Source, Storage, Strip};
use candle_core::{Device, Result, Tensor};
use fastrand::Rng;
use std::ops::Range;

struct Quantised {
    format: Format,
    inputs: usize,
    /// By row.
    codes: Vec<Vec<u32>>,
    scales: Vec<Vec<u8>>,
}

impl Source for Quantised {
    fn shape(&self) -> (usize, usize) {
        (self.codes.len(), self.inputs)
    }

    fn storage(&self) -> Storage {
        Storage::Quantised(self.format)
    }

    fn strip(&self, rows: Range<usize>) -> Result<Strip> {
        Ok(Strip::Quantised { codes: self.codes[rows.clone()].concat(), scales: self.scales[rows].concat() })
    }
}

#[test]
fn a_quantised_weight_multiplies_as_its_values_do() {
    let mut rng = Rng::with_seed(1);
    for format in [Format::Fp4, Format::Fp8].repeat(5) {
        let (tokens, inputs, outputs) = (rng.usize(1..700), 8 * rng.usize(1..50), rng.usize(1..150));
        // Clearing one bit of each byte leaves out FP8's NaN.
        let mask = if format == Format::Fp8 { 0xfefd_fbf7 } else { u32::MAX };
        let codes: Vec<Vec<u32>> = (0..outputs)
            .map(|_| (0..inputs / format.per_word()).map(|_| rng.u32(..) & mask).collect())
            .collect();
        let scales: Vec<Vec<u8>> =
            (0..outputs).map(|_| (0..format.groups(inputs)).map(|_| rng.u8(120..124)).collect()).collect();
        let value = |row: usize, at: usize| {
            let scale = 2f32.powi(i32::from(scales[row][at / format.group()]) - 127);
            format.value(codes[row][at / format.per_word()], at % format.per_word()) * scale
        };
        let plain =
            Vec::from_iter((0..outputs).map(|row| Vec::from_iter((0..inputs).map(|at| value(row, at)))));
        let (plain, x) = (Tensor::new(plain, &Device::Cpu).unwrap(), random(&mut rng, tokens, inputs));
        let weight = Quantised { format, inputs, codes, scales };
        check(|backend, precision| {
            let product = values(backend.linear(&x, &backend.matrix(&weight, precision).unwrap()).unwrap());
            let wanted = values(backend.linear(&x, &backend.matrix(&plain, precision).unwrap()).unwrap());
            assert!(precision == Precision::Fast || product == wanted);
            product
        });
    }
}

#[test]
fn the_delta_net_gives_the_same_in_pieces_and_on_repeated_tokens() {
    let mut rng = Rng::with_seed(2);
    let mut vector = |length| random(&mut rng, 1, length).squeeze(0).unwrap();
    let net = DeltaNet {
        key_heads: 2,
        value_heads: 4,
        key_width: 128,
        value_width: 128,
        decay_rate: Tensor::new(&[-1e-3f32, -0.1, -1.0, -40.0], &Device::Cpu).unwrap(),
        decay_bias: vector(4),
        norm: vector(128),
        norm_epsilon: 1e-3,
        convolution: random(&mut rng, 4, 1024),
    };
    let varied = (random(&mut rng, 150, net.input_width()) * 3.0).unwrap();
    let x = crate::rows_of(&varied, (0..150).chain([7; 70])).unwrap();
    check(|backend, _| {
        let at = Positions { sequences: vec![0..2, 2..80, 80..220], settled: vec![0, 77, 0] };
        let whole = values(backend.delta_net(&x, &net, &at, &mut []).unwrap());
        let (mut past, mut pieces) = (Past::default(), Vec::new());
        for (start, length) in [(80, 1), (81, 2), (83, 100), (183, 37)] {
            let (piece, at) = (x.narrow(0, start, length).unwrap(), Positions::new([length]));
            pieces.extend(values(backend.delta_net(&piece, &net, &at, &mut [&mut past]).unwrap()));
        }
        assert!(matches!(backend, Backend::Generic(_)) || whole.ends_with(&pieces));
        [whole, pieces].concat()
    });
}

#[test]
fn latent_attention_with_more_heads_and_entries_than_a_panel() {
    let mut rng = Rng::with_seed(3);
    let (tokens, heads, width, first_position) = (140, 70, 72, 250);
    let [queries, recent, vectors, index_queries, index_weights, index_keys, sinks] = [
        (tokens, heads * width),
        (200, width),
        (97, width),
        (tokens, 40 * 16),
        (tokens, 40),
        (97, 16),
        (1, heads),
    ]
    .map(|(rows, columns)| random(&mut rng, rows, columns));
    check(|backend, _| {
        let [entries, keys] =
            [&vectors, &index_keys].map(|vectors| Entries { vectors, group_tokens: 4, first_position });
        let chosen = backend.choose_entries(&index_queries, &index_weights, keys, 66).unwrap();
        let sinks = &sinks.squeeze(0).unwrap();
        let latent =
            Latent { recent: &recent, window: 90, entries: Some(entries), chosen: Some(&chosen), sinks };
        values(backend.latent_attention(&queries, &latent).unwrap())
    });
}
