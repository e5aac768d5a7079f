//! Hides the braces that are not ours from handlebars, which would reject or swallow them.
//!
//! Prompts quote workflow files, JSX and other template languages. Their `{`, and any `\` before it,
//! are swapped for stand-in characters here, and swapped back once the template is compiled.

use std::path::Path;

use super::names::Names;
use crate::model::diagnostic::{Diagnostic, Result};

/// Unicode sets these two aside for a program's internal use.
const BRACE: char = '\u{fdd0}';
const BACKSLASH: char = '\u{fdd1}';

// Handlebars recurses on blocks and `else if`, backtracks on brackets, and counts lines anew for each tag.
const MAX_NESTING: usize = 32;
const MAX_BRACKET_DEPTH: usize = 6;
const MAX_TAGS: usize = 1000;
const MAX_TAG_BYTES: usize = 1000;
const MAX_STRANGERS: usize = 200;

const BLOCKS: [&str; 4] = ["if", "unless", "each", "with"];
const HELPERS: [&str; 13] =
    ["eq", "ne", "gt", "gte", "lt", "lte", "and", "or", "not", "len", "lookup", "json", "rank"];

#[derive(Default)]
pub struct Guarded {
    /// Has the same lines as the template.
    pub source: String,
    pub strangers: Vec<UnknownName>,
}

/// A name in braces that is not ours.
pub struct UnknownName {
    pub name: String,
    pub line: usize,
}

struct Block<'a> {
    helper: &'a str,
    /// Another language's block is followed only inside ours, to tell whose `else` is whose.
    ours: bool,
    line: usize,
    branches: usize,
}

struct Guard<'a> {
    names: &'a Names,
    blocks: Vec<Block<'a>>,
    line: usize,
    tags: usize,
    out: Guarded,
}

pub fn restore(text: &str) -> String {
    text.replace(BRACE, "{").replace(BACKSLASH, "\\")
}

pub fn guard(path: &Path, template: &str, names: &Names) -> Result<Guarded> {
    if let Some(at) = template.find([BRACE, BACKSLASH]) {
        let problem = Diagnostic::error("the prompt holds a Unicode noncharacter").help("delete it");
        return Err(problem.at(path, template, at..at + BRACE.len_utf8()));
    }
    let mut guard = Guard { names, blocks: Vec::new(), line: 1, tags: 0, out: Guarded::default() };
    let mut rest = template;
    while let Some(at) = rest.find("{{") {
        let text = rest[..at].trim_end_matches('\\');
        guard.keep(text);
        let used = guard.braces(&rest[at..], at - text.len(), text.ends_with('$'));
        rest = &rest[at + used.map_err(|problem| problem.at_line(path, guard.line))?..];
    }
    guard.keep(rest);
    match guard.blocks.iter().rfind(|block| block.ours) {
        Some(Block { helper, line, .. }) => {
            Err(Diagnostic::error(format!("`{{{{#{helper}}}}}` is never closed"))
                .at_line(path, *line)
                .help(format!("end the block with `{{{{/{helper}}}}}`")))
        }
        None => Ok(guard.out),
    }
}

impl<'a> Guard<'a> {
    fn keep(&mut self, text: &str) {
        self.line += memchr::memchr_iter(b'\n', text.as_bytes()).count();
        self.out.source.push_str(text);
    }

    fn hide(&mut self, stand_in: char, count: usize) {
        self.out.source.extend(std::iter::repeat_n(stand_in, count));
    }

    /// Deals with the `{{` that `rest` starts with, and says how many bytes that took.
    fn braces(&mut self, rest: &'a str, backslashes: usize, after_dollar: bool) -> Result<usize> {
        if let Some(length) = verbatim(rest)? {
            self.tags += 1;
            self.check_limits("")?;
            self.hide(BACKSLASH, backslashes);
            self.keep(&rest[..length]);
            return Ok(length);
        }
        let Some((length, inner)) = tag(rest) else {
            self.hide(BACKSLASH, backslashes);
            self.hide(BRACE, 1);
            return Ok(1);
        };
        // As in handlebars, one backslash before our tag makes it text, and `\\` is a backslash.
        if backslashes == 1 {
            let escapes = inner.starts_with(['#', '/']) || words(inner).any(|word| self.names.tests(word));
            self.hide(BACKSLASH, usize::from(!escapes));
        } else if self.is_ours(inner, after_dollar)? {
            self.hide(BACKSLASH, backslashes.saturating_sub(1));
            if self.names.has_item || !inner.starts_with("item.") {
                self.keep(&rest[..length]);
            }
            return Ok(length);
        } else {
            self.hide(BACKSLASH, backslashes);
        }
        self.keep(&rest[..length].replace('{', BRACE.encode_utf8(&mut [0; 4])));
        Ok(length)
    }

