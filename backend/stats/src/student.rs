//! Critical values of Student's t, for degrees of freedom that need not be whole.

use std::f64::consts::FRAC_PI_2;

const STEPS: usize = 1024;
/// Beyond this the critical value changes by less than 0.1%, and the grid would become too coarse.
const MOST_FREEDOM: f64 = 2000.0;

/// The value that |t| exceeds with probability `alpha`.
///
/// With `t = sqrt(freedom) / tan(angle)`, the angle has a density proportional to `sin ^ (freedom - 1)`
/// on a quarter turn. That is integrated numerically, which needs no gamma function.
pub fn critical(alpha: f64, freedom: f64) -> f64 {
    let freedom = freedom.clamp(1.0, MOST_FREEDOM);
    // The density is below exp(-50) more than ten standard deviations from its peak.
    let start = (FRAC_PI_2 - 10.0 / freedom.sqrt()).max(0.0);
    let step = (FRAC_PI_2 - start) / STEPS as f64;
    let mass = |index: usize| (start + (index as f64 + 0.5) * step).sin().powf(freedom - 1.0);
    let masses: Vec<f64> = (0..STEPS).map(mass).collect();
    let mut tail = alpha * masses.iter().sum::<f64>();
    for (index, &mass) in masses.iter().enumerate() {
        if tail < mass {
            return freedom.sqrt() / (start + (index as f64 + tail / mass) * step).tan();
        }
        tail -= mass;
    }
    0.0
}
