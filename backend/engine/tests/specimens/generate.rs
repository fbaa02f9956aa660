use crate::*;
use fastrand::Rng;
use routescope_engine::{NotFinite, Reply, Request};
use serde_json::json;

fn generate(model: &Model, requests: &[Request], max_tokens: usize) -> Vec<Reply> {
    model.generate(requests, max_tokens, &mut |_| Ok(())).unwrap()
}

/// Every specimen with every prompt.
fn requests(model: &Model, oracle: &Oracle) -> Vec<Request> {
    let steerings = oracle.replies.keys().map(|name| steering(model, &oracle.scans[0].median_norms, name));
    let with_prompts = |steering: Steering| {
        oracle
            .prompts
            .iter()
            .map(move |prompt| Request { prompt: prompt.clone(), steering: steering.clone() })
    };
    steerings.flat_map(with_prompts).collect()
}

fn unsteered(prompt: Vec<u32>) -> Request {
    Request { prompt, steering: Steering::default() }
}

#[test]
fn exact_replies_match_transformers() {
    for (model, oracle) in exact_models() {
        let replies = generate(&model, &requests(&model, oracle), oracle.reply_tokens);
        assert!(replies.iter().map(|reply| &reply.tokens).eq(oracle.replies.values().flatten()));
        assert!(replies.iter().all(|reply| reply.is_stopped == (reply.tokens.len() < oracle.reply_tokens)));
    }
}

