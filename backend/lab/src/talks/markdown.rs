//! The story's Markdown. An image whose address is one of the pages embeds that view. Nothing else that the
//! author writes can run, or make a visitor's browser fetch anything.

use anyhow::Result;
use pulldown_cmark::{CowStr, Event, LinkType, Options, Parser, Tag, TagEnd, html};
use routescope_shared::story::Block;
use routescope_shared::view::View;

/// `bar` hears every view that is embedded or linked, and says why the public cannot have it. A link to such a
/// view becomes plain text.
pub fn blocks(markdown: &str, mut bar: impl FnMut(&View) -> Result<Option<String>>) -> Result<Vec<Block>> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_SMART_PUNCTUATION;
    let mut events = Parser::new_ext(markdown, options);
    let (mut blocks, mut prose, mut open) = (Vec::new(), Vec::new(), Vec::<Option<TagEnd>>::new());
    while let Some(event) = events.next() {
        let kept = match event {
            Event::Start(Tag::Image { dest_url, .. })
                if open == [Some(TagEnd::Paragraph)]
                    && let Some(view) = View::parse(&dest_url).filter(View::can_be_embedded) =>
            {
                prose.push(Event::End(TagEnd::Paragraph));
                blocks.extend(rendered(std::mem::replace(&mut prose, vec![Event::Start(Tag::Paragraph)])));
                let caption = text_until(&mut events, TagEnd::Image);
                blocks.push(Block::View { withheld: bar(&view)?, view, caption });
                continue;
            }
            Event::Start(Tag::Link { link_type: LinkType::Email, dest_url, .. }) => {
                Some(link(format!("mailto:{dest_url}")))
            }
            Event::Start(Tag::Image { dest_url, .. } | Tag::Link { dest_url, .. }) => {
                match View::parse(&dest_url) {
                    Some(view) => bar(&view)?.is_none().then(|| link(view.to_string())),
                    None => is_plain(&dest_url).then(|| link(dest_url.to_string())),
                }
            }
            Event::Start(Tag::HtmlBlock) => {
                let text = without_comments(&text_until(&mut events, TagEnd::HtmlBlock));
                prose.extend([
                    Event::Start(Tag::Paragraph),
                    Event::Text(text.into()),
                    Event::End(TagEnd::Paragraph),
                ]);
                continue;
            }
            Event::Start(tag) => Some(tag),
            Event::End(_) => {
                prose.extend(open.pop().flatten().map(Event::End));
                continue;
            }
            Event::InlineHtml(text) => {
                prose.push(Event::Text(without_comments(&text).into()));
                continue;
            }
            other => {
                prose.push(other);
                continue;
            }
        };
        open.push(kept.as_ref().map(Tag::to_end));
        prose.extend(kept.map(Event::Start));
    }
    blocks.extend(rendered(prose));
    Ok(blocks)
}

/// The line that embeds a view.
pub fn embedding(view: &View, caption: &str) -> String {
    let escaped = |c: char| if "\\[]*_`<>&~".contains(c) { format!("\\{c}") } else { c.to_string() };
    format!(
        "![{}]({view})",
        caption.trim().replace(['\n', '\r'], " ").chars().map(escaped).collect::<String>()
    )
}

fn link(address: String) -> Tag<'static> {
    let none = CowStr::Borrowed("");
    Tag::Link { link_type: LinkType::Inline, dest_url: address.into(), title: none.clone(), id: none }
}

fn is_plain(address: &str) -> bool {
    ["https://", "http://", "mailto:"].iter().any(|start| address.to_ascii_lowercase().starts_with(start))
}

/// Its author takes a comment to be hidden.
fn without_comments(html: &str) -> String {
    let mut parts = html.split("<!--");
    parts.next().into_iter().chain(parts.filter_map(|part| Some(part.split_once("-->")?.1))).collect()
}

fn text_until<'a>(events: &mut impl Iterator<Item = Event<'a>>, end: TagEnd) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for event in events {
        match event {
            Event::End(own) if own == end && depth == 0 => break,
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(own) | Event::Code(own) | Event::Html(own) => text += &own,
            Event::SoftBreak => text += " ",
            _ => {}
        }
    }
    text
}

fn rendered(prose: Vec<Event>) -> Option<Block> {
    let mut text = String::new();
    html::push_html(&mut text, prose.into_iter());
    let text = text.replace("<p>\n</p>", "").replace("<p></p>", "");
    (!text.trim().is_empty()).then_some(Block::Html(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(markdown: &str) -> Vec<Block> {
        blocks(markdown, |view| Ok((view.text("passage") == "9").then(|| "it is private".into()))).unwrap()
    }

    #[test]
    fn an_image_of_a_page_is_a_view_whatever_the_line_ends() {
        let view = View::of(&[("page", "atlas"), ("q", "a (b) *c* + d")]);
        let caption = "The [best] *one* <b> & \\ more";
        let markdown = format!(
            "# Title\n\nBefore\n{}\n![](http://127.0.0.1:8080/?page=explorer&passage=9)\n",
            embedding(&view, caption)
        );
        let private = View::of(&[("page", "explorer"), ("passage", "9")]);
        let wanted = [
            Block::Html("<h1>Title</h1>\n<p>Before\n</p>\n".into()),
            Block::View { view, caption: caption.into(), withheld: None },
            Block::View { view: private, caption: String::new(), withheld: Some("it is private".into()) },
        ];
        assert_eq!([read(&markdown), read(&markdown.replace('\n', "\r\n"))], [wanted.clone(), wanted]);
    }

    #[test]
    fn nothing_that_is_written_runs_or_loads() {
        let parts = [
            "<script>",
            "<img src=x>",
            "![a](https://example.org/a.png)",
            "[b](javascript:alert(1))",
            "[c](file:///home/me)",
            "[d](?page=explorer&passage=9)",
            "[e](?page=atlas)",
            "\n\n<!-- secret -->\n\n",
            "\n",
            "\n\n",
            "> ",
            "- ",
            "*",
            "[",
            "](",
            "<a href=\"x\" onclick=\"y\">",
            "<me@example.org>",
            "![f](?page=atlas)",
            "![![g](?page=atlas)](?page=lens)",
        ];
        let tag = regex::Regex::new(r#"^/?(p|em|strong|ul|li|blockquote|pre|code|a|h2|hr /|br /|a href="(https://|mailto:|\?page=(atlas|lens))[^"]*")>"#).unwrap();
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3_000 {
            let markdown = String::from_iter((0..rng.usize(..8)).map(|_| rng.choice(parts).unwrap()));
            for block in read(&markdown) {
                let Block::Html(html) = block else { continue };
                assert!(
                    html.split('<').skip(1).all(|rest| tag.is_match(rest)) && !html.contains("secret"),
                    "{html}"
                );
            }
        }
    }
}
