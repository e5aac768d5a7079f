//! Telling ids from words that merely hold a number.

use super::lines::{is_space, trim_start};

const MAX_LENGTH: usize = 64;
/// Names of standards, which prose mentions far more often than anyone uses them for ids.
const STANDARDS: [&str; 16] = [
    "UTF", "SHA", "ISO", "RFC", "AES", "RSA", "IEEE", "CVE", "HTTP", "TLS", "GPT", "PEP", "ES", "H", "X", "V",
];
const UNITS: [&str; 16] = [
    "s", "ms", "sec", "second", "seconds", "minutes", "hours", "days", "x", "times", "percent", "inch", "kb",
    "mb", "gb", "million",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `TC-5`, `T012`, `P1.1`: an id wherever it stands.
    Sure,
    /// `S3`, `#7`, `2.1`, `task-3`: an id only where its surroundings say so.
    Possible,
}

/// What comes before the closing numbers: `TC-` of `TC-5`, and nothing of `2.10`.
pub fn family(id: &str) -> Option<&str> {
    let bytes = id.as_bytes();
    let mut at = bytes.len() - usize::from(bytes.last()?.is_ascii_lowercase());
    bytes[..at].last().filter(|byte| byte.is_ascii_digit())?;
    while let [.., b'0'..=b'9'] | [.., b'0'..=b'9', b'.' | b'-'] = bytes[..at] {
        at -= 1;
    }
    Some(&id[..at])
}

pub fn shape(word: &str) -> Option<Shape> {
    if word.len() > MAX_LENGTH {
        return None;
    }
    let head = family(word)?;
    let numbers = &word[head.len()..];
    if head.is_empty() || head == "#" {
        return (!numbers.contains('-')).then_some(Shape::Possible);
    }
    let name = head.trim_end_matches(['-', '_']);
    let hyphenated = name.len() < head.len();
    let fits = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_' | '.');
    let capitals = !name.contains(char::is_lowercase);
    if !name.starts_with(char::is_alphabetic) || !name.chars().all(fits) || !(hyphenated || capitals) {
        return None;
    }
    let sure = capitals && (hyphenated || name == "T" || numbers.len() >= 3) && !STANDARDS.contains(&name);
    Some(if sure { Shape::Sure } else { Shape::Possible })
}

/// The shape of a mention, which may also be `LOOP/ID` or a generated id.
pub fn mention(word: &str) -> Option<Shape> {
    let (scope, id) = word.split_once('/').unwrap_or(("", word));
    let generated = matches!(id.as_bytes(), [b't', b'-', b'0'..=b'9', rest @ ..]
        if rest.len() == 6 && rest.iter().all(u8::is_ascii_alphanumeric));
    let shape = if generated { Shape::Sure } else { shape(id)? };
    if scope.is_empty() || shape == Shape::Sure { Some(shape) } else { None }
}

/// An id for a title that has none. It depends on the words alone, so it survives a move.
pub fn generate(title: &str) -> String {
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    for letter in title.chars().filter(|&letter| letter.is_ascii_graphic() || !is_space(letter)) {
        hash = (hash ^ u64::from(letter)).wrapping_mul(0x0100_0000_01b3);
    }
    hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 8;
    let mut id = String::with_capacity(9);
    id.push_str("t-");
    for radix in [10, 36, 36, 36, 36, 36, 36] {
        id.extend(char::from_digit((hash % u64::from(radix)) as u32, radix));
        hash /= u64::from(radix);
    }
    id
}

/// `5` for `TC` and `TC-05`.
pub fn number_after(prefix: &str, id: &str) -> Option<u64> {
    let digits = id.strip_prefix(prefix)?;
    digits.strip_prefix('-').unwrap_or(digits).parse().ok()
}

/// An id at the start of a title.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leading<'a> {
    pub id: &'a str,
    pub rest: &'a str,
    pub has_colon: bool,
    /// The bold that opened before the id closes somewhere in `rest`.
    pub in_bold: bool,
}

pub fn leading(text: &str) -> Option<Leading<'_>> {
    let (closer, inner) = match text.as_bytes() {
        [b'*', b'*', ..] => ("**", &text[2..]),
        [b'[', ..] => ("]", &text[1..]),
        _ => ("", text),
    };
    let ends_word = |letter: char| is_space(letter) || matches!(letter, ':' | '*' | ']' | '：');
    let (word, mut rest) = inner.split_at(inner.find(ends_word).unwrap_or(inner.len()));
    let id = word.strip_suffix('.').unwrap_or(word);
    let shape = shape(id)?;

    let mut eat = |token: &str| rest.strip_prefix(token).map(|after| rest = after).is_some();
    // Comparing with an empty literal reads from an unmapped page, which is slow with AVX-512.
    let closed_first = closer.is_empty() || eat(closer);
    let (has_colon, wide_colon) = (eat(":"), eat("："));
    let closed = closed_first || eat(closer);
    if !(rest.is_empty() || wide_colon || rest.starts_with(is_space)) || (!closed && closer == "]") {
        return None;
    }
    let has_colon = has_colon || wide_colon;
    let mut rest = trim_start(rest);
    let dashed = rest.strip_prefix(['—', '–', '-']).filter(|after| !has_colon && after.starts_with(is_space));
    rest = dashed.map_or(rest, trim_start);

    let is_id = if shape == Shape::Sure || has_colon || id.len() < word.len() {
        true
    } else if id.starts_with(|letter: char| letter.is_ascii_digit()) {
        let next = rest.split(is_space).next().unwrap_or_default();
        let is_measure = UNITS.iter().any(|unit| unit.eq_ignore_ascii_case(next));
        (id.contains('.') && !is_measure) || (closer == "**" && closed)
    } else {
        id.starts_with('#') || (closer == "**" && (closed || dashed.is_some()))
    };
    is_id.then_some(Leading { id, rest, has_colon, in_bold: !closed })
}
