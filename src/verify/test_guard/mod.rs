//! Which lines of a project are tests, and whether a change weakens them.
//!
//! Lines are compared as tokens, so comments, spacing and re-wrapping make no difference.

mod additions;
mod align;
mod definitions;
mod disable;
mod inline;
mod lex;
mod listing;
mod matcher;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;

use self::align::{Alignment, align};
pub use self::definitions::{Definition, is_part};
pub use self::inline::{graft, with_modules_of};
pub use self::matcher::Matcher;
use crate::model::frozen::{Frozen, FrozenFile, Line, Listing};

const MAX_REASONS: usize = 10;
const CHANGED_LINE: &str = "this test line was changed, moved or removed";

#[derive(Clone, Debug, PartialEq)]
pub struct FileChange {
    /// From the project's root.
    pub path: String,
    /// Empty for a file that is absent.
    pub before: String,
    pub after: String,
}

/// The tests that a file's text defines.
pub fn defined(matcher: &Matcher, path: &str, text: &str) -> Vec<Definition> {
    definitions::definitions(&matcher.list(path, text).lines)
}

/// Whether the change cannot have helped any other test to pass.
pub fn only_adds_tests(matcher: &Matcher, FileChange { path, before, after }: &FileChange) -> bool {
    let (old, new, syntax) = (matcher.list(path, before), matcher.list(path, after), lex::Syntax::of(path));
    // A new module among the tests may be imported in place of the code.
    let is_module = before.is_empty() && path.ends_with(".py") && !matcher::has_test_name(path);
    !is_module && additions::only_adds(&old, &new, syntax)
}

/// Each test line that was changed, removed or switched off, going by the text alone.
pub fn weakened(matcher: &Matcher, changes: &[FileChange]) -> Vec<String> {
    let listings: Vec<_> = changes
        .iter()
        .map(|FileChange { path, before, after }| {
            (path, matcher.list(path, before), matcher.list(path, after))
        })
        .collect();
    let reasons = listings.iter().zip(changes).filter_map(|((path, before, after), change)| {
        let mut reason = compare(path, before, after, &[])?;
        if reason.contains(disable::CHANGED_ATTRIBUTE) {
            reason = changed_row(change).unwrap_or(reason);
        }
        let has_moved = listings.iter().any(|(new_path, was, now)| {
            was.lines.is_empty()
                && is_still_run(path, new_path)
                && compare(new_path, before, now, &[]).is_none()
        });
        if before.lines.is_empty() || !has_moved { Some(reason) } else { None }
    });
    reasons.take(MAX_REASONS).collect()
}

/// The new lines that switch tests off. Where there is no roll to call, nothing else would show them.
pub fn switched_off(matcher: &Matcher, changes: &[FileChange]) -> Vec<String> {
    let in_file = |FileChange { path, before, after }: &FileChange| {
        let (old, new) = (matcher.list(path, before).lines, matcher.list(path, after).lines);
        let is_shell = lex::Syntax::of(path).is_shell;
        let switches_off = |line: &&Line| {
            !is_shell
                && (disable::stops_others(line) || disable::skips_one_of(&old, line))
                && old.iter().all(|was| was.tokens != line.tokens)
        };
        let line = new.iter().find(switches_off)?;
        Some(format!("{path}:{}: this switches tests off: {}", line.number, line.text))
    };
    changes.iter().filter_map(in_file).take(MAX_REASONS).collect()
}

/// A table of cases is one attribute over many lines, of which this finds the one that is gone.
fn changed_row(FileChange { path, before, after }: &FileChange) -> Option<String> {
    let kept: HashSet<&str> = after.lines().map(str::trim).collect();
    let mut is_in_attribute = false;
    for (line, number) in before.lines().map(str::trim).zip(1..) {
        if line.starts_with('@') || line.starts_with("#[") {
            is_in_attribute = !line.ends_with([')', ']']) && line.contains('(');
        } else if line.starts_with([')', ']', '}']) {
            is_in_attribute &= line.ends_with(',');
        } else if is_in_attribute && !kept.contains(line) {
            return Some(format!("{path}:{number}: {CHANGED_LINE}: {line:.160}"));
        }
    }
    None
}

