//! Searching, filtering and sorting a catalog. The page's address and the API use the same keys.

use super::id::plain_spelling;
use super::{Index, Listing, Point, Row, Site, Specimen, Status};
use crate::filter::folded;
use crate::view::Parameters;
use std::cmp::Ordering;

/// Specimens in one page of a listing.
pub const LISTED: usize = 50;
/// The plot gets an even sample of about this many of the matches, and of the controls.
const PLOTTED: [usize; 2] = [3000, 400];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    /// The start of an id, or text in a word quirk or a reply, in any letter case.
    pub search: String,
    pub stage: Stage,
    pub layer: Option<u16>,
    /// Whether the first dose is positive.
    pub is_boosted: Option<bool>,
    pub sort: Sort,
    pub is_reversed: bool,
    pub skip: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Stage {
    #[default]
    Any,
    InBand,
    Tested,
    Complete,
    Picked,
    Controls,
}

/// The largest comes first, except by id.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Sort {
    /// The furthest tier, and there the best replies.
    #[default]
    Progress,
    Id,
    Kl,
    Agreement,
    DeltaNll,
    Entropy,
    /// The gain of the quirks that few others have.
    Quirk,
}

impl Stage {
    /// Each with its name in an address or an option, and its title.
    pub const ALL: [(Self, &str, &str); 6] = [
        (Self::Any, "any", "All specimens"),
        (Self::InBand, "band", "In the band"),
        (Self::Tested, "tested", "With replies"),
        (Self::Complete, "full", "Fully tested"),
        (Self::Picked, "picked", "Picked by hand"),
        (Self::Controls, "controls", "Random controls"),
    ];
}

impl Sort {
    /// Likewise.
    pub const ALL: [(Self, &str, &str); 7] = [
        (Self::Progress, "progress", "Furthest tested"),
        (Self::Quirk, "quirk", "Distinctive quirks"),
        (Self::Kl, "kl", "KL"),
        (Self::Agreement, "agreement", "Agreement"),
        (Self::DeltaNll, "nll", "ΔNLL"),
        (Self::Entropy, "entropy", "Entropy"),
        (Self::Id, "id", "Id"),
    ];
}

impl Query {
    pub const KEYS: [&str; 7] = ["q", "stage", "in", "sign", "sort", "reversed", "skip"];

    /// A value that means nothing is ignored.
    pub fn from_parameters(parameters: &Parameters) -> Self {
        fn named<T: Copy + Default>(all: &[(T, &str, &str)], name: &str) -> T {
            all.iter().find(|own| own.1 == name).map_or_default(|own| own.0)
        }
        let [search, stage, layer, sign, sort, reversed, skip] =
            Self::KEYS.map(|key| parameters.get(key).map_or("", String::as_str));
        Self {
            search: search.into(),
            stage: named(&Stage::ALL, stage),
            layer: layer.parse().ok(),
            is_boosted: ["suppressed", "boosted"].iter().position(|own| *own == sign).map(|index| index == 1),
            sort: named(&Sort::ALL, sort),
            is_reversed: reversed == "true",
            skip: skip.parse().unwrap_or(0),
        }
    }

    /// The one layer that all its matches are in, if there is one.
    pub fn only_layer(&self) -> Option<u16> {
        self.layer.or(IdSearch::read(&self.search).map(|id| id.layer))
    }
}

/// `L3`, `L3N654`, or those with more of a name. Each number that is given must be whole.
struct IdSearch {
    layer: u16,
    site: Option<Site>,
    /// All of the search, as names are written, if it goes on past the neuron.
    name: Option<String>,
}

impl IdSearch {
    fn read(search: &str) -> Option<Self> {
        let search = plain_spelling(search.trim());
        let (start, rest) = search.split_at(search.find(['+', '-', ',']).unwrap_or(search.len()));
        let numbers = start.strip_prefix('l')?;
        let (layer, neuron) = numbers.split_once('n').unwrap_or((numbers, ""));
        let site = if neuron.is_empty() { None } else { Some(Site::Neuron(neuron.parse().ok()?)) };
        let name = || search.parse::<Specimen>().map_or(search.to_uppercase(), String::from);
        Some(Self { layer: layer.parse().ok()?, site, name: (!rest.is_empty()).then(name) })
    }

    fn finds(&self, specimen: Specimen) -> bool {
        specimen
            .pushes()
            .any(|push| push.layer == self.layer && self.site.is_none_or(|site| site == push.site))
            && self.name.as_ref().is_none_or(|name| specimen.to_string().contains(name))
    }
}

