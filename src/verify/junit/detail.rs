//! Finding the values and the place of a failure in the prose that each test runner writes.

use std::sync::LazyLock;

use regex::Regex;

use super::case::{Failure, MAX_TEXT_BYTES, TestCase};

const MAX_MESSAGE_LINES: usize = 6;
const MAX_FIELD_BYTES: usize = 600;

/// The most exact come first. Where a runner says only left and right, the left is taken as actual.
const COMPARISONS: [&str; 8] = [
    // Jest
    r"(?m)^\s*Expected(?: \w+)?: +(?<expected>.+)\n\s*Received(?: \w+)?: +(?<actual>.+)",
    // Rust
    r"(?m)^\s*left: (?<actual>.+)\n\s*right: (?<expected>.+)",
    // JUnit 4 and 5
    r"(?s)expected: ?<(?<expected>.*?)> but was: ?<(?<actual>(?-s:.*))>",
    // AssertJ, Hamcrest, testify
    r"(?mi)^\s*expected ?: +(?<expected>.+)\n\s*(?:but:? was:?|actual *:) +(?<actual>.+)",
    // Vitest, Chai
    r"(?m)expected (?<actual>.+?) to (?:be|(?:deeply |strictly )?equal) (?<expected>.+?)(?: // .*)?$",
    // pytest
    r"(?m)^(?:E\s+)?(?:AssertionError: )?assert (?<actual>.+?) == (?<expected>.+)",
    // unittest, node:assert
    r"(?m)^(?:E\s+)?(?:AssertionError: )?(?<actual>[^\s>].*?) !==? (?<expected>.+)",
    // Go
    r"got:? (?<actual>.+?)[,;]? want:? (?<expected>.+)",
];

/// Python's tracebacks, then `path:line` as everything else writes it.
const PLACE: &str = r#"File "([^"\n]+)", line (\d+)|((?:[\w@~.\-]*/)*[\w@.\-]+\.[A-Za-z]{1,6}):(\d+)"#;

/// Stack frames that belong to the runner or a library.
const FOREIGN: [&str; 9] = [
    "node_modules",
    "node:",
    "site-packages",
    "/lib/python",
    "/rustc/",
    "org.junit",
    "org.opentest4j",
    "org.assertj",
    "java.base/",
];

pub fn failure(case: TestCase) -> Failure {
    let plain = |text: &str| {
        let text = text[..text.floor_char_boundary(MAX_TEXT_BYTES)].replace('\r', "");
        console::strip_ansi_codes(&text).trim().to_owned()
    };
    let (message, text) = (plain(&case.message), plain(&case.text));
    let (expected, actual) = comparison(&message).or_else(|| comparison(&text)).unzip();
    let (file, line) = match place(&text).or_else(|| place(&message)) {
        Some((file, line)) => (Some(file), Some(line)),
        None => (case.file, case.line),
    };
    // Some runners leave the attribute out, or put only the text's first line in it.
    let source = if text.starts_with(&message) { &text } else { &message };
    let is_frame = |line: &&str| {
        ["at ", "❯ ", "stack backtrace", "note: run with"].iter().any(|start| line.starts_with(start))
    };
    let lines =
        source.lines().map(str::trim).take_while(|line| !is_frame(line)).filter(|line| !line.is_empty());
    let message = lines.take(MAX_MESSAGE_LINES).collect::<Vec<_>>().join("\n");
    let name =
        if case.name.contains(&case.class) { case.name } else { format!("{} {}", case.class, case.name) };
    Failure {
        name: cut(name.trim()),
        message: cut(&message),
        expected,
        actual,
        file: file.as_deref().map(cut),
        line,
    }
}

fn comparison(text: &str) -> Option<(String, String)> {
    static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        COMPARISONS.iter().map(|pattern| Regex::new(pattern).expect("a valid pattern")).collect()
    });
    let found = PATTERNS.iter().find_map(|pattern| pattern.captures(text))?;
    // pytest's `assert a != b` failed because the two are the same.
    if found["actual"].starts_with("assert ") {
        return None;
    }
    Some((cut(found["expected"].trim()), cut(found["actual"].trim())))
}

fn place(text: &str) -> Option<(String, u32)> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| Regex::new(PLACE).expect("a valid pattern"));
    let own =
        text.lines().filter(|line| !FOREIGN.iter().any(|sign| line.contains(sign)) && !line.contains("http"));
    own.filter_map(|line| PATTERN.captures(line)).find_map(|found| {
        let (_, [file, line]) = found.extract();
        let file = file.strip_prefix("//").unwrap_or(file);
        Some((file.to_owned(), line.parse().ok()?))
    })
}

fn cut(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_FIELD_BYTES)];
    if kept.len() < text.len() { format!("{kept}...") } else { text.into() }
}
