//! Every specimen's nearest by word quirks, exactly as [`Index::nearest`] gives them. A matrix product rules out nearly
//! all pairs, and each pair is met once. Rows are only ever added to a catalog, so the work is kept and goes on from there.

use crate::PendingFile;
use crate::store::Lab;
use anyhow::Result;
use bytemuck::{Pod, Zeroable, cast_slice};
use rayon::prelude::*;
use routescope_engine::{Report, Vectors};
use routescope_shared::job::{Phase, Progress};
use routescope_shared::specimens::profile::DIMENSIONS;
use routescope_shared::specimens::{CatalogId, Index, NEIGHBOURS};
use std::ops::Range;
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::Xxh3;

/// Specimens that meet all the earlier ones at once, and the earlier ones in one product.
const BLOCK: usize = 1536;
const TILE: usize = 192;
/// Products that are tested together.
const RUN: usize = 64;
/// Covers the rounding of a product on any processor.
const SLACK: f32 = 1e-3;
const SAVE_INTERVAL: Duration = Duration::from_secs(20);

/// The best first. An unused entry has a similarity below −1.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Nearest {
    similarities: [f32; NEIGHBOURS],
    places: [u32; NEIGHBOURS],
}

impl Nearest {
    const NONE: Self = Self { similarities: [-2.0; NEIGHBOURS], places: [0; NEIGHBOURS] };

    pub fn found(&self) -> Vec<(usize, f32)> {
        let all = self.places.into_iter().map(|place| place as usize).zip(self.similarities);
        all.filter(|own| own.1 >= -1.0).collect()
    }

    /// A product must be over this to matter.
    fn floor(&self) -> f32 {
        self.similarities[NEIGHBOURS - 1] - SLACK
    }

    /// Among equals the earlier row goes first.
    fn offer(&mut self, place: usize, similarity: f32) {
        let is_beaten = |at: &usize| (similarity, self.places[*at]) > (self.similarities[*at], place as u32);
        if let Some(at) = (0..NEIGHBOURS).find(is_beaten) {
            self.similarities[at..].rotate_right(1);
            self.places[at..].rotate_right(1);
            (self.similarities[at], self.places[at]) = (similarity, place as u32);
        }
    }
}

impl Lab {
    pub(super) fn neighbours(&self, id: CatalogId, index: &Index, report: Report) -> Result<Vec<Nearest>> {
        let (path, count) = (self.folder().join(format!("cache/neighbours-{id}")), index.rows().len());
        let mut lists =
            std::fs::read(&path).ok().and_then(|bytes| restored(&bytes, index)).unwrap_or_default();
        let (first, mut saved) = (lists.len(), Instant::now());
        let pairs = |rows: usize| (rows * rows / 2 - first * first / 2) as u64;
        while lists.len() < count {
            report(Progress { phase: Phase::Relating, done: pairs(lists.len()), total: pairs(count) })?;
            add_block(index, &mut lists)?;
            if saved.elapsed() > SAVE_INTERVAL || lists.len() == count && count > BLOCK {
                // A lab that cannot be written to is published all the same.
                _ = std::fs::create_dir_all(self.folder().join("cache"));
                _ = PendingFile::new(&path)
                    .and_then(|file| file.write(&[&seal(&lists, index), cast_slice(&lists)].concat()));
                saved = Instant::now();
            }
        }
        Ok(lists)
    }
}

/// Ties stored lists to the rows that they came from.
fn seal(lists: &[Nearest], index: &Index) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    hasher.update(cast_slice(lists));
    (0..lists.len()).for_each(|place| hasher.update(cast_slice(&index.profile(place).values)));
    hasher.digest128().to_le_bytes()
}

fn restored(bytes: &[u8], index: &Index) -> Option<Vec<Nearest>> {
    let (stored, lists) = bytes.split_first_chunk::<16>()?;
    let lists: Vec<Nearest> = bytemuck::pod_collect_to_vec(lists);
    (lists.len() <= index.rows().len() && *stored == seal(&lists, index)).then_some(lists)
}

