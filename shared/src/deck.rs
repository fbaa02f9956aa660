//! Decks of slides, each of which shows a live view.

use crate::view::View;
use serde::{Deserialize, Serialize};

pub type DeckId = i64;
/// Within a deck.
pub type SlideId = u32;

const MOST_SLIDES: usize = 200;
const MOST_CHARACTERS: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deck {
    pub title: String,
    pub slides: Vec<Slide>,
    /// No id is used twice, so that an edit cannot land on another slide.
    last_id: SlideId,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slide {
    pub id: SlideId,
    pub title: String,
    /// Lines under the title.
    pub text: String,
    /// For the speaker.
    pub notes: String,
    pub view: Option<View>,
}

/// Each names its slide by id, so that several people can edit one deck.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum DeckEdit {
    Rename(String),
    /// At the end, under a new id.
    Add(Slide),
    Write(SlideId, Field, String),
    /// To this place, from 0.
    Move(SlideId, usize),
    Remove(SlideId),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Field {
    Title,
    Text,
    Notes,
}

/// Why a view is not for the public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Mark {
    OwnText,
    /// A verdict or a claim that is not published.
    Draft,
    Deleted,
}

/// `api/decks/{id}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DeckView {
    pub id: DeckId,
    pub title: String,
    pub slides: Vec<(Slide, Vec<Mark>)>,
}

impl Mark {
    pub fn label(self) -> &'static str {
        match self {
            Self::OwnText => "The lab’s own text",
            Self::Draft => "Draft: not a published claim",
            Self::Deleted => "Deleted from the lab",
        }
    }
}

impl Deck {
    pub fn new(title: &str) -> Result<Self, String> {
        let mut deck = Self::default();
        deck.edit(DeckEdit::Rename(title.into())).map(|()| deck)
    }

    /// A refused edit changes nothing.
    pub fn edit(&mut self, edit: DeckEdit) -> Result<(), String> {
        let place = |id| self.slides.iter().position(|own| own.id == id).ok_or("that slide has been removed");
        match edit {
            DeckEdit::Rename(title) if title.trim().is_empty() => return Err("a deck needs a title".into()),
            DeckEdit::Rename(title) => self.title = checked(&title)?,
            DeckEdit::Add(_) if self.slides.len() >= MOST_SLIDES => {
                return Err(format!("a deck has {MOST_SLIDES} slides at most"));
            }
            DeckEdit::Add(Slide { title, text, notes, view, .. }) => {
                if let Some(view) = &view {
                    checked(&view.to_string())?;
                    view.can_be_embedded().ok_or("that page cannot be a slide")?;
                }
                let (title, text, notes) = (checked(&title)?, checked(&text)?, checked(&notes)?);
                self.last_id += 1;
                self.slides.push(Slide { id: self.last_id, title, text, notes, view });
            }
            DeckEdit::Write(id, field, text) => {
                let place = place(id)?;
                *self.slides[place].field(field) = checked(&text)?;
            }
            DeckEdit::Move(id, to) => {
                let slide = self.slides.remove(place(id)?);
                self.slides.insert(to.min(self.slides.len()), slide);
            }
            DeckEdit::Remove(id) => _ = self.slides.remove(place(id)?),
        }
        Ok(())
    }
}

impl Slide {
    pub fn field(&mut self, field: Field) -> &mut String {
        match field {
            Field::Title => &mut self.title,
            Field::Text => &mut self.text,
            Field::Notes => &mut self.notes,
        }
    }
}

fn checked(text: &str) -> Result<String, String> {
    if text.chars().count() > MOST_CHARACTERS {
        return Err(format!("each text of a deck has {MOST_CHARACTERS} characters at most"));
    }
    crate::story::refuse_tokens(text).map(|()| text.trim().into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edits_reach_their_own_slide_or_change_nothing() {
        let (mut rng, mut deck) = (fastrand::Rng::with_seed(1), Deck::new("Talk").unwrap());
        let mut removed = Vec::new();
        for _ in 0..2_000 {
            let (before, id) = (deck.clone(), deck.last_id.saturating_sub(rng.u32(..6)));
            let edit = match rng.u8(..5) {
                0 => DeckEdit::Add(Slide::default()),
                1 => DeckEdit::Write(id, Field::Title, id.to_string()),
                2 => DeckEdit::Write(id, Field::Notes, "http://lab/#token=0123".into()),
                3 => DeckEdit::Move(id, rng.usize(..9)),
                _ => DeckEdit::Remove(id),
            };
            match (deck.edit(edit.clone()), edit) {
                (Err(_), _) => assert_eq!(deck, before),
                (_, DeckEdit::Remove(id)) => removed.push(id),
                (_, DeckEdit::Move(id, to)) => assert_eq!(deck.slides[to.min(deck.slides.len() - 1)].id, id),
                _ => {}
            }
            assert_eq!(deck.slides.len() + removed.len(), deck.last_id as usize);
            for slide in &deck.slides {
                assert!(!removed.contains(&slide.id) && slide.notes.is_empty());
                assert!(slide.title.is_empty() || slide.title == slide.id.to_string());
            }
        }
    }
}
