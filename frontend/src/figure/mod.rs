//! Figures on the page: painted, pointed at and saved.

mod canvas;
mod chart;
mod export;
mod film;
mod grid;
mod rows;

pub use chart::{Chart, Magnified};
pub use film::save_gif;
pub use grid::Grid;
pub use routescope_shared::figure::*;
pub use routescope_shared::table::{Cell, Table};
pub use rows::{RowChart, Rows};
