//! What the lab tells others: its story and its decks, which both hold live views.

mod decks;
mod draft;
mod markdown;
mod marks;
mod story;

pub(crate) use marks::Judge;
