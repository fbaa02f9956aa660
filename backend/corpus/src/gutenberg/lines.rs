//! Tells verse from wrapped prose by the shape of a paragraph's lines.

use routescope_shared::relay::Layout;
use routescope_shared::spacing::is_unspaced;

/// Books are wrapped at 65 to 75 columns. A line that could take the next word within this was ended by choice.
const NARROW: usize = 52;
/// A line that could not take the next word within this may have been wrapped.
const FULL: usize = 64;
/// No wrapped line is as wide.
const UNWRAPPED: usize = 100;

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// In columns, without a line number in the margin.
fn width(line: &str) -> usize {
    let bare = line.trim_end().trim_end_matches(|c: char| c.is_ascii_digit());
    let line = if bare.ends_with("  ") { bare } else { line }.trim_end();
    line.chars().map(|c| 1 + usize::from(is_unspaced(c))).sum()
}

fn width_with_next_word(line: &str, next: &str) -> usize {
    let word = next.split_whitespace().next().unwrap_or_default();
    width(line) + 1 + word.chars().take_while(|&c| !is_unspaced(c)).count()
}

fn starts_with(line: &str, case: fn(char) -> bool) -> bool {
    line.chars().find(|c| c.is_alphabetic()).is_some_and(case)
}

/// Groups each line with its turnovers: the indented remainder of a line too long for the page.
pub fn with_turnovers<'a>(lines: &'a [&'a str]) -> Vec<&'a [&'a str]> {
    let (mut groups, mut head) = (Vec::new(), 0);
    for (index, pair) in (1..).zip(lines.windows(2)) {
        let reach = width_with_next_word(pair[0], pair[1]);
        let runs_on = index - head > 1 || pair[0].trim_end().ends_with(char::is_alphabetic);
        let turns_over = indent(pair[1]) > indent(lines[head])
            && (reach > NARROW && starts_with(pair[1], char::is_lowercase) || reach > FULL && runs_on);
        if !turns_over {
            groups.push(&lines[head..index]);
            head = index;
        }
    }
    groups.push(&lines[head..]);
    groups
}

/// `None` if the paragraph is too short to tell.
pub fn layout(lines: &[&str]) -> Option<Layout> {
    let worded: Vec<&str> = lines.iter().copied().filter(|line| line.contains(char::is_alphabetic)).collect();
    let groups = with_turnovers(&worded);
    let breaks = groups.len() - 1;
    if breaks == 0 {
        return worded.iter().any(|line| width(line) > UNWRAPPED).then_some(Layout::Prose);
    }
    let reach = |pair: &[&[&str]]| width_with_next_word(pair[0][pair[0].len() - 1], pair[1][0]);
    let within = |columns| groups.windows(2).filter(|pair| reach(pair) <= columns).count();
    let capitals = groups[1..].iter().filter(|group| starts_with(group[0], char::is_uppercase)).count();
    let is_capitalised = capitals * 5 >= breaks * 4;
    if within(NARROW) * 3 >= breaks * 2 || is_capitalised && (breaks >= 3 || within(FULL) > 0) {
        Some(Layout::Verse)
    } else {
        (!is_capitalised).then_some(Layout::Prose)
    }
}
