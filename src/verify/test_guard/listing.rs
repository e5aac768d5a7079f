//! A file's test lines, each with the attributes above it.

use std::ops::Range;

use super::lex::{Syntax, Token};
use crate::model::frozen::{Line, Listing};

const MAX_SHOWN_BYTES: usize = 160;

impl Line {
    pub fn has(&self, token: &str) -> bool {
        self.tokens.iter().any(|own| own == token)
    }

    /// Its words and strings.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.tokens
            .iter()
            .filter(|token| token.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '"'))
    }

    pub fn only_closes(&self) -> bool {
        self.tokens
            .iter()
            .all(|token| matches!(token.as_str(), ")" | "]" | "}" | "end" | "fi" | "done" | "esac"))
    }
}

impl Listing {
    /// In a file that is not all tests, only items marked `#[cfg(test)]` or `#[test]` count.
    pub fn new(text: &str, tokens: &[Token], syntax: Syntax, is_all_tests: bool) -> Self {
        let source: Vec<&str> = text.split('\n').collect();
        let mut listing = Self::default();
        let mut attributes = Vec::new();
        let (mut at, mut tests_end) = (0, if is_all_tests { tokens.len() } else { 0 });
        while let Some(first) = tokens.get(at) {
            let rest = &tokens[at..];
            if let Some(length) = attribute_length(rest, syntax) {
                attributes.push(plain(&rest[..length]));
                at += length;
                continue;
            }
            if at >= tests_end && attributes.iter().any(|attribute| marks_tests(attribute)) {
                tests_end = at + item_length(rest);
            }
            let on_line = rest.iter().take_while(|token| token.line == first.line).count();
            let is_import = syntax.has_imports && is_import(&rest[..on_line]);
            let length = if is_import { statement_length(rest) } else { on_line };
            let (attributes, mut tokens) = (std::mem::take(&mut attributes), plain(&rest[..length]));
            if is_import && first.text == "from" {
                // A module often shares its name with what it exports, so it becomes a name of its own.
                let module: String =
                    tokens.drain(..tokens.iter().take_while(|word| *word != "import").count()).collect();
                tokens.insert(0, module);
            }
            if at < tests_end && !tokens.is_empty() {
                let raw = source[first.line - 1];
                let indent = raw
                    .chars()
                    .take_while(|c| c.is_whitespace())
                    .map(|c| if c == '\t' { 4 } else { 1 })
                    .sum();
                let text = raw.trim()[..raw.trim().floor_char_boundary(MAX_SHOWN_BYTES)].into();
                let line = Line { number: first.line, text, indent, tokens, attributes };
                if is_import { &mut listing.imports } else { &mut listing.lines }.push(line);
            }
            at += length;
        }
        listing
    }
}

/// Rust's outermost test items with their attributes, each with the number of brackets around it.
pub fn test_items(tokens: &[Token]) -> Vec<(Range<usize>, isize)> {
    let syntax = Syntax::of(".rs");
    let (mut items, mut at, mut depth) = (Vec::new(), 0, 0);
    while at < tokens.len() {
        let (start, mut is_test) = (at, false);
        while let Some(length) = attribute_length(&tokens[at..], syntax) {
            is_test |= marks_tests(&plain(&tokens[at..at + length]));
            at += length;
        }
        if is_test {
            at += item_length(&tokens[at..]);
            items.push((start..at, depth));
        } else {
            depth += tokens.get(at).map_or(0, depth_change);
            at += 1;
        }
    }
    items
}

/// `#[test]`, `#[tokio::test]` or `@Test`, as opposed to what marks a module of tests.
pub fn marks_a_test(attribute: &[String]) -> bool {
    let mut path = attribute.iter().take_while(|word| !matches!(word.as_str(), "(" | "]"));
    path.any(|word| {
        matches!(word.as_str(), "test" | "rstest" | "Test" | "ParameterizedTest" | "Fact" | "Theory")
    })
}

/// For each line, the nearest one above it that is indented less.
pub fn parents(lines: &[Line]) -> Vec<Option<usize>> {
    let mut open: Vec<usize> = Vec::new();
    let parent_of = |(index, line): (usize, &Line)| {
        // The `):` that ends a long header does not replace it.
        let continues = line.tokens[0] == ")" && !line.only_closes();
        while open.pop_if(|above| lines[*above].indent >= line.indent + usize::from(continues)).is_some() {}
        let parent = open.last().copied();
        if !continues {
            open.push(index);
        }
        parent
    };
    lines.iter().enumerate().map(parent_of).collect()
}

fn plain(tokens: &[Token]) -> Vec<String> {
    let respell = |text: &str| match text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
        Some(inside) => format!("\"{inside}\""),
        None => text.replace('\r', ""),
    };
    tokens.iter().filter(|token| !matches!(token.text, "," | ";")).map(|token| respell(token.text)).collect()
}

fn depth_change(token: &Token) -> isize {
    match token.text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The length up to the first token outside all brackets for which `ends` holds.
fn length_until(tokens: &[Token], ends: impl Fn(usize) -> bool) -> usize {
    let mut depth = 0;
    let last = tokens.iter().enumerate().position(|(index, token)| {
        depth += depth_change(token);
        depth <= 0 && ends(index)
    });
    last.map_or(tokens.len(), |last| last + 1)
}

fn item_length(tokens: &[Token]) -> usize {
    let is_field = tokens.iter().take(3).any(|token| token.text == ":")
        && !tokens.iter().take(2).any(|token| matches!(token.text, "use" | "const" | "static" | "impl"));
    length_until(tokens, |index| {
        matches!(tokens[index].text, "}" | ";") || is_field && tokens[index].text == ","
    })
}

fn statement_length(tokens: &[Token]) -> usize {
    length_until(tokens, |index| {
        tokens[index].text == ";" || tokens.get(index + 1).is_none_or(|next| next.line > tokens[index].line)
    })
}

fn attribute_length(tokens: &[Token], syntax: Syntax) -> Option<usize> {
    let text = |index: usize| tokens.get(index).map_or("", |token| token.text);
    match syntax.attribute.filter(|mark| *mark == text(0))? {
        "@" => {
            let name = 2 + 2 * (1..).take_while(|part| text(2 * part) == ".").count();
            let arguments = if text(name) == "(" { length_until(&tokens[name..], |_| true) } else { 0 };
            Some(tokens.len().min(name + arguments))
        }
        "#" => (text(1) == "[").then(|| 1 + length_until(&tokens[1..], |_| true)),
        _ => Some(length_until(tokens, |_| true)),
    }
}

fn marks_tests(attribute: &[String]) -> bool {
    let words: Vec<&str> = attribute.iter().map(String::as_str).skip(2).collect();
    let path = words.split(|word| matches!(*word, "(" | "]")).next().unwrap_or_default();
    let needs_test = words.contains(&"test")
        && !words.contains(&"any")
        && !words.windows(3).any(|three| three == ["not", "(", "test"]);
    matches!(path.last(), Some(&("test" | "rstest"))) || path == ["cfg"] && needs_test
}

fn is_import(line: &[Token]) -> bool {
    let has = |word: &str| line.iter().any(|token| token.text == word);
    match line[0].text {
        "use" | "using" => line.get(1).is_some_and(|next| next.text != "(") && !has("="),
        "import" => line.get(1).is_none_or(|next| next.text != "."),
        "from" => has("import"),
        "const" | "let" | "var" => {
            line.windows(3).any(|three| three.iter().map(|token| token.text).eq(["=", "require", "("]))
        }
        _ => false,
    }
}
