//! Puts the words in a random order, which keeps the vocabulary and the layout but not the sense.

/// Permutes the words between white space, and leaves the white space where it is. Punctuation travels with
/// its word.
pub fn shuffled(text: &str, seed: u64) -> String {
    let mut words: Vec<&str> = text.split_whitespace().collect();
    let mut rng = fastrand::Rng::with_seed(seed);
    // `Rng::shuffle` draws `usize`s, which differ between WASM and native.
    for last in (1..words.len()).rev() {
        words.swap(last, rng.u64(..=last as u64) as usize);
    }
    let (mut out, mut rest) = (String::with_capacity(text.len()), text);
    for (old, new) in text.split_whitespace().zip(words) {
        let (space, from_word) = rest.split_at(rest.len() - rest.trim_start().len());
        out.extend([space, new]);
        rest = &from_word[old.len()..];
    }
    out + rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::samples::texts;

    #[test]
    fn the_seed_fixes_the_order() {
        let text = " a b,\n\nc  d e f\n";
        assert_eq!(shuffled(text, 1), " b, f\n\ne  a c d\n");
        assert_ne!(shuffled(text, 2), shuffled(text, 1));
    }

    #[test]
    fn only_the_order_of_words_changes() {
        let parts = |text: &str| {
            let mut words: Vec<String> = text.split_whitespace().map(String::from).collect();
            words.sort();
            let gaps = text.split(|c: char| !c.is_whitespace()).filter(|gap| !gap.is_empty());
            (words, gaps.map(String::from).collect::<Vec<_>>())
        };
        for (seed, text) in (0..).zip(texts(&["a ", "b\n"])) {
            assert_eq!(parts(&shuffled(&text, seed)), parts(&text));
        }
    }
}
