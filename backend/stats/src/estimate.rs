//! A weighted sum of means, or of their logarithms, with its interval.

use std::collections::BTreeMap;

use routescope_shared::verdict::{Estimate, Scale};

use crate::bootstrap::{self, Influence};
use crate::sample::Sample;
use crate::{Design, Tally, finite, is_error_rate};

/// One mean in an estimate.
#[derive(Clone, Copy, Debug)]
pub struct Term<'a> {
    pub coefficient: f64,
    pub side: usize,
    /// One for each unit given to the design.
    pub tallies: &'a [Tally],
}

/// A term's coefficient and readings.
type Part<'a> = (f64, Sample<'a>);

impl Design {
    /// The sum of `coefficient * mean`, or for a ratio the product of `mean ^ coefficient`, with an
    /// interval that misses at the rate `alpha`, both tails together.
    ///
    /// Only strata where every term has tokens are used, so the value can differ from what separate
    /// calls of [`Design::mean`] give. A ratio with a negative mean has no estimate.
    pub fn estimate(&self, terms: &[Term], scale: Scale, alpha: f64) -> Estimate {
        let terms = || terms.iter().filter(|term| term.coefficient != 0.0);
        let measured: Vec<_> = terms().map(|term| (term.side, term.tallies)).collect();
        let Some(samples) = self.comparable_samples(&measured) else { return Estimate::default() };
        let parts: Vec<Part> = terms().map(|term| term.coefficient).zip(samples).collect();
        let is_zero = |(_, sample): &Part| sample.readings.iter().all(|reading| reading.value == 0.0);
        let (zeros, others): (Vec<Part>, Vec<Part>) =
            parts.into_iter().partition(|part| scale == Scale::Ratio && is_zero(part));
        let estimate = self.combine(&others, scale, alpha);
        if zeros.is_empty() { estimate } else { bound_with_zeros(estimate, &zeros, alpha) }
    }

    fn combine(&self, parts: &[Part], scale: Scale, alpha: f64) -> Estimate {
        let mut centre = 0.0;
        let mut works = BTreeMap::new();
        for (coefficient, sample) in parts {
            let mean = sample.mean();
            let (value, slope) = match scale {
                Scale::Difference => (mean, 1.0),
                Scale::Ratio => (mean.ln(), mean.recip()),
            };
            centre += coefficient * value;
            add_influences(&mut works, sample, coefficient * slope);
        }
        if !centre.is_finite() {
            return Estimate::default();
        }
        let has_limits = is_error_rate(alpha) && parts.iter().all(|(_, sample)| sample.allows_limits());
        let works: Vec<Influence> = works.into_values().collect();
        let margin = has_limits.then(|| bootstrap::margin(&works, alpha, self.seed)).and_then(finite);
        let on_scale = |number: f64| finite(if scale == Scale::Ratio { number.exp() } else { number });
        Estimate {
            value: on_scale(centre),
            low: margin.and_then(|margin| on_scale(centre - margin)),
            high: margin.and_then(|margin| on_scale(centre + margin)),
        }
    }
}

/// `slope` is the change of the estimate for a change of this sample's mean.
fn add_influences(works: &mut BTreeMap<usize, Influence>, sample: &Sample, slope: f64) {
    let (means, factors) = (sample.stratum_means(), sample.pull_factors());
    for reading in &sample.readings {
        let stratum = reading.share.stratum;
        let work = works.entry(reading.share.work).or_default();
        work.pull += slope * factors[stratum] * (reading.value - means[stratum]);
        work.freedom = work.freedom.max(1.0 - (sample.sizes[stratum] as f64).recip());
        work.sides[reading.share.side] = true;
    }
}

/// A ratio in which some terms counted nothing. `others` is the product of the remaining terms.
fn bound_with_zeros(others: Estimate, zeros: &[Part], alpha: f64) -> Estimate {
    if !zeros.iter().all(|(_, sample)| sample.allows_limits()) {
        return Estimate::default();
    }
    // The Poisson mean that gives a count of zero with probability alpha / 2.
    let most_expected = -(alpha / 2.0).ln();
    let factor = |(coefficient, sample): &Part| {
        let exposure: f64 = sample.readings.iter().map(|reading| reading.tokens).sum();
        (most_expected / exposure).powf(*coefficient)
    };
    let factor: f64 = zeros.iter().map(factor).product();
    let bound = |limit: Option<f64>, sign: f64| {
        let all_agree = zeros.iter().all(|(coefficient, _)| coefficient * sign > 0.0);
        limit.filter(|_| all_agree).and_then(|limit| finite(limit * factor))
    };
    Estimate { value: None, low: bound(others.low, -1.0), high: bound(others.high, 1.0) }
}
