//! Numbers as people read them, the same in the terminal and on the page.

/// `7031` as `7,031`.
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// To the nearest whole number, but a small one keeps a decimal.
pub fn rounded(value: f64) -> String {
    match value.abs() {
        0.0 => "0".into(),
        ..9.95 => format!("{value:.1}").replace('-', "−"),
        size => format!("{}{}", if value < 0.0 { "−" } else { "" }, grouped(size.round() as u64)),
    }
}

/// `1 passage`, `2,000 passages`.
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// `0.1234` as `12.3%`.
pub fn percent(share: f64) -> String {
    format!("{:.1}%", share * 100.0)
}

/// Likewise, but a small share keeps two digits, so that it does not read as none.
pub fn fine_percent(share: f64) -> String {
    let decimals = if share > 0.0 && share < 0.001 { (-1.0 - share.log10().floor()) as usize } else { 1 };
    format!("{:.decimals$}%", share * 100.0)
}

/// About `digits` significant digits, with a true minus sign.
pub fn significant(value: f64, digits: i32) -> String {
    let size = value.abs();
    let text = if size == 0.0 {
        "0".into()
    } else if !(1e-4..1e7).contains(&size) {
        format!("{value:.*e}", digits as usize - 1)
    } else {
        format!("{value:.*}", (digits - 1 - size.log10().floor() as i32).max(0) as usize)
    };
    text.replace('-', "−")
}

/// As [`significant`], with a plus sign before a positive number.
pub fn signed(value: f64, digits: i32) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, significant(value, digits))
}

/// Roughly, such as `40 seconds` or `2.5 hours`.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..90.0 => counted(seconds.ceil() as u64, "second"),
        ..5400.0 => counted((seconds / 60.0).round() as u64, "minute"),
        _ => format!("{:.1} hours", seconds / 3600.0),
    }
}

/// At most `characters` of a text, with an ellipsis last if it was cut.
pub fn shortened(text: &str, characters: usize) -> String {
    match text.chars().nth(characters) {
        Some(_) => text.chars().take(characters.saturating_sub(1)).chain(['…']).collect(),
        None => text.into(),
    }
}

/// An error's text as a sentence: a capital first, a full stop last.
pub fn sentence(clause: &str) -> String {
    let clause = clause.trim().trim_end_matches('.');
    let first_word = clause.split(' ').next().unwrap_or_default();
    // A path, a file name or an id keeps its case.
    if !first_word.is_empty() && first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        format!("{}{}.", clause[..1].to_uppercase(), &clause[1..])
    } else {
        format!("{clause}.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_sentences() {
        assert_eq!([999, 1_000, 12_034_005].map(grouped), ["999", "1,000", "12,034,005"]);
        assert_eq!([0.0, 0.26, -22.9, 260_891.6].map(rounded), ["0", "0.3", "−23", "260,892"]);
        assert_eq!(
            [0.0, 9.56e-7, 0.000_88, 0.044].map(fine_percent),
            ["0.0%", "0.000096%", "0.088%", "4.4%"]
        );
        let values = [0.0, 0.012_345, -1.5, 1234.5, 3e30].map(|value| significant(value, 3));
        assert_eq!(values, ["0", "0.0123", "−1.50", "1234", "3.00e30"]);
        assert_eq!(
            ["no such file", "a.jsonl is empty."].map(sentence),
            ["No such file.", "a.jsonl is empty."]
        );
    }
}
