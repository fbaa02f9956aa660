//! Verse-numbered text. The words and their numbers stay as they are; the verses go into a label.

mod chapters;
mod numbers;
mod place;

use crate::intake::{Intake, Unit};
use crate::label::{is_key, set_label};
use crate::passage::Passage;
use crate::{Reference, gutenberg, kjv, labels};
use anyhow::{Result, ensure};
use chapters::Chapter;
use place::{Place, citation};
use routescope_shared::api::Labels;
use routescope_shared::relay::Layout;
use routescope_shared::verses::Verse;
use serde_json::{Map, Value};

pub(crate) use numbers::verse_range;

/// Text is taken for scripture only if its first verse lies within this many lines.
const OPENING_LINES: usize = 8;

/// A user's own copy of a passage, unchanged. Its verses are known if it is numbered or has a line for each.
pub fn version_of(reference: &Reference, version: &str, text: &str) -> Result<Passage> {
    ensure!(!version.trim().is_empty(), "the version needs a name");
    let text = Passage::new(text, Map::new())?.text;
    let (first, last) = kjv::verse_range(reference)?;
    // A copy from a site may come with a heading above it and a notice below.
    let chapters = chapters::split(&text, (*reference).into(), &mut Default::default());
    let words = chapters.iter().map(|chapter| chapter.text).max_by_key(|words| words.len()).unwrap_or(&text);
    let [offset, _] = numbers::span(&text, words);
    let mut verses = numbers::find(words, Some(reference.chapter), first);
    verses.iter_mut().for_each(|verse| verse.span = verse.span.map(|byte| byte + offset));
    let is_numbered = match verses[..] {
        // A lone number is more likely one of the words.
        [only] => (only.first, only.last) == (first, last),
        _ => verses.iter().any(|verse| verse.first <= last && first <= verse.last),
    };
    if !is_numbered {
        let lines: Vec<&str> = words.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let verse = |(number, line)| Verse { first: number, last: number, span: numbers::span(&text, line) };
        let one_each = lines.len() == (first..=last).len();
        verses = (first..=last).zip(lines).filter(|_| one_each).map(verse).collect();
    }
    let mut labels =
        reference_labels(&Reference { verses: Some((first, last)), ..*reference }, Some(version.trim()));
    labels.extend(labels! { "layout": Layout::of(&text).name(), "religious": true });
    Passage::with_verses(&text, &verses, labels)
}

/// Whether the text begins with numbered verses. Lists, timetables and footnotes are numbered too.
pub(crate) fn is_scripture(opening: &str, name: &str, labels: &Labels) -> bool {
    let chapters = chapters::split(opening, Place::of_document(name, labels), &mut Default::default());
    let filled = |text| str::lines(text).filter(|line| !line.trim().is_empty());
    let is_all_cited = filled(opening).take(OPENING_LINES).all(|line| citation(line).is_some());
    chapters.iter().take(OPENING_LINES).any(|chapter| {
        let verses = chapter.verses();
        let Some(first) = verses.first() else { return false };
        let above = &opening[..(numbers::span(opening, chapter.text)[0] + first.span[0]) as usize];
        let number = above.rsplit('\n').next().unwrap_or_default().trim();
        let in_sequence = verses.windows(2).take_while(|pair| pair[0].last + 1 == pair[1].first).count() + 1;
        let is_bare =
            !number.is_empty() && !number.contains(char::is_alphabetic) && !number.ends_with(['.', ')']);
        filled(above).count() <= OPENING_LINES
            && match chapter.place.reference() {
                Some(_) => is_all_cited || in_sequence >= 2,
                None if number.contains(':') => first.first == 1 && in_sequence >= 3,
                None => is_bare && in_sequence >= 3,
            }
    })
}

pub(crate) fn read(text: &str, name: &str, intake: &mut Intake) -> Result<()> {
    let given = intake.options.labels.clone();
    let place = Place::of_document(name, &given);
    let version = given.iter().find(|(key, _)| is_key(key, "version")).map(|(_, version)| version.as_str());
    // Each passage gets these in canonical form instead.
    intake.options.labels.retain(|key, value| {
        !(is_key(key, "version") || is_key(key, "ref") && value.parse::<Reference>().is_ok())
    });
    let text = gutenberg::without_boilerplate(text, &mut intake.changes);
    let mut any_verses = false;
    for chapter in chapters::split(text, place, &mut intake.changes) {
        let verses = chapter.verses();
        any_verses |= !verses.is_empty();
        let labels = chapter_labels(&chapter, &verses, version, name);
        intake.add_verses(chapter.text, &verses, labels, Unit::Document)?;
    }
    ensure!(
        any_verses,
        "it has no verse numbers such as \"1 In the beginning\" or \"Genesis 1:1 In the beginning\""
    );
    Ok(())
}

fn chapter_labels(
    chapter: &Chapter,
    verses: &[Verse],
    version: Option<&str>,
    name: &str,
) -> Map<String, Value> {
    let (place, version) = (&chapter.place, version.or(chapter.place.version));
    let work = place.book.unwrap_or(name);
    let mut labels = match place.reference().filter(|_| !verses.is_empty()) {
        Some(reference) => reference_labels(&reference.covering(verses), version),
        None => {
            let title = place.chapter.map_or(work.into(), |chapter| format!("{work} {chapter}"));
            labels! { "title": title, "work": work, "version": version.map(short_name) }
        }
    };
    set_label(&mut labels, "layout", Layout::of(chapter.text).name());
    labels
}

/// The labels that tie a passage to its place in the Bible, the same from every reader.
pub(crate) fn reference_labels(reference: &Reference, version: Option<&str>) -> Map<String, Value> {
    let version = version.map(short_name);
    let with = |version: Option<&str>| version.map_or(String::new(), |version| format!(" ({version})"));
    let long_name = version.map(|version| if version == "KJV" { kjv::NAME } else { version });
    labels! {
        "title": format!("{reference}{}", with(version)),
        "work": format!("{}{}", reference.book, with(long_name)),
        "ref": reference.to_string(),
        "version": version,
    }
}

fn short_name(version: &str) -> &str {
    if is_key(version, kjv::NAME) || is_key(version, "KJV") { "KJV" } else { version }
}

/// A text without numbers, from each verse's first and last number and its words.
pub(crate) fn join(
    numbered: impl IntoIterator<Item = ((u16, u16), String)>,
    layout: Layout,
) -> (String, Vec<Verse>) {
    let (mut text, mut verses) = (String::new(), Vec::new());
    for ((first, last), words) in numbered {
        if !text.is_empty() {
            text.push(layout.separator());
        }
        verses.push(Verse { first, last, span: [text.len() as u32, (text.len() + words.len()) as u32] });
        text += &words;
    }
    (text, verses)
}