/// `lists` are right among their own rows, and stay so as the next rows join them.
fn add_block(index: &Index, lists: &mut Vec<Nearest>) -> Result<()> {
    let block = lists.len()..index.rows().len().min(lists.len() + BLOCK);
    let vectors = Vectors::new(values(index, block.clone()), DIMENSIONS)?;
    lists.resize(block.end, Nearest::NONE);
    let share = block.end.div_ceil(rayon::current_num_threads());
    let found = lists
        .par_chunks_mut(share)
        .enumerate()
        .map(|(part, lists)| meet(index, (part * share, lists), (&block, &vectors)));
    for found in found.collect::<Result<Vec<_>>>()? {
        for (list, found) in lists[block.clone()].iter_mut().zip(found) {
            found.found().into_iter().for_each(|(place, similarity)| list.offer(place, similarity));
        }
    }
    Ok(())
}

/// Offers the block to some lists, which begin at row `first`. Returns the block's nearest among those rows that come before it.
fn meet(
    index: &Index,
    (first, lists): (usize, &mut [Nearest]),
    (block, vectors): (&Range<usize>, &Vectors),
) -> Result<Vec<Nearest>> {
    let (mut found, mut floors) =
        (vec![Nearest::NONE; block.len()], vec![Nearest::NONE.floor(); block.len()]);
    let scales = Vec::from_iter(block.clone().map(|place| index.profile(place).inverse_length));
    let offer = |list: &mut Nearest, own: usize, other: usize| {
        let [one, two] = [own, other].map(|place| index.rows()[place].specimen);
        if !two.is_control() && one != two && one.shadow() != two {
            list.offer(other, index.profile(own).similarity(index.profile(other)));
        }
    };
    for (start, lists) in (first..).step_by(TILE).zip(lists.chunks_mut(TILE)) {
        vectors.products(values(index, start..start + lists.len()), |products| {
            for ((own, list), products) in (start..).zip(lists).zip(products.chunks(block.len())) {
                let scale = index.profile(own).inverse_length;
                for (run, (products, scales)) in products.chunks(RUN).zip(scales.chunks(RUN)).enumerate() {
                    let (floors, floor) = (&mut floors[run * RUN..][..products.len()], list.floor());
                    let cosines =
                        products.iter().zip(scales).map(|(product, theirs)| product * theirs * scale);
                    // Without branches, to vectorise.
                    let is_near =
                        |(cosine, theirs): (f32, &f32)| u32::from((cosine > floor) | (cosine > *theirs));
                    if cosines.clone().zip(&*floors).fold(0, |any, pair| any | is_near(pair)) == 0 {
                        continue;
                    }
                    for ((column, cosine), theirs) in (run * RUN..).zip(cosines).zip(floors) {
                        if cosine > list.floor() {
                            offer(list, own, block.start + column);
                        }
                        if cosine > *theirs && own < block.start {
                            offer(&mut found[column], block.start + column, own);
                            *theirs = found[column].floor();
                        }
                    }
                }
            }
        })?;
    }
    Ok(found)
}

fn values(index: &Index, places: Range<usize>) -> Vec<f32> {
    let mut values = Vec::with_capacity(places.len() * DIMENSIONS);
    places.for_each(|place| values.extend(index.profile(place).values.map(f32::from)));
    values
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_shared::specimens::profile::Profile;
    use routescope_shared::specimens::{Push, Row, Site, Specimen};

    #[test]
    fn they_are_those_of_a_plain_search_also_after_the_catalog_has_grown() {
        let (folder, mut rng, mut index) =
            (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1), Index::default());
        let lab = Lab::open(folder.path()).unwrap();
        for size in [5, BLOCK + 100, 2 * BLOCK + 333] {
            for number in index.rows().len() as u32..size as u32 {
                let site = if number % 50 == 1 { Site::Random(number) } else { Site::Neuron(number / 2) };
                let specimen = Specimen::single(Push::new(0, site, [1.0, -1.0][number as usize % 2]));
                // Some are equal, and some are nothing.
                let mut own = fastrand::Rng::with_seed(rng.u64(..2_000));
                let values = std::array::from_fn(|_| if number % 97 == 0 { 0 } else { own.i8(-127..) });
                index.add(
                    Row { specimen, measures: Default::default(), lens: Default::default() },
                    Profile::new(values),
                );
            }
            let mut pairs = 0;
            let report = &mut |progress: Progress| {
                pairs = progress.total;
                Ok(())
            };
            let lists = lab.neighbours(1, &index, report).unwrap();
            for (place, Row { specimen, .. }) in index.rows().iter().enumerate() {
                assert_eq!(
                    lists[place].found(),
                    index.nearest(index.profile(place), &[*specimen, specimen.shadow()])
                );
            }
            assert_eq!(pairs < (size * size / 2) as u64, size > 2 * BLOCK);
        }
    }
}
