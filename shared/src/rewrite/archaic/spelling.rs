//! The spelling rules that an ending triggers: doubled consonants, silent e, and y to i.

use super::lexicon::listed;

pub fn is_vowel(letter: char) -> bool {
    "aeiouy".contains(letter)
}

/// The verb behind what is left of it without `-eth` or `-est`: `mak`, `runn`, `carri`. `stem` is two or more
/// ASCII letters.
pub fn infinitive(stem: &str) -> Option<String> {
    let (root, last) = stem.split_at(stem.len() - 1);
    Some(match last {
        _ if !stem.contains(is_vowel) => return None,
        _ if stem == "shew" => "show".into(),
        "i" if !listed("di li ti vi hi beli unti outvi", stem) => format!("{root}y"),
        _ if root.ends_with(last) && is_doubled_by_ending(stem) => root.into(),
        _ if has_silent_e(stem) => format!("{stem}e"),
        _ => stem.into(),
    })
}

pub fn with_s(verb: &str) -> String {
    match verb.strip_suffix('y') {
        Some(root) if !root.ends_with(is_vowel) => format!("{root}ies"),
        _ if ends_in(verb, "s x z ch sh go do echo") => format!("{verb}es"),
        _ => format!("{verb}s"),
    }
}

fn is_doubled_by_ending(stem: &str) -> bool {
    if stem.ends_with("ll") {
        return ends_in(
            stem,
            "mpell xpell ispell epell cell vell rebell counsell extoll controll annull equall",
        );
    }
    !ends_in(stem, "ss ff zz oo ee") && !listed("add ebb err purr butt", stem)
}

fn has_silent_e(stem: &str) -> bool {
    // The u of `guide`, `quote` and `persuade` is no vowel.
    let sounded = stem.replace("qu", "q").replace("gui", "gi").replace("suad", "sad");
    let shape: String = sounded.chars().map(|letter| if is_vowel(letter) { 'V' } else { 'C' }).collect();
    let is_one_syllable = !shape.trim_start_matches('C').trim_start_matches('V').contains('V');
    match stem.as_bytes()[stem.len() - 1] {
        b'c' | b'e' | b'i' | b'u' | b'v' => true,
        b's' | b'z' => !ends_in(stem, "ss zz tz"),
        b'g' if stem.ends_with("ng") => {
            ends_in(stem, "chang rang eng ung cring fring spong") || listed("hing ting", stem)
        }
        b'g' => true,
        b'h' => stem == "ach" || stem.ends_with("th") && !ends_in(stem, "queath mouth smooth roth rth"),
        b'a' | b'o' | b'w' | b'x' | b'y' => listed("ow aw ey dy sho ho", stem),
        b'l' | b'r' if shape.ends_with("CC") => !ends_in(stem, "ll rl wl rr"),
        _ if shape.ends_with("CC") => listed("tast wast hast past bast", stem),
        _ if shape.ends_with("VVC") && stem != "yok" => ends_in(stem, "creat iat uat"),
        // One short syllable would have doubled its consonant.
        _ if is_one_syllable => true,
        // Longer verbs have an e where the last syllable is long.
        _ if ends_in(stem, "er en el et on om") => {
            ends_in(stem, "dher rever sever fer ven plet com aton thron pon")
                && !ends_in(stem, "offer suffer differ pilfer liven leaven raven")
                && !listed("sever dissever", stem)
        }
        _ => !ends_in(
            stem,
            "visit herit merit profit benefit limit habit hibit posit credit vomit solicit spirit worship \
             gallop velop murmur augur honor labor favor savor harbor anchor color mirror carol pilot combat \
             equal rival",
        ),
    }
}

fn ends_in(word: &str, endings: &str) -> bool {
    endings.split(' ').any(|ending| word.ends_with(ending))
}
