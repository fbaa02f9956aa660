//! Swaps archaic English words for modern ones. A wrong swap is worse than a missed one, so whatever is in
//! doubt stays.

mod endings;
mod lexicon;
mod spelling;
mod words;

use lexicon::listed;
use words::Word;

/// How many words may lie between a verb in `-est` and the `thou` that vouches for it.
const THOU_REACH: usize = 12;

/// Keeps capitalisation, white space and punctuation, except that an apostrophe goes with its elision and a
/// few words become two: `'Tis` is `It is`.
pub fn modernised(text: &str) -> String {
    let words = words::split(text);
    let (mut out, mut start) = (String::with_capacity(text.len()), 0);
    for (index, word) in words.iter().enumerate() {
        if let Some(modern) = modern_form(&words[..index], word, &words[index + 1..]) {
            out.extend([&text[start..word.span.start], &word.in_same_case(&modern)]);
            start = word.span.end;
        }
    }
    out + &text[start..]
}

fn modern_form(before: &[Word], word: &Word, after: &[Word]) -> Option<String> {
    let key = word.key.as_str();
    // Pronouns take a capital out of reverence. Any other capital inside a sentence marks a name.
    if word.is_capitalised() && word.follows_on_the_line() && !listed("thou thee thy thine thyself", key) {
        return None;
    }
    // Compounds such as `holier-than-thou` and `ne'er-do-well` are still current.
    let in_compound = word.gap == "-" || after.first().is_some_and(|next| next.gap == "-");
    if let Some(modern) = by_neighbours(before, word, after).filter(|_| !in_compound) {
        return Some(modern.into());
    }
    let mut near = before.iter().rev().take(THOU_REACH).chain(after.iter().take(THOU_REACH));
    endings::third_person(word).or_else(|| endings::elision(word)).or_else(|| {
        endings::second_person(key).filter(|_| near.any(|word| listed("thou thee thy", &word.key)))
    })
}

/// Looks a word up, first settling those whose meaning depends on the words beside them.
fn by_neighbours(before: &[Word], word: &Word, after: &[Word]) -> Option<&'static str> {
    let key_back = |steps| before.iter().rev().nth(steps).map_or("", |word: &Word| word.key.as_str());
    let previous = if word.follows_unpunctuated() { key_back(0) } else { "" };
    let next = after.first().filter(|next| next.follows_unpunctuated()).map_or("", |next| next.key.as_str());
    let has_thou_as_subject = || {
        // In `the art thou hast`, `thou` belongs to the next verb.
        let inverted = next == "thou"
            && !listed("the an thy thine my his her whose of by with this", previous)
            && !after.get(1).is_some_and(|verb| listed("hast hadst dost didst canst shalt wilt", &verb.key));
        previous == "thou" || inverted || listed("who that which", previous) && key_back(1) == "thou"
    };
    match word.key.as_str() {
        "art" => has_thou_as_subject().then_some("are"),
        "wilt" => has_thou_as_subject().then_some("will"),
        // `thine only son`, but `thine only`; `like thine arm`, but `like thine arise`.
        "thine" if listed("all art even ever only", next) || next.ends_with("ed") => None,
        "thine" if previous == "like" && !next.is_empty() && next != "own" => None,
        "thine" if next.is_empty() || listed(lexicon::NOT_NOUNS, next) => Some("yours"),
        // Before a noun, `thine` and `mine` stand only where it starts with a vowel or an h.
        "thine" => (next.starts_with(['a', 'e', 'i', 'o', 'u', 'h']) && after[0].follows_on_the_line())
            .then_some("your"),
        "mine" => (listed("own eye eyes ear ears enemy enemies", next)
            && after[0].follows_on_the_line()
            && !listed("of the a", previous))
        .then_some("my"),
        "hither" if listed("side end bank shore", next) => None,
        "whence" if previous == "from" => Some("where"),
        "thence" if previous == "from" => Some("there"),
        "unto" if previous == "law" && next.contains("sel") => None,
        "ye" if next == "olde" => None,
        key => lexicon::modern_word(key),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rewrite::samples::texts;

    #[test]
    fn archaic_words_change_and_all_around_them_stays() {
        for (old, new) in [
            ("Thou art late;\n  wilt thou eat? I thank Thee.", "You are late;\n  will you eat? I thank You."),
            ("THOU SHALT NOT PARK", "YOU SHALL NOT PARK"),
            ("\"’Tis o’er,\" he spake, ere 'twas.", "\"It is over,\" he spoke, before it was."),
            ("Thine eyes, mine own; thine is it, all thine.", "Your eyes, my own; yours is it, all yours."),
            ("Whence, and from whence?", "From where, and from where?"),
            (
                "Knowest thou what thou lov'st, thou fairest priest?",
                "Know you what you love, you fairest priest?",
            ),
            ("thou gavest and calledst", "you gave and called"),
            ("thine only son on the hither side", "thine only son on the hither side"),
            ("he spelleth and wooeth", "he spells and woos"),
            ("the art thou hast", "the art you have"),
            (
                "Cometh one ill-lov'd,\nDropp'd, deny'd, o'erthrown",
                "Comes one ill-loved,\nDropped, denied, overthrown",
            ),
        ] {
            assert_eq!(modernised(old), new);
        }
    }

    #[test]
    fn verbs_in_eth_get_their_modern_spelling() {
        let old = "maketh runneth carrieth goeth passeth loveth seeth lieth prayeth teacheth fixeth openeth \
            desireth visiteth singeth changeth breatheth tasteth trembleth excelleth telleth addeth guideth \
            sheweth oweth";
        let new = "makes runs carries goes passes loves sees lies prays teaches fixes opens desires \
            visits sings changes breathes tastes trembles excels tells adds guides shows owes";
        assert_eq!(modernised(old), new);
    }

    #[test]
    fn modern_text_stays() {
        for text in [
            "Elizabeth broke her teeth on the twentieth. Macbeth, Gareth. Nazareth is a shibboleth.",
            "Modern art is honest; lilies wilt in the forest. The mine owner's is mine.",
            "He'd say who'd go, and Tom'd have OK'd it. Nobody'd mind 'twill' or twill.",
            "A holier-than-thou ne'er-do-well, a law unto himself, met General Ye.",
        ] {
            assert_eq!(modernised(text), text);
        }
    }

    #[test]
    fn only_words_change() {
        let frame = |text: &str| text.replace(|c: char| c.is_ascii_alphabetic() || " '’‘".contains(c), "");
        for text in texts(&[
            "thou ", "Thine ", "art ", "mine ", "eth ", "est ", "'d ", "'st", "tis ", "mak", "i", "o'er",
        ]) {
            assert_eq!(frame(&modernised(&text)), frame(&text));
        }
        for text in texts(&["the ", "art ", "best ", "teeth "]) {
            assert_eq!(modernised(&text), text);
        }
    }
}
