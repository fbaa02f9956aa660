//! Made-up corpora with labelled works, and the labs that many tests start from.

use super::{TempLab, fixture};
use serde_json::{Value, json};

/// The two sides draw on these words, so that any model routes them differently.
const WORDS: [[&str; 6]; 2] = [
    ["river", "stone", "lamp", "winter", "bread", "under"],
    ["quickly", "zigzag", "puzzle", "vex", "jump", "oxygen"],
];

/// Two passages for each of `works` works a side. `text` gets the side and the words of one.
pub fn passages(prefix: &str, works: usize, text: impl Fn(usize, Vec<&str>) -> String) -> Vec<Value> {
    let mut rng = fastrand::Rng::with_seed(prefix.bytes().map(u64::from).sum());
    let passage = |index: usize| {
        let (side, work) = (index / 2 % 2, index / 2);
        let words = (0..24).map(|_| rng.choice(WORDS[side]).unwrap()).collect();
        json!({
            "text": text(side, words),
            "work": format!("{prefix} {work}"),
            "layout": if side == 0 { "prose" } else { "verse" },
            "religious": work / 2 % 2 == 0,
        })
    };
    (0..4 * works).map(passage).collect()
}

/// Sentences of six words, which verse sets on lines of their own.
pub fn laid_out(side: usize, words: Vec<&str>) -> String {
    Vec::from_iter(words.chunks(6).map(|line| format!("The {}.", line.join(" ")))).join([" ", "\n"][side])
}

impl TempLab {
    /// With the corpus `one`, of one short passage, so that a server adds no starter corpora.
    pub fn with_one_passage() -> Self {
        let lab = Self::new();
        lab.add_corpus("one", &["A line of text."]);
        lab
    }

    /// With the corpora `first` and `second`, of six works a side and none in common.
    pub fn with_works() -> Self {
        let lab = Self::new();
        ["first", "second"].into_iter().for_each(|name| lab.add_passages(name, &passages(name, 6, laid_out)));
        lab
    }

    /// With public corpora, the group `found`, report 1 that found it and report 2 that tests it.
    pub fn with_findings() -> Self {
        let lab = Self::with_works();
        lab.ask_each(&[
            "corpus public first",
            "corpus public second",
            "discover first --top 2 --save found",
            "experiment ablation second --group found --controls 2",
        ]);
        lab
    }

    /// Of the tiny Llama, with short replies and a band that takes everything.
    pub fn with_catalog(sample: usize) -> Self {
        let lab = Self::with_model(&fixture("llama"));
        lab.ask(&format!("specimens scan --sample {sample}"));
        lab.ask("specimens settings --reply-tokens 12 --kl 0 1000 --agreement 0 1");
        lab
    }
}
