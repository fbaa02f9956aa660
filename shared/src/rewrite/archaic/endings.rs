//! Modernises words by their form: `maketh`, `makest`, `mak'st`, `lov'd`.

use super::lexicon::{PAST_TENSES, TAKE_WOULD, VERBS, listed};
use super::spelling::{infinitive, is_vowel, with_s};
use super::words::Word;

/// A capital may mark a name such as `Gareth`, so then the verb has to be a known one.
pub fn third_person(word: &Word) -> Option<String> {
    let key = word.key.as_str();
    let verb = infinitive(stem(key, "eth")?)?;
    let is_no_verb = key.ends_with("teeth")
        || key.ends_with("tieth") && !listed("tieth untieth pitieth emptieth", key)
        || listed("shibboleth sibboleth hundreth turbeth", key);
    (!is_no_verb && (word.is_lower_case() || listed(VERBS, &verb))).then(|| with_s(&verb))
}

/// Only known verbs, since superlatives have the same endings.
pub fn second_person(key: &str) -> Option<String> {
    if let Some(stem) = stem(key, "edst").or_else(|| stem(key, "ed'st")).filter(|stem| is_known(stem)) {
        return Some(format!("{stem}ed"));
    }
    let verb = infinitive(stem(key, "est").or_else(|| stem(key, "'st"))?)?;
    (listed(VERBS, &verb) || listed(PAST_TENSES, &verb)).then_some(verb)
}

/// Puts back the letter that an apostrophe stands for.
pub fn elision(word: &Word) -> Option<String> {
    if let Some(rest) = word.key.strip_prefix("o'er").filter(|rest| !rest.is_empty() && rest.is_ascii()) {
        let rest = rest.strip_suffix("'d").map_or(rest.into(), |stem| format!("{stem}ed"));
        return Some(format!("over{rest}"));
    }
    let stem = stem(&word.key, "'d")?;
    // After a pronoun or a name, `'d` is `would` or `had`. Verse gives every line a capital.
    let is_no_verb = listed(TAKE_WOULD, stem)
        || stem.ends_with(['a', 'e', 'i', 'o'])
        || stem.ends_with("body")
        || stem.ends_with("thing") && !is_known(stem)
        || !word.is_lower_case() && !is_known(stem) && !word.gap.trim_end_matches(' ').ends_with(",\n");
    if is_no_verb || !stem.contains(is_vowel) {
        return None;
    }
    Some(match stem.strip_suffix('y') {
        Some(root) if !root.ends_with(is_vowel) && root != "d" => format!("{root}ied"),
        Some(root) if listed("pa repa la sa", root) => format!("{root}id"),
        _ => format!("{stem}ed"),
    })
}

fn is_known(stem: &str) -> bool {
    infinitive(stem).is_some_and(|verb| listed(VERBS, &verb))
}

/// Only plain English letters, which the spelling rules rely on.
fn stem<'a>(key: &'a str, ending: &str) -> Option<&'a str> {
    key.strip_suffix(ending)
        .filter(|stem| stem.len() >= 2 && stem.bytes().all(|byte| byte.is_ascii_lowercase()))
}
