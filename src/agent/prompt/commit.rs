//! What an agent is told about its commit's message.

use super::appendix::fenced;
use crate::model::commit::{Convention, Shape};
use crate::model::text;

/// The whole task of a launch whose work is finished, and whose message was refused.
pub const ONLY_THE_MESSAGE: &str = "# Give a commit message\n\nThe work on your item is finished, and has passed \
    its checks. Only its commit message is missing or was refused. Change no file and run no test: reply at once with \
    a message and your promise. `git show --stat` lists what the work changed.\n";

/// A heading and its text.
pub fn section(convention: &Convention) -> (String, String) {
    let mut parts = vec![
        "The item's changes land as one commit. Put its message in `<commit>…</commit>` at the start of a line in \
         your reply: a subject, and then, after an empty line, what changed and why. It covers all of the item's \
         work so far."
            .to_owned(),
    ];
    if convention.expected_shape() == Some(Shape::Conventional) {
        parts.push("This repository uses Conventional Commits, as in `fix(parser): accept tabs`.".into());
    }
    if let Some(file) = &convention.commitlint {
        parts.push(format!("The message has to satisfy commitlint, whose rules are in `{file}`."));
    }
    match convention.hook.as_deref() {
        Some("") => parts.push("The repository's commit-msg hook has to accept it.".into()),
        Some(script) => {
            parts.push(format!("This commit-msg hook has to accept it:\n\n{}", fenced(script.trim())))
        }
        None => {}
    }
    if !convention.examples.is_empty() {
        let examples = text::join(convention.examples.iter().map(|subject| text::line(subject, 120)), "\n");
        parts.push(format!("Word the subject like these recent ones:\n\n{}", fenced(&examples)));
    }
    ("The commit message".into(), parts.join("\n\n"))
}
