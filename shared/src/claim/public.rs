//! What the public knows of a claim.

use super::{Claim, ClaimState, Event};

impl Claim {
    /// As the public may read it, if it was ever published: only wording that was, and of the notes only a
    /// retraction's. One that has been changed since shows as under review again.
    pub fn public(&self) -> Option<Self> {
        use ClaimState::*;
        let last = self.history.iter().rposition(|event| event.state == Published)?;
        let was_published =
            |version| self.history.iter().any(|own| own.state == Published && own.version == version);
        let shown = self
            .history
            .iter()
            .filter(|own| matches!(own.state, Reviewed | Published) && was_published(own.version));
        let mut history = Vec::from_iter(shown.map(|own| Event { notes: String::new(), ..own.clone() }));
        let Event { date, what, notes, state, .. } = match self.now().state {
            Published => return Some(Self { author: self.author.clone(), history }),
            Retracted => self.now().clone(),
            _ => {
                let (what, notes) = ("Changed, and under review again".into(), String::new());
                Event { what, notes, state: InReview, ..self.history[last + 1].clone() }
            }
        };
        history.push(Event { date, what, notes, state, ..self.history[last].clone() });
        Some(Self { author: self.author.clone(), history })
    }

    /// Whether something that was published no longer stands as it was.
    pub fn is_corrected(&self) -> bool {
        let first = self.history.iter().position(|event| event.state == ClaimState::Published);
        first.is_some_and(|first| first + 1 < self.history.len())
    }
}