/// The [`LISTED`] items that a full sort would have from `skip` on. Only those are sorted.
fn sorted_page<T>(items: &mut [T], skip: usize, order: impl Fn(&T, &T) -> Ordering) -> &[T] {
    let end = skip.saturating_add(LISTED).min(items.len());
    if skip >= end {
        return &[];
    }
    if end < items.len() {
        items.select_nth_unstable_by(end, &order);
    }
    if skip > 0 {
        items[..end].select_nth_unstable_by(skip, &order);
    }
    items[skip..end].sort_unstable_by(order);
    &items[skip..end]
}

impl Index {
    pub fn listing(&self, query: &Query) -> Listing {
        let search = folded(&query.search);
        let matches = self.matches(query, &search);
        let mut keyed: Vec<(f64, usize)> =
            matches.iter().map(|&place| (self.sort_key(query.sort, place), place)).collect();
        let page = sorted_page(&mut keyed, query.skip, |a, b| {
            let order =
                b.0.total_cmp(&a.0).then_with(|| self.rows[a.1].specimen.cmp(&self.rows[b.1].specimen));
            if query.is_reversed { order.reverse() } else { order }
        });

        let is_control =
            |place: &usize| self.statuses[*place] == Status::Control && query.stage != Stage::Controls;
        let controls: Vec<usize> = (0..self.rows.len()).filter(is_control).collect();
        let sample = [&matches, &controls]
            .into_iter()
            .zip(PLOTTED)
            .flat_map(|(places, most)| places.iter().step_by(places.len().div_ceil(most).max(1)));
        let point = |&place: &usize| {
            self.point(place, [self.rows[place].measures.kl, self.rows[place].measures.agreement])
        };
        Listing {
            total: matches.len() as u64,
            entries: page
                .iter()
                .map(|&(_, place)| (self.entry(place), self.excerpt(place, &search)))
                .collect(),
            points: sample.map(point).collect(),
        }
    }

    pub fn point(&self, place: usize, at: [f32; 2]) -> Point {
        let Row { specimen, lens, .. } = &self.rows[place];
        let quirks = lens[0][..3].iter().filter_map(|&(id, _)| self.vocabulary.get(id as usize).cloned());
        Point { specimen: *specimen, at, status: self.statuses[place], quirks: quirks.collect() }
    }

    /// `search` is the query's, folded.
    fn matches(&self, query: &Query, search: &str) -> Vec<usize> {
        let by_id = IdSearch::read(search);
        let spelled = self.vocabulary.iter().filter(|_| !search.is_empty() && by_id.is_none());
        let in_tokens: Vec<bool> =
            spelled.map(|own| own.to_lowercase().replace('\n', "↵").contains(search)).collect();
        let mut in_replies = vec![false; self.rows.len()];
        for (&place, trial) in self.trials.iter().filter(|_| !in_tokens.is_empty()) {
            in_replies[place] = trial.text.contains(search);
        }
        let keeps = |&place: &usize| {
            let (Row { specimen, measures, lens }, status) = (&self.rows[place], self.statuses[place]);
            let is_in_stage = match query.stage {
                Stage::Controls => status == Status::Control,
                _ if status == Status::Control => false,
                Stage::Any => true,
                Stage::InBand => self.band.holds(measures),
                Stage::Tested => self.trial(place).is_some_and(|own| own.last().is_some()),
                Stage::Complete => status == Status::Complete,
                Stage::Picked => self.is_picked(place),
            };
            is_in_stage
                && query.layer.is_none_or(|layer| specimen.pushes().any(|push| push.layer == layer))
                && query.is_boosted.is_none_or(|wanted| wanted == (specimen.first().dose() > 0.0))
                && match &by_id {
                    Some(id) => id.finds(*specimen),
                    None => {
                        search.is_empty()
                            || in_replies[place]
                            || lens[0].iter().any(|&(id, _)| in_tokens.get(id as usize) == Some(&true))
                    }
                }
        };
        (0..self.rows.len()).filter(keeps).collect()
    }

    fn sort_key(&self, sort: Sort, place: usize) -> f64 {
        let Row { specimen, measures, .. } = &self.rows[place];
        match (sort, specimen.first().place()) {
            (Sort::Progress, _) => 2.0 * f64::from(self.statuses[place].progress()) + self.merit(place),
            (Sort::Id, (layer, Site::Neuron(index) | Site::Random(index))) => {
                -(f64::from(layer) * 1e10 + f64::from(index))
            }
            (Sort::Kl, _) => measures.kl.into(),
            (Sort::Agreement, _) => measures.agreement.into(),
            (Sort::DeltaNll, _) => measures.delta_nll.into(),
            (Sort::Entropy, _) => measures.entropy.into(),
            (Sort::Quirk, _) => self.distinctiveness(place),
        }
    }

