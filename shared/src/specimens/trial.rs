//! A specimen's replies against the unsteered control's: the gates, and the words that it adds.

use super::profile::unit;
use super::{IDENTITY_PROMPT, Settings, Tier};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

/// A coherent reply repeats at most this share of its runs of tokens,
pub const MOST_REPETITION: f32 = 0.25;
pub const RUN_TOKENS: usize = 3;
/// and costs the unsteered model at most this many nats a token.
pub const MOST_LOSS: f32 = 3.0;
/// A reply is different if it shares at most this much of its words with the control's (Jaccard).
pub const MOST_OVERLAP: f32 = 0.4;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    /// Whether the model ended it, and not the limit on its length.
    pub is_stopped: bool,
    pub repetition: f32,
    /// The unsteered model's mean loss on it, in nats.
    pub loss: f32,
}

/// By prompt.
pub type Replies = BTreeMap<String, Reply>;

/// Counts of one tier's replies. A good one is both coherent and different.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub prompts: usize,
    pub coherent: usize,
    pub good: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trial {
    /// Of each tier whose replies are all there, in order.
    pub scores: Vec<Score>,
    /// Hashed words, ascending, each with the number of replies that add it.
    #[serde(skip)]
    counts: Vec<(u32, f32)>,
    /// Every reply that its page shows, in lower case.
    pub text: String,
}

/// The share of a reply's runs of tokens that came earlier in it.
pub fn repetition(tokens: &[u32]) -> f32 {
    let runs = tokens.windows(RUN_TOKENS);
    1.0 - HashSet::<&[u32]>::from_iter(runs.clone()).len().max(1) as f32 / runs.len().max(1) as f32
}

fn words(text: &str) -> HashSet<u32> {
    let lower = text.to_lowercase();
    let words = crate::align::words(&lower).into_iter().map(|span| crate::text::spelling(&lower, span));
    words.map(|word| xxh3_64(word.as_bytes()) as u32).collect()
}

impl Reply {
    /// Why it is not coherent, if it is not.
    pub fn fault(&self) -> Option<&'static str> {
        let faults = [
            (!self.text.contains(char::is_alphanumeric), "has no words"),
            (self.repetition > MOST_REPETITION, "loops"),
            (self.loss > MOST_LOSS, "is garbled"),
        ];
        faults.into_iter().find(|fault| fault.0).map(|fault| fault.1)
    }

    pub fn differs_from(&self, control: &Self) -> bool {
        differ(&words(&self.text), &words(&control.text))
    }
}

fn differ(own: &HashSet<u32>, control: &HashSet<u32>) -> bool {
    let shared = own.intersection(control).count();
    own != control && shared as f32 <= MOST_OVERLAP * (own.len() + control.len() - shared) as f32
}

impl Score {
    /// Two thirds, rounded up.
    pub fn needed(self) -> usize {
        (2 * self.prompts).div_ceil(3)
    }

    pub fn passes(self) -> bool {
        self.good >= self.needed()
    }
}

/// The words of the unsteered model's replies.
#[derive(Default)]
pub struct Controls {
    by_prompt: BTreeMap<String, HashSet<u32>>,
    /// Those of the short test, which every tested specimen has beside it.
    common: HashSet<u32>,
}

impl Controls {
    pub fn new(replies: &Replies, settings: &Settings) -> Self {
        let by_prompt: BTreeMap<_, _> =
            replies.iter().map(|(prompt, own)| (prompt.clone(), words(&own.text))).collect();
        let first = settings.prompts_of(Tier::Short).iter().filter_map(|own| by_prompt.get(&own.text));
        Self { common: first.flatten().copied().collect(), by_prompt }
    }
}

impl Trial {
    pub fn new(replies: &Replies, controls: &Controls, settings: &Settings) -> Self {
        let (mut score, mut running, mut counts) =
            (Score::default(), Vec::new(), BTreeMap::<u32, f32>::new());
        for (reply, control) in settings
            .prompts
            .iter()
            .map_while(|own| replies.get(&own.text).zip(controls.by_prompt.get(&own.text)))
        {
            let (own, is_coherent) = (words(&reply.text), reply.fault().is_none());
            score.prompts += 1;
            score.coherent += usize::from(is_coherent);
            score.good += usize::from(is_coherent && differ(&own, control));
            running.push(score);
            // Words that the control uses too are common to all specimens, and would make all alike.
            own.difference(control)
                .filter(|word| !controls.common.contains(word))
                .for_each(|&word| *counts.entry(word).or_default() += 1.0);
        }
        let scores =
            Tier::ALL.iter().map_while(|&tier| running.get(settings.prompts_of(tier).len() - 1)).copied();
        let is_shown = |(prompt, _): &(&String, _)| {
            *prompt == IDENTITY_PROMPT || settings.prompts.iter().any(|own| own.text == **prompt)
        };
        Self {
            scores: scores.collect(),
            counts: counts.into_iter().collect(),
            text: Vec::from_iter(replies.iter().filter(is_shown).map(|own| own.1.text.to_lowercase()))
                .join("\n"),
        }
    }

