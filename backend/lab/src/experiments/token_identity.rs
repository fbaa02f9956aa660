//! How much of a contrast comes from which tokens each side uses, whatever their context?
//!
//! A group's rate is modelled as an effect of the token plus one of the side. The side's effect is
//! taken from tokens that both sides use, so that a word found on one side only does not carry that
//! side's context. A passage is then predicted from the token effects of the other works.

use routescope_stats::Tally;
use std::collections::BTreeMap;

/// One passage's words, each with its id and the share of the group that fired on it.
pub struct Words {
    pub work: usize,
    pub side: usize,
    pub rates: Vec<(u32, f64)>,
}

/// For each passage, the rates that its tokens alone predict.
pub fn predicted(passages: &[Words]) -> Vec<Tally> {
    let one = |total| Tally { total, tokens: 1.0 };
    let mut by_side: BTreeMap<u32, [Tally; 2]> = BTreeMap::new();
    for Words { side, rates, .. } in passages {
        for &(id, rate) in rates {
            let sum = &mut by_side.entry(id).or_default()[*side];
            *sum = *sum + one(rate);
        }
    }
    let shared = by_side.values().filter(|sides| sides.iter().all(|side| side.tokens > 0.0));
    let weighted = |[a, b]: &[Tally; 2]| {
        let weight = a.tokens * b.tokens / (a.tokens + b.tokens);
        Tally { total: weight * (a.total / a.tokens - b.total / b.tokens), tokens: weight }
    };
    let side_effect = mean(shared.map(weighted).sum()).unwrap_or(0.0);

    let (mut by_token, mut by_work) = (BTreeMap::<u32, Tally>::new(), BTreeMap::<(usize, u32), Tally>::new());
    for Words { work, side, rates } in passages {
        for &(id, rate) in rates {
            let centred = one(rate - side_effect * (0.5 - *side as f64));
            for sum in [by_token.entry(id).or_default(), by_work.entry((*work, id)).or_default()] {
                *sum = *sum + centred;
            }
        }
    }
    let unseen = mean(by_token.values().copied().sum()).unwrap_or(0.0);
    let predict = |work: usize, id: u32| {
        let (all, own) = (by_token[&id], by_work[&(work, id)]);
        one(mean(Tally { total: all.total - own.total, tokens: all.tokens - own.tokens }).unwrap_or(unseen))
    };
    passages.iter().map(|own| own.rates.iter().map(|&(id, _)| predict(own.work, id)).sum()).collect()
}

fn mean(tally: Tally) -> Option<f64> {
    (tally.tokens > 0.0).then(|| tally.total / tally.tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The predicted contrast, where the first side leans to high ids and the second to low ones.
    fn explained(rate: impl Fn(u32, usize) -> f64) -> f64 {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut passage = |work: usize| {
            let side = work % 2;
            let ids = (0..400).map(|_| rng.u32(0..30) + if side == 0 { 10 } else { 0 });
            Words { work, side, rates: ids.map(|id| (id, rate(id, side))).collect() }
        };
        let tallies = predicted(&Vec::from_iter((0..20).map(&mut passage)));
        let [first, second] =
            [0, 1].map(|side| mean(tallies.iter().skip(side).step_by(2).copied().sum()).unwrap());
        first - second
    }

    #[test]
    fn an_effect_of_tokens_is_explained_and_one_of_context_is_not() {
        let (of_token, of_side) = (|id: u32| f64::from(id) / 100.0, |side: usize| 0.3 * (1 - side) as f64);
        assert!((explained(|id, _| of_token(id)) - 0.1).abs() < 0.005);
        assert!(explained(|_, side| of_side(side)).abs() < 1e-9);
        assert!((explained(|id, side| of_token(id) + of_side(side)) - 0.1).abs() < 0.005);
    }
}
