//! A profile of many segments against a plain count of every token.

use super::*;
use crate::captures::Shelf;
use crate::segment::Entry;
use routescope_shared::api::{Manifest, ModelInfo};
use routescope_shared::capture::{Capture, Record, Routing};
use routescope_shared::routing::{RoutingRule, Scoring};
use serde_json::json;

const PASSAGES: usize = 600;
const TOKENS: usize = 1001;
const COMMON: ExpertId = ExpertId { layer: 0, expert: 1 };
const RARE: ExpertId = ExpertId { layer: 0, expert: 0 };

/// Tokens are letters. The common expert takes every `a` and a fifth of the rest. Odd passages are verse.
fn fill(lab: &Lab) -> (StoredModel, Vec<Capture>) {
    let rule = RoutingRule { top_k: 1, scoring: Scoring::Softmax, normalised: true, route_scale: 1.0 };
    let geometry =
        Geometry { layers: 1, routed_layers: vec![0], experts: 3, rule: Some(rule), ..Geometry::default() };
    let info = json!({ "name": "made", "revision": "1", "family": "", "geometry": geometry,
        "width": 1, "neurons": 0, "vocabulary": 128, "max_tokens": TOKENS });
    let model = lab.use_model(&serde_json::from_value::<ModelInfo>(info).unwrap()).unwrap();
    let manifest = json!({ "model": "made", "revision": "1", "edits": routescope_shared::edits::Edits::default(),
        "precision": "", "device": "", "engine_version": 0 });
    let shelf = Shelf::new(lab, &model, &serde_json::from_value::<Manifest>(manifest).unwrap());
    let (mut rng, offsets) = (fastrand::Rng::with_seed(1), Vec::from_iter((0..TOKENS).map(|at| at..at + 1)));
    let (mut passages, mut captures, mut entries) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..PASSAGES {
        let text = String::from_iter((0..TOKENS).map(|_| rng.lowercase()));
        let expert = |letter| match rng.u16(..1000) {
            0 => RARE.expert,
            draw if letter == b'a' || draw < 200 => COMMON.expert,
            _ => 2,
        };
        let experts = text.bytes().map(expert).collect();
        // Powers that the store keeps exactly, with a long tail. A first token outdoes them all.
        let norm =
            |token| if token == 0 { 1e30 } else { ((-rng.f32().ln() * 1024.0).round() / 256.0).exp2() };
        let norms = (0..TOKENS).map(norm).collect();
        let routing = Routing { experts, norms, gates: vec![1.0; TOKENS], margins: vec![0.0; TOKENS] };
        let record =
            Record { tokens: text.bytes().map(u32::from).collect(), nll: vec![0.0; TOKENS - 1], routing };
        captures.push(Capture::new(record, &geometry).unwrap());
        entries.push(Entry::new(&text, &offsets, &captures[index], &geometry));
        let labels = [("layout".into(), ["prose", "verse"][index % 2].into())];
        passages.push(Passage { text, labels: labels.into_iter().collect() });
    }
    lab.add_passages("made", &passages).unwrap();
    entries.chunks(15).for_each(|entries| shelf.commit(entries).unwrap());
    (model, captures)
}

#[test]
fn rates_and_contexts_are_exact_and_only_a_common_experts_tokens_are_sampled() {
    let folder = tempfile::tempdir().unwrap();
    let lab = Lab::open(folder.path()).unwrap();
    let (model, captures) = fill(&lab);
    let fired = |passage: usize, id: ExpertId| {
        let Routing { experts, norms, .. } = &captures[passage].routing;
        Vec::from_iter(
            (1..TOKENS).filter(|&token| experts[token] == id.expert).map(|token| (token, norms[token])),
        )
    };
    let (all, verse) = (Filter::default(), Filter::default().with("layout", "verse"));
    for (filter, step, id) in [(&all, 1, COMMON), (&all, 1, RARE), (&verse, 2, COMMON), (&verse, 2, RARE)] {
        let (profile, kept) =
            (lab.profile(1, &model, filter, id, 0).unwrap(), (step - 1..PASSAGES).step_by(step));
        let (total, firings) =
            (profile.by_class.into_iter().sum::<Activity>(), kept.clone().flat_map(|own| fired(own, id)));
        assert_eq!(
            [total.tokens as usize, total.firings as usize],
            [kept.len() * 1000, firings.clone().count()]
        );
        assert!((total.reap / firings.map(|own| f64::from(own.1)).sum::<f64>() - 1.0).abs() < 1e-5);

        let peak = |own| fired(own, id).into_iter().map(|own| own.1).reduce(f32::max);
        let mut peaks = Vec::from_iter(kept.filter_map(peak));
        peaks.sort_by(|a, b| b.total_cmp(a));
        assert_eq!(Vec::from_iter(profile.strongest.iter().map(|own| own.strength)), peaks[..10]);
        assert_eq!(profile.sampled.len(), 10);
        for context in profile.strongest.iter().chain(&profile.sampled) {
            let passage = context.passage as usize - 1;
            assert!(
                passage % step == step - 1 && fired(passage, id).contains(&(context.token, context.strength))
            );
        }
        let is_sampled = id == COMMON && step == 1;
        assert_eq!(profile.ranked_tokens, u64::from(total.tokens) / if is_sampled { 2 } else { 1 });
        assert!(
            id == RARE
                || profile.top_tokens[0].0 == "a" && profile.top_tokens[0].1.firing_rate() > Some(0.99)
        );
    }

    let rates = lab.group_rates(&model, &[RARE, COMMON], "layout").unwrap();
    let count = |first, id| (first..PASSAGES).step_by(2).map(|own| fired(own, id).len() as u32).sum::<u32>();
    let found = Vec::from_iter(rates.sets.iter().map(|set| [set.members[0].firings, set.members[1].firings]));
    assert_eq!(found, [0, 1].map(|first| [count(first, RARE), count(first, COMMON)]));

    // Each half of the passages, of their tokens, and each layout gets its share of 400 draws.
    let drawn =
        Vec::from_iter((0..40).flat_map(|seed| lab.profile(1, &model, &all, RARE, seed).unwrap().sampled));
    for half in 0..3 {
        let is_in = |passage, token| [passage <= 300, token <= 500, passage % 2 == 0][half];
        let count = drawn.iter().filter(|own| is_in(own.passage, own.token)).count();
        assert!((155..245).contains(&count), "{half}: {count}");
    }
}
