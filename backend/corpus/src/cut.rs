//! Where to cut a long text.

use routescope_shared::spacing::pauses;
use routescope_shared::verses::Verse;
use std::ops::Range;

/// The text in pieces of at most `limit` characters, with only white space left between them. Each cut
/// is at the best place in reach: a verse's end, a blank line, a line end, a sentence, a clause, a space.
pub fn pieces<'a>(
    text: &'a str,
    verses: &'a [Verse],
    limit: usize,
) -> impl Iterator<Item = Range<usize>> + 'a {
    let text = text.trim_end();
    let mut end = 0;
    std::iter::from_fn(move || {
        let words = text.len() - text[end..].trim_start().len();
        let line = text[end..words].rfind('\n').map(|at| end + at + 1).or((end == 0).then_some(0));
        // A piece that begins a line keeps its indentation.
        let start = line.filter(|line| words - line < limit / 4).unwrap_or(words);
        end = start
            + length(&text[start..], limit, |at| {
                verses.binary_search_by_key(&(start + at), |verse| verse.span[1] as usize).is_ok()
            });
        (start < end).then_some(start..end)
    })
}

fn length(rest: &str, limit: usize, ends_verse: impl Fn(usize) -> bool) -> usize {
    let Some((reach, _)) = rest.char_indices().nth(limit) else { return rest.len() };
    let least = reach / 5;
    // Twice the reach shows what follows a pause, and keeps a text without any from being searched whole.
    let window = &rest[..rest.ceil_char_boundary(2 * reach + 64)];
    pauses(window)
        .take_while(|(gap, _)| gap.start <= reach)
        .max_by_key(|(gap, pause)| {
            let ends_verse = ends_verse(gap.start);
            (gap.start >= least, ends_verse, (!ends_verse).then_some(*pause), rest.len() - gap.end >= least)
        })
        .map_or(rest[..reach].trim_end().len(), |(gap, _)| gap.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(text: &str, limit: usize) -> Vec<&str> {
        pieces(text, &[], limit).map(|piece| &text[piece]).collect()
    }

    #[test]
    fn the_strongest_boundary_in_reach_wins() {
        assert_eq!(
            cut("One line\nand two\n\n  A third\nand four\n", 30),
            ["One line\nand two", "  A third\nand four"]
        );
        assert_eq!(cut("It is one line\nand. Then two more", 25), ["It is one line", "and. Then two more"]);
        assert_eq!(
            cut("It rained. Then Mr. Hale, wet, came in.", 30),
            ["It rained.", "Then Mr. Hale, wet, came in."]
        );
        assert_eq!(cut("one two three four", 14), ["one two three", "four"]);
        assert_eq!(cut("下雨了。我们走了，他没有走。", 10), ["下雨了。", "我们走了，他没有走。"]);
        assert_eq!(cut("水水水水水", 2), ["水水", "水水", "水"]);
    }

    #[test]
    fn a_heading_stays_with_its_text() {
        assert_eq!(
            cut("I\n\nThe first sentence. The second one.", 30),
            ["I\n\nThe first sentence.", "The second one."]
        );
    }

    #[test]
    fn pieces_fit_and_lose_only_white_space() {
        let mut rng = fastrand::Rng::with_seed(5);
        let parts = ["word", " ", "      ", "\n", "\n\n", ". ", "水", "。", "😀", "”", "\u{3000}"];
        for _ in 0..3_000 {
            let text: String = (0..rng.usize(..80)).map(|_| rng.choice(parts).unwrap()).collect();
            let (limit, mut end) = (rng.usize(1..40), 0);
            for piece in pieces(&text, &[], limit) {
                assert!(text[end..piece.start].trim().is_empty(), "{text:?}");
                end = piece.end;
                assert!(
                    text[piece.clone()].chars().count() <= limit && !text[piece].trim().is_empty(),
                    "{text:?}"
                );
            }
            assert!(text[end..].trim().is_empty(), "{text:?}");
        }
    }
}
