//! Values that take a pass over a corpus, kept in memory until what they were made from changes.

use crate::store::Lab;
use anyhow::Result;
use routescope_shared::api::CorpusId;
use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Beyond this, all are dropped.
const MOST_BYTES: usize = 256 << 20;

/// What a value is made from. Each takes in the one before it.
#[derive(Clone, Copy, Debug)]
pub enum Basis {
    Passages(CorpusId),
    /// A corpus's passages, and any model's captures and rejections of them.
    Captures(CorpusId),
    Lab,
}

/// Each connection has its own, unless it [shares](Lab::sharing) one.
#[derive(Default)]
pub struct Kept(Mutex<Slots>);

#[derive(Default)]
struct Slots {
    bytes: usize,
    by_key: HashMap<String, Arc<Mutex<Option<Made>>>>,
}

struct Made {
    /// The basis's stamp, read before anything else was. `None` for a corpus that the lab lacks.
    stamp: Option<i64>,
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

impl Lab {
    /// Only among connections to one lab, for one audience.
    pub fn sharing(mut self, kept: &Arc<Kept>) -> Self {
        self.kept = kept.clone();
        self
    }

    /// `make` gives the value with its rough size in bytes. Callers who want the same one at once wait for the
    /// first. Errors are not kept.
    pub fn kept<T: Any + Send + Sync>(
        &self,
        basis: Basis,
        name: &str,
        make: impl FnOnce() -> Result<(T, usize)>,
    ) -> Result<Arc<T>> {
        let (asked_at, slot) = (self.stamp(basis)?, self.kept.slot(format!("{basis:?} {name}")));
        let mut slot = locked(&slot);
        // The lab may have moved on during the wait, and then either state will do.
        let stamp = self.stamp(basis)?;
        if let Some(made) = slot.as_ref().filter(|made| [asked_at, stamp].contains(&made.stamp)) {
            return Ok(made.value.clone().downcast().expect("each name has one type"));
        }
        let (value, bytes) = make()?;
        let value = Arc::new(value);
        let freed = slot.replace(Made { stamp, value: value.clone(), bytes }).map_or(0, |old| old.bytes);
        let mut slots = locked(&self.kept.0);
        slots.bytes = (slots.bytes + bytes).saturating_sub(freed);
        Ok(value)
    }

    fn stamp(&self, basis: Basis) -> Result<Option<i64>> {
        let (sql, corpus) = match basis {
            Basis::Passages(corpus) => ("SELECT passages_stamp FROM corpora WHERE id = ?", corpus),
            Basis::Captures(corpus) => ("SELECT captures_stamp FROM corpora WHERE id = ?", corpus),
            Basis::Lab => return Ok(Some(self.revision()?.cast_signed())),
        };
        Ok(self.select(sql, [corpus], |row| row.get(0))?.pop())
    }
}

impl Kept {
    fn slot(&self, key: String) -> Arc<Mutex<Option<Made>>> {
        let mut slots = locked(&self.0);
        if slots.bytes > MOST_BYTES {
            *slots = Slots::default();
        }
        if !slots.by_key.contains_key(&key) {
            slots.bytes += key.len() + size_of::<(String, Made)>();
        }
        slots.by_key.entry(key).or_default().clone()
    }
}

/// A panic in one request must not stop the others.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;
    use routescope_corpus::Passage;
    use routescope_shared::corpus::Passages;

    #[test]
    fn a_value_is_made_again_just_when_its_basis_has_changed() {
        let (folder, kept) = (tempfile::tempdir().unwrap(), Arc::default());
        let [lab, reader] = [(); 2].map(|()| Lab::open(folder.path()).unwrap().sharing(&kept));
        let add = |name, text: &str| {
            lab.add_passages(name, &[Passage { text: text.into(), labels: Default::default() }]).unwrap()
        };
        let corpus = add("watched", "one").corpus;
        let remade = || {
            [Basis::Passages(corpus), Basis::Captures(corpus), Basis::Lab].map(|basis| {
                let mut is_made = false;
                reader.kept(basis, "value", || Ok((std::mem::replace(&mut is_made, true), 0))).unwrap();
                is_made
            })
        };
        let capture = |text: &str| {
            let transaction = lab.begin().unwrap();
            let sql = "INSERT OR IGNORE INTO models VALUES (1, '', '', '', '', 0, 0, NULL)";
            lab.db.execute(sql, []).unwrap();
            lab.index_segment((1, "", ""), "", [(text.into(), crate::store::hash(text), 0)]).unwrap();
            transaction.commit().unwrap();
        };
        assert_eq!([remade(), remade()], [[true; 3], [false; 3]]);
        add("other", "two");
        capture("two");
        assert_eq!(remade(), [false, false, true]);
        capture("one");
        assert_eq!(remade(), [false, true, true]);
        let second = Passages::Listed(add("watched", "three").passages);
        assert_eq!(remade(), [true; 3]);
        lab.relabel(&second, "layout", "verse").unwrap();
        assert_eq!(remade(), [true; 3]);
        lab.delete(&second).unwrap();
        assert_eq!(remade(), [true; 3]);
    }
}
