//! Project Gutenberg's plain-text books.

mod blocks;
mod lines;
mod mirror;

use crate::changes::Changes;
use crate::intake::{Intake, Unit};
use crate::{labels, pattern};
use anyhow::Result;
use regex::Regex;
use routescope_shared::spacing::flow;

pub(crate) use mirror::DEFAULT_MIRROR;
pub use mirror::{fetch, mirror};

fn start_marker() -> &'static Regex {
    pattern!(
        r"(?im)^[ \t]*(?:\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG([^*]{0,300})\*{3}|\*END\* ?THE SMALL PRINT).*$"
    )
}

pub(crate) fn is_book(opening: &str) -> bool {
    start_marker().is_match(opening)
}

/// The text between the header and the licence, or all of it if they are missing.
pub(crate) fn without_boilerplate<'a>(text: &'a str, changes: &mut Changes) -> &'a str {
    let (header, rest) = text.split_at(start_marker().find(text).map_or(0, |marker| marker.end()));
    let end_marker = pattern!(r"(?im-u)^[ \t]*(?:\*{3} ?)?End of (?:th(?:e|is) )?Project Gutenberg");
    let (body, footer) = rest.split_at(end_marker.find(rest).map_or(rest.len(), |marker| marker.start()));
    for boilerplate in [header, footer] {
        changes.note("Removed Project Gutenberg's header and licence", boilerplate.trim(), "");
    }
    body
}

pub(crate) fn read(text: &str, name: &str, intake: &mut Intake) -> Result<()> {
    let marker = start_marker().captures(text);
    let header = &text[..marker.as_ref().map_or(0, |marker| marker.get_match().start())];
    let field = |key: &str| {
        let mut fields = pattern!(r"(?m)^ *(Title|Author|Translator): *(\S.*(?:\n +[^\s:][^:\n]*$)*)")
            .captures_iter(header);
        fields.find(|field| &field[1] == key).map(|field| flow(&field[2]))
    };
    let work = field("Title").unwrap_or(name.into());
    let book = labels! { "work": &*work, "author": field("Author"), "translator": field("Translator") };

    let body = without_boilerplate(text, &mut intake.changes);
    let blocks = blocks::read(body, intake.options.drop_verse_numbers, &mut intake.changes);
    for run in blocks.chunk_by(|a, b| (&a.section, a.layout) == (&b.section, b.layout)) {
        let section = Some(&*run[0].section).filter(|section| !section.is_empty());
        let title = section.map_or(work.clone(), |section| format!("{work}: {section}"));
        let mut labels = labels! { "title": title, "section": section, "layout": run[0].layout.name() };
        labels.extend(book.clone());
        let text = run.iter().map(|block| &*block.text).collect::<Vec<_>>().join("\n\n");
        intake.add(&text, labels, Unit::Document)?;
    }
    Ok(())
}
