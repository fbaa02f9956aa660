//! Our parsers on mutations of valid input: each gives a value or an error, and never panics.
//! `FUZZ_SEED` and `FUZZ_SCALE` make a longer run of another kind.

use crate::support::{Recorded, TempLab, fixture, v4_config};
use fastrand::Rng;
use routescope_corpus::{Reference, recipe};
use routescope_lab::imported::{self, Input};
use routescope_lab::{Lab, shards::Shard};
use routescope_shared::api::{Action, PassageView};
use routescope_shared::contrast::Contrast;
use routescope_shared::ids::ExpertId;
use routescope_shared::import::{Document, ImportOptions};
use routescope_shared::imported::RoutingOptions;
use routescope_shared::relay::{Layout, relay};
use routescope_shared::specimens::{Specimen, Sweep};
use routescope_shared::variant::Variant;
use routescope_shared::view::View;
use routescope_shared::wire;
use serde_json::json;
use std::panic::{AssertUnwindSafe, catch_unwind};

const SPLICES: [&str; 34] = [
    "0",
    "-1",
    "65535",
    "65536",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "1e999",
    "NaN",
    "null",
    "[]",
    "{}",
    "\"\"",
    "\"",
    "\n",
    "\r",
    "\n\n",
    "\t",
    " ",
    ",",
    ";",
    ":",
    "-",
    "–",
    "+",
    "−",
    "é",
    "İ",
    "٣",
    "👩‍🔬",
    "\u{feff}",
    "\u{301}",
    "\\",
    "1 ",
];

/// Returns how many of the mutations were accepted.
fn fuzz(rounds: usize, samples: &[impl AsRef<[u8]>], mut parse: impl FnMut(&[u8]) -> bool) -> usize {
    let setting = |name, default| std::env::var(name).map_or(default, |own| own.parse().unwrap());
    let (mut rng, mut accepted) = (Rng::with_seed(setting("FUZZ_SEED", 1)), 0);
    for _ in 0..rounds * setting("FUZZ_SCALE", 1) as usize {
        let mut bytes = rng.choice(samples).unwrap().as_ref().to_vec();
        for _ in 0..rng.usize(1..4) {
            let (at, other) = (rng.usize(..=bytes.len()), rng.choice(samples).unwrap().as_ref());
            let number = at + bytes[at..].iter().take_while(|own| own.is_ascii_digit()).count();
            let (end, from) = (bytes.len().min(at + rng.usize(..6)), rng.usize(..other.len()));
            match rng.u8(..7) {
                0 => _ = bytes.splice(at..end, [rng.u8(..)]),
                1 => _ = bytes.drain(at..end),
                2 => bytes.truncate(at),
                3 => _ = bytes.splice(at..at, other[from..].iter().copied().take(rng.usize(..80))),
                4 => _ = bytes.splice(at..end, [0xfd].into_iter().chain([0xff; 8])),
                _ => _ = bytes.splice(at..number, rng.choice(SPLICES).unwrap().bytes()),
            }
        }
        let outcome = catch_unwind(AssertUnwindSafe(|| parse(&bytes)));
        accepted +=
            usize::from(outcome.unwrap_or_else(|_| panic!("on {:?}", String::from_utf8_lossy(&bytes))));
    }
    accepted
}

/// What parses also survives printing.
fn reads_back<T: std::str::FromStr + ToString + PartialEq + std::fmt::Debug>(bytes: &[u8]) -> bool {
    let value = String::from_utf8_lossy(bytes).parse::<T>().ok();
    value.inspect(|own| assert_eq!(own.to_string().parse::<T>().ok().as_ref(), Some(own))).is_some()
}

#[test]
fn ids_and_references() {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let accepted = [
        fuzz(20_000, &["L21e42", "l3E0"], reads_back::<ExpertId>),
        fuzz(20_000, &["L3N654+1", "L3N654+1,L9R2-0.5"], reads_back::<Specimen>),
        fuzz(20_000, &["12~prose~numbered~L1e2,L3e4"], reads_back::<Variant>),
        fuzz(20_000, &["layout=prose:verse", "tokens=digit:*"], reads_back::<Contrast>),
        fuzz(20_000, &["2/8"], reads_back::<Shard>),
        fuzz(3_000, &["3, 10-12"], |own| Sweep::read_layers(&text(own)).is_ok()),
        fuzz(20_000, &["http://a/?page=atlas&is.a=b%20c#d"], |own| View::parse(&text(own)).is_some()),
        fuzz(3_000, &["Psalm 23", "1 John 3:16–18", "Gen 1:31-2:3", "Jude 5"], |own| {
            text(own)
                .parse::<Reference>()
                .is_ok_and(|reference| routescope_corpus::kjv::passage(&reference).is_ok())
        }),
    ];
    assert!(accepted.iter().all(|&count| count > 50), "{accepted:?}");
}

