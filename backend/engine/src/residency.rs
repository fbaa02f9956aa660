//! Which weights are in memory. Each is read and packed on first use, and evicted under a budget.
//!
//! Work goes through the *stages* in a circle: the layers, then the head. So the weight to evict is the
//! one whose turn is furthest off, and the ones to read ahead are those of this stage and the next. A
//! model that fits is simply never evicted.

use anyhow::Result;
use rayon::prelude::*;
use routescope_kernels::release_freed_memory;
use std::any::Any;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

/// After evicting more than this at once, the pages go back to the system.
const RELEASED_BYTES: usize = 48 << 20;

type Loaded = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Every token uses it.
    Common,
    Expert,
    /// No run needs it. It is not read ahead, and is the first to go.
    Extra,
}

/// What is loaded and evicted as one.
#[derive(Clone, Copy)]
pub struct Part {
    pub stage: usize,
    pub role: Role,
    pub bytes: usize,
    pub parameters: usize,
}

#[derive(Default)]
pub struct Residency {
    state: Mutex<State>,
    loaded: Condvar,
}

#[derive(Default)]
struct State {
    entries: Vec<Entry>,
    stages: usize,
    stage: usize,
    /// For weights and holds together; and what weights keep whatever is held.
    budget_bytes: usize,
    least_bytes: usize,
    /// Of the parts that are ready or loading.
    resident_bytes: usize,
    held_bytes: usize,
    read_bytes: usize,
    /// The entries to read ahead, in order, and the threads that are doing so.
    ahead: VecDeque<usize>,
    readers: usize,
}

struct Entry {
    part: Part,
    slot: Slot,
    load: Arc<dyn Fn() -> Result<Loaded> + Send + Sync>,
}

enum Slot {
    Absent,
    Loading,
    Ready(Loaded),
}

pub struct Lazy<T> {
    residency: Arc<Residency>,
    index: usize,
    loaded: PhantomData<T>,
}

/// Memory that a job uses, and that weights make way for until it is dropped.
pub struct Hold {
    residency: Arc<Residency>,
    bytes: usize,
}

impl Residency {
    pub fn add<T: Any + Send + Sync>(
        self: &Arc<Self>,
        part: Part,
        load: impl Fn() -> Result<T> + Send + Sync + 'static,
    ) -> Lazy<T> {
        let mut state = self.lock();
        let load = Arc::new(move || Ok(Arc::new(load()?) as Loaded));
        state.entries.push(Entry { part, slot: Slot::Absent, load });
        state.stages = state.stages.max(part.stage + 1);
        Lazy { residency: self.clone(), index: state.entries.len() - 1, loaded: PhantomData }
    }

    pub fn parts(&self) -> Vec<Part> {
        self.lock().entries.iter().map(|entry| entry.part).collect()
    }

    pub fn set_budget(&self, bytes: usize, least_bytes: usize) {
        let mut state = self.lock();
        (state.budget_bytes, state.least_bytes) = (bytes, least_bytes);
    }

    /// Of the weights loaded so far, each as often as it was.
    pub fn read_bytes(&self) -> usize {
        self.lock().read_bytes
    }

    pub fn hold(self: &Arc<Self>, bytes: usize) -> Hold {
        let mut state = self.lock();
        state.held_bytes += bytes;
        state.make_room(0, |_, _| true);
        Hold { residency: self.clone(), bytes }
    }

    /// Says which stage computes now, and starts to read ahead. A few tokens leave most experts unused.
    pub fn enter(self: &Arc<Self>, stage: usize, uses_most_experts: bool) {
        let mut state = self.lock();
        state.stage = stage;
        let mut ahead =
            state.absent(|part| state.distance(part) < 2 && (uses_most_experts || part.role == Role::Common));
        ahead.sort_by_key(|&index| state.distance(&state.entries[index].part));
        state.ahead = ahead.into();
        // Several readers keep a disk's queue full.
        while state.readers < state.ahead.len().min((rayon::current_num_threads() / 2).clamp(2, 8)) {
            state.readers += 1;
            let residency = self.clone();
            std::thread::spawn(move || residency.read_ahead());
        }
    }

    pub fn load_stage(&self, stage: usize) -> Result<()> {
        let absent = self.lock().absent(|part| part.stage == stage && part.role != Role::Extra);
        absent.into_par_iter().try_for_each(|index| self.get(index).map(drop))
    }

    fn read_ahead(&self) {
        let mut state = self.lock();
        while let Some(index) = state.ahead.pop_front() {
            let Entry { part, slot: Slot::Absent, .. } = state.entries[index] else { continue };
            if !state.make_room(part.bytes, |state, other| state.distance(other) > state.distance(&part)) {
                break;
            }
            // Whoever needs a weight that failed to load tries again, and reports it.
            _ = self.load(state, index);
            state = self.lock();
        }
        state.readers -= 1;
    }

