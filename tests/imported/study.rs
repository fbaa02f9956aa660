//! The study's observation records and totals.

use super::rejections;
use crate::support::{Recorded, TempLab, V4, assert_contains};
use routescope_shared::corpus::CorpusDetails;
use routescope_shared::imported::STUDY_MODEL;
use routescope_shared::profile::Profile;
use serde_json::{Map, Value, json};

#[test]
fn records_count_every_token_and_give_reap_with_the_route_scale() {
    let lab = TempLab::with_model(STUDY_MODEL);
    let own = [1, 2, 3].map(|seed| Recorded::random(400 * seed, V4, seed as u64));
    let mut records =
        [0, 1, 2].map(|index| own[index].observation(("bible", index), 256, 2.0 + 2.0 * index as f64));
    records[2]["observation"]["layers"]["7"]["reap_score"][9] = "NaN".into();
    lab.write_lines("records.jsonl", &records);
    for known in [0, 3] {
        let receipt = lab.ask("import records.jsonl");
        assert_eq!(
            rejections(&receipt),
            ["line 3 (bible 2) reap_score: 1 of its 11,008 values are NaN or infinite"]
        );
        assert_eq!(receipt["corpora"][0]["known"], known);
    }

    let server = lab.serve();
    let (activity, firings) =
        (server.activity("records", "L21e42"), own.each_ref().map(|own| own.firings(0, 21, 42) as f64));
    assert_eq!(activity.firing_rate(), Some(firings.iter().sum::<f64>() / 2406.0));
    // The third record's REAP was rejected, so its tokens are in neither mean.
    let reap = 1.5 * (2.0 * firings[0] + 4.0 * firings[1]);
    assert!(firings.iter().all(|&count| count > 0.0));
    assert_eq!(
        [activity.mean_reap(), activity.contribution()],
        [reap / (firings[0] + firings[1]), reap / 1204.0].map(Some)
    );
    let profile: Profile = server.get("corpora/1/experts/L21e42");
    assert_eq!(profile.by_class.into_iter().sum::<routescope_shared::sums::Activity>(), activity);
    assert_contains(
        &server.request("api/corpora/1/totals?tokens=word", &[], None).text(),
        "no token classes",
    );
    let by_source = lab.ask("group rates L21e42 --by source");
    assert_eq!(by_source["rates"][1]["name"], "records: bible 1");
    assert_eq!(by_source["rates"][1]["per_million"], 1e6 * (firings[2] / 1202.0));
}

#[test]
fn records_that_break_an_invariant_are_named() {
    let (lab, own) = (TempLab::with_model(STUDY_MODEL), Recorded::random(20, V4, 1));
    let record = |own: &Recorded, index| own.observation(("tao", index), 256, 1.0);
    let damaged = |pointer: &str, value: Value| {
        let mut record = record(&own, 1);
        *record.pointer_mut(pointer).unwrap() = value;
        record
    };
    let count = "/observation/layers/5/expert_frequencies/0";
    let cases = [
        (damaged("/seqlen", 23.into()), "layer 0 has 132 firings, which is not 23 tokens × 6"),
        (damaged(count, "NaN".into()), "L5e0 has NaN firings on 22 tokens"),
        (damaged(count, 0.5.into()), "L5e0 has 0.5 firings on 22 tokens"),
        (record(&own.clone().zero_filled(4..5), 1), "L4e0 has 132 firings on 22 tokens"),
        (record(&Recorded::random(20, [42, 256, 6], 1), 1), "it lacks layer 42"),
        (
            Recorded::random(20, [43, 160, 6], 1).observation(("tao", 1), 160, 1.0),
            "layer 0 has 160 experts, and the model 256",
        ),
        (
            record(&Recorded::random(20, V4, 2), 0),
            "the corpus has other numbers for it; import it under another name",
        ),
    ];
    let (records, reasons): (Vec<_>, Vec<_>) = cases.into_iter().unzip();
    lab.write_lines("records", &[vec![record(&own, 0)], records].concat());
    let receipt = lab.partial_import(&["records"]);
    let rejected = rejections(&receipt);
    assert_eq!(Vec::from_iter(rejected.iter().map(|own| own.split_once("): ").unwrap().1)), reasons);
    assert!(rejected[0].starts_with("line 2 (tao 1)") && receipt["tokens"] == 22);
}

#[test]
fn totals_keep_their_counts_and_lose_their_reap() {
    let lab = TempLab::with_model(STUDY_MODEL);
    let own = [1, 2, 3].map(|seed| Recorded::random(200, V4, seed));
    let reap =
        |value: Value| Map::from_iter((0..43).map(|layer| (layer.to_string(), json!(vec![&value; 256]))));
    let totals = |own: &Recorded, value| json!({ "n": 2, "tok": 202.0, "freq": own.frequencies(256), "reap": reap(value) });
    lab.write_lines(
        "core_agg.json",
        &[json!({ "bible": totals(&own[0], 1.0.into()), "quran": totals(&own[1], "NaN".into()) })],
    );
    // More firings than 16 bits hold.
    let mut many = own[2].frequencies(256);
    many.values_mut()
        .flat_map(|row| row.as_array_mut().unwrap())
        .for_each(|count| *count = (count.as_u64().unwrap() * 100_000).into());
    lab.write_lines(
        "christian_agg.json",
        &[json!({ "n": 9, "tokens": 20_200_000, "freq": many, "reap_mean": reap("NaN".into()) })],
    );
    for _ in 0..2 {
        let reason = "11,008 of its 11,008 values are NaN or infinite";
        let receipt = lab.ask("import core_agg.json christian_agg.json");
        assert_eq!(
            rejections(&receipt),
            ["quran reap", "christian reap_mean"].map(|name| format!("{name}: {reason}"))
        );
    }
    lab.write_lines("bible.json", &[totals(&own[1], 1.0.into())]);
    assert_contains(&rejections(&lab.partial_import(&["bible.json"]))[0], "the corpus has other numbers");

    let (server, rates) = (lab.serve(), lab.ask("group rates H6"));
    let h6 = [(21, 42), (22, 105), (23, 113), (30, 198), (32, 254), (41, 147)];
    for (index, (name, own)) in ["bible", "quran", "christian"].into_iter().zip(&own).enumerate() {
        let wanted =
            h6.map(|(layer, expert)| own.firings(0, layer, expert)).iter().sum::<usize>() as f64 / 202e-6;
        assert_eq!(rates["rates"][index]["name"], name);
        assert!((rates["rates"][index]["per_million"].as_f64().unwrap() - wanted).abs() < 1e-6);
        assert!(!server.totals(name).sums.has_reap());
    }
    let (quran, details) = (server.corpus("quran"), server.get::<CorpusDetails>("corpora/2"));
    assert_eq!(quran.holdings(), "totals of 202 tokens imported, 1 array rejected");
    assert_eq!(details.rejected[0].name(), "core_agg.json, quran, array reap");
}
