//! Timing a page.

use crate::support::Page;

pub const RUNS: usize = 5;

/// Milliseconds from following a link to the frame after `ready` holds.
pub fn open(page: &Page, query: &str, ready: &str) -> f64 {
    page.visit("?page=lesson&passage=3");
    page.wait_for(".calculator");
    page.eval(&format!(
        "(async () => {{ await new Promise(done => setTimeout(done, 300));
            const start = performance.now();
            history.pushState(null, '', '{query}'); dispatchEvent(new PopStateEvent('popstate'));
            do await new Promise(requestAnimationFrame); while (!({ready}));
            await new Promise(setTimeout);
            return performance.now() - start }})()"
    ))
}

pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() as f64 * share) as usize).min(sorted.len() - 1)]
}
