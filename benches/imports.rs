//! Times `routescope import` on made-up files: `./run cargo bench --bench imports`. It needs 3 GB of disk.

#[path = "../tests/support/mod.rs"]
#[expect(dead_code, unused_imports, reason = "the tests use the rest")]
mod support;

use serde_json::{Value, json};
use std::io::{BufWriter, Write};
use support::{Recorded, TempLab, V4, v4_config};

const ROUNDS: usize = 3;
/// Records take their experts in turn from this many sequences.
const SEQUENCES: u64 = 16;

fn main() {
    let v41 = json!({ "model_type": "deepseek_v41", "num_hidden_layers": 40, "n_routed_experts": 384, "num_experts_per_tok": 6 });
    let sequences = |rows: usize, shape| {
        Vec::from_iter((0..SEQUENCES).map(|seed| Recorded::random(rows - 2, shape, seed)))
    };
    for (name, rows, write) in [
        ("vLLM", 500, Recorded::vllm as fn(&Recorded) -> Value),
        ("SGLang", 500, Recorded::sglang),
        ("vLLM", 25, Recorded::vllm),
    ] {
        let responses = Vec::from_iter(sequences(rows, [40, 384, 6]).iter().map(write));
        time(&format!("{name}, {rows} tokens a response"), &v41, 1_000_000 / rows, |index| {
            // Other tokens make it another response.
            let mut response = responses[index % responses.len()].clone();
            let holder = if name == "vLLM" { &mut response["choices"][0] } else { &mut response };
            (holder["prompt_token_ids"][0], holder["prompt_token_ids"][1]) =
                ((index % 500).into(), (index / 500).into());
            response
        });
    }
    let records = sequences(2000, V4);
    time("The study's records", &v4_config(), 3000, |index| {
        records[index % records.len()].observation(("text", index), 256, 1.234_567_89 + index as f64)
    });
}

fn time(name: &str, config: &Value, records: usize, record: impl Fn(usize) -> Value) {
    let lab = TempLab::without_weights(config);
    let mut file = BufWriter::new(std::fs::File::create(lab.path("input")).unwrap());
    (0..records).for_each(|index| writeln!(file, "{}", record(index)).unwrap());
    let file = file.into_inner().unwrap();
    file.sync_all().unwrap();
    let mut seconds = [(); ROUNDS].map(|()| {
        let result = lab.ask("import input");
        assert_eq!(result["corpora"][0]["records"], records);
        std::fs::remove_dir_all(lab.path("lab")).unwrap();
        result["seconds"].as_f64().unwrap()
    });
    seconds.sort_by(f64::total_cmp);
    let megabytes = file.metadata().unwrap().len() / 1_000_000;
    println!(
        "{name}: {records} records, {megabytes} MB, median {:.2} s of {seconds:.2?}",
        seconds[ROUNDS / 2]
    );
}
