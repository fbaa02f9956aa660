//! Tells the book, chapter and version from a file's name, a heading, or the citation that begins a line.

use crate::label::is_key;
use crate::reference::{book, book_in_full};
use crate::{Reference, pattern};
use routescope_shared::api::Labels;

const VERSION_NAME: &str = r"(?:[A-Z0-9]\w* ){1,5}(?:Version|Bible|Translation|Message)";
const VERSION_CODE: &str = "[A-Z][A-Z0-9]{1,7}";

/// What is known of where a text lies.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Place<'a> {
    /// Of the Bible, or else as the text names it.
    pub book: Option<&'a str>,
    pub chapter: Option<u16>,
    pub opening_verse: Option<u16>,
    pub version: Option<&'a str>,
}

impl From<Reference> for Place<'_> {
    fn from(Reference { book, chapter, verses }: Reference) -> Self {
        Self {
            book: Some(book),
            chapter: Some(chapter),
            opening_verse: verses.map(|range| range.0),
            version: None,
        }
    }
}

impl<'a> Place<'a> {
    /// From a `ref` label, or else from a file's name such as `Psalm 23 (MSG)`.
    pub fn of_document(name: &'a str, labels: &Labels) -> Self {
        let named = Self::default()
            .after_heading(name.rsplit('/').next().unwrap_or_default(), true)
            .unwrap_or_default();
        let given = labels
            .iter()
            .find(|(key, _)| is_key(key, "ref"))
            .and_then(|(_, typed)| typed.parse::<Reference>().ok());
        given.map_or(named, |reference| Self { version: named.version, ..reference.into() })
    }

    pub fn reference(&self) -> Option<Reference> {
        Some(Reference { book: book_in_full(self.book?)?, chapter: self.chapter?, verses: None })
    }

    /// The place that a line leads to, if it is a heading. A book's name is also a word that can end a
    /// wrapped verse, so it has to stand apart.
    pub fn after_heading(self, line: &'a str, apart: bool) -> Option<Self> {
        let line = Some(line.trim_matches(|c: char| c.is_whitespace() || "#*".contains(c)))
            .filter(|line| line.len() < 90)?;
        let (title, named) = split_version(line);
        let version = named.or(self.version);
        if let Some(chapter) = pattern!(r"(?i)^chapter\s+([0-9]+)\.?$").captures(line) {
            Some(Self { chapter: chapter[1].parse().ok(), opening_verse: None, ..self })
        } else if title.ends_with(|c: char| c.is_ascii_digit())
            && let Ok(reference) = title.parse::<Reference>()
        {
            Some(Self { version, ..reference.into() })
        } else if title.is_empty() && named.is_some() {
            Some(Self { version, ..self })
        } else {
            let in_line = book_in_title(line).map(|book| (book, self.version));
            let (book, version) =
                in_line.or_else(|| Some((book_in_title(title)?, version))).filter(|_| apart)?;
            Some(Self { book: Some(book), version, ..Self::default() })
        }
    }

    /// The place that a citation leads to, if that is another. `name` is the book as this chapter's lines cite it.
    pub fn after_citation(self, cited: &Citation<'a>, name: Option<&str>) -> Option<Self> {
        let book = match cited.name {
            Some(typed) if Some(typed) != name => Some(book(typed).map_or(typed, |book| book.0)),
            // Chapters that start again are of a book whose heading was not understood.
            None if self.chapter > Some(cited.chapter) => None,
            _ => self.book,
        };
        let moved = (book, Some(cited.chapter)) != (self.book, self.chapter);
        moved.then_some(Self { book, chapter: Some(cited.chapter), opening_verse: None, ..self })
    }
}

/// `Psalm 23 (MSG)` as its title and any version. Of a name and its code, the code is taken.
fn split_version(line: &str) -> (&str, Option<&str>) {
    let shape = pattern!(format!(
        r"^(.*?)[\s,–—-]*(?:\(({VERSION_CODE}|{VERSION_NAME})\)|\b({VERSION_NAME})(?: \(({VERSION_CODE})\))?|\s({VERSION_CODE}))$"
    ));
    // Most lines are ruled out by their end, which is far quicker.
    let may_match = pattern!(r"(?:\)|[A-Z][A-Z0-9]+|Version|Bible|Translation|Message)$").is_match(line);
    let Some(parts) = may_match.then(|| shape.captures(line)).flatten() else { return (line, None) };
    let part = |group| parts.get(group).map(|part| part.as_str());
    (part(1).unwrap_or(line), [4, 2, 3, 5].into_iter().find_map(part))
}

/// `Genesis`, or a title such as `The First Epistle of Paul to the Corinthians`.
fn book_in_title(title: &str) -> Option<&'static str> {
    let title = title.to_lowercase();
    if !pattern!(r"^(?:[1-3] ?)?[a-z][a-z ,:.]*$").is_match(&title) {
        return None;
    }
    let words: Vec<&str> =
        title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_title = words[0] == "the" && words.iter().any(|word| ["book", "gospel", "epistle"].contains(word));
    let ordinal = words.iter().find(|word| ["first", "second", "third"].contains(word)).unwrap_or(&"");
    let named = |word: &&str| book_in_full(&format!("{ordinal} {word}")).or_else(|| book_in_full(word));
    let rest = title.trim_start_matches("the ");
    let whole = (words.len() <= 4).then(|| book_in_full(rest)).flatten();
    whole.or_else(|| is_title.then(|| words.iter().find_map(named)).flatten())
}

pub struct Citation<'a> {
    /// Of the book, as typed.
    pub name: Option<&'a str>,
    chapter: u16,
    /// Of the numbers, in the line.
    pub end: usize,
}

/// The `Genesis 1:1` or `1:1` that begins a verse's line.
pub fn citation(line: &str) -> Option<Citation<'_>> {
    let shape = pattern!(
        r"(?x)^[^\S\n]* ( (?:[1-3]\p{Zs}?)? \p{L}+ (?:\p{Zs}of|\p{Zs}\p{Lu}\p{L}*){0,3} \.? )? [^\S\n]*
          ([0-9]{1,3}) : [0-9]{1,3} (?:[–-][0-9]+)? [.:)]?"
    );
    let parts = shape.captures(&line[..line.floor_char_boundary(60)])?;
    let name = parts.get(1).map(|name| name.as_str());
    // Otherwise it is the last word of a wrapped verse, and the next verse follows on its line.
    let is_name =
        |name: &str| !name.ends_with('.') && !name.starts_with(char::is_lowercase) || book(name).is_ok();
    name.is_none_or(is_name).then_some(Citation {
        name,
        chapter: parts[2].parse().ok()?,
        end: parts[0].len(),
    })
}
