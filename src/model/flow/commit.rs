//! The `commit` key.

use std::sync::LazyLock;

use regex::Regex;

use super::checks;
use super::keys;
use super::model::{Commit, CommitMessage};
use super::reader::{At, Reader, filled};
use crate::model::diagnostic::Result;

const NAMES: [&str; 4] = ["item.id", "item.title", "loop", "subject"];

/// `layers` are the loop's keys, and then the flow's.
pub fn build(reader: &Reader, layers: [(&At, Option<&keys::Commit>); 2]) -> Result<Commit> {
    let mut commit = Commit::default();
    for (at, written) in layers.into_iter().rev() {
        let Some(written) = written else { continue };
        let at = at.key("commit");
        if let Some(text) = filled(&written.message) {
            commit.message = message(reader, &at.key("message"), &text)?;
        }
        if let Some(globs) = &written.allow {
            checks::globs(reader, &at.key("allow"), globs)?;
            commit.allow.clone_from(globs);
        }
        commit.hooks = written.hooks.unwrap_or(commit.hooks);
    }
    Ok(commit)
}

fn message(reader: &Reader, at: &At, text: &str) -> Result<CommitMessage> {
    match text {
        "auto" => Ok(CommitMessage::Auto),
        "item" => Ok(CommitMessage::Item),
        "agent" => Ok(CommitMessage::Agent),
        _ if text.contains("{{") => template(reader, at, text).map(CommitMessage::Template),
        _ => Err(reader
            .error(at, format!("`{text}` is no kind of commit message"))
            .help("write auto, item, agent, or a template such as \"feat: {{item.title}}\"")),
    }
}

/// With its variables filled in, and no spaces in the braces that remain.
fn template(reader: &Reader, at: &At, text: &str) -> Result<String> {
    static BRACES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\{\{\s*([^{}]*?)\s*\}\}").expect("the pattern is valid"));
    if text.contains('\n') {
        return Err(reader
            .error(at, "this template has several lines")
            .help("it gives the subject alone; ralph writes the body"));
    }
    let mut template = String::new();
    let mut copied = 0;
    for found in BRACES.captures_iter(text) {
        template += &text[copied..found.get_match().start()];
        copied = found.get_match().end();
        template += &match &found[1] {
            name if NAMES.contains(&name) => format!("{{{{{name}}}}}"),
            name if name.starts_with("vars.") => reader.command(&found[0], at)?,
            name => {
                return Err(reader
                    .error(at, format!("`{name}` has no value in a commit message"))
                    .help(format!("use {} or vars.NAME", NAMES.join(", "))));
            }
        };
    }
    Ok(template + &text[copied..])
}