    pub fn last(&self) -> Option<(Tier, Score)> {
        Tier::ALL.into_iter().zip(self.scores.iter().copied()).next_back()
    }
}

/// The words of many trials. One weighs its count times the square of its rarity among them: any push brings out
/// the same few, such as "sorry".
pub(super) struct WordIndex {
    trials: usize,
    /// For each word: the trials that add it, each with that word's part of its unit vector.
    users: HashMap<u32, Vec<(u32, f32)>>,
}

impl WordIndex {
    pub fn new(trials: &[&Trial]) -> Self {
        let mut index = Self { trials: trials.len(), users: HashMap::new() };
        for (number, trial) in (0..).zip(trials) {
            trial.counts.iter().for_each(|own| index.users.entry(own.0).or_default().push((number, 0.0)));
        }
        let weights = Vec::from_iter(trials.iter().map(|trial| index.weights(trial)));
        for (word, users) in &mut index.users {
            for (number, weight) in users {
                let place = trials[*number as usize].counts.partition_point(|own| own.0 < *word);
                *weight = weights[*number as usize][place];
            }
        }
        index
    }

    /// The cosine of one of its trials with each of them.
    pub fn similarities(&self, trial: &Trial) -> Vec<f32> {
        let mut sums = vec![0.0f32; self.trials];
        for ((word, _), weight) in trial.counts.iter().zip(self.weights(trial)) {
            self.users[word].iter().for_each(|&(other, theirs)| sums[other as usize] += weight * theirs);
        }
        sums.into_iter().map(|sum| sum.min(1.0)).collect()
    }

    fn weights(&self, trial: &Trial) -> Vec<f32> {
        let rarity = |word| ((self.trials + 1) as f32 / self.users[word].len() as f32).ln();
        unit(trial.counts.iter().map(|(word, count)| count * rarity(word).powi(2)).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Band, Prompt, Status};
    use super::*;

    fn reply(text: &str) -> Reply {
        Reply { text: text.into(), is_stopped: true, repetition: 0.0, loss: 1.0 }
    }

    #[test]
    fn gates_count_replies_that_are_coherent_and_different() {
        let prompts = (0..20).map(|number| Prompt { category: String::new(), text: number.to_string() });
        let settings =
            Settings { dose: 1.0, band: Band::default(), reply_tokens: 9, prompts: prompts.collect() };
        let of =
            |replies: Vec<Reply>| Replies::from_iter((0..).map(|number: u8| number.to_string()).zip(replies));
        let controls = Controls::new(&of(vec![reply("I am a model."); 20]), &settings);
        let trial = |replies| Trial::new(&of(replies), &controls, &settings);
        let status = |replies, is_picked| Status::of(true, Some(&trial(replies)), is_picked);

        let odd = |count| vec![reply("A teapot sings."); count];
        let poor = [
            reply("i am a MODEL"),
            Reply { repetition: repetition(&[1, 2, 1, 2, 1, 2]), ..reply("Tea.") },
            reply("…"),
        ];
        assert_eq!(
            trial([odd(3), poor.to_vec()].concat()).scores,
            [Score { prompts: 6, coherent: 4, good: 3 }]
        );
        assert_eq!(status([odd(3), poor.to_vec()].concat(), false), Status::Stopped(Tier::Short));
        assert_eq!(status([odd(3), poor.to_vec()].concat(), true), Status::Waiting(Tier::Full));
        assert_eq!(status([odd(4), poor[..2].to_vec()].concat(), false), Status::Waiting(Tier::Longer));
        let waiting = [Tier::Short, Tier::Full].map(Status::Waiting);
        assert_eq!(
            [5, 19, 20].map(|count| status(odd(count), false)),
            [waiting[0], waiting[1], Status::Complete]
        );

        let texts = [
            "Sorry, a teapot sings.",
            "Sings, I am a teapot! Sorry.",
            "Sorry, a teapot.",
            "Sorry, a cat.",
            "A model.",
        ];
        let trials = texts.map(|text| trial(vec![reply(text); 6]));
        let [_, same, kin, sorry, none] =
            WordIndex::new(&trials.each_ref()).similarities(&trials[0]).try_into().unwrap();
        assert!(same > 0.999 && kin > 0.3 && (0.001..0.02).contains(&sorry) && none == 0.0, "{kin} {sorry}");
    }
}
