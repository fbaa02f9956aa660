//! The paragraphs and stanzas of a book's body, without its headings and markup.

use super::lines::{self, indent, with_turnovers};
use crate::changes::Changes;
use crate::pattern;
use routescope_shared::relay::Layout;
use routescope_shared::spacing::flow;
use std::rc::Rc;

/// A section is named by this many of the headings above it.
const SECTION_HEADINGS: usize = 2;
const FOOTNOTES: &str = "Footnotes";
const DIVISION: &str = r"(?i-u)^\s*(?:chapter|book|canto|part|section|volume|letter|act|scene|hymn|sonnet) +(?:the +)?(?:[0-9]+|[ivxlc]+|one|first|second|third) *(?:[.:]|--|$)";

pub struct Block {
    pub text: String,
    pub layout: Layout,
    pub section: Rc<str>,
}

struct Paragraph<'a> {
    lines: Vec<&'a str>,
    layout: Option<Layout>,
    section: Rc<str>,
}

pub fn read(body: &str, drop_numbers: bool, changes: &mut Changes) -> Vec<Block> {
    let credit = pattern!(
        r"(?i)\A\s*(?:Produced by|(?:This )?E-?(?:text|book) (?:was )?(?:prepared|produced) by|Transcribed from)(?:.*\S.*\n)+"
    );
    let body = changes.strip("Removed the transcribers' credit", credit, body);
    let body =
        changes.strip("Removed illustrations", pattern!(r"\[Illustration(?:[^\[\]]|\[[^\[\]]*\])*\]"), &body);
    let italics = pattern!(r"_([^_\s](?:(?:[^_\n]|\n[ \t]*[^_\s])*[^_\s])?)_");
    let body = changes.strip("Removed the underscores that mark italics", italics, &body);

    let paragraphs = paragraphs(&body, changes);
    let count = |layout| paragraphs.iter().filter(|paragraph| paragraph.layout == Some(layout)).count();
    let usual = if count(Layout::Verse) > count(Layout::Prose) { Layout::Verse } else { Layout::Prose };
    let mut blocks = Vec::new();
    for section in paragraphs.chunk_by(|a, b| a.section == b.section) {
        for (paragraph, layout) in section.iter().zip(layouts(section, usual)) {
            let mut text = set(&paragraph.lines, layout, changes);
            if drop_numbers && &*paragraph.section != FOOTNOTES {
                text = without_numbers(&text, layout, changes);
            }
            if !text.trim().is_empty() {
                blocks.push(Block { text, layout, section: paragraph.section.clone() });
            }
        }
    }
    blocks
}

fn paragraphs<'a>(body: &'a str, changes: &mut Changes) -> Vec<Paragraph<'a>> {
    let all: Vec<&str> = body.lines().collect();
    let (mut paragraphs, mut headings, mut section) = (Vec::new(), Vec::<String>::new(), Rc::<str>::from(""));
    let mut blank_lines = usize::MAX;
    for lines in all.chunk_by(|a, b| a.trim().is_empty() == b.trim().is_empty()) {
        if lines[0].trim().is_empty() {
            blank_lines = lines.len();
            continue;
        }
        let (text, layout) = (lines.join("\n"), lines::layout(lines));
        let under_contents =
            headings.last().is_some_and(|last| pattern!(r"(?i)^(?:table of )?contents\.?$").is_match(last));
        let lists_chapters = lines.len() > 3 && lines.iter().all(|line| pattern!(DIVISION).is_match(line));
        // A title under a heading stands out as if it had more space above it.
        let set_off = if headings.is_empty() { blank_lines } else { blank_lines.max(2) };
        if !text.contains(char::is_alphanumeric) {
            changes.note("Removed ornaments", text.trim(), "");
        } else if lists_chapters || under_contents && lines.len() > 1 && layout != Some(Layout::Prose) {
            changes.note("Removed the table of contents", text.trim(), "");
            headings.clear();
        } else if is_heading(lines, text.trim(), set_off) {
            changes.note("Removed headings", text.trim(), "");
            // A stanza's numeral does not begin a section.
            if !pattern!(r"^[IVXLC]+\.?$").is_match(text.trim()) {
                headings.push(flow(&text));
            }
        } else {
            if !headings.is_empty() {
                let nearest = headings[headings.len().saturating_sub(SECTION_HEADINGS)..].iter();
                section = nearest
                    .map(|heading| heading.trim_end_matches('.'))
                    .collect::<Vec<_>>()
                    .join(". ")
                    .into();
                headings.clear();
            }
            let is_note = pattern!(r"^\s*\[(?:Footnote|[0-9]+\] )").is_match(&text);
            let (section, layout) =
                if is_note { (FOOTNOTES.into(), Some(Layout::Prose)) } else { (section.clone(), layout) };
            paragraphs.push(Paragraph { lines: lines.into(), layout, section });
        }
    }
    paragraphs
}

