//! Markdown as a tree, from which the page makes elements and text nodes.
//!
//! HTML stays the text that it is, an image is only a link, and a link that leads anywhere but to a web
//! page or a mail address keeps only its words.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde::Serialize;

/// Longer text is shown as it is.
const LONGEST: usize = 64_000;
/// What is nested deeper joins its parent, so that no text can exhaust a stack.
const DEEPEST: usize = 24;
const SAFE_SCHEMES: [&str; 3] = ["http://", "https://", "mailto:"];

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(untagged)]
pub enum Prose {
    Text(String),
    Element(ProseElement),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct ProseElement {
    /// The name of an HTML element.
    tag: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    href: Option<String>,
    /// The first number of a numbered list.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<u64>,
    children: Vec<Prose>,
}

pub fn parse(markdown: &str) -> Vec<Prose> {
    if markdown.len() > LONGEST {
        return vec![ProseElement::with_text("pre", markdown)];
    }
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let mut root = ProseElement::new("div");
    let mut open: Vec<ProseElement> = Vec::new();
    let mut too_deep = 0;
    for event in Parser::new_ext(markdown, options) {
        let finished = match event {
            Event::Start(_) if open.len() == DEEPEST => {
                too_deep += 1;
                None
            }
            Event::Start(tag) => {
                open.push(ProseElement::of(tag));
                None
            }
            Event::End(_) if too_deep > 0 => {
                too_deep -= 1;
                None
            }
            Event::End(_) => open.pop().map(Prose::Element),
            Event::Code(code) => Some(ProseElement::with_text("code", &code)),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                Some(Prose::Text(text.into_string()))
            }
            Event::SoftBreak | Event::HardBreak => Some(Prose::Text("\n".into())),
            Event::TaskListMarker(is_ticked) => Some(Prose::Text(if is_ticked { "☑ " } else { "☐ " }.into())),
            Event::Rule => Some(Prose::Element(ProseElement::new("hr"))),
            // These need options that are off.
            Event::InlineMath(_) | Event::DisplayMath(_) | Event::FootnoteReference(_) => None,
        };
        open.last_mut().unwrap_or(&mut root).children.extend(finished);
    }
    root.children
}

impl ProseElement {
    fn new(tag: &'static str) -> Self {
        Self { tag, href: None, start: None, children: Vec::new() }
    }

    fn with_text(tag: &'static str, text: &str) -> Prose {
        Prose::Element(Self { children: vec![Prose::Text(text.into())], ..Self::new(tag) })
    }

    fn of(tag: Tag<'_>) -> Self {
        match tag {
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } if is_safe(&dest_url) => {
                Self { href: Some(dest_url.into_string()), ..Self::new("a") }
            }
            Tag::List(Some(start)) => Self { start: Some(start), ..Self::new("ol") },
            Tag::List(None) => Self::new("ul"),
            Tag::Item => Self::new("li"),
            Tag::Paragraph | Tag::HtmlBlock => Self::new("p"),
            Tag::Heading { .. } => Self::new("h3"),
            Tag::BlockQuote(_) => Self::new("blockquote"),
            Tag::CodeBlock(_) => Self::new("pre"),
            Tag::Table(_) => Self::new("table"),
            Tag::TableHead | Tag::TableRow => Self::new("tr"),
            Tag::TableCell => Self::new("td"),
            Tag::Emphasis => Self::new("em"),
            Tag::Strong => Self::new("b"),
            Tag::Strikethrough => Self::new("s"),
            _ => Self::new("span"),
        }
    }
}

/// Whether the page may link to it.
pub fn is_safe(address: &str) -> bool {
    let address = address.to_ascii_lowercase();
    SAFE_SCHEMES.iter().any(|scheme| address.starts_with(scheme))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_link_to_the_web_keeps_its_address() {
        assert_eq!(
            json!(parse("[a](javascript:x)[b](/api/apps)![c](https://example.com/c.png)<i>")),
            json!([{"tag": "p", "children": [
                {"tag": "span", "children": ["a"]},
                {"tag": "span", "children": ["b"]},
                {"tag": "a", "href": "https://example.com/c.png", "children": ["c"]},
                "<i>",
            ]}])
        );
    }

    #[test]
    fn deep_nesting_is_flattened_and_keeps_its_words() {
        let tree = json!(parse(&format!("{} deep\n\nafter", ">".repeat(20_000))));
        assert_eq!(tree[0].to_string().matches("blockquote").count(), DEEPEST);
        assert!(tree[0].to_string().contains("deep"));
        assert_eq!(tree[1], json!({"tag": "p", "children": ["after"]}));
    }
}
