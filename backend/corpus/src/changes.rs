//! The record of what an import changed.

use regex::{Captures, Regex};
use routescope_shared::import::Change;
use std::ops::Range;

const EXAMPLE_BYTES: usize = 100;
/// How much of an example lies before the first difference.
const LEAD_BYTES: usize = 30;

#[derive(Default)]
pub struct Changes(pub Vec<Change>);

impl Changes {
    /// Counts a change, unless nothing differs. One that loses digits is a kind of its own, so that it
    /// cannot hide behind a harmless example.
    pub fn note(&mut self, description: &str, before: &str, after: &str) {
        if before == after {
            return;
        }
        let digits = |text: &str| text.matches(char::is_numeric).count();
        let loss = if digits(before) > digits(after) { " (digits removed)" } else { "" };
        if let Some(change) =
            self.0.iter_mut().find(|known| known.description.strip_suffix(loss) == Some(description))
        {
            change.count += 1;
            return;
        }
        let common = before.bytes().zip(after.bytes()).take_while(|(old, new)| old == new).count();
        let start = before.floor_char_boundary(common.saturating_sub(LEAD_BYTES));
        let [before, after] = [before, after].map(|text| excerpt(text, start));
        self.0.push(Change { description: format!("{description}{loss}"), count: 1, before, after });
    }

    /// Counts the replacement of some bytes of a text, with the text around them in the example.
    pub fn note_at(&mut self, description: &str, text: &str, bytes: Range<usize>, replacement: &str) {
        let lead = &text[text.floor_char_boundary(bytes.start.saturating_sub(LEAD_BYTES))..bytes.start];
        let tail = &text[bytes.end..text.ceil_char_boundary(bytes.end + LEAD_BYTES)];
        self.note(description, &[lead, &text[bytes], tail].concat(), &[lead, replacement, tail].concat());
    }

    /// Replaces each match by its first group, or by nothing, and counts it.
    pub fn strip(&mut self, description: &str, pattern: &Regex, text: &str) -> String {
        let replace = |found: &Captures| {
            let kept = found.get(1).map_or("", |group| group.as_str());
            self.note_at(description, text, found.get_match().range(), kept);
            kept.to_owned()
        };
        pattern.replace_all(text, replace).into_owned()
    }
}

pub fn excerpt(text: &str, start: usize) -> String {
    let end = text.floor_char_boundary(start + EXAMPLE_BYTES);
    let dots = |cut: bool| if cut { "…" } else { "" };
    [dots(start > 0), &text[start..end], dots(end < text.len())].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_show_the_difference_and_lost_digits_stand_apart() {
        let (mut changes, long) = (Changes::default(), "é".repeat(200));
        for (before, after) in [(format!("{long}x{long}"), format!("{long}{long}")), ("a".into(), "a".into())]
        {
            changes.note("Removed", &before, &after);
        }
        changes.note("Removed", "Canto 2", "");
        changes.note("Removed", "Canto II", "");
        let kinds: Vec<_> =
            changes.0.iter().map(|change| (change.description.as_str(), change.count)).collect();
        assert_eq!(kinds, [("Removed", 2), ("Removed (digits removed)", 1)]);
        assert!(changes.0[0].before.contains("éxé") && changes.0[0].before.len() < 110);
    }
}
