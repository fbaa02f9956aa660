//! Stored decks.

use crate::store::{Lab, json_column, to_json};
use anyhow::{Context, Error, Result, ensure};
use routescope_shared::deck::{Deck, DeckEdit, DeckId, DeckView, Slide};

impl Lab {
    /// The ids and titles, newest first.
    pub fn decks(&self) -> Result<Vec<(DeckId, String)>> {
        if let Some(choice) = &self.choice {
            return Ok(choice.decks.iter().map(|deck| (deck.id, deck.title.clone())).collect());
        }
        self.select("SELECT id, body ->> 'title' FROM decks ORDER BY id DESC", [], |row| row.try_into())
    }

    pub fn deck(&self, id: DeckId) -> Result<DeckView> {
        if let Some(deck) = self.choice.iter().flat_map(|choice| &choice.decks).find(|deck| deck.id == id) {
            return Ok(deck.clone());
        }
        let (Deck { title, slides, .. }, judge) = (self.stored_deck(id)?, self.judge()?);
        let marked = |slide: Slide| {
            let marks = slide.view.as_ref().map(|view| judge.marks(view)).transpose()?;
            Ok((slide, marks.unwrap_or_default()))
        };
        Ok(DeckView { id, title, slides: slides.into_iter().map(marked).collect::<Result<_>>()? })
    }

    pub fn add_deck(&self, title: &str, slides: impl IntoIterator<Item = Slide>) -> Result<DeckId> {
        let mut deck = Deck::new(title).map_err(Error::msg)?;
        slides.into_iter().try_for_each(|slide| deck.edit(DeckEdit::Add(slide))).map_err(Error::msg)?;
        let transaction = self.begin()?;
        let id = self.db.prepare("INSERT INTO decks (body) VALUES (?)")?.insert([to_json(&deck)])?;
        transaction.commit()?;
        Ok(id)
    }

    pub fn edit_deck(&self, id: DeckId, edit: DeckEdit) -> Result<()> {
        let transaction = self.begin()?;
        let mut deck = self.stored_deck(id)?;
        deck.edit(edit).map_err(Error::msg)?;
        self.db.execute("UPDATE decks SET body = ? WHERE id = ?", (to_json(&deck), id))?;
        Ok(transaction.commit()?)
    }

    pub fn delete_deck(&self, id: DeckId) -> Result<()> {
        let transaction = self.begin()?;
        ensure!(self.db.execute("DELETE FROM decks WHERE id = ?", [id])? == 1, "this lab has no deck {id}");
        Ok(transaction.commit()?)
    }

    fn stored_deck(&self, id: DeckId) -> Result<Deck> {
        let mut found =
            self.select("SELECT body FROM decks WHERE id = ?", [id], |row| json_column(row, 0))?;
        found.pop().with_context(|| format!("this lab has no deck {id}"))
    }
}
