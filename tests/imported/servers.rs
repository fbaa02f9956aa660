//! The responses of vLLM and SGLang.

use super::rejections;
use crate::support::{
    MockHub, Recorded, Storage, TempLab, V4, assert_contains, passage_texts, passages_file, v4_config,
};
use routescope_shared::api::{Action, PassageView};
use routescope_shared::job::Task;
use routescope_shared::piece::Piece;
use routescope_shared::profile::Profile;
use serde_json::{Value, json};

const TINY: [usize; 3] = [3, 12, 3];

#[test]
fn an_import_of_the_engines_own_choices_gives_its_text_and_counts_and_stays_apart() {
    let lab = TempLab::new();
    let captures = lab.export(&passages_file(), &[]);
    let response = |record: &routescope_shared::capture::Record| {
        let choice = |ids: &[u16]| Vec::from_iter(ids.iter().rev().map(|&id| i32::from(id)));
        let rows = record.routing.experts.chunks(9).map(|row| row.chunks(3).map(choice).collect()).collect();
        Recorded { tokens: [&record.tokens[..], &[7]].concat(), prompt: record.tokens.len(), rows }.vllm()
    };
    lab.write_lines("served.jsonl", &Vec::from_iter(captures.records.iter().map(response)));
    lab.ask("import served.jsonl");
    let server = lab.serve();
    let [captured, imported] = ["passages", "served"].map(|name| server.totals(name).sums);
    assert_eq!((imported.tokens, &imported.firings), (captured.tokens, &captured.firings));
    assert_eq!([captured.has_reap(), imported.has_reap()], [true, false]);
    for (index, text) in passage_texts().iter().enumerate() {
        let [own, served] =
            [1, 7].map(|first| server.get::<PassageView>(&format!("passages/{}", first + index)));
        assert_eq!((&served.text, own.imported.is_some(), served.imported.is_some()), (text, false, true));
        let [own, served] = [own, served].map(|view| view.capture.unwrap());
        assert_eq!((&served.spans, served.nll.len(), own.nll.len()), (&own.spans, 0, own.tokens.len() - 1));
        let [own, served] =
            [own, served].map(|header| server.get::<Piece>(&format!("captures/{}/0", header.key)).unpack());
        assert_eq!((served.experts, served.gates.len()), (own.experts, 0));
    }

    let refusal = "holds imported expert ids from vLLM, and this needs one of text";
    assert_contains(&server.try_act(Action::Start(Task::CapturePassage(7.into()))).unwrap_err(), refusal);
    assert_contains(&lab.refusal("capture served"), refusal);
    assert_contains(&lab.refusal("lens read served"), refusal);
    assert_contains(&lab.error(&["corpus", "add", &passages_file(), "--name", "served"]), refusal);
    assert_contains(&lab.refusal("import served.jsonl --name passages"), "holds text for the model to run");
}

#[test]
fn every_form_of_one_response_gives_the_same_passage() {
    let (lab, own) = (TempLab::new(), Recorded::random(9, TINY, 1));
    let ((prompt, output), usage) = (own.parts(), own.usage());
    let blank = vec![vec![vec![0; 3]; 3]];
    let nested = |generated: &[Vec<Vec<i32>>]| {
        let choice = json!({ "prompt_token_ids": prompt, "token_ids": output, "routed_experts": generated });
        json!({ "prompt_routed_experts": own.rows[..9], "choices": [choice] })
    };
    let bare = json!({ "choices": [{ "token_ids": output, "routed_experts": own.npy() }], "usage": usage });
    let vllm = [
        own.vllm(),
        json!({ "prompt_token_ids": prompt, "choices": bare["choices"] }),
        nested(&own.rows[9..]),
        nested(&[&own.rows[9..], &blank].concat()),
        json!({ "prompt_token_ids": prompt, "token_ids": output, "routed_experts": own.rows }),
        json!({ "request": { "prompt": prompt }, "response": bare }),
        json!({ "custom_id": "a", "response": { "status_code": 200, "body": own.vllm() } }),
    ];
    let sglext = json!({ "routed_experts": own.raw(), "input_ids": prompt, "output_ids": [output, [1]] });
    let choice = json!({ "prompt_token_ids": prompt, "response_token_ids": output });
    let sglang = [
        own.sglang(),
        json!({ "choices": [{}, {}], "sglext": sglext }),
        json!({ "choices": [choice], "usage": usage, "sglext": { "routed_experts": own.raw() } }),
    ];
    for (name, forms) in [("vllm", &vllm[..]), ("sglang", &sglang)] {
        lab.write_lines(name, forms);
        let corpus = &lab.json(&["import", name])["corpora"][0];
        assert_eq!([&corpus["records"], &corpus["tokens"], &corpus["known"]], [1, 11, forms.len() - 1]);
        assert_eq!([&corpus["origin"]["recorder"], &corpus["origin"]["detail"]], [name, "text"]);
    }
    assert_eq!(lab.run(&["corpus", "export", "vllm"]), lab.run(&["corpus", "export", "sglang"]));
}

