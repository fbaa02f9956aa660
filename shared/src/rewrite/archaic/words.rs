//! Finds the words of an English text, with what stands between them.

use super::lexicon::modern_word;
use std::ops::Range;

pub struct Word<'a> {
    pub span: Range<usize>,
    /// In lower case, with straight apostrophes.
    pub key: String,
    /// What stands between the previous word and this one. The first word starts a line.
    pub gap: &'a str,
    /// As written, from the first letter.
    letters: &'a str,
}

impl Word<'_> {
    pub fn is_capitalised(&self) -> bool {
        self.letters.starts_with(char::is_uppercase) && !self.is_all_capitals()
    }

    pub fn is_lower_case(&self) -> bool {
        !self.letters.contains(char::is_uppercase)
    }

    fn is_all_capitals(&self) -> bool {
        !self.letters.contains(char::is_lowercase)
    }

    pub fn follows_unpunctuated(&self) -> bool {
        self.gap.trim().is_empty()
    }

    pub fn follows_on_the_line(&self) -> bool {
        self.follows_unpunctuated() && !self.gap.contains('\n')
    }

    /// `modern` is ASCII.
    pub fn in_same_case(&self, modern: &str) -> String {
        let capitals = if self.is_all_capitals() { modern.len() } else { self.is_capitalised().into() };
        modern[..capitals].to_uppercase() + &modern[capitals..]
    }
}

pub fn split(text: &str) -> Vec<Word<'_>> {
    let (mut words, mut previous_end) = (Vec::new(), 0);
    while let Some(offset) = text[previous_end..].find(is_letter) {
        let mut start = previous_end + offset;
        let end = start + word_length(&text[start..]);
        let letters = &text[start..end];
        let mut key = letters.to_ascii_lowercase().replace('’', "'");
        // The apostrophe of `'twill` is part of the word, unless a second one makes it a quotation mark.
        if let Some(gap) = text[previous_end..start].strip_suffix(['\'', '’', '‘'])
            && modern_word(&format!("'{key}")).is_some()
            && !text[end..].starts_with(['\'', '’'])
        {
            key.insert(0, '\'');
            start = previous_end + gap.len();
        }
        let gap = if words.is_empty() { "\n" } else { &text[previous_end..start] };
        words.push(Word { span: start..end, key, gap, letters });
        previous_end = end;
    }
    words
}

/// An apostrophe between letters does not end a word.
fn word_length(text: &str) -> usize {
    let mut rest = text.trim_start_matches(is_letter);
    while let Some(more) = rest.strip_prefix(['\'', '’']).filter(|more| more.starts_with(is_letter)) {
        rest = more.trim_start_matches(is_letter);
    }
    text.len() - rest.len()
}

/// Digits and combining accents count, so that no part of a longer word is taken for a word.
fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '\u{300}'..='\u{36F}')
}