    /// The reply's words around what was searched for.
    fn excerpt(&self, place: usize, search: &str) -> Option<String> {
        let text = &self.trial(place).filter(|_| !search.is_empty())?.text;
        let at = text.find(search)?;
        let around =
            text.floor_char_boundary(at.saturating_sub(40))..text.floor_char_boundary(at + search.len() + 60);
        Some(format!("…{}…", text[around].replace('\n', " ")))
    }
}

#[cfg(test)]
mod tests {
    use super::super::profile::Profile;
    use super::super::{Measures, Push};
    use super::*;

    fn index(rng: &mut fastrand::Rng) -> Index {
        let mut index =
            Index { vocabulary: [" Tea", "teapot", "\n", "x"].map(String::from).into(), ..Index::default() };
        for number in 0..700 {
            let site = if number % 10 == 0 { Site::Random(number) } else { Site::Neuron(number / 2) };
            let push = Push::new((number / 2 % 12) as u16, site, [0.5, -0.5][number as usize % 2]);
            let measures =
                Measures { kl: rng.u8(..30) as f32 / 10.0, agreement: rng.f32(), ..Measures::default() };
            let row = Row { specimen: Specimen::single(push), measures, lens: [[(number % 4, 1.0); 8]; 2] };
            index.add(row, Profile::new(std::array::from_fn(|_| rng.i8(-9..9))));
        }
        index
    }

    #[test]
    fn pages_are_those_of_a_full_sort() {
        let mut rng = fastrand::Rng::with_seed(1);
        let index = index(&mut rng);
        for _ in 0..200 {
            let query = Query {
                sort: Sort::Kl,
                is_reversed: rng.bool(),
                skip: rng.usize(..700),
                is_boosted: rng.bool().then_some(false),
                ..Query::default()
            };
            let is_kept = |row: &&Row| {
                !row.specimen.is_control()
                    && (query.is_boosted.is_none() || row.specimen.first().dose() < 0.0)
            };
            let mut all: Vec<&Row> = index.rows.iter().filter(is_kept).collect();
            all.sort_by(|a, b| b.measures.kl.total_cmp(&a.measures.kl).then(a.specimen.cmp(&b.specimen)));
            if query.is_reversed {
                all.reverse();
            }
            let Listing { total, entries, .. } = index.listing(&query);
            assert_eq!(total as usize, all.len());
            assert!(
                entries.iter().map(|own| own.0.specimen).eq(all
                    .iter()
                    .skip(query.skip)
                    .take(LISTED)
                    .map(|row| row.specimen))
            );
        }
    }

    #[test]
    fn a_search_takes_ids_whole_and_quirks_in_any_case() {
        let index = index(&mut fastrand::Rng::with_seed(1));
        let total = |search: &str| index.listing(&Query { search: search.into(), ..Query::default() }).total;
        let searches = ["l1", "L1N1", "L1N1+", "L1N1−0.50", "L1N2", " TEA", "pot", "↵", "lé", "L"];
        assert_eq!(searches.map(total), [54, 2, 1, 1, 0, 315, 175, 140, 0, 0]);
    }

    #[test]
    fn quirks_that_many_share_do_not_put_a_specimen_first() {
        let mut index = Index { vocabulary: vec![String::new(); 9], ..Index::default() };
        for (neuron, (token, gain)) in
            [(0, 9.0), (0, 8.0), (0, 7.0), (1, 1.0), (2, 2.0)].into_iter().enumerate()
        {
            let (specimen, mut lens) =
                (Specimen::single(Push::new(0, Site::Neuron(neuron as u32), 1.0)), [[(8, 0.0); 8]; 2]);
            lens[0][0] = (token, gain);
            index.add(
                Row { specimen, measures: Measures { kl: 1.5, agreement: 0.6, ..Measures::default() }, lens },
                Profile::new([0; _]),
            );
        }
        assert_eq!(
            Vec::from_iter(index.waiting_for(super::super::Tier::Short)[..2].iter().map(Specimen::to_string)),
            ["L0N4+1", "L0N3+1"]
        );
    }

    #[test]
    fn neighbours_are_the_ten_best_without_controls() {
        let index = index(&mut fastrand::Rng::with_seed(2));
        let (own, apart) = (index.profile(3), [index.rows[3].specimen]);
        let mut all: Vec<_> = (0..700)
            .filter(|place| place % 10 != 0 && *place != 3)
            .map(|place| (place, own.similarity(index.profile(place))))
            .collect();
        all.sort_by(|a, b| b.1.total_cmp(&a.1));
        assert_eq!(index.nearest(own, &apart), all[..10]);
    }
}
