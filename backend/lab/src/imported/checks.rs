//! The invariants of imported routing. The store takes it only as these two types.

use anyhow::{Context, Result, bail, ensure};
use routescope_shared::format::grouped;
use routescope_shared::geometry::Geometry;
use routescope_shared::sums::Sums;
use routescope_shared::text::TokenClass;

/// Where one expert is chosen, zeros may be expert 0's. This many in a row are taken as a filler.
const LEAST_FILLER_TOKENS: usize = 32;

/// An array of expert ids as a server returned it.
#[derive(Debug, PartialEq)]
pub struct Ids {
    /// Tokens, layers and choices.
    pub shape: [usize; 3],
    /// Saturated, which no valid id is.
    pub values: Vec<i16>,
}

/// k distinct experts in range for each token, in every layer that was captured.
pub struct Choices {
    by_row: Vec<u16>,
    missing_layers: Vec<u16>,
}

impl Choices {
    /// The array has all the layers, or the routed ones alone. A layer of nothing but zeros, or of −1, was
    /// not captured.
    pub fn new(ids: &Ids, geometry: &Geometry) -> Result<Self> {
        let ([tokens, layers, top_k], routed) = (ids.shape, &geometry.routed_layers);
        ensure!(tokens > 0, "it has no tokens");
        ensure!(
            top_k == geometry.top_k(),
            "it has {top_k} experts a token, and the model {}",
            geometry.top_k()
        );
        ensure!(
            layers == geometry.layers || layers == routed.len(),
            "it has {layers} layers, and the model has {}, {} of them routed",
            geometry.layers,
            routed.len()
        );
        let (mut by_row, mut missing_layers) = (Vec::with_capacity(ids.values.len()), Vec::new());
        for index in 0..layers {
            let layer = if layers == geometry.layers { index as u16 } else { routed[index] };
            let decisions = || ids.values[index * top_k..].chunks(layers * top_k).map(|rest| &rest[..top_k]);
            let is_all = |filler: i16| decisions().flatten().all(|&id| id == filler);
            let may_be_filler = top_k > 1 || tokens >= LEAST_FILLER_TOKENS || !routed.contains(&layer);
            match (routed.contains(&layer), may_be_filler && is_all(0) || is_all(-1)) {
                (false, true) => {}
                (false, false) => bail!("it has experts in layer {layer}, which is dense in this model"),
                (true, true) => missing_layers.push(layer),
                (true, false) => {
                    let start = by_row.len();
                    push_sorted(decisions(), top_k, &mut by_row);
                    let is_sound = |own: &[u16]| {
                        own.is_sorted_by(|a, b| a < b) && usize::from(own[top_k - 1]) < geometry.experts
                    };
                    if let Some(token) = by_row[start..].chunks_exact(top_k).position(|own| !is_sound(own)) {
                        bail!(
                            "token {token} has the experts {:?} in layer {layer}, which are not \
                             {top_k} distinct ids below {}",
                            decisions().nth(token).unwrap_or_default(),
                            geometry.experts
                        );
                    }
                }
            }
        }
        ensure!(!by_row.is_empty(), "no layer of it was captured");
        Ok(Self { by_row, missing_layers })
    }

    /// `[captured rows, tokens, top_k]`, ascending along the last axis.
    pub fn by_row(&self) -> &[u16] {
        &self.by_row
    }

    pub fn into_rows(self) -> Vec<u16> {
        self.by_row
    }

    pub fn missing_layers(&self) -> &[u16] {
        &self.missing_layers
    }

    /// Without the first token, as of a capture.
    pub fn sums(&self, classes: &[TokenClass], geometry: &Geometry) -> Sums {
        let (mut sums, top_k) = (Sums { reap: Vec::new(), ..Sums::zero(geometry) }, geometry.top_k());
        classes[1..].iter().for_each(|&class| sums.tokens[class as usize] += 1);
        let rows = sums.firings.chunks_mut(geometry.experts).zip(&geometry.routed_layers);
        let captured = rows.filter(|(_, layer)| !self.missing_layers.contains(layer));
        for ((firings, _), ids) in captured.zip(self.by_row.chunks(classes.len() * top_k)) {
            for (chosen, &class) in ids.chunks_exact(top_k).zip(classes).skip(1) {
                chosen.iter().for_each(|&id| firings[usize::from(id)][class as usize] += 1);
            }
        }
        sums
    }
}

/// A negative id becomes a large one.
fn push_sorted<'a>(decisions: impl Iterator<Item = &'a [i16]>, top_k: usize, sorted: &mut Vec<u16>) {
    /// Without branches, which ids in no order would mispredict.
    fn network<const K: usize>(chosen: &[i16]) -> [u16; K] {
        let mut ids: [u16; K] = std::array::from_fn(|slot| chosen[slot] as u16);
        for round in 0..K {
            for pair in 0..(K - round % 2) / 2 {
                let at = 2 * pair + round % 2;
                (ids[at], ids[at + 1]) = (ids[at].min(ids[at + 1]), ids[at].max(ids[at + 1]));
            }
        }
        ids
    }
    match top_k {
        4 => decisions.for_each(|chosen| sorted.extend(network::<4>(chosen))),
        6 => decisions.for_each(|chosen| sorted.extend(network::<6>(chosen))),
        8 => decisions.for_each(|chosen| sorted.extend(network::<8>(chosen))),
        _ => decisions.for_each(|chosen| {
            let start = sorted.len();
            sorted.extend(chosen.iter().map(|&id| id as u16));
            sorted[start..].sort_unstable();
        }),
    }
}

