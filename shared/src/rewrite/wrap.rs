//! Hard-wraps prose, which gives it line ends that mean nothing.

use crate::spacing::{flow, is_unspaced};

const LINE_CHARS: usize = 72;

/// The words as one paragraph in greedy lines of at most 72 characters. Changes only white space. A longer
/// word gets a line to itself.
pub fn wrapped(text: &str) -> String {
    let prose = flow(text);
    let (mut out, mut width) = (String::new(), 0);
    for piece in unbreakable_pieces(&prose) {
        let piece_width = piece.trim_end().chars().count();
        if width > 0 && width + piece_width > LINE_CHARS {
            out.truncate(out.trim_end().len());
            out.push('\n');
            width = 0;
        }
        out += piece;
        width += piece.chars().count();
    }
    out
}

/// Each piece keeps the space after it.
fn unbreakable_pieces(prose: &str) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (before, (at, after)) in prose.chars().zip(prose.char_indices().skip(1)) {
        if may_break(before, after) {
            pieces.push(&prose[start..at]);
            start = at;
        }
    }
    pieces.push(&prose[start..]);
    pieces
}

fn may_break(before: char, after: char) -> bool {
    // Thai, Lao, Tibetan, Burmese and Khmer also go without spaces. Their marks stay with their consonant.
    let is_consonant = matches!(after, 'ก'..='ฮ' | 'ກ'..='ຮ' | 'ཀ'..='ཪ' | 'က'..='အ' | 'ក'..='អ');
    let leads_on = matches!(before, 'เ'..='ไ' | 'ເ'..='ໄ' | '\u{1039}' | '\u{17D2}')
        || "([“‘「『（《〈【".contains(before);
    before == ' ' || !leads_on && (is_consonant || is_unspaced(after) && after.is_alphabetic())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::samples::{ink, texts};

    fn widths(text: &str) -> Vec<usize> {
        wrapped(text).lines().map(|line| line.chars().count()).collect()
    }

    #[test]
    fn lines_fill_up_in_every_script() {
        assert_eq!(wrapped("  Rain came,\n\n\tand stayed.\n"), "Rain came, and stayed.");
        assert_eq!(widths(&format!("{} ab c", "é".repeat(69))), [72, 1]);
        assert_eq!(widths(&format!("a {} b", "x".repeat(80))), [1, 80, 1]);
        assert_eq!(widths(&"水".repeat(150)), [72, 72, 6]);
        assert_eq!(widths(&format!("{}。好", "水".repeat(72))), [71, 3]);
        assert_eq!(widths(&"น้ำ".repeat(30)), [72, 18]);
    }

    #[test]
    fn only_white_space_changes() {
        for text in texts(&["a ", "longer ", "水车"]) {
            let out = wrapped(&text);
            assert_eq!(ink(&out), ink(&text));
            for line in out.lines() {
                assert!(!line.is_empty() && line == line.trim(), "{out:?}");
                assert!(line.chars().count() <= LINE_CHARS || !line.contains(' '), "{out:?}");
            }
        }
    }
}