fn is_heading(lines: &[&str], text: &str, blank_lines: usize) -> bool {
    // Speech and the lead-in to a quotation are short too.
    let is_sentence = text.starts_with(['"', '“', '\'', '‘']) || text.ends_with([',', ';', '"', '”']);
    if lines.len() > 3 || text.len() > 160 || is_sentence || !text.contains(char::is_uppercase) {
        return false;
    }
    let in_capitals = !text.contains(char::is_lowercase) && (blank_lines >= 2 || !text.ends_with(['!', '?']));
    let long_words_are_capitalised =
        text.split_whitespace().all(|word| word.len() <= 4 || !word.starts_with(char::is_lowercase));
    let is_title = match blank_lines {
        _ if lines.len() > 1 || text.len() > 70 => false,
        0 | 1 => {
            long_words_are_capitalised && indent(lines[0]) >= 10 && text.ends_with(char::is_alphanumeric)
        }
        2 => long_words_are_capitalised && text.ends_with(char::is_alphanumeric),
        _ => long_words_are_capitalised || text.ends_with(char::is_alphanumeric),
    };
    in_capitals || is_title || pattern!(DIVISION).is_match(lines[0].trim_end())
}

/// A paragraph too short to tell is verse only among verse, or if it is indented and has several lines.
fn layouts(section: &[Paragraph], usual: Layout) -> Vec<Layout> {
    let runs: Vec<_> = section.chunk_by(|a, b| a.layout == b.layout).collect();
    let mut layouts = Vec::new();
    for (index, run) in runs.iter().enumerate() {
        let neighbours =
            [index.wrapping_sub(1), index + 1].map(|index| runs.get(index).and_then(|run| run[0].layout));
        layouts.extend(run.iter().map(|Paragraph { lines, layout, .. }| {
            layout.unwrap_or_else(|| match neighbours {
                _ if lines.iter().all(|line| indent(line) > 0) && with_turnovers(lines).len() > 1 => {
                    Layout::Verse
                }
                [None, None] => usual,
                _ if neighbours.contains(&Some(Layout::Prose)) => Layout::Prose,
                _ => Layout::Verse,
            })
        }));
    }
    layouts
}

fn set(lines: &[&str], layout: Layout, changes: &mut Changes) -> String {
    if layout == Layout::Prose {
        let wrapped = lines.join("\n");
        let text = flow(&wrapped);
        changes.note("Unwrapped prose, with single spaces", &wrapped, &text);
        return text;
    }
    let set_line = |group: &[&str]| {
        let line = group.iter().map(|part| part.trim()).collect::<Vec<_>>().join(" ");
        let description = match group {
            [_] => "Removed the indentation of verse",
            _ => "Rejoined verse lines that were too long for the page",
        };
        changes.note(description, &group.join("\n"), &line);
        line
    };
    with_turnovers(lines).into_iter().map(set_line).collect::<Vec<_>>().join("\n")
}

fn without_numbers(text: &str, layout: Layout, changes: &mut Changes) -> String {
    let leading = match layout {
        Layout::Verse => pattern!(r"\A[0-9]{1,4}(?:[:-][0-9]+)?\.?(?:\s+|\z)"),
        Layout::Prose => pattern!(r"\A[0-9]{1,3}(?::[0-9]+\s+|\.\s+|\.?\z)"),
    };
    let text = changes.strip("Dropped verse and paragraph numbers", leading, text);
    let text = changes.strip("Dropped line numbers", pattern!(r"(?m) {2,}[0-9]{1,5}$"), &text);
    changes.strip("Dropped footnote marks", pattern!(r" ?(?:\[[0-9]{1,4}\]|\{[0-9]{1,4}\})"), &text)
}
