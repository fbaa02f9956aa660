//! The King James Version (public domain), from the `bible-lib` package.

use crate::scripture::{self, join};
use crate::{Passage, Reference, labels};
use anyhow::{Result, ensure};
use routescope_shared::format::counted;
use routescope_shared::relay::Layout;
use std::ops::RangeInclusive;
use std::sync::LazyLock;

pub(crate) const NAME: &str = "King James Version";

/// A verse a line: `Psalms 23:2 He maketh me to lie down…`.
const TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/kjv.txt"));

/// Numbered verses, without the brackets that mark the translators' supplied words and the words of Jesus.
pub fn verses(book: &str, chapter: u32, numbers: RangeInclusive<u32>) -> Vec<(u32, String)> {
    let prefix = format!("{book} {chapter}:");
    let verse = |line: &str| {
        let (number, words) = line.strip_prefix(&prefix)?.split_once(' ')?;
        Some((number.parse().ok()?, words.trim().replace(['[', ']', '‹', '›'], "")))
    };
    let mut verses: Vec<_> =
        TEXT.lines().filter_map(verse).filter(|(number, _)| numbers.contains(number)).collect();
    // The file has Genesis 1:17 twice.
    verses.dedup();
    verses
}

/// One verse a line, without numbers.
pub fn passage(reference: &Reference) -> Result<Passage> {
    let (first, last) = verse_range(reference)?;
    let numbered = verses(reference.book, reference.chapter.into(), first.into()..=last.into());
    let numbered = numbered.into_iter().map(|(number, words)| ((number as u16, number as u16), words));
    let (text, verses) = join(numbered, Layout::Verse);
    let mut labels = scripture::reference_labels(&reference.covering(&verses), Some("KJV"));
    labels.extend(labels! { "layout": Layout::Verse.name(), "religious": true, "source": NAME });
    Passage::with_verses(&text, &verses, labels)
}

/// The first and last verse of a reference, which must exist.
pub(crate) fn verse_range(&Reference { book, chapter, verses: range }: &Reference) -> Result<(u16, u16)> {
    let count = verses(book, chapter.into(), 1..=u32::MAX).len() as u16;
    let (first, last) = range.unwrap_or((1, count));
    ensure!(last <= count, "{book} {chapter} has {}", counted(count.into(), "verse"));
    Ok((first, last))
}

/// Each book's name and number of chapters.
pub(crate) fn books() -> &'static [(&'static str, u16)] {
    static BOOKS: LazyLock<Vec<(&str, u16)>> = LazyLock::new(|| {
        let mut chapters: Vec<_> =
            TEXT.lines().filter_map(|line| line.split_once(':')?.0.rsplit_once(' ')).collect();
        chapters.dedup();
        chapters.chunk_by(|a, b| a.0 == b.0).map(|book| (book[0].0, book.len() as u16)).collect()
    });
    &BOOKS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_gives_its_verses_a_line_each() {
        let psalm = passage(&"Psalm 23".parse().unwrap()).unwrap();
        assert_eq!(
            (psalm.title(), psalm.label("ref").unwrap()),
            ("Psalms 23:1–6 (KJV)".into(), "Psalms 23:1–6".into())
        );
        let words = psalm
            .verses()
            .into_iter()
            .map(|verse| routescope_shared::text::spelling(&psalm.text, verse.span));
        assert!(words.eq(psalm.text.lines()) && !psalm.text.contains(char::is_numeric));
        assert!(passage(&"Mark 4:39".parse().unwrap()).unwrap().text.contains("sea, Peace, be still. And"));
        assert_eq!(passage(&"Ps 23:5-7".parse().unwrap()).unwrap_err().to_string(), "Psalms 23 has 6 verses");
        assert_eq!(passage(&"Gen 1".parse().unwrap()).unwrap().verses().len(), 31);
        assert_eq!(books().len(), 66);
    }

    #[test]
    fn verses_are_whole_past_their_colons() {
        let verses = super::verses("Genesis", 1, 3..=4);
        assert_eq!(verses.iter().map(|verse| verse.0).collect::<Vec<_>>(), [3, 4]);
        assert!(verses[0].1.contains(": ") && verses[0].1.ends_with("light."));
        assert!(verses[1].1.contains("that it was good"));
    }
}
