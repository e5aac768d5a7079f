//! Character references, such as `&#123;`, and the values that are written with them.

use std::borrow::Cow;

use crate::tasks::tracker::lines::{is_space, trim};

/// The character and length of a reference at the start of `text`, if it is one that we write.
fn reference(text: &str) -> Option<(char, usize)> {
    let digits = text.strip_prefix("&#")?;
    let length = digits.bytes().take(8).position(|byte| byte == b';')?;
    let letter = char::from_u32(digits[..length].parse().ok()?)?;
    if letter.is_control() || !letter.is_ascii() || "{}(<>&#,.|[] ".contains(letter) {
        Some((letter, length + 3))
    } else {
        None
    }
}

pub fn decode(mut text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'&', text.as_bytes()).is_none() {
        return text.into();
    }
    let mut plain = String::with_capacity(text.len());
    while let Some(at) = text.find('&') {
        let (letter, length) = reference(&text[at..]).unwrap_or(('&', 1));
        plain.push_str(&text[..at]);
        plain.push(letter);
        text = &text[at + length..];
    }
    (plain + text).into()
}

pub fn is_unprintable(letter: char) -> bool {
    (letter.is_control() && letter != '\t') || matches!(letter, '\u{2028}' | '\u{2029}')
}

/// `acts` is given each character with all that follows it.
pub fn encode(text: &str, acts: impl Fn(&str) -> bool) -> String {
    let mut safe = String::with_capacity(text.len());
    for (at, letter) in text.char_indices() {
        let from = &text[at..];
        if is_unprintable(letter) || reference(from).is_some() || from.starts_with("<!--") || acts(from) {
            safe.push_str(&format!("&#{};", u32::from(letter)));
        } else {
            safe.push(letter);
        }
    }
    safe
}

/// A value in braces, a list or a table.
pub fn token(text: &str) -> String {
    encode(text, |from| from.starts_with(['{', '}', ',', '|', '[', ']', '(']) || from.starts_with(is_space))
}

/// The entries of a list that [`list`] wrote.
pub fn tokens(list: &str) -> impl Iterator<Item = String> {
    list.split(',').map(trim).filter(|id| !id.is_empty()).map(|id| decode(id).into_owned())
}

pub fn list(ids: &[String]) -> String {
    ids.iter().map(|id| token(id)).collect::<Vec<_>>().join(", ")
}