#[test]
fn each_of_the_three_files_can_name_a_stop_token() {
    let requests = [unsteered(ORACLE.prompts[0].clone())];
    let model = open(&fixture("llama"));
    let whole = generate(&model, &requests, 9).remove(0).tokens;
    let cut = whole.iter().position(|&id| model.decode(&[id]).chars().all(|c| c.is_ascii_graphic())).unwrap();
    let config = std::fs::read_to_string(fixture("llama/config.json")).unwrap();
    for (file, text) in [
        (
            "config.json",
            config.replace(r#""eos_token_id": 0"#, &format!(r#""eos_token_id": {}"#, whole[cut])),
        ),
        ("generation_config.json", json!({"eos_token_id": [-1, 0, whole[cut]]}).to_string()),
        ("tokenizer_config.json", json!({"eos_token": model.decode(&whole[cut..=cut])}).to_string()),
    ] {
        let folder = llama_with(&[(file, Some(&text))]);
        let wanted = Reply { tokens: whole[..cut].into(), is_stopped: true };
        assert_eq!(generate(&open(folder.path()), &requests, 9), [wanted], "{file}");
    }
}

#[test]
fn qwen3_5_stops_at_both_its_tokens_whatever_its_files_name() {
    let config =
        std::fs::read_to_string(fixture("qwen3.5/config.json")).unwrap().replace("eos_token_id", "unread");
    let folder =
        copy_with("qwen3.5", &[("config.json", Some(&config)), ("tokenizer_config.json", Some("{}"))]);
    let model = open(folder.path());
    let replies = generate(&model, &requests(&model, &QWEN_ORACLE), QWEN_ORACLE.reply_tokens);
    assert!(replies.iter().map(|reply| &reply.tokens).eq(QWEN_ORACLE.replies.values().flatten()));

    let mut stops = std::collections::BTreeSet::new();
    for (request, reply) in
        requests(&model, &QWEN_ORACLE).iter().zip(replies).filter(|(_, reply)| reply.is_stopped)
    {
        // With the two tokens renamed, the reply runs on through the one that stopped it.
        let tokenizer = std::fs::read_to_string(fixture("qwen3.5/tokenizer.json")).unwrap();
        std::fs::write(
            folder.path().join("tokenizer.json"),
            tokenizer.replace("<|im_end|>", "<a>").replace("<|endoftext|>", "<b>"),
        )
        .unwrap();
        let endless = generate(&open(folder.path()), std::slice::from_ref(request), QWEN_ORACLE.reply_tokens);
        stops.insert(model.decode(&endless[0].tokens[reply.tokens.len()..][..1]));
    }
    assert_eq!(Vec::from_iter(stops), ["<|endoftext|>", "<|im_end|>"]);
}

#[test]
fn experts_that_are_fused_into_two_tensors_give_the_same_replies() {
    let folder = copy_with("qwen3.5-moe", &[]);
    let (model, path) = (open(&fixture("qwen3.5-moe")), folder.path().join("model.safetensors"));
    let mut tensors = candle_core::safetensors::load(&path, &Device::Cpu).unwrap();
    for layer in &model.info.geometry.routed_layers {
        let prefix = format!("model.layers.{layer}.mlp.experts");
        for (fused, names) in [("gate_up_proj", &["gate", "up"][..]), ("down_proj", &["down"])] {
            let expert = |index| {
                let parts = names
                    .iter()
                    .map(|name| tensors.remove(&format!("{prefix}.{index}.{name}_proj.weight")).unwrap());
                Tensor::cat(&Vec::from_iter(parts), 0).unwrap()
            };
            let stacked =
                Tensor::stack(&Vec::from_iter((0..model.info.geometry.experts).map(expert)), 0).unwrap();
            tensors.insert(format!("{prefix}.{fused}"), stacked);
        }
    }
    candle_core::safetensors::save(&tensors, &path).unwrap();
    let requests = [unsteered(vec![5, 6, 7])];
    assert_eq!(generate(&open(folder.path()), &requests, 30), generate(&model, &requests, 30));
}

#[test]
fn a_reply_depends_neither_on_its_batch_nor_on_the_threads() {
    for model in cpus().map(|backend| llama(backend, Precision::Fast)) {
        let requests = requests(&model, &ORACLE);
        let together = on_threads(3, || generate(&model, &requests, 24));
        for (request, wanted) in requests.chunks(1).zip(together).step_by(5) {
            assert_eq!(on_threads(1, || generate(&model, request, 24)), [wanted]);
        }
    }
}

#[test]
fn requests_wait_their_turn_and_a_prompt_may_span_steps() {
    // A step of this model holds 32,768 tokens, which is no multiple of these prompts.
    let (model, mut rng) = (open(&fixture("llama")), Rng::with_seed(1));
    let requests: Vec<_> = (0..700).map(|_| unsteered((0..101).map(|_| rng.u32(1..301)).collect())).collect();
    let mut started = Vec::new();
    let mut watch = |replies: &[Reply]| {
        started.push(replies.iter().filter(|&reply| *reply != Reply::default()).count());
        Ok(())
    };
    let replies = model.generate(&requests, 3, &mut watch).unwrap();
    assert!(started[0] < started[1] && started[1] < requests.len());
    for index in [0, started[0], started[1], requests.len() - 1] {
        assert_eq!(generate(&model, &requests[index..=index], 3)[0], replies[index]);
    }
}

#[test]
fn cached_decoding_gives_the_top_tokens_of_a_full_pass() {
    for name in ["llama", "granite"] {
        for precision in [Precision::Fast, Precision::Exact] {
            let model = open_on(&fixture(name), cpus().next().unwrap(), precision);
            let prompts = ORACLE.prompts.iter().cloned().chain([vec![7]]);
            let requests: Vec<_> = prompts.map(unsteered).collect();
            for (request, reply) in requests.iter().zip(generate(&model, &requests, 100)) {
                let layers = model
                    .lens(&[&request.prompt[..], &reply.tokens].concat(), None, &mut |_| Ok(()))
                    .unwrap();
                let tops =
                    layers.last().unwrap().1[request.prompt.len() - 1..].iter().map(|row| row.top_ids[0]);
                assert_eq!(Vec::from_iter(tops.take(reply.tokens.len())), reply.tokens);
            }
        }
    }
}

#[test]
fn a_watcher_sees_each_token_and_can_stop_the_work() {
    let (model, mut seen) = (open(&fixture("llama")), Vec::new());
    let requests = [unsteered(ORACLE.prompts[0].clone())];
    let mut watch = |replies: &[Reply]| {
        seen.push(replies[0].tokens.clone());
        anyhow::ensure!(seen.len() < 3, "cancelled");
        Ok(())
    };
    assert_fails(model.generate(&requests, 9, &mut watch), "cancelled");
    let whole = generate(&model, &requests, 9).remove(0).tokens;
    assert_eq!(seen, [&whole[..1], &whole[..2], &whole[..3]]);
}

#[test]
fn a_reply_ends_where_its_room_does() {
    let model = open(&fixture("llama"));
    let leaving = |room| unsteered(vec![9; model.info.max_tokens - room]);
    let replies = generate(&model, &[leaving(0), leaving(2)], usize::MAX);
    assert_eq!((&replies[0], replies[1].tokens.len(), replies[1].is_stopped), (&Reply::default(), 2, false));
    assert_eq!(generate(&model, &[leaving(9)], 0), [Reply::default()]);
    assert_eq!(generate(&model, &[], 5), []);
}

#[test]
fn bad_requests_are_refused() {
    for model in backends().map(|backend| llama(backend, Precision::Fast)) {
        let second = |prompt, layer, value| {
            let request = Request { prompt, steering: Steering(vec![(layer, vec![value; 40])]) };
            model.generate(&[unsteered(vec![1]), request], 4, &mut |_| Ok(()))
        };
        assert_eq!(
            second(vec![1, 2], 0, f32::NAN).unwrap_err().downcast_ref(),
            Some(&NotFinite { request: 1 })
        );
        assert_fails(second(vec![], 0, 1.0), "no tokens");
        assert_fails(second(vec![301], 0, 1.0), "no embedding");
        assert_fails(second(vec![1], 2, 1.0), "no layer 2");
    }
}
