//! Takes the punctuation out.

use crate::spacing::is_unspaced;

const LINE_BREAKS: [char; 7] = ['\n', '\r', '\u{B}', '\u{C}', '\u{85}', '\u{2028}', '\u{2029}'];

/// Keeps line breaks, indentation, symbols such as `$`, and the marks that hold a word or a number together:
/// `o'er`, `well-fed`, `3.14`. A mark between two words leaves a space, unless their script uses none.
pub fn unpunctuated(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for line in text.split_inclusive(LINE_BREAKS) {
        let body = line.trim_end_matches(LINE_BREAKS);
        out.extend([&join(&between_marks(body)), &line[body.len()..]]);
    }
    out
}

fn between_marks(line: &str) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, mark) in line.match_indices(is_punctuation) {
        let end = at + mark.len();
        let neighbours = line[..at].chars().next_back().zip(line[end..].chars().next());
        if !neighbours.is_some_and(|(before, after)| holds_together(before, mark, after)) {
            pieces.push(&line[start..at]);
            start = end;
        }
    }
    pieces.push(&line[start..]);
    pieces
}

fn holds_together(before: char, mark: &str, after: char) -> bool {
    match mark {
        // Not `is_alphanumeric`, which leaves out combining accents.
        "'" | "’" | "-" | "‐" | "‑" | "־" | "׳" => {
            [before, after].iter().all(|&c| !c.is_whitespace() && !is_punctuation(c))
        }
        "." | "," | ":" => before.is_numeric() && after.is_numeric(),
        _ => false,
    }
}

/// Where both sides of a mark have white space, only that on its right stays.
fn join(pieces: &[&str]) -> String {
    let mut out = pieces[0].to_string();
    for piece in pieces[1..].iter().filter(|piece| !piece.trim().is_empty()) {
        if out.trim_end().is_empty() {
            out += piece.trim_start();
            continue;
        }
        if piece.starts_with(char::is_whitespace) {
            out.truncate(out.trim_end().len());
        } else if !(out.ends_with(char::is_whitespace)
            || out.ends_with(is_unspaced) && piece.starts_with(is_unspaced))
        {
            out.push(' ');
        }
        out += piece;
    }
    if pieces[1..].last().is_some_and(|piece| piece.trim().is_empty()) {
        out.truncate(out.trim_end().len());
    }
    out
}

/// The standard library has no Unicode categories, so this covers the marks of the widely written scripts.
fn is_punctuation(letter: char) -> bool {
    match letter {
        '$' | '+' | '<' | '=' | '>' | '^' | '`' | '|' | '~' | '⁄' | '⁒' => false,
        '‐'..='‧' | '‰'..='⁞' | '⟦'..='⟯' | '\u{2E00}'..='\u{2E4F}' => true,
        // Chinese and Japanese, then their vertical, small and half-width forms.
        '、'..='〃' | '\u{3008}'..='】' | '〔'..='〟' | '︐'..='︙' | '︰'..='﹡' | '｟'..='･' => {
            true
        }
        // Full-width copies of ASCII.
        '！'..='～' => char::from_u32(letter as u32 - 0xFEE0).is_some_and(is_punctuation),
        // Armenian, Tibetan, Ethiopic and Khmer.
        '՚'..='՟' | '։' | '༄'..='༒' | '፠'..='፨' | '។'..='៖' => true,
        // Hebrew, Arabic and Greek.
        '\u{5BE}' | '\u{5C0}' | '\u{5C3}' | '\u{5F3}' | '\u{5F4}' => true,
        '\u{60C}' | '\u{61B}' | '\u{61F}' | '\u{6D4}' | '\u{FD3E}' | '\u{FD3F}' | '\u{37E}' | '\u{387}' => {
            true
        }
        _ => letter.is_ascii_punctuation() || "¡§«¶·»¿।॥๚๛၊။・〰".contains(letter),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::samples::texts;

    #[test]
    fn marks_go_and_words_stay_apart() {
        for (text, bare) in [
            ("praise,—that rain--and hail", "praise that rain and hail"),
            ("  “Well — no , sir !”\r\n* * *\n— Yes…", "  Well no sir\r\n\nYes"),
            ("'Tis the dogs' well-fed o’er-lord.", "Tis the dogs well-fed o’er-lord"),
            ("In 1885, ($75,000.50) at 3:40.", "In 1885 $75,000.50 at 3:40"),
            ("他说：「下雨了。」我们走了！", "他说下雨了我们走了"),
            ("¿Qué? «Rien» पानी। لا؟", "Qué Rien पानी لا"),
        ] {
            assert_eq!(unpunctuated(text), bare);
        }
    }

    #[test]
    fn deep_indentation_is_not_read_again_at_each_mark() {
        let indent = " ".repeat(400_000);
        assert!(
            unpunctuated(&format!("{indent}{}z", "a;".repeat(200_000)))
                == indent + &"a ".repeat(200_000) + "z"
        );
    }

    #[test]
    fn only_punctuation_and_the_space_beside_it_change() {
        let kept =
            |text: &str| text.replace(|c: char| is_punctuation(c) || c.is_whitespace() && c != '\n', "");
        let latin_words = |text: &str| {
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).count()
        };
        for text in texts(&["a", "7", "(", "!", " ; ", "，"]) {
            let out = unpunctuated(&text);
            assert_eq!((kept(&out), latin_words(&out)), (kept(&text), latin_words(&text)));
            assert_eq!(unpunctuated(&out), out);
            let tidy: Vec<String> = text.lines().map(crate::spacing::flow).collect();
            for line in unpunctuated(&tidy.join("\n")).lines() {
                assert!(line == line.trim() && !line.contains("  "), "{line:?}");
            }
        }
    }
}
