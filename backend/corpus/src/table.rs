//! CSV and TSV: a row for each passage, with one column of text and any others as labels.

use crate::intake::{Intake, Unit};
use crate::label::typed_value;
use anyhow::{Context, Result, bail, ensure};
use csv::{ReaderBuilder, StringRecord};
use regex::Regex;
use serde_json::{Map, Value};
use std::collections::HashSet;

/// The header is among this many first rows.
const OPENING_ROWS: usize = 20;
/// Taken for the text if no column is named `text` and only one has such a name.
const OTHER_TEXT_NAMES: [&str; 5] = ["passage", "content", "body", "sentence", "paragraph"];

struct Header {
    delimiter: u8,
    /// How many rows stand above it.
    row: usize,
    /// In lower case.
    names: Vec<String>,
    /// Typed by hand, with a space after each delimiter.
    spaced: bool,
}

impl Header {
    /// The row that names the text column, or else the first of the widest, split by the best delimiter.
    fn find(text: &str, wanted: &str) -> Option<Self> {
        let candidate = |delimiter| {
            let rows = rows(text, delimiter, true).take(OPENING_ROWS).map_while(Result::ok).enumerate();
            let headers = rows.map(|(row, cells)| {
                let mut names: Vec<_> = cells.iter().map(column_name).collect();
                names.truncate(width(&cells));
                Self { delimiter, row, names, spaced: cells.get(1).is_some_and(|cell| cell.starts_with(' ')) }
            });
            headers.min_by_key(|header| {
                (!header.has(wanted), header.row > 0 && !header.is_plausible(), header.names.len() < 2)
            })
        };
        // A tab wins a tie, so that a single column is not split at its commas.
        let headers = b",;\t".iter().copied().filter_map(candidate);
        headers.max_by_key(|header| (header.has(wanted), header.is_plausible(), header.names.len()))
    }

    fn has(&self, name: &str) -> bool {
        self.names.iter().any(|own| own == name)
    }

    fn is_plausible(&self) -> bool {
        self.names.iter().all(|name| {
            name.split(' ').count() <= 4 && !name.contains([',', ';', '\t']) && !name.ends_with('.')
        })
    }

    fn text_column(&self, wanted: Option<&str>) -> Result<usize> {
        let names = &self.names;
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            bail!("two columns are named {name:?}");
        }
        let named = |wanted: &[&str]| {
            (0..names.len()).filter(|&at| wanted.contains(&&*names[at])).collect::<Vec<_>>()
        };
        match (wanted, &*named(&[wanted.unwrap_or("text")]), &*named(&OTHER_TEXT_NAMES)) {
            (_, &[column], _) | (None, _, &[column]) => Ok(column),
            (Some(wanted), ..) => bail!("there is no {wanted:?} among the columns {names:?}"),
            _ => bail!(
                "it is unclear which of the columns {names:?} holds the text; name it with --text-column"
            ),
        }
    }

    /// A row's filled cells, but for its text.
    fn labels(&self, cells: &StringRecord, text_column: usize) -> Map<String, Value> {
        let columns = self.names.iter().zip(cells).enumerate().filter(|(column, _)| *column != text_column);
        let labels = columns.map(|(column, (name, cell))| {
            (if name.is_empty() { format!("column {}", column + 1) } else { name.clone() }, typed_value(cell))
        });
        labels.filter(|(_, value)| !value.is_null()).collect()
    }
}

/// Whether a paste, or a file without a telling ending, begins with a header that names the text.
pub fn is_table(opening: &str, text_column: Option<&str>) -> bool {
    let wanted = column_name(text_column.unwrap_or("text"));
    Header::find(opening, &wanted).is_some_and(|header| {
        let is_evident = header.row == 0 && header.names.len() > 1 && !header.spaced && header.is_plausible();
        header.has(&wanted) && (text_column.is_some() || is_evident)
    })
}

pub fn read(text: &str, intake: &mut Intake) -> Result<()> {
    let wanted = intake.options.text_column.as_deref().map(column_name);
    let header = Header::find(text, wanted.as_deref().unwrap_or("text")).context("it holds no passages")?;
    let text_column = header.text_column(wanted.as_deref())?;
    let delimiter = char::from(header.delimiter);
    let mut text = format!("{text}\n");
    if header.spaced {
        let field = Regex::new(&format!(r#"(?m)(^|{delimiter}) *("(?:[^"]|"")*")?"#))?;
        text = field.replace_all(&text, "$1$2").into();
    }
    // The csv crate drops stray quotation marks without a word. Plain TSV has no quoting, so there they are text.
    let stray_quote = stray_quote_line(&text, delimiter)?;
    if let Some(line) = stray_quote.filter(|_| delimiter != '\t') {
        bail!("line {line} has a cell that opens with a quotation mark and does not end with one");
    }

    for (index, cells) in rows(&text, header.delimiter, stray_quote.is_none()).enumerate() {
        let cells = cells?;
        let row = || cells.iter().collect::<Vec<_>>().join(&delimiter.to_string());
        let line = || line_at(&text, cells.position().map_or(0, |position| position.byte() as usize));
        let words = cells.get(text_column).unwrap_or_default();
        if index < header.row {
            intake.changes.note("Left out rows above the header", &row(), "");
        } else if cells.iter().map(column_name).take(width(&cells)).eq(header.names.iter().cloned()) {
            continue;
        } else if words.trim().is_empty() {
            intake.changes.note("Left out rows without text", &row(), "");
        } else {
            let (found, named) = (width(&cells), header.names.len());
            ensure!(
                found <= named,
                "line {} has {found} cells and the header has {named}; a cell that contains {delimiter:?} needs quotation marks",
                line()
            );
            let labels = header.labels(&cells, text_column);
            intake.add(words, labels, Unit::Record).with_context(|| format!("line {}", line()))?;
        }
    }
    ensure!(!intake.passages.is_empty(), "no row has text in the column {:?}", header.names[text_column]);
    Ok(())
}

/// The rows that are not empty.
fn rows(text: &str, delimiter: u8, quoting: bool) -> impl Iterator<Item = csv::Result<StringRecord>> {
    let mut reader = ReaderBuilder::new();
    reader.delimiter(delimiter).quoting(quoting).has_headers(false).flexible(true);
    reader
        .from_reader(text.as_bytes())
        .into_records()
        .filter(|row| !row.as_ref().is_ok_and(|cells| width(cells) == 0))
}

/// The number of cells up to the last that is filled.
fn width(cells: &StringRecord) -> usize {
    cells.len() - cells.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

fn column_name(cell: &str) -> String {
    cell.trim().trim_matches('"').trim().to_lowercase()
}

fn stray_quote_line(text: &str, delimiter: char) -> Result<Option<usize>> {
    let cells = Regex::new(&format!(
        r#"\A(?:(?:"(?:[^"]|"")*" *|[^"{delimiter}\n][^{delimiter}\n]*|)[{delimiter}\n])*"#
    ))?;
    Ok(cells.find(text).filter(|sound| sound.end() < text.len()).map(|sound| line_at(text, sound.end())))
}

/// The line of the first thing at or after a byte.
fn line_at(text: &str, byte: usize) -> usize {
    text[..text.len() - text[byte..].trim_start_matches('\n').len()].matches('\n').count() + 1
}
