//! The half-width of an interval, from a symmetric bootstrap-t of whole works.
//!
//! What is resampled is each work's summed pull on the estimate. For a plain or a paired difference that
//! equals resampling the works' values, and with strata it cannot leave a cell empty.

use crate::{draws_for, student};

const LEAST_RESAMPLES: usize = 2000;
/// A smaller group would hardly vary when resampled alone, so it joins the largest.
const LEAST_WORKS_IN_GROUP: usize = 3;
/// The least variance of a resample, relative to the observed one. A resample that repeats one value
/// would otherwise have an infinite t, and with five works or many zeros such resamples are common.
const VARIANCE_FLOOR: f64 = 1.0 / 16.0;

/// One work's part in an estimate, over all its terms, sides and strata.
#[derive(Clone, Copy, Default)]
pub struct Influence {
    /// The squares sum to the estimate's cluster-robust variance.
    pub pull: f64,
    /// Its share of the degrees of freedom: `(n - 1) / n` in a cell of `n` works.
    pub freedom: f64,
    pub sides: [bool; 2],
}

/// The widest of the bootstrap's, Welch's and the pooled t's half-widths.
///
/// The bootstrap widens the interval for skewed works. Welch's is a floor because a handful of
/// works can have lighter tails than their source, and the bootstrap does not see small strata.
pub fn margin(works: &[Influence], alpha: f64, seed: u64) -> f64 {
    let error = variance(works).sqrt();
    if error == 0.0 || !error.is_finite() {
        return error;
    }
    let scaled = works.iter().map(|&work| Influence { pull: work.pull / error, ..work });
    let groups = by_sides(scaled);
    let welch = student::critical(alpha, welch_freedom(&groups));
    error * resampled_critical(&groups, alpha, seed).max(welch).max(pooled_critical(&groups, alpha))
}

fn variance(works: &[Influence]) -> f64 {
    works.iter().fold(0.0, |sum, work| sum + work.pull * work.pull)
}

fn freedom(works: &[Influence]) -> f64 {
    works.iter().map(|work| work.freedom).sum()
}

/// Works on side 0, on side 1 and on both are resampled apart, so that the sides keep their sizes.
fn by_sides(works: impl Iterator<Item = Influence> + Clone) -> Vec<Vec<Influence>> {
    let group = |sides| works.clone().filter(|work| work.sides == sides).collect();
    let mut groups: Vec<Vec<Influence>> = [[true, false], [false, true], [true, true]].map(group).into();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    while groups.len() > 1
        && let Some(small) = groups.pop_if(|group| group.len() < LEAST_WORKS_IN_GROUP)
    {
        groups[0].extend(small);
    }
    groups
}

/// Welch and Satterthwaite's degrees of freedom, for a total variance of 1.
fn welch_freedom(groups: &[Vec<Influence>]) -> f64 {
    groups.iter().map(|group| variance(group).powi(2) / freedom(group)).sum::<f64>().recip()
}

/// The half-width if works varied alike on both sides, for a total variance of 1. A side with few works
/// often has none from a long tail, and only the larger side shows that the tail exists.
fn pooled_critical(groups: &[Vec<Influence>], alpha: f64) -> f64 {
    let apart: Vec<_> = groups.iter().filter(|group| group[0].sides != [true, true]).collect();
    let [first, second] = apart[..] else { return 0.0 };
    let sum = |of: &dyn Fn(&[Influence]) -> f64| of(first) + of(second);
    let of_one_work = sum(&|side| freedom(side) * variance(side) * side.len() as f64) / sum(&freedom);
    let pooled = of_one_work * sum(&|side| (side.len() as f64).recip());
    student::critical(alpha, sum(&freedom)) * (1.0 - sum(&variance) + pooled).sqrt()
}

/// The `1 - alpha` quantile of |t| over resamples, for a total variance of 1.
fn resampled_critical(groups: &[Vec<Influence>], alpha: f64, seed: u64) -> f64 {
    let centred = |group: &Vec<Influence>| -> Vec<f64> {
        let mean = group.iter().map(|work| work.pull).sum::<f64>() / group.len() as f64;
        group.iter().map(|work| work.pull - mean).collect()
    };
    let groups: Vec<Vec<f64>> = groups.iter().map(centred).collect();
    let mut rng = fastrand::Rng::with_seed(seed);
    let resample = |_| {
        let (mut shift, mut variance) = (0.0, 0.0);
        for pulls in &groups {
            let drawn = pulls.iter().map(|_| pulls[rng.u32(..pulls.len() as u32) as usize]);
            let (sum, squares) =
                drawn.fold((0.0, 0.0), |(sum, squares), pull| (sum + pull, squares + pull * pull));
            let size = pulls.len() as f64;
            shift += sum * ((size - 1.0) / size).sqrt();
            variance += squares - sum * sum / size;
        }
        shift * shift / f64::max(variance, VARIANCE_FLOOR)
    };
    let mut squared: Vec<f64> = (0..draws_for(alpha, LEAST_RESAMPLES)).map(resample).collect();
    let beyond = ((alpha * squared.len() as f64) as usize).min(squared.len() - 1);
    squared.select_nth_unstable_by(beyond, |a, b| b.total_cmp(a)).1.sqrt()
}