/// Totals in which each layer has tokens × k firings, and no expert more than one a token. They have no
/// classes, so all tokens are kept as `Other`.
pub struct Counts(Sums);

/// A number, unless it is NaN, infinite or null.
pub type Finite = Option<f64>;

const CLASS: usize = TokenClass::Other as usize;

impl Counts {
    /// `rows` has each routed layer's firings.
    pub fn new(tokens: Finite, rows: &[&[Finite]], geometry: &Geometry) -> Result<Self> {
        let tokens = whole(tokens).filter(|&tokens| tokens > 0);
        let tokens = tokens.context("its number of tokens is not a whole number from 1 to 4,294,967,295")?;
        let mut sums = Sums { reap: Vec::new(), ..Sums::zero(geometry) };
        sums.tokens[CLASS] = tokens;
        for ((row, firings), layer) in
            rows.iter().zip(sums.firings.chunks_mut(geometry.experts)).zip(&geometry.routed_layers)
        {
            ensure!(
                row.len() == firings.len(),
                "layer {layer} has {} experts, and the model {}",
                row.len(),
                firings.len()
            );
            for (expert, (&count, firings)) in row.iter().zip(&mut *firings).enumerate() {
                firings[CLASS] = whole(count).filter(|&count| count <= tokens).with_context(|| {
                    let count = count.map_or("NaN".into(), |count| count.to_string());
                    format!("L{layer}e{expert} has {count} firings on {} tokens", grouped(tokens.into()))
                })?;
            }
            let total: u64 = firings.iter().map(|own| u64::from(own[CLASS])).sum();
            ensure!(
                total == u64::from(tokens) * geometry.top_k() as u64,
                "layer {layer} has {} firings, which is not {} tokens × {}",
                grouped(total),
                grouped(tokens.into()),
                geometry.top_k()
            );
        }
        Ok(Self(sums))
    }

    /// From each routed layer's means before the route scale. On failure the counts stay as they were.
    pub fn weigh(&mut self, means: &[&[Finite]], geometry: &Geometry) -> Result<()> {
        check_finite(means, geometry)?;
        let scale = geometry.rule.map_or(1.0, |rule| f64::from(rule.route_scale));
        let mut reap = Sums::zero(geometry).reap;
        for (cell, mean) in means.iter().copied().flatten().flatten().enumerate() {
            reap[cell][CLASS] = (mean * scale * f64::from(self.0.firings[cell][CLASS])) as f32;
            ensure!(
                *mean >= 0.0 && reap[cell][CLASS].is_finite(),
                "it holds {mean:e} at {}",
                geometry.expert_at(cell)
            );
        }
        self.0.reap = reap;
        Ok(())
    }

    pub fn tokens(&self) -> u32 {
        self.0.tokens[CLASS]
    }

    pub fn sums(&self) -> &Sums {
        &self.0
    }
}

/// `rows` has a value for each expert of each routed layer.
pub fn check_finite(rows: &[&[Finite]], geometry: &Geometry) -> Result<()> {
    ensure!(
        rows.iter().all(|row| row.len() == geometry.experts),
        "it lacks {} values in each layer",
        geometry.experts
    );
    let bad = rows.iter().copied().flatten().filter(|value| value.is_none()).count() as u64;
    ensure!(
        bad == 0,
        "{} of its {} values are NaN or infinite",
        grouped(bad),
        grouped(geometry.cells() as u64)
    );
    Ok(())
}

fn whole(number: Finite) -> Option<u32> {
    number.filter(|&number| f64::from(number as u32) == number).map(|number| number as u32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_shared::routing::RoutingRule;

    fn geometry(top_k: usize) -> Geometry {
        let rule = Some(RoutingRule::granite(top_k));
        Geometry { layers: 1, routed_layers: vec![0], experts: 40, rule, ..Geometry::default() }
    }

    #[test]
    fn ids_pass_exactly_when_distinct_and_in_range_and_come_out_sorted() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let top_k = rng.usize(2..11);
            let values = Vec::from_iter((0..top_k).map(|_| rng.i16(-1..41)));
            let set = std::collections::BTreeSet::from_iter(
                values.iter().map(|&id| id as u16).filter(|&id| id < 40),
            );
            let read = Choices::new(&Ids { shape: [1, 1, top_k], values }, &geometry(top_k));
            assert_eq!(read.ok().map(Choices::into_rows), (set.len() == top_k).then(|| Vec::from_iter(set)));
        }
    }

    #[test]
    fn where_one_expert_is_chosen_only_a_long_run_of_zeros_is_a_filler() {
        let zeros =
            |tokens| Choices::new(&Ids { shape: [tokens, 1, 1], values: vec![0; tokens] }, &geometry(1));
        assert!(zeros(3).is_ok() && zeros(LEAST_FILLER_TOKENS).is_err());
    }
}
