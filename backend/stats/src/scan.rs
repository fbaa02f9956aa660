//! Many outcomes compared at once, with Westfall and Young's single-step max-T permutation test.

use rayon::prelude::*;
use routescope_shared::verdict::{Direction, Estimate};

use crate::rates::{Batch, Comparison, CountingNoise, LANES, Lanes};
use crate::relabel::{Labelling, exchangeable, relabellings};
use crate::sample::{Reading, Sample};
use crate::{Design, Tally, draws_for, finite, is_error_rate, student};

const PERMUTATIONS: usize = 2000;
/// Readings times permutations. A larger design gets fewer permutations, which leaves the test valid.
const EFFORT: usize = 1_000_000;
/// Statistics that differ by less than this share are equal but for rounding.
const TIE: f64 = 2e-5;

/// One outcome of a scan.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scanned {
    /// For each side, in firings for each token. 0 for a side without tokens.
    pub means: [f64; 2],
    /// Side 0 less side 1. The limits hold for all outcomes at once.
    pub difference: Estimate,
    /// At most `alpha` exactly when the interval excludes 0 in a tested direction.
    pub adjusted_p: Option<f64>,
}

/// An outcome under the true labels.
struct Observed {
    means: [f64; 2],
    t: f64,
    error: f64,
}

/// For each labelling, the largest t and the largest -t over the outcomes.
type Extremes = Vec<[f32; 2]>;

impl Design {
    /// `totals[unit]` has a count for each outcome, and `tokens[unit]` is their exposure.
    ///
    /// [`Direction::Above`] tests for side 0 above side 1, and has the high limits of a two-sided scan.
    /// There are no limits if too few permutations exist for a p of `alpha`.
    /// To get enough, the lightest strata may be left out, and then the means leave them out too.
    pub fn scan(
        &self,
        totals: &[Vec<u32>],
        tokens: &[f64],
        direction: Direction,
        alpha: f64,
    ) -> Vec<Scanned> {
        let outcomes = totals.iter().map(Vec::len).max().unwrap_or(0);
        let exposure: Vec<Tally> =
            totals.iter().zip(tokens).map(|(_, &tokens)| Tally { total: 0.0, tokens }).collect();
        let Some(samples) = self.comparable_samples(&[(0, &exposure), (1, &exposure)]) else {
            return (0..outcomes).map(|outcome| self.means_alone(totals, &exposure, outcome)).collect();
        };
        let samples = exchangeable(samples);
        let sides = [&samples[0], &samples[1]];
        let comparison = Comparison::new(sides);
        let is_testable = is_error_rate(alpha) && samples.iter().all(Sample::allows_limits);
        let affordable = (EFFORT / comparison.readings.len()).min(PERMUTATIONS);
        let most = if is_testable { draws_for(alpha, affordable) } else { 1 };
        let relabelled = relabellings(&comparison.readings, most, self.seed);
        let noise: Vec<CountingNoise> =
            relabelled.labels.iter().map(|labels| comparison.counting_noise(labels)).collect();

        let permute_batch = |first: usize| {
            let rates = |reading| rates_from(first, reading, totals, &exposure);
            let batch =
                Batch::new(&comparison, sides, &comparison.readings.iter().map(rates).collect::<Vec<_>>());
            permute(batch, LANES.min(outcomes - first), &relabelled.labels, &noise)
        };
        let batches = (0..outcomes).into_par_iter().step_by(LANES).map(permute_batch);
        let Some((observed, extremes)) = batches.reduce_with(join) else { return Vec::new() };

        let ties = if relabelled.is_mirrored && direction == Direction::Either { 2 } else { 1 };
        let works = samples.iter().map(Sample::works).min().unwrap_or(0);
        let null = is_testable.then(|| Null::new(&extremes, direction, alpha, ties, works));
        observed.iter().map(|outcome| outcome.against(null.as_ref())).collect()
    }

    /// Where the sides share no stratum with tokens.
    fn means_alone(&self, totals: &[Vec<u32>], exposure: &[Tally], outcome: usize) -> Scanned {
        let tally = |(totals, &exposure): (&Vec<u32>, &Tally)| Tally {
            total: totals.get(outcome).map_or(0.0, |&total| total.into()),
            ..exposure
        };
        let tallies: Vec<Tally> = totals.iter().zip(exposure).map(tally).collect();
        Scanned { means: [0, 1].map(|side| self.mean(side, &tallies).unwrap_or(0.0)), ..Scanned::default() }
    }
}