#[test]
fn readers_of_text() {
    let verse = "The lamp is low, the kettle cold,\nThe river keeps its pace,\n".repeat(3);
    let samples = [
        "{\"text\": \"1 One. 2 Two.\", \"layout\": \"verse\", \"verses\": [[1, 1, 2, 6], [2, 2, 9, 13]]}\n{\"text\": \"b\"}".to_string(),
        "A title\n\ntext;work;n\n\"One; two\nthree\";A;1\nFour;B;2\n".into(),
        "Psalm 23\n1 The first line.\n2-3 The second line,\ngoing on.\n24:1 Another chapter.\n".into(),
        "Genesis 1:1 In the first place.\nGenesis 1:2 In the second.\nGenesis 2:1 And then.\n".into(),
        "{\"ref\": \"Psalm 23:1-2\", \"versions\": {\"Mine\": \"1 One. 2 Two.\"}}\n{\"ref\": \"Jude 1\", \"version\": \"Mine\", \"text\": \"1 One.\"}".into(),
        format!("Title: A\n\n*** START OF THE PROJECT GUTENBERG EBOOK A ***\n\nCHAPTER I.\n\n{verse}  10\n\n[Illustration: x]\n\n_Some_ prose[1] that runs on.\n\n*** END OF THE PROJECT GUTENBERG EBOOK A ***\n"),
    ];
    let mut rng = Rng::with_seed(1);
    let accepted = fuzz(10_000, &samples, |bytes| {
        let document = Document {
            name: rng.choice(["a.txt", "a", "a.csv", "Psalm 23.txt"]).unwrap().into(),
            bytes: bytes.into(),
        };
        let options = ImportOptions {
            drop_verse_numbers: rng.bool(),
            passage_characters: rng.bool().then_some(100),
            ..Default::default()
        };
        let Ok(import) = routescope_corpus::read(&document, &options) else { return false };
        for passage in &import.passages {
            let layout = rng.choice([None, Some(Layout::Verse), Some(Layout::Prose)]).unwrap();
            relay(
                &passage.text,
                &passage.verses(),
                layout,
                rng.choice([None, Some(true), Some(false)]).unwrap(),
            );
            assert!(!passage.text.trim().is_empty() && !passage.title().is_empty());
        }
        true
    });
    assert!(accepted > 2_000);
    // A recipe is read whole before any book is fetched.
    fuzz(2_000, &[recipe::STUDY.lines().next().unwrap()], |own| {
        recipe::build(&String::from_utf8_lossy(own), "", |_, _| Err(std::fmt::Error.into())).is_ok()
    });
}

#[test]
fn importers_of_routing() {
    let (tiny, study) = (Recorded::random(4, [3, 12, 3], 1), Recorded::random(2, [4, 8, 2], 1));
    let totals = json!({ "a": { "tokens": 4, "freq": study.frequencies(8) } });
    let mut config = v4_config();
    (config["num_hidden_layers"], config["n_routed_experts"], config["num_experts_per_tok"]) =
        (4.into(), 8.into(), 2.into());
    let folder = TempLab::without_weights(&config);
    let (lab, mut corpus) = (Lab::open(&folder.path("lab")).unwrap(), 0);
    for (model, samples) in [
        (fixture("granite"), [tiny.vllm(), tiny.sglang()]),
        (folder.path("model").display().to_string(), [study.observation(("a", 0), 8, 1.0), totals]),
    ] {
        let samples = samples.map(|own| own.to_string());
        // Most are lines of one file, since each import reads the model's config.
        let mut lines = vec![samples[0].clone().into_bytes()];
        let mut import = |bytes: &[u8]| {
            corpus += 1;
            let options = RoutingOptions {
                model: Some(model.clone()),
                corpus: Some(corpus.to_string()),
                ..Default::default()
            };
            let input = Input { name: "a".into(), bytes: 0, reader: Box::new(bytes) };
            imported::import(&lab, vec![input], &options, None, &mut |_| Ok(()))
                .is_ok_and(|own| !own.corpora.is_empty())
        };
        fuzz(60, &samples, &mut import);
        let batches = fuzz(5_000, &samples, |own| {
            lines.push(own.into());
            lines.len() > 500 && import(&[lines[0].clone(), lines.split_off(1).join(&b'\n')].join(&b'\n'))
        });
        assert!(batches > 5);
    }
    let checked = lab.check(&mut |_| Ok(())).unwrap();
    assert_eq!((checked.files > 2, [checked.damaged, checked.faults].concat()), (true, Vec::new()));
}

#[test]
fn messages_on_the_wire() {
    let lab = TempLab::with_one_passage();
    lab.ask("capture one");
    let reply = lab.serve().request("api/passages/1", &[], None).body;
    let document = Document { name: "a".into(), bytes: b"text".into() };
    let actions = [
        Action::Import { documents: vec![document], options: Default::default(), corpus: Some("a".into()) },
        Action::SaveGroup { name: "a".into(), experts: vec!["L1e2".parse().unwrap()], picked_on: None },
        Action::AddToStory(View::of(&[("page", "atlas")]), "a".into()),
    ];
    assert!(
        fuzz(20_000, &actions.map(|own| wire::encode(&own)), |own| wire::decode::<Action>(own).is_ok()) > 200
    );
    assert!(fuzz(10_000, &[reply], |own| wire::decode::<PassageView>(own).is_ok()) > 200);
}