#[test]
fn a_prompt_is_taken_from_the_log_only_if_its_tokens_are_as_many_as_the_servers() {
    let (lab, text) = (TempLab::new(), &passage_texts()[0]);
    let count = lab.export(&passages_file(), &[]).records[0].tokens.len();
    let log = |count: usize| {
        let own = Recorded::random(count - 2, TINY, 1);
        let usage = json!({ "prompt_tokens": count, "completion_tokens": 1 });
        json!({ "text": text, "layout": "prose", "response": { "choices": [{ "routed_experts": own.npy() }], "usage": usage } })
    };
    lab.write_lines("log", &[log(count), log(count + 1)]);
    let expected = "line 2: it has expert ids without tokens from vLLM, and the corpus expert ids from vLLM";
    assert_eq!(rejections(&lab.partial_import(&["log"])), [expected]);
    assert_eq!(
        lab.run(&["corpus", "export", "log"]).0.trim(),
        json!({ "layout": "prose", "text": text }).to_string()
    );
}

#[test]
fn rows_that_start_late_line_up_with_the_last_tokens() {
    let (lab, whole) = (TempLab::new(), Recorded::random(9, TINY, 1));
    let late = Recorded { rows: whole.rows[4..].into(), ..whole.clone() };
    let mut cached = whole.clone();
    cached.rows[..4].fill(vec![vec![-1; 3]; 3]);
    let logged =
        |start: usize| json!({ "request": { "routed_experts_start_len": start }, "response": late.sglang() });
    lab.write_lines("vllm", &[late.vllm()]);
    lab.write_lines("sglang", &[logged(4), cached.sglang(), logged(3), late.sglang()]);
    lab.ask("import vllm");
    let counts = "it has 7 rows for 9 tokens of prompt and 3 generated";
    let wanted = [
        format!("line 3: {counts}, from token 3 on"),
        format!("line 4: {counts}; check the model, or allow a late start (--late-start)"),
    ];
    assert_eq!(rejections(&lab.partial_import(&["sglang"])), wanted);
    assert_eq!(lab.partial_import(&["sglang", "--late-start"])["corpora"][0]["known"], 3);
    let server = lab.serve();
    assert_eq!(server.corpus("sglang").rejected, 1);
    assert_eq!([1, 2].map(|id| server.capture_of(id).tokens), [&whole.tokens[4..11]; 2]);
}

#[test]
fn dense_layers_may_be_zero_filled_or_left_out_and_ids_need_16_bits() {
    let text_config = json!({ "num_hidden_layers": 5, "first_k_dense_replace": 2, "n_routed_experts": 384, "num_experts_per_tok": 6 });
    let lab = TempLab::without_weights(&json!({ "model_type": "deepseek_v41", "text_config": text_config }));
    let mut own = Recorded::random(40, [5, 384, 6], 2);
    own.rows[3][4] = vec![383, 256, 255, 0, 1, 2];
    let compact = Recorded { rows: own.rows.iter().map(|row| row[2..].into()).collect(), ..own.clone() };
    lab.write_lines("served", &[own.clone().zero_filled(0..2).vllm(), compact.vllm(), own.vllm()]);
    let receipt = lab.partial_import(&["served"]);
    assert_eq!(rejections(&receipt), ["line 3: it has experts in layer 0, which is dense in this model"]);
    assert_eq!(receipt["corpora"][0]["known"], 1);
    let server = lab.serve();
    for expert in [0, 127, 255, 256, 383] {
        let activity = server.activity("served", &format!("L4e{expert}"));
        assert_eq!((activity.firings as usize, activity.tokens), (own.firings(1, 4, expert), 41));
        assert_eq!((activity.mean_reap(), activity.contribution()), (None, None));
    }
}

