//! Made-up routing, written as vLLM, SGLang and the routing study write theirs.

use super::{TempLab, fixture};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

/// One sequence's experts.
#[derive(Clone)]
pub struct Recorded {
    /// The prompt's and the generated ones. The last has no row.
    pub tokens: Vec<u32>,
    pub prompt: usize,
    /// `[tokens, layers, top_k]`, in no order.
    pub rows: Vec<Vec<Vec<i32>>>,
}

impl Recorded {
    /// Of a prompt with three more tokens generated. Tokens are of the tiny Granite's vocabulary.
    pub fn random(prompt: usize, [layers, experts, top_k]: [usize; 3], seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        let tokens = (0..prompt + 3).map(|_| rng.u32(300..500)).collect();
        let mut choose = |_| {
            let mut ids = Vec::from_iter(0..experts as i32);
            rng.shuffle(&mut ids);
            ids[..top_k].to_vec()
        };
        Self {
            tokens,
            prompt,
            rows: (0..prompt + 2).map(|_| (0..layers).map(&mut choose).collect()).collect(),
        }
    }

    pub fn zero_filled(mut self, layers: std::ops::Range<usize>) -> Self {
        self.rows.iter_mut().for_each(|row| row[layers.clone()].iter_mut().for_each(|ids| ids.fill(0)));
        self
    }

    /// From the row `first` on.
    pub fn firings(&self, first: usize, layer: usize, expert: i32) -> usize {
        self.rows[first..].iter().filter(|row| row[layer].contains(&expert)).count()
    }

    /// As `numpy.save` writes uint16.
    pub fn npy(&self) -> String {
        let shape = (self.rows.len(), self.rows[0].len(), self.rows[0][0].len());
        let header = format!("{{'descr': '<u2', 'fortran_order': False, 'shape': {shape:?}, }}");
        let values = self.rows.concat().concat().into_iter().flat_map(|id| (id as u16).to_le_bytes());
        let opening = [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes()].concat();
        BASE64_STANDARD.encode([opening, values.collect()].concat())
    }

    pub fn raw(&self) -> String {
        BASE64_STANDARD.encode(bytemuck::cast_slice(&self.rows.concat().concat()))
    }

    pub fn parts(&self) -> (&[u32], &[u32]) {
        self.tokens.split_at(self.prompt)
    }

    pub fn usage(&self) -> Value {
        json!({ "prompt_tokens": self.prompt, "completion_tokens": self.parts().1.len() })
    }

    /// From `/v1/completions`, with `return_token_ids`.
    pub fn vllm(&self) -> Value {
        let (prompt, output) = self.parts();
        let choice = json!({ "text": "…", "prompt_token_ids": prompt, "token_ids": output, "routed_experts": self.npy() });
        json!({ "id": "cmpl-1", "object": "text_completion", "choices": [choice], "usage": self.usage() })
    }

    /// From `/generate`, with `return_prompt_token_ids`.
    pub fn sglang(&self) -> Value {
        let ((prompt, output), mut meta_info) = (self.parts(), self.usage());
        meta_info["routed_experts"] = self.raw().into();
        json!({ "text": "…", "output_ids": output, "prompt_token_ids": prompt, "meta_info": meta_info })
    }

    /// For each layer, each expert's firings on every token.
    pub fn frequencies(&self, experts: usize) -> Map<String, Value> {
        let of_layer = |layer: usize| {
            let mut firings = vec![0; experts];
            self.rows.iter().flat_map(|row| &row[layer]).for_each(|&id| firings[id as usize] += 1);
            (layer.to_string(), json!(firings))
        };
        (0..self.rows[0].len()).map(of_layer).collect()
    }

    /// The study's record, with one `reap_score` for every expert.
    pub fn observation(&self, (category, index): (&str, usize), experts: usize, reap: f64) -> Value {
        let layer = |(layer, firings)| {
            let [reap, gates] = [reap, 0.5].map(|value| vec![value; experts]);
            (
                layer,
                json!({ "expert_frequencies": firings, "reap_score": reap, "gate_weights": gates, "freq_sum_ok": true }),
            )
        };
        json!({
            "category": category,
            "sample_index": index,
            "seqlen": self.rows.len(),
            "source": format!("{category} {}", index / 2),
            "elapsed_s": 1.5,
            "observation": { "layers": Map::from_iter(self.frequencies(experts).into_iter().map(layer)) },
        })
    }
}

impl TempLab {
    /// Its model is a folder with nothing but this config and the tiny Granite's tokenizer.
    pub fn without_weights(config: &Value) -> Self {
        let lab = Self::with_model("./model");
        std::fs::create_dir(lab.path("model")).unwrap();
        lab.write("model/config.json", config.to_string());
        lab.write("model/tokenizer.json", std::fs::read(fixture("granite/tokenizer.json")).unwrap());
        lab
    }

    /// The JSON of an import that rejects a record, and so fails.
    #[track_caller]
    pub fn partial_import(&self, arguments: &[&str]) -> Value {
        let output = self.command(&[&["import", "--json"], arguments].concat()).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        serde_json::from_slice(&output.stdout)
            .unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&output.stderr)))
    }
}

/// The keys of DeepSeek-V4-Flash-0731's config that say what it is: 43 layers of 256 experts, 6 chosen.
pub fn v4_config() -> Value {
    json!({
        "model_type": "deepseek_v4", "hidden_size": 4096, "vocab_size": 129_280, "num_hidden_layers": 43,
        "n_routed_experts": 256, "num_experts_per_tok": 6, "num_hash_layers": 3, "routed_scaling_factor": 1.5,
        "scoring_func": "sqrtsoftplus", "dspark_target_layer_ids": [40, 41, 42],
    })
}

pub const V4: [usize; 3] = [43, 256, 6];
