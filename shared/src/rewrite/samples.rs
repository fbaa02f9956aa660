//! Random texts for the property tests.

/// Texts made of `parts`, awkward white space and punctuation, and now and then any character at all.
pub fn texts(parts: &[&str]) -> Vec<String> {
    let awkward = [
        " ", " ", "  ", "\n", "\r\n", "\n\n", "\u{a0}", "\t", ". ", ", ", "—", "-", "'", "’", "“", "word ",
        "Rain", "é", "İ", "\u{301}", "水", "。", "ก",
    ];
    let mut rng = fastrand::Rng::with_seed(5);
    let mut text = || {
        (0..rng.usize(..80))
            .map(|_| match rng.u8(..12) {
                0 => rng.char(..).to_string(),
                1..6 => rng.choice(parts).unwrap().to_string(),
                _ => rng.choice(awkward).unwrap().to_string(),
            })
            .collect()
    };
    (0..1_000).map(|_| text()).collect()
}

/// All but the white space.
pub fn ink(text: &str) -> String {
    text.split_whitespace().collect()
}
