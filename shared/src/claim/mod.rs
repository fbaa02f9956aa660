//! A claim, and the rules by which it moves from draft to published. Its history is only added to.

mod public;

use crate::report::{ReportId, ReportSummary};
use serde::{Deserialize, Serialize};

pub type ClaimId = i64;

const MOST_CHARACTERS: usize = 10_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClaimState {
    Draft,
    InReview,
    Reviewed,
    Published,
    Retracted,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub author: String,
    /// Oldest first. The last is how the claim stands.
    pub history: Vec<Event>,
}

/// One step, and the claim as that left it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// As `2031-01-31`.
    pub date: String,
    pub what: String,
    pub notes: String,
    pub state: ClaimState,
    /// From 1. It grows whenever the statement or the evidence changes.
    pub version: u32,
    pub statement: String,
    pub evidence: Vec<ReportId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Step {
    Edit { statement: String, evidence: Vec<ReportId> },
    Submit,
    Review(Review),
    Publish,
    Retract { reason: String },
}

/// A reviewer's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub reviewer: String,
    /// Today, if there is none.
    pub date: Option<String>,
    pub accepts: bool,
    pub notes: String,
    /// The one that the reviewer saw.
    pub version: u32,
}

/// `api/claims` is a list of these, newest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClaimView {
    pub id: ClaimId,
    pub claim: Claim,
    pub evidence: Vec<ReportSummary>,
}

impl ClaimState {
    pub const ALL: [Self; 5] =
        [Self::Draft, Self::InReview, Self::Reviewed, Self::Published, Self::Retracted];

    pub fn label(self) -> &'static str {
        match self {
            Self::Draft => "Draft",
            Self::InReview => "In review",
            Self::Reviewed => "Reviewed",
            Self::Published => "Published",
            Self::Retracted => "Retracted",
        }
    }
}

impl Claim {
    pub fn new(author: &str, statement: &str, evidence: Vec<ReportId>, today: &str) -> Result<Self, String> {
        let author = required(author, "a claim's author")?;
        let event = Event {
            date: today.into(),
            what: format!("Drafted by {author}"),
            notes: String::new(),
            state: ClaimState::Draft,
            version: 1,
            statement: required(statement, "a claim's statement")?,
            evidence: distinct(evidence),
        };
        Ok(Self { author, history: vec![event] })
    }

    pub fn now(&self) -> &Event {
        self.history.last().expect("a claim starts with its draft")
    }

    /// Only what no one else has been asked to rely on can vanish.
    pub fn can_be_deleted(&self) -> bool {
        self.history.iter().all(|event| event.state == ClaimState::Draft)
    }

    pub fn is_published(&self) -> bool {
        self.now().state == ClaimState::Published
    }

    pub fn is_retracted(&self) -> bool {
        self.now().state == ClaimState::Retracted
    }

    pub fn take(&mut self, step: Step, today: &str) -> Result<(), String> {
        use ClaimState::*;
        let now = self.now();
        let next = |state, what: &str| Event {
            date: today.into(),
            what: what.into(),
            notes: String::new(),
            state,
            ..now.clone()
        };
        let event = match (step, now.state) {
            (_, Retracted) => return Err("a retracted claim stays as it is".into()),
            (Step::Edit { statement, evidence }, _) => {
                let (statement, evidence) =
                    (required(&statement, "a claim's statement")?, distinct(evidence));
                if (&statement, &evidence) == (&now.statement, &now.evidence) {
                    return Ok(());
                }
                if evidence.is_empty() && now.state != Draft {
                    return Err("a claim that is past its draft needs evidence".into());
                }
                Event { statement, ..self.changed(evidence, "Edited", today) }
            }
            (Step::Submit, Draft) if now.evidence.is_empty() => {
                return Err("a claim needs a report as evidence before it is reviewed".into());
            }
            (Step::Submit, Draft) => next(InReview, "Sent for review"),
            (Step::Submit, _) => return Err("only a draft can be sent for review".into()),
            (Step::Review(review), InReview) => {
                let reviewer = self.checked_reviewer(&review)?;
                let event = match review.accepts {
                    true => next(Reviewed, &format!("Accepted by {reviewer}")),
                    false => next(Draft, &format!("Changes asked for by {reviewer}")),
                };
                let notes = required(&review.notes, "a review's notes")?;
                Event { date: review.date.unwrap_or(today.into()), notes, ..event }
            }
            (Step::Review(_), _) => return Err("this claim is not in review".into()),
            (Step::Publish, Reviewed) => next(Published, "Published"),
            (Step::Publish, Published) => return Err("this claim is published already".into()),
            (Step::Publish, _) => return Err("only a reviewed claim can be published".into()),
            (Step::Retract { reason }, _) => {
                Event { notes: required(&reason, "a retraction's reason")?, ..next(Retracted, "Retracted") }
            }
        };
        self.history.push(event);
        Ok(())
    }