    fn is_ours(&mut self, inner: &'a str, after_dollar: bool) -> Result<bool> {
        let (head, arguments) = inner.split_once(char::is_whitespace).unwrap_or((inner, ""));
        // Inside `each` and `with`, a bare name is a field of the value at hand.
        let scoped =
            !after_dollar && self.blocks.iter().any(|b| b.ours && matches!(b.helper, "each" | "with"));
        let given_ours = scoped || words(arguments).any(|word| self.names.tests(word));

        let ours = if let Some(helper) = head.strip_prefix('#') {
            let ours = given_ours && (BLOCKS.contains(&helper) || HELPERS.contains(&helper));
            if ours || !self.blocks.is_empty() {
                self.blocks.push(Block { helper, ours, line: self.line, branches: 1 });
            }
            ours
        } else if let Some(helper) = head.strip_prefix('/') {
            return self.close(helper);
        } else if head == "else" {
            let block = self.blocks.last_mut().filter(|block| block.ours);
            block.map(|block| block.branches += 1).is_some()
        } else if arguments.is_empty() {
            self.names.prints(head) || (scoped && is_path(head))
        } else {
            given_ours && HELPERS.contains(&head)
        };
        if ours {
            self.tags += 1;
        }
        self.check_limits(if ours { inner } else { "" })?;
        let is_keyword = head.starts_with('#') || head == "else";
        if !scoped && !after_dollar && (ours || is_keyword || arguments.is_empty()) {
            self.note_strangers(if is_keyword || !arguments.is_empty() { arguments } else { head });
        }
        Ok(ours)
    }

    fn check_limits(&self, inner: &str) -> Result<()> {
        let mut depths = inner.chars().scan(0_usize, |depth, c| {
            *depth = (*depth + usize::from("([".contains(c))).saturating_sub(usize::from(")]".contains(c)));
            Some(*depth)
        });
        let excess = if self.tags > MAX_TAGS {
            format!("{MAX_TAGS} tags")
        } else if self.blocks.iter().map(|block| block.branches).sum::<usize>() > MAX_NESTING {
            format!("{MAX_NESTING} blocks and `else` branches open at once")
        } else if depths.any(|depth| depth > MAX_BRACKET_DEPTH) {
            format!("{MAX_BRACKET_DEPTH} brackets inside one another")
        } else {
            return Ok(());
        };
        Err(Diagnostic::error(format!("the prompt has more than {excess}")).help("simplify it"))
    }

    fn close(&mut self, helper: &str) -> Result<bool> {
        let Some(at) = self.blocks.iter().rposition(|block| block.ours || block.helper == helper) else {
            return Ok(false);
        };
        let Block { helper: open, ours, line, .. } = self.blocks[at];
        if open == helper {
            self.blocks.truncate(at);
            Ok(ours)
        } else if BLOCKS.contains(&helper) {
            let message = format!("`{{{{/{helper}}}}}` does not close the `{{{{#{open}}}}}` on line {line}");
            Err(Diagnostic::error(message).help(format!("write `{{{{/{open}}}}}`")))
        } else {
            Ok(false)
        }
    }

    fn note_strangers(&mut self, text: &str) {
        let is_printed = !text.contains(char::is_whitespace);
        for word in words(text).filter(|word| !BLOCKS.contains(word) && !HELPERS.contains(word)) {
            let known = self.names.prints(word) || (!is_printed && self.names.tests(word));
            if !known && !matches!(word, "item" | "vars") && self.out.strangers.len() < MAX_STRANGERS {
                self.out.strangers.push(UnknownName { name: word.into(), line: self.line });
            }
        }
    }
}

/// The length of a comment or raw block, which handlebars is given as it stands.
fn verbatim(rest: &str) -> Result<Option<usize>> {
    let pairs = [("{{!--", "--}}"), ("{{! ", "}}"), ("{{{{raw}}}}", "{{{{/raw}}}}")];
    let Some((start, end)) = pairs.into_iter().find(|(start, _)| rest.starts_with(start)) else {
        return Ok(None);
    };
    match rest[start.len()..].find(end) {
        Some(at) => Ok(Some(start.len() + at + end.len())),
        None => {
            Err(Diagnostic::error(format!("`{start}` is never closed")).help(format!("end it with `{end}`")))
        }
    }
}

/// The length and trimmed inside of the `{{…}}` or `{{{…}}}` that `rest` starts with.
fn tag(rest: &str) -> Option<(usize, &str)> {
    let (depth, closer) = if rest.starts_with("{{{") { (3, "}}}") } else { (2, "}}") };
    let after = &rest[depth..];
    let length = memchr::memchr2(b'{', b'}', &after.as_bytes()[..after.len().min(MAX_TAG_BYTES)])?;
    let inner = after[..length].trim_matches(['~', ' ', '\t', '\r', '\n']);
    after[length..].starts_with(closer).then_some((length + 2 * depth, inner))
}

/// The names in a tag, leaving out quoted text.
fn words(inner: &str) -> impl Iterator<Item = &str> {
    (inner.split(['"', '\'']).step_by(2))
        .flat_map(|part| part.split(|c: char| c.is_whitespace() || "()=".contains(c)))
        .filter(|word| is_path(word))
}

fn is_path(word: &str) -> bool {
    let name = word.trim_start_matches("../").trim_start_matches('@');
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-.[]".contains(c))
}
