//! Whatever is done to a file, what reaches the store meets the invariants.

use super::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use routescope_shared::filter::Filter;
use routescope_shared::imported::Shape;
use routescope_shared::text::TokenClass;
use serde_json::{Value, json};

fn sound_records() -> [Value; 4] {
    let rows = [[[0, 1], [3, 2]], [[2, 0], [1, 3]], [[1, 2], [0, 3]]];
    let raw = BASE64_STANDARD.encode(bytemuck::cast_slice::<[[i32; 2]; 2], u8>(&rows));
    let choice = json!({ "prompt_token_ids": [4, 5], "token_ids": [6, 7], "routed_experts": rows[2..] });
    let layer = json!({ "expert_frequencies": [2, 2, 1, 1], "reap_score": [1.5, 2, 0.1, 3] });
    [
        json!({ "prompt_routed_experts": rows[..2], "choices": [choice] }),
        json!({ "output_ids": [1], "meta_info": { "prompt_tokens": 3, "completion_tokens": 1, "routed_experts": raw } }),
        json!({ "seqlen": 3, "observation": { "layers": { "0": layer, "1": layer } } }),
        json!({ "tok": 3, "freq": { "0": [2, 2, 1, 1], "1": [3, 0, 0, 3] }, "reap": { "0": [1, 1, 1, 1] } }),
    ]
}

#[test]
fn a_mutated_record_is_rejected_or_sound() {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let lab = Lab::open(folder.path()).unwrap();
    let shape = Shape { layers: 2, dense_layers: 0, experts: 4, top_k: 2, route_scale: 1.0 };
    let options =
        RoutingOptions { model: Some("any".into()), shape: Some(shape), ..RoutingOptions::default() };
    let pieces = [
        "",
        "0",
        "1",
        "3",
        "-1",
        "1e99",
        "NaN",
        "null",
        "[]",
        "[[]]",
        "A",
        "\"",
        ",",
        "]",
        "}",
        "4294967295",
    ];
    for (index, record) in sound_records().into_iter().enumerate() {
        let (sound, mut text) = (record.to_string(), record.to_string());
        for _ in 0..3_000 {
            let (mut line, start) = (sound.clone(), rng.usize(..sound.len()));
            line.replace_range(start..sound.len().min(start + rng.usize(..4)), rng.choice(pieces).unwrap());
            text += &format!("\n{line}");
        }
        let input = Input { name: index.to_string(), bytes: 0, reader: Box::new(text.as_bytes()) };
        let receipt = import(&lab, vec![input], &options, None, &mut |_| Ok(())).unwrap();
        assert!(receipt.rejected_records() > 1_000 && receipt.corpora[0].known > 50);
    }
    let model = lab.latest_model(None).unwrap().unwrap();
    for corpus in lab.corpora(None).unwrap() {
        let sums = lab.corpus_totals(corpus.id, &model, &Filter::default(), &TokenClass::ALL).unwrap().sums;
        for row in 0..2 {
            let row =
                Vec::from_iter((4 * row..4 * row + 4).map(|cell| sums.activity(cell, &TokenClass::ALL)));
            assert_eq!(row.iter().map(|own| own.firings).sum::<u32>(), 2 * row[0].tokens);
            assert!(
                row.iter().all(|own| own.tokens > 0 && own.firings <= own.tokens && own.reap.is_finite())
            );
        }
    }
}