/// A reading's rates for the outcomes from `first` on.
fn rates_from(first: usize, reading: &Reading, totals: &[Vec<u32>], exposure: &[Tally]) -> Lanes<f64> {
    let mut sums = [0.0; LANES];
    for &unit in &reading.share.units {
        if exposure.get(unit).is_some_and(|tally| tally.is_measured()) {
            let counts = totals[unit].get(first..).unwrap_or_default();
            sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum += f64::from(count));
        }
    }
    sums.map(|sum| sum / reading.tokens)
}

fn permute(
    mut batch: Batch,
    lanes: usize,
    labels: &[Labelling],
    noise: &[CountingNoise],
) -> (Vec<Observed>, Extremes) {
    let truth = batch.studentise(&labels[0], &noise[0]);
    let observed = |lane: usize| Observed {
        means: [0, 1].map(|side| batch.means[side][lane]),
        t: truth.t[lane].into(),
        error: truth.error[lane].into(),
    };
    let observed = (0..lanes).map(observed).collect();
    let extremes = |(labels, noise): (&Labelling, &CountingNoise)| {
        let t = batch.studentise(labels, noise).t;
        t[..lanes].iter().fold([f32::MIN; 2], |[up, down], &t| [up.max(t), down.max(-t)])
    };
    (observed, labels.iter().zip(noise).map(extremes).collect())
}

/// A maximum is exact in any order, so the result does not depend on the threads.
fn join(mut left: (Vec<Observed>, Extremes), right: (Vec<Observed>, Extremes)) -> (Vec<Observed>, Extremes) {
    left.0.extend(right.0);
    for (ours, theirs) in left.1.iter_mut().zip(right.1) {
        *ours = [ours[0].max(theirs[0]), ours[1].max(theirs[1])];
    }
    left
}

/// How large the largest statistic gets when sides mean nothing.
struct Null {
    direction: Direction,
    /// For each labelling, in descending order.
    maxima: Vec<f64>,
    /// The standard errors from the value to the low and to the high limit.
    critical: Option<[f64; 2]>,
    /// Student's value for one outcome. Counts that are nearly all 0 permute to nearly no spread, so a
    /// limit that decides no test is at least this far out.
    least_critical: f64,
}

impl Null {
    /// The smallest possible p counts `ties` labellings. `works` is the smaller side's.
    fn new(extremes: &Extremes, direction: Direction, alpha: f64, ties: usize, works: usize) -> Self {
        let descending = |direction: Direction| {
            let maximum =
                |&[up, down]: &[f32; 2]| if direction == Direction::Above { up } else { up.max(down) };
            let with_ties = |t: f64| t + TIE * (1.0 + t.abs());
            let mut maxima: Vec<f64> = extremes.iter().map(maximum).map(f64::from).map(with_ties).collect();
            maxima.sort_by(|a, b| b.total_cmp(a));
            maxima
        };
        let (maxima, two_sided) = (descending(direction), descending(Direction::Either));
        let beyond =
            (1..maxima.len()).take_while(|&count| count as f64 / maxima.len() as f64 <= alpha).count();
        let critical = (beyond >= ties).then(|| [maxima[beyond], two_sided[beyond]]);
        Self { direction, maxima, critical, least_critical: student::critical(alpha, works as f64 - 1.0) }
    }

    fn adjusted_p(&self, t: f64) -> f64 {
        let t = if self.direction == Direction::Either { t.abs() } else { t };
        self.maxima.partition_point(|&maximum| maximum >= t) as f64 / self.maxima.len() as f64
    }

    /// In standard errors.
    fn limits(&self, t: f64) -> Option<[f64; 2]> {
        let [down, up] = self.critical?;
        let widened =
            |critical: f64, decides| if decides { critical } else { critical.max(self.least_critical) };
        let tests_below = self.direction == Direction::Either;
        Some([t - widened(down, t > down), t + widened(up, tests_below && -t > up)])
    }
}

impl Observed {
    fn against(&self, null: Option<&Null>) -> Scanned {
        let null = null.filter(|_| self.t.is_finite() && self.error.is_finite());
        let limits = null.and_then(|null| null.limits(self.t));
        let limit = |end: usize| limits.and_then(|limits| finite(limits[end] * self.error));
        Scanned {
            means: self.means.map(|mean| finite(mean).unwrap_or(0.0)),
            difference: Estimate {
                value: finite(self.means[0] - self.means[1]),
                low: limit(0),
                high: limit(1),
            },
            adjusted_p: null.map(|null| null.adjusted_p(self.t)),
        }
    }
}