#[test]
fn zero_filled_layers_are_not_captured_and_never_expert_0() {
    let (lab, own) = (TempLab::without_weights(&v4_config()), Recorded::random(30, V4, 3));
    lab.write_lines("served", &[own.clone().zero_filled(0..3).sglang(), own.sglang()]);
    let receipt = lab.partial_import(&["served"]);
    assert_eq!(receipt["corpora"][0]["origin"]["missing_layers"], json!([0, 1, 2]));
    assert_contains(&rejections(&receipt)[0], "and the corpus expert ids from SGLang without layers 0 to 2");
    assert_eq!(lab.ask("group rates L2e0,L3e0")["rates"][0]["firings"], json!([null, own.firings(1, 3, 0)]));
    let server = lab.serve();
    assert_eq!(server.activity("served", "L0e0").firing_rate(), None);
    let profile = |expert: &str| server.get::<Profile>(&format!("corpora/1/experts/{expert}"));
    assert!(profile("L0e0").sampled.is_empty());
    let busy = profile(&format!("L3e{}", own.rows[1][3][0]));
    assert!(!busy.sampled.is_empty() && busy.strongest.is_empty());
    assert!(busy.similar.len() == 10 && busy.similar.iter().all(|(id, _)| id.layer > 2));
}

#[test]
fn each_damaged_response_is_named_and_counted_once() {
    let (lab, sound) = (TempLab::new(), Recorded::random(9, TINY, 1));
    let damaged = |damage: fn(&mut Recorded)| {
        let mut own = sound.clone();
        damage(&mut own);
        own.vllm()
    };
    let with = |value: Value| json!({ "choices": [{ "routed_experts": value }] });
    let cases = [
        (damaged(|own| own.rows[4][1] = vec![5, 2, 5]), "token 4 has the experts [5, 2, 5] in layer 1"),
        (damaged(|own| own.rows[4][1] = vec![0, 0, 0]), "which are not 3 distinct ids below 12"),
        (damaged(|own| own.rows[0][2][0] = 12), "token 0 has the experts [12,"),
        (
            damaged(|own| own.rows.push(own.rows[0].clone())),
            "it has 12 rows for 9 tokens of prompt and 3 generated",
        ),
        (damaged(|own| own.tokens[0] = 515), "it has the token 515"),
        (sound.clone().zero_filled(0..3).vllm(), "no layer of it was captured"),
        (Recorded::random(9, [4, 12, 3], 1).vllm(), "it has 4 layers, and the model has 3"),
        (Recorded::random(9, [3, 12, 2], 1).vllm(), "it has 2 experts a token, and the model 3"),
        (Recorded::random(9, [4, 12, 2], 1).sglang(), "are not rows of 3 layers × 3 int32 ids"),
        (Recorded::random(32_767, TINY, 1).vllm(), "it has 32,769 tokens, and the limit is 32,768"),
        (with(Value::Null), "it has no routed_experts"),
        (with("<b>".into()), "is not base64"),
        (with(sound.raw().into()), "is not a .npy array"),
        (json!({ "error": "overloaded" }), "it is neither a response"),
    ];
    lab.write_lines(
        "served",
        &Vec::from_iter([sound.vllm()].into_iter().chain(cases.iter().map(|own| own.0.clone()))),
    );
    for _ in 0..2 {
        let rejected = rejections(&lab.partial_import(&["served"]));
        assert_eq!(rejected.len(), cases.len());
        for (line, (rejected, (_, reason))) in (2..).zip(rejected.iter().zip(&cases)) {
            assert!(
                rejected.starts_with(&format!("line {line}: ")) && rejected.contains(reason),
                "{rejected}"
            );
        }
        let corpus = &lab.ask("corpus list")["corpora"][0];
        assert_eq!([&corpus["passages"], &corpus["rejected"]], [1, cases.len()]);
    }
    lab.ask("corpus delete served");
    assert_eq!(std::fs::read_dir(lab.path("lab/segments")).unwrap().count(), 0);
    assert_contains(&lab.error(&["import", &passages_file()]), "line 1: it is neither a response");
}

#[test]
fn neither_importing_nor_browsing_asks_the_hub_for_weights() {
    let hub = MockHub::start(Storage::Refusing);
    let lab = hub.lab(MockHub::MODEL);
    lab.add_corpus("starter-discovery", &["A corpus of this name would be captured when the server starts."]);
    lab.write_lines("served", &[Recorded::random(9, TINY, 1).vllm()]);
    assert_eq!(lab.ask("import served")["corpora"][0]["origin"]["detail"], "text");
    let asked = hub.take_requests();
    assert!(
        asked.iter().all(|path| path.contains("config.json") || path.contains("tokenizer.json")),
        "{asked:?}"
    );

    let server = lab.serve();
    assert_eq!(server.capture_of(2).tokens.len(), 11);
    for action in [
        Action::Paste { text: "a".into() },
        Action::Start(Task::CaptureCorpus(1)),
        Action::Start(Task::Starter),
    ] {
        assert_contains(&server.try_act(action).unwrap_err(), "only imported routing");
    }
    assert_eq!((server.overview().jobs, hub.take_requests()), (vec![], vec![]));
}
