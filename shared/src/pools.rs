//! A corpus's totals as a published site has them, small enough for a browser to filter and contrast.
//! Passages that agree on every facet are pooled, so a filter by facets is still exact.

use crate::api::Labels;
use crate::corpus::{CorpusSummary, CorpusTotals};
use crate::divergence::{Divergence, Units};
use crate::filter::{Facet, Filter};
use crate::geometry::Geometry;
use crate::group_rates::GroupRates;
use crate::ids::ExpertId;
use crate::profile::{Profile, by_label};
use crate::splits::Split;
use crate::sums::{Activity, Sums};
use crate::text::{TextCounts, TokenClass};
use serde::{Deserialize, Serialize};

/// `corpora/{id}/pools` on a site.
#[derive(Serialize, Deserialize)]
pub struct Pools {
    pub corpus: CorpusSummary,
    pub geometry: Geometry,
    pub facets: Vec<Facet>,
    /// In the corpus's order.
    pub pools: Vec<Pool>,
}

#[derive(Serialize, Deserialize)]
pub struct Pool {
    /// Those that its passages share.
    pub labels: Labels,
    pub passages: u64,
    pub counts: TextCounts,
    pub sums: Sums,
}

impl Pools {
    fn kept(&self, filter: &Filter) -> Result<Vec<&Pool>, String> {
        if !filter.search.is_empty() {
            return Err("a published site filters totals by labels, and not by words".into());
        }
        Ok(self.pools.iter().filter(|pool| filter.has_labels(&pool.labels)).collect())
    }

    pub fn totals(&self, filter: &Filter, classes: &[TokenClass]) -> Result<CorpusTotals, String> {
        let (pools, mut sums) = (self.kept(filter)?, Sums::zero(&self.geometry));
        pools.iter().for_each(|pool| sums.add(&pool.sums));
        sums.keep_only(classes);
        let counts = pools.iter().map(|pool| pool.counts).sum();
        Ok(CorpusTotals { passages: passages(&pools), counts, sums })
    }

    pub fn divergence(&self, sets: &[Filter; 2], classes: &[TokenClass]) -> Result<Divergence, String> {
        let sets = [self.kept(&sets[0])?, self.kept(&sets[1])?];
        let member = if self.pools.iter().all(|pool| pool.passages == 1) { "passage" } else { "pool" };
        let labels = sets.each_ref().map(|set| Vec::from_iter(set.iter().map(|pool| &pool.labels)));
        let mut units = Units::new(&labels, member, &self.geometry)?;
        for (set, pools) in sets.iter().enumerate() {
            for (index, pool) in pools.iter().enumerate() {
                let count = |counts: &[u32; 4]| classes.iter().map(|&class| counts[class as usize]).sum();
                units.add(units.place(set, index), pool.sums.firings.iter().map(count));
            }
        }
        units.compare(&self.geometry, self.corpus.imported.as_ref(), sets.each_ref().map(|set| passages(set)))
    }

    /// With its rates, and nothing that would need the tokens.
    pub fn profile(&self, filter: &Filter, expert: ExpertId) -> Result<Profile, String> {
        let (cell, pools) = (self.cell(expert)?, self.kept(filter)?);
        let all = pools.iter().map(|pool| pool.sums.activity(cell, &TokenClass::ALL));
        let of_class = |class| pools.iter().map(|pool| pool.sums.activity(cell, &[class])).sum();
        Ok(Profile {
            by_class: TokenClass::ALL.map(of_class),
            by_label: by_label(&self.splits(&pools), &Vec::from_iter(all)),
            ..Profile::empty(expert, passages(&pools), self.corpus.imported.clone())
        })
    }

    pub fn add_rates(&self, rates: &mut GroupRates, experts: &[ExpertId], by: &str) -> Result<(), String> {
        let cells = experts.iter().map(|&id| self.cell(id)).collect::<Result<Vec<_>, _>>()?;
        let counted = |Pool { sums, .. }: &Pool| -> (u32, Vec<Activity>) {
            let activities = cells.iter().map(|&cell| sums.activity(cell, &TokenClass::ALL));
            (sums.tokens.iter().sum(), activities.collect())
        };
        let splits = self.splits(&Vec::from_iter(&self.pools));
        rates.add_corpus(&self.corpus, &splits, by, &Vec::from_iter(self.pools.iter().map(counted)));
        Ok(())
    }

    fn splits(&self, pools: &[&Pool]) -> Vec<Split> {
        Split::each(&self.facets, &Vec::from_iter(pools.iter().map(|pool| &pool.labels)))
    }

    fn cell(&self, id: ExpertId) -> Result<usize, String> {
        self.geometry.cell_of(id).map_err(|error| error.to_string())
    }
}

fn passages(pools: &[&Pool]) -> u64 {
    pools.iter().map(|pool| pool.passages).sum()
}