/// Runners find tests by name, so a move must keep the extension, and any `test` in the name.
fn is_still_run(old: &str, new: &str) -> bool {
    Path::new(old).extension() == Path::new(new).extension()
        && (!matcher::has_test_name(old) || matcher::has_test_name(new))
}

/// The test lines that `changes` added or altered.
pub fn freeze(matcher: &Matcher, changes: &[FileChange]) -> Frozen {
    let files = changes.iter().filter_map(|FileChange { path, before, after }| {
        let (before, after) = (matcher.list(path, before), matcher.list(path, after));
        let mut is_written = written(&before, &after);
        // The blocks around a line can disable it too.
        for (index, parent) in listing::parents(&after.lines).into_iter().enumerate().rev() {
            if is_written[index]
                && let Some(parent) = parent
            {
                is_written[parent] = true;
            }
        }
        let (lines, rest): (Vec<_>, Vec<_>) =
            after.lines.into_iter().zip(is_written).partition(|(_, is)| *is);
        let tolerated = rest.into_iter().map(|(line, _)| line).filter(disable::is_suspect);
        let known: HashSet<_> = before.imports.iter().map(|import| &import.tokens).collect();
        let imports = after.imports.into_iter().filter(|import| !known.contains(&import.tokens)).collect();
        let written = Listing { lines: lines.into_iter().map(|(line, _)| line).collect(), imports };
        let file = FrozenFile { tolerated: tolerated.map(|line| line.tokens).collect(), written };
        if file.written != Listing::default() { Some((path.clone(), file)) } else { None }
    });
    Frozen { files: files.collect() }
}

fn written(before: &Listing, after: &Listing) -> Vec<bool> {
    let old: HashSet<_> = before.lines.iter().map(|line| (&line.tokens, &line.attributes)).collect();
    let alignment = align(&before.lines, &after.lines).ok();
    let is_added = |index: usize| alignment.as_ref().is_some_and(|alignment| !alignment.is_kept(index));
    let lines = after.lines.iter().enumerate();
    lines.map(|(index, line)| is_added(index) || !old.contains(&(&line.tokens, &line.attributes))).collect()
}

/// `freeze`: the reasons to send the work back. `read` gives a file's text, or nothing if it is gone.
pub fn thawed(matcher: &Matcher, frozen: &Frozen, read: impl Fn(&str) -> String) -> Vec<String> {
    let check = |(path, file): (&String, &FrozenFile)| {
        compare(path, &file.written, &matcher.list(path, &read(path)), &file.tolerated)
    };
    frozen.files.iter().filter_map(check).take(MAX_REASONS).collect()
}

/// The first way in which `new` fails to keep `old` running.
fn compare(path: &str, old: &Listing, new: &Listing, tolerated: &[Vec<String>]) -> Option<String> {
    let say = |line: &Line, what: &str| format!("{path}:{}: {what}: {}", line.number, line.text);
    let alignment: Alignment = match align(&old.lines, &new.lines) {
        Ok(alignment) => alignment,
        Err(index) if new.lines.is_empty() => {
            return Some(say(&old.lines[index], "the tests were removed, from"));
        }
        Err(index) => return Some(say(&old.lines[index], CHANGED_LINE)),
    };
    if let Some(import) = narrowed(&old.imports, &new.imports) {
        return Some(say(import, "this import of the tests was changed or removed"));
    }
    let is_shell = lex::Syntax::of(path).is_shell;
    disable::find(&old.lines, &new.lines, &alignment, tolerated, is_shell).map(|(line, what)| say(line, what))
}

/// An import may be widened, split, joined or sorted, but everything that it named must remain.
fn narrowed<'a>(old: &'a [Line], new: &[Line]) -> Option<&'a Line> {
    let names: HashSet<&String> = new.iter().flat_map(Line::names).collect();
    let globs: Vec<&Line> = new.iter().filter(|import| import.has("*")).collect();
    old.iter().find(|import| {
        let is_covered = globs.iter().any(|glob| glob.names().all(|name| import.has(name)));
        !is_covered && !import.names().all(|name| names.contains(name))
    })
}