    /// Hears that a report has changed, or that `by` replaces it. Returns whether that matters here.
    pub fn evidence_changed(&mut self, report: ReportId, by: Option<ReportId>, today: &str) -> bool {
        let now = self.now();
        if now.state == ClaimState::Retracted || !now.evidence.contains(&report) {
            return false;
        }
        let what = match by {
            Some(by) => format!("Report {report} was replaced by report {by}"),
            None => format!("The passages behind report {report} changed"),
        };
        let evidence = now.evidence.iter().map(|&id| by.filter(|_| id == report).unwrap_or(id)).collect();
        self.history.push(self.changed(distinct(evidence), &what, today));
        true
    }

    /// A new version, which no review covers.
    fn changed(&self, evidence: Vec<ReportId>, what: &str, today: &str) -> Event {
        let Event { state, version, statement, .. } = self.now().clone();
        let state = if state == ClaimState::Draft { state } else { ClaimState::InReview };
        let (date, what) = (today.into(), what.into());
        Event { date, what, notes: String::new(), state, version: version + 1, statement, evidence }
    }

    fn checked_reviewer(&self, review: &Review) -> Result<String, String> {
        let reviewer = required(&review.reviewer, "the reviewer's name")?;
        // `Lovelace, Ada` is `ada  lovelace`.
        let words = |name: &str| {
            let mut words: Vec<_> =
                name.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
            words.sort();
            words.concat()
        };
        let version = self.now().version;
        if words(&reviewer).is_empty() || words(&reviewer) == words(&self.author) {
            Err("a claim is reviewed by a named person other than its author".into())
        } else if review.version != version {
            Err(format!(
                "that review is of version {}, and the claim is at version {version}",
                review.version
            ))
        } else {
            Ok(reviewer)
        }
    }
}

fn required(text: &str, what: &str) -> Result<String, String> {
    match text.trim().chars().count() {
        0 => Err(format!("{what} cannot be empty")),
        1..=MOST_CHARACTERS => Ok(text.trim().into()),
        _ => Err(format!("{what} can have {MOST_CHARACTERS} characters at most")),
    }
}

fn distinct(mut ids: Vec<ReportId>) -> Vec<ReportId> {
    ids.sort_unstable();
    ids.dedup();
    ids
}

#[cfg(test)]
mod tests {
    use super::ClaimState::*;
    use super::*;

    #[test]
    fn whatever_is_tried_a_published_version_was_accepted_by_someone_else() {
        let (mut rng, mut published) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..2_000 {
            let mut claim = Claim::new("Ada Lovelace", "It holds.", vec![1], "2030-01-01").unwrap();
            for _ in 0..20 {
                let before = claim.clone();
                let review = Review {
                    reviewer: rng.choice(["Grace", "Grace", " lovelace,  ADA", "?"]).unwrap().into(),
                    date: None,
                    accepts: rng.u8(..4) > 0,
                    notes: rng.choice(["Checked.", "Checked.", " "]).unwrap().into(),
                    version: claim.now().version - u32::from(rng.u8(..4) == 0),
                };
                let step = match rng.u8(..40) {
                    0 => Step::Retract { reason: rng.choice(["Wrong.", ""]).unwrap().into() },
                    1..4 => Step::Edit { statement: "It holds.".into(), evidence: vec![1; rng.usize(..3)] },
                    4..7 => {
                        claim.evidence_changed(1, rng.bool().then_some(2), "2030-01-02");
                        continue;
                    }
                    7..14 => Step::Submit,
                    14..30 => Step::Review(review),
                    _ => Step::Publish,
                };
                let is_refused = claim.take(step, "2030-01-02").is_err();
                assert!(claim.history.starts_with(&before.history) && (!is_refused || claim == before));
                assert!(before.now().state != Retracted || is_refused);
            }
            let is_published = |event: &Event| {
                let same = |own: &&Event| (own.version, &own.evidence) == (event.version, &event.evidence);
                claim.history.iter().filter(same).any(|own| own.state == Published)
            };
            assert_eq!(claim.public().is_some(), claim.history.iter().any(is_published));
            if let Some(public) = claim.public() {
                assert!(public.history.iter().all(|own| is_published(own) && own.notes != "Checked."));
                assert_eq!(public.is_corrected(), claim.is_corrected());
                for state in [Published, Retracted] {
                    assert_eq!(public.now().state == state, claim.now().state == state);
                }
            }
            for pair in claim.history.windows(2) {
                let (before, after) = (&pair[0], &pair[1]);
                assert!(after.version > before.version || after.evidence == before.evidence);
                match after.state {
                    Published => assert!(before.state == Reviewed && before.version == after.version),
                    Reviewed => assert_eq!((&*after.what, &*after.notes), ("Accepted by Grace", "Checked.")),
                    Retracted => assert_eq!(after.notes, "Wrong."),
                    InReview => assert!(!after.evidence.is_empty()),
                    Draft => {}
                }
                published += usize::from(after.state == Published);
            }
        }
        assert!(published > 200);
    }
}
