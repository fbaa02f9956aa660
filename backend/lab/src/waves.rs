//! Cutting a run of passages into waves of about equal size.

use std::ops::Range;

/// Consecutive passages that go through the model together.
pub(crate) struct Cut {
    pub passages: Range<usize>,
    /// Theirs, among the tokens of the whole run.
    pub tokens: Range<usize>,
}

/// From each passage's length. A wave has at most `budget` tokens, unless it is one longer passage.
pub(crate) fn cuts(lengths: impl IntoIterator<Item = usize>, budget: usize) -> Vec<Cut> {
    let lengths = Vec::from_iter(lengths);
    let (total, mut cuts, mut first, mut done) = (lengths.iter().sum::<usize>(), Vec::new(), 0, 0);
    while first < lengths.len() {
        let left = total - done;
        let target = left.div_ceil(left.div_ceil(budget).max(1));
        let (mut end, mut taken) = (first + 1, lengths[first]);
        while end < lengths.len() && taken < target && taken + lengths[end] <= budget {
            (end, taken) = (end + 1, taken + lengths[end]);
        }
        cuts.push(Cut { passages: first..end, tokens: done..done + taken });
        (first, done) = (end, done + taken);
    }
    cuts
}

#[cfg(test)]
mod tests {
    use super::cuts;

    #[test]
    fn waves_have_every_passage_once_and_are_within_budget_unless_they_are_one_long_passage() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..1_000 {
            let lengths: Vec<usize> = (0..rng.usize(..30)).map(|_| rng.usize(1..130)).collect();
            let cuts = cuts(lengths.clone(), 100);
            assert!(cuts.iter().flat_map(|cut| cut.passages.clone()).eq(0..lengths.len()));
            for cut in cuts {
                assert_eq!(cut.tokens.end, lengths[..cut.passages.end].iter().sum::<usize>());
                assert!(cut.passages.len() == 1 || cut.tokens.len() <= 100);
            }
        }
        assert_eq!(cuts([10; 12], 100)[0].passages, 0..6);
    }
}
