//! Telling a change that only adds tests, which cannot help the old ones pass, from one that might.
//!
//! A wrong "might" costs one run of the gate, so whatever is not plainly an addition gets that answer.

use std::collections::HashSet;

use super::align::align;
use super::definitions::name_in;
use super::disable;
use super::lex::Syntax;
use super::listing::parents;
use crate::model::frozen::{Line, Listing};

const ASSERTIONS: [&str; 7] =
    ["assert", "assert_eq", "assert_ne", "expect", "require", "assertEquals", "assertTrue"];
const DECLARING: [&str; 12] =
    ["pub", "async", "export", "def", "class", "fn", "mod", "func", "function", "const", "let", "var"];
const NOT_BOUND: [&str; 7] = ["use", "import", "from", "as", "super", "crate", "self"];

pub fn only_adds(old: &Listing, new: &Listing, syntax: Syntax) -> bool {
    if old.lines.is_empty() && old.imports.is_empty() {
        return syntax.is_shell
            || !syntax.is_code()
            || !new.lines.iter().any(|line| patches_others(line, new));
    }
    // A line that is added to expected output changes what is expected.
    let (true, Ok(alignment)) = (syntax.is_code(), align(&old.lines, &new.lines)) else { return false };
    let is_untouched = |&(was, now): &(usize, usize)| {
        let (was, now) = (&old.lines[was], &new.lines[now]);
        was.text == now.text && was.indent == now.indent && was.attributes == now.attributes
    };
    if !alignment.runs.iter().all(is_untouched) {
        return false;
    }
    let mut added = (0..new.lines.len()).filter(|&index| !alignment.is_kept(index));
    if syntax.is_shell {
        return added.next().is_none_or(|first| first >= old.lines.len() && ends_at_a_failure(&old.lines));
    }
    let used: HashSet<&String> = old.lines.iter().chain(&old.imports).flat_map(Line::names).collect();
    let parents = parents(&new.lines);
    let is_kept = |was: &Line| {
        new.imports.iter().any(|now| now.tokens[0] == was.tokens[0] && was.names().all(|name| now.has(name)))
    };
    old.imports.iter().all(is_kept)
        && !rebinds_by_import(old, new)
        && added.all(|index| {
            let is_in_new_block = parents[index].is_some_and(|parent| !alignment.is_kept(parent));
            let line = &new.lines[index];
            !patches_others(line, new) && (is_in_new_block || stands_alone(line, &used))
        })
}

/// A new test, a new assertion, or a name that the old lines do not use.
fn stands_alone(line: &Line, used: &HashSet<&String>) -> bool {
    if line.only_closes() {
        return true;
    }
    if let Some((at, _)) = name_in(line) {
        return line.tokens[at].starts_with(['"', '`']) || !used.contains(&line.tokens[at]);
    }
    let keywords = line.tokens.iter().take_while(|token| DECLARING.contains(&token.as_str())).count();
    let words: Vec<&str> = line.tokens.iter().map(String::as_str).collect();
    match words[keywords..] {
        [first, ..] if keywords == 0 && ASSERTIONS.contains(&first) => true,
        ["self", ".", method, ..] => method.starts_with("assert"),
        [_, "=" | ":", ..] if keywords == 0 && !line.text.ends_with(',') => !used.contains(&line.tokens[0]),
        [name, ..] if keywords > 0 => !name.starts_with("set") && !used.contains(&line.tokens[keywords]),
        _ => false,
    }
}

/// Whether the line acts on other tests in its process, or on the code that they share.
fn patches_others(line: &Line, file: &Listing) -> bool {
    let words: Vec<&str> = line.tokens.iter().map(String::as_str).collect();
    let is_autouse = line.attributes.iter().flatten().any(|word| word == "autouse");
    let target = words.iter().take_while(|word| !matches!(**word, "=" | "(")).count();
    let sets_a_member = words.get(target) == Some(&"=")
        && words.get(target + 1) != Some(&"=")
        && matches!(words[..], [first, "." | "[", ..] if first != "self" && first != "this");
    is_autouse
        || disable::stops_others(line)
        || matches!(words[..], ["func", "init" | "TestMain", ..] | ["pytest_plugins", ..])
        || line.indent == 0 && (sets_a_member || words[0] == "setattr")
        || sets_a_member
            && (ASSERTIONS.contains(&words[0]) || file.imports.iter().any(|import| import.has(words[0])))
}

/// Whether an import now brings in, once more or for the first time, a name that the old lines use.
fn rebinds_by_import(old: &Listing, new: &Listing) -> bool {
    let times = |listing: &Listing, name: &String| {
        listing.imports.iter().flat_map(|import| &import.tokens[1..]).filter(|own| *own == name).count()
    };
    let new_imports =
        new.imports.iter().filter(|import| old.imports.iter().all(|was| was.tokens != import.tokens));
    let mut names = new_imports.flat_map(|import| &import.tokens[1..]);
    names.any(|name| {
        let is_bound =
            name.starts_with(|c: char| c.is_alphabetic() || c == '_') && !NOT_BOUND.contains(&name.as_str());
        let is_used = || old.lines.iter().any(|line| line.has(name));
        (name == "*" || is_bound && is_used()) && times(new, name) > times(old, name)
    })
}

/// Whether a shell script fails as soon as one of its checks does, so that nothing after them has a say.
fn ends_at_a_failure(lines: &[Line]) -> bool {
    let exits_on_error =
        |line: &Line| matches!(&line.tokens[..], [set, _, flags, ..] if set == "set" && flags.contains('e'));
    lines.iter().any(exits_on_error) || lines.last().is_some_and(|last| last.has("exit"))
}