    fn get(&self, index: usize) -> Result<Loaded> {
        let is_loading = |state: &mut State| matches!(state.entries[index].slot, Slot::Loading);
        let mut state = self.loaded.wait_while(self.lock(), is_loading).expect("no holder panics");
        let Entry { part, ref slot, .. } = state.entries[index];
        if let Slot::Ready(loaded) = slot {
            return Ok(loaded.clone());
        }
        state.make_room(part.bytes, |_, other| other.stage != part.stage || other.role == Role::Extra);
        self.load(state, index)
    }

    fn load(&self, mut state: MutexGuard<State>, index: usize) -> Result<Loaded> {
        let entry = &mut state.entries[index];
        let (bytes, load) = (entry.part.bytes, entry.load.clone());
        entry.slot = Slot::Loading;
        state.resident_bytes += bytes;
        drop(state);

        let result = load();
        let mut state = self.lock();
        state.entries[index].slot =
            result.as_ref().map_or(Slot::Absent, |loaded| Slot::Ready(loaded.clone()));
        match result {
            Ok(_) => state.read_bytes += bytes,
            Err(_) => state.resident_bytes -= bytes,
        }
        self.loaded.notify_all();
        result
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no holder panics")
    }
}

impl State {
    /// In stages, until the part's turn.
    fn distance(&self, part: &Part) -> usize {
        if part.role == Role::Extra {
            self.stages
        } else {
            (part.stage + self.stages - self.stage) % self.stages
        }
    }

    fn absent(&self, is_wanted: impl Fn(&Part) -> bool) -> Vec<usize> {
        let is_listed = |entry: &Entry| matches!(entry.slot, Slot::Absent) && is_wanted(&entry.part);
        (0..self.entries.len()).filter(|&index| is_listed(&self.entries[index])).collect()
    }

    /// Evicts until `bytes` more fit, and says whether they do.
    fn make_room(&mut self, bytes: usize, may_go: impl Fn(&Self, &Part) -> bool) -> bool {
        let (room, before) =
            (self.budget_bytes.saturating_sub(self.held_bytes).max(self.least_bytes), self.resident_bytes);
        while self.resident_bytes + bytes > room {
            let candidates = (self.entries.iter().enumerate())
                .filter(|(_, entry)| matches!(entry.slot, Slot::Ready(_)) && may_go(self, &entry.part));
            let Some((index, _)) = candidates.max_by_key(|(_, entry)| self.distance(&entry.part)) else {
                break;
            };
            self.entries[index].slot = Slot::Absent;
            self.resident_bytes -= self.entries[index].part.bytes;
        }
        // One part's pages are reused for the next, but something large does not fit the holes of many.
        if before - self.resident_bytes > RELEASED_BYTES {
            release_freed_memory();
        }
        self.resident_bytes + bytes <= room
    }
}

impl<T: Any + Send + Sync> Lazy<T> {
    /// An evicted weight stays in memory while the result is kept.
    pub fn get(&self) -> Result<Arc<T>> {
        Ok(self
            .residency
            .get(self.index)?
            .downcast()
            .expect("a part loads as the type that it was added with"))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.residency.lock().held_bytes -= self.bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::mpsc;

    /// Six stages of two parts of 10 bytes, each of which loads as its stage and says so.
    fn residency(budget_bytes: usize) -> (Arc<Residency>, Vec<Lazy<usize>>, mpsc::Receiver<usize>) {
        let (residency, (sender, loads)) = (Arc::new(Residency::default()), mpsc::channel());
        let add = |index: usize| {
            let (stage, sender) = (index / 2, sender.clone());
            let part =
                Part { stage, role: [Role::Common, Role::Expert][index % 2], bytes: 10, parameters: 1 };
            residency.add(part, move || Ok(sender.send(stage).map(|()| stage)?))
        };
        let parts = (0..12).map(add).collect();
        residency.set_budget(budget_bytes, 20);
        (residency, parts, loads)
    }

    #[test]
    fn the_next_stage_loads_without_being_asked_for() {
        let (residency, _parts, loads) = residency(40);
        residency.enter(3, true);
        let mut stages: Vec<usize> = loads.iter().take(4).collect();
        stages.sort();
        assert_eq!(stages, [3, 3, 4, 4]);
    }

    #[test]
    fn any_order_of_use_stays_within_the_budget() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (residency, parts, _loads) = residency(75);
        for _ in 0..2_000 {
            let (stage, held) = (rng.usize(..6), rng.usize(..100));
            let _hold = residency.hold(held);
            residency.enter(stage, rng.bool());
            assert_eq!(*parts[2 * stage + rng.usize(..2)].get().unwrap(), stage);
            // What is being read cannot be evicted, so the readers are waited for.
            while residency.lock().readers > 0 {
                std::thread::yield_now();
            }
            assert!(residency.lock().resident_bytes <= 75usize.saturating_sub(held).max(20) + 10);
        }
    }

    #[test]
    fn a_second_round_reads_only_what_did_not_fit() {
        for (budget_bytes, most_read) in [(120, 0), (100, 60)] {
            let (residency, parts, _loads) = residency(budget_bytes);
            let round = || {
                for (index, part) in parts.iter().enumerate() {
                    residency.enter(index / 2, true);
                    part.get().unwrap();
                }
                residency.read_bytes()
            };
            let first = round();
            assert!(round() - first <= most_read);
        }
    }
}
