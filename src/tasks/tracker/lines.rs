//! Lines with their offsets and indentation, for any mix of line ends.

#[derive(Clone, Copy, Debug)]
pub struct Line<'a> {
    /// Counted from 1.
    pub number: usize,
    pub start: usize,
    /// Without the line end.
    pub text: &'a str,
    /// What follows the leading spaces and `>` marks.
    pub rest: &'a str,
    /// The column of `rest`.
    pub indent: usize,
    /// The column of the first thing that is not a space.
    pub margin: usize,
    pub quotes: usize,
}

impl<'a> Line<'a> {
    pub fn new(text: &'a str, start: usize, number: usize) -> Self {
        let mut line = Line { number, start, text, rest: "", indent: 0, margin: 0, quotes: 0 };
        for (at, letter) in text.char_indices() {
            match letter {
                '\t' => line.indent += 4 - line.indent % 4,
                '\u{feff}' | '\u{200b}' => {}
                '\u{3000}' => line.indent += 2,
                '>' => (line.indent, line.quotes) = (line.indent + 1, line.quotes + 1),
                _ if letter.is_whitespace() => line.indent += 1,
                _ => {
                    line.rest = &text[at..];
                    break;
                }
            }
            if line.quotes == 0 {
                line.margin = line.indent;
            }
        }
        line
    }

    /// The line that begins at `start`.
    pub fn at(text: &'a str, start: usize) -> Self {
        Line::new(&text[start..line_end(text, start)], start, 0)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn lead(&self) -> &'a str {
        &self.text[..self.text.len() - self.rest.len()]
    }

    pub fn is_blank(&self) -> bool {
        self.rest.is_empty() && self.quotes == 0
    }
}

fn line_end(text: &str, start: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &text.as_bytes()[start..]).map_or(text.len(), |at| start + at)
}

/// The lines from offset `start`, numbered from 1.
pub fn lines(text: &str, mut start: usize) -> impl Iterator<Item = Line<'_>> {
    (1..).map_while(move |number| {
        if start >= text.len() {
            return None;
        }
        let line = Line { number, ..Line::at(text, start) };
        start = line.end() + if text[line.end()..].starts_with("\r\n") { 2 } else { 1 };
        Some(line)
    })
}

/// The line end to write into `text`: that of its first line.
pub fn newline(text: &str) -> &'static str {
    match text.as_bytes()[line_end(text, 0)..] {
        [b'\r', b'\n', ..] => "\r\n",
        [b'\r', ..] => "\r",
        _ => "\n",
    }
}

pub fn is_space(letter: char) -> bool {
    letter.is_whitespace() || matches!(letter, '\u{feff}' | '\u{200b}')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

pub fn trim_start(text: &str) -> &str {
    text.trim_start_matches(is_space)
}

/// Strips an ASCII prefix in any letter case. A space in it stands for any spaces.
pub fn strip_words<'a>(mut text: &'a str, prefix: &str) -> Option<&'a str> {
    for wanted in prefix.bytes() {
        text = match text.as_bytes().first()? {
            _ if wanted == b' ' => trim_start(text.strip_prefix(is_space)?),
            byte if byte.eq_ignore_ascii_case(&wanted) => &text[1..],
            _ => return None,
        };
    }
    Some(text)
}

/// What follows a list marker, which needs no space before a bracket.
pub fn strip_bullet(text: &str) -> Option<&str> {
    let after = text.strip_prefix(['-', '*', '+', '•', '–', '—']).or_else(|| {
        let after = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
        if after.len() < text.len() { after.strip_prefix(['.', ')']) } else { None }
    })?;
    let content = trim_start(after);
    if content.len() < after.len() || after.starts_with('[') { Some(content) } else { None }
}

/// Where `part`, a slice of `whole`, begins.
pub fn offset(whole: &str, part: &str) -> usize {
    part.as_ptr().addr() - whole.as_ptr().addr()
}

pub fn range(whole: &str, part: &str) -> std::ops::Range<usize> {
    offset(whole, part)..offset(whole, part) + part.len()
}
