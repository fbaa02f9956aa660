//! Tables of numbers, as pages show them and as they are saved.

use crate::format::{grouped, percent, significant};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cell {
    Text(String),
    Count(u64),
    /// `None` is left empty.
    Number(Option<f64>),
    /// Shown as a percentage, and saved as it is.
    Share(Option<f64>),
}

/// The cells of a column are of one kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

/// A row of cells, from values of any types that convert to one.
#[macro_export]
macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$($crate::table::Cell::from($value)),*] };
}

impl Cell {
    pub fn numbers(values: impl IntoIterator<Item = f32>) -> Vec<Self> {
        values.into_iter().map(|value| Self::Number(Some(value.into()))).collect()
    }

    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Text(_) => None,
            Self::Count(count) => Some(count as f64),
            Self::Number(number) | Self::Share(number) => number,
        }
    }

    fn csv_field(&self) -> String {
        match (self, self.number()) {
            // A spreadsheet would run such a text as a formula.
            (Self::Text(text), _) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
                format!("'{text}")
            }
            (Self::Text(text), _) => text.clone(),
            (Self::Count(count), _) => count.to_string(),
            // A widened f32 gets no digits that it never had.
            (_, Some(number)) if f64::from(number as f32) == number => (number as f32).to_string(),
            (_, number) => number.map_or_default(|number| number.to_string()),
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Text(text) => text.clone(),
            Self::Count(count) => grouped(*count),
            Self::Number(Some(number)) => significant(*number, 3),
            Self::Share(Some(share)) if *share != 0.0 && share.abs() < 0.01 => {
                format!("{}%", significant(share * 100.0, 2))
            }
            Self::Share(Some(share)) => percent(*share).replace('-', "−"),
            Self::Number(None) | Self::Share(None) => "–".into(),
        })
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count as u64)
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        Some(number).into()
    }
}

impl From<Option<f64>> for Cell {
    fn from(number: Option<f64>) -> Self {
        Self::Number(number.filter(|number| number.is_finite()))
    }
}

impl Table {
    pub fn new(
        columns: impl IntoIterator<Item: Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), rows: rows.into_iter().collect() }
    }

    pub fn is_text(&self, column: usize) -> bool {
        self.rows.first().is_none_or(|row| matches!(row[column], Cell::Text(_)))
    }

    pub fn csv(&self) -> Vec<u8> {
        // The byte-order mark tells Excel that the text is UTF-8.
        let mut writer = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
        let header: Vec<Cell> = self.columns.iter().cloned().map(Cell::Text).collect();
        for row in [&header].into_iter().chain(&self.rows) {
            writer.write_record(row.iter().map(Cell::csv_field)).expect("every row has every column");
        }
        writer.into_inner().expect("memory takes any write")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_table_keeps_every_digit_and_runs_no_formula() {
        let row = row![" =1+1", "a,\"b\"", 16_777_217usize, f64::from(0.1f32), -1.0 / 3.0, f64::NAN];
        let saved = String::from_utf8(Table::new(["@a", "b", "c", "d", "e", "f"], [row]).csv()).unwrap();
        assert_eq!(
            saved,
            "\u{feff}'@a,b,c,d,e,f\n' =1+1,\"a,\"\"b\"\"\",16777217,0.1,-0.3333333333333333,\n"
        );
    }
}
