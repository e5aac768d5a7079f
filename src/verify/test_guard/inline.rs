//! Rust keeps tests in the files of the code. This puts one version's tests together with another's code.

use std::ops::Range;

use super::lex::{Syntax, Token, lex};
use super::listing::test_items;

/// `code`, with the items of `tests` that are marked `#[cfg(test)]` or `#[test]` in place of its own.
pub fn graft(tests: &str, code: &str) -> String {
    let (wanted, own) = (spans(tests), spans(code));
    let is_same_shape = wanted.iter().map(|(_, depth)| depth).eq(own.iter().map(|(_, depth)| depth));
    let mut grafted = String::new();
    let mut copied_to = 0;
    for (index, (span, depth)) in own.iter().enumerate() {
        // Without a counterpart, an item inside another has no place to go, and stays with its code.
        if is_same_shape || *depth == 0 {
            grafted.push_str(&code[copied_to..span.start]);
            copied_to = span.end;
        }
        if is_same_shape {
            grafted.push_str(&tests[wanted[index].0.clone()]);
        }
    }
    grafted.push_str(&code[copied_to..]);
    if is_same_shape {
        return grafted;
    }
    let outermost = wanted.into_iter().filter(|(_, depth)| *depth == 0).map(|(span, _)| &tests[span]);
    let parts: Vec<&str> =
        [grafted.trim_end()].into_iter().chain(outermost).filter(|part| !part.is_empty()).collect();
    parts.join("\n\n") + "\n"
}

/// `code`, with the `mod NAME;` lines that only `other` has, so that the tests in those files are compiled.
pub fn with_modules_of(other: &str, mut code: String) -> String {
    let declared = modules(&code);
    for name in modules(other).into_iter().filter(|name| !declared.contains(name)) {
        code.push_str(&format!("\nmod {name};\n"));
    }
    code
}

fn modules(text: &str) -> Vec<String> {
    let declares =
        |three: &[Token]| (three[0].text == "mod" && three[2].text == ";").then(|| three[1].text.into());
    lex(text, Syntax::of(".rs")).windows(3).filter_map(declares).collect()
}

/// The bytes of each outermost test item, with its attributes and comments, and how many blocks are around it.
fn spans(text: &str) -> Vec<(Range<usize>, isize)> {
    let tokens = lex(text, Syntax::of(".rs"));
    let span = |(range, depth): (Range<usize>, isize)| {
        let last = &tokens[range.end - 1];
        (with_comments_above(text, tokens[range.start].start)..last.start + last.text.len(), depth)
    };
    test_items(&tokens).into_iter().map(span).collect()
}

/// A doc comment that lost its item would not compile.
fn with_comments_above(text: &str, mut start: usize) -> usize {
    while let Some(above) = text[..start].trim_end().lines().next_back().map(str::trim_start)
        && above.starts_with("///")
    {
        start = text[..start].trim_end().len() - above.len();
    }
    start
}
