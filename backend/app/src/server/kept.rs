//! Answers that hold until the lab next changes. Callers who want the same one at once wait for the first.

use actix_web::web::Bytes;
use anyhow::Result;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Beyond this, all are dropped.
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Kept(Mutex<Answers>);

#[derive(Default)]
struct Answers {
    revision: u64,
    bytes: usize,
    by_key: HashMap<String, Arc<Mutex<Option<Bytes>>>>,
}

impl Kept {
    /// `revision` was read before `make` reads anything, so no answer is older than its revision. Errors are not kept.
    pub fn get(&self, revision: u64, key: String, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Bytes> {
        let slot = {
            let mut answers = locked(&self.0);
            if revision > answers.revision || answers.bytes > MOST_BYTES {
                *answers = Answers { revision: revision.max(answers.revision), ..Answers::default() };
            }
            // One who is a revision behind may be reading a snapshot of it.
            if revision < answers.revision {
                Arc::default()
            } else {
                answers.bytes += if answers.by_key.contains_key(&key) { 0 } else { key.len() };
                answers.by_key.entry(key).or_default().clone()
            }
        };
        let mut slot = locked(&slot);
        if let Some(answer) = &*slot {
            return Ok(answer.clone());
        }
        let answer = slot.insert(make()?.into());
        locked(&self.0).bytes += answer.len();
        Ok(answer.clone())
    }
}

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_lasts_for_its_revision_and_an_older_one_is_never_kept() {
        let kept = Kept::default();
        let get = |revision, fresh: u8| kept.get(revision, "key".into(), || Ok(vec![fresh])).unwrap()[0];
        assert_eq!([get(1, 1), get(1, 2), get(2, 3), get(1, 4), get(2, 5)], [1, 1, 3, 4, 3]);
    }
}
