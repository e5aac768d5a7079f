//! What ralph writes on the forge. An agent's words go in a fence, where they mention nobody and close nothing.

use crate::agent::outputs::fenced;
use crate::model::commit::summary_of;
use crate::model::forge::IssueLink;
use crate::model::job::Progress;
use crate::model::proposal::{self, Remark};
use crate::model::text;
use crate::system::process;
use crate::tasks::board::Entry;

const BYTES_OF_A_TEXT: usize = 8000;
const NAMES_IN_A_LIST: usize = 20;

const FOOTER: &str = "ralph opened this pull request, and does not merge it. Failed checks, and comments \
    from people who may write to this repository, go to an agent. Commits that you push here are kept.";

pub fn body(entry: Entry<'_>, progress: &Progress) -> String {
    let item = text::join([format!("{}: {}", entry.id(), entry.title()), entry.body()], "\n\n");
    let evidence = progress.evidence.lines(NAMES_IN_A_LIST);
    let gate = progress.gate.as_ref().map(|gate| format!("The gate passed: {gate}"));
    let parts = [
        section("The item", &item),
        section("What its agent says", &summary_of(&progress.reply)),
        section("Decisions", &text::join(&progress.commit.decisions, "\n")),
        section("Evidence", &text::join(gate.iter().chain(&evidence), "\n")),
        IssueLink::of(&entry.body()).map(|issue| issue.closing_line()).unwrap_or_default(),
        FOOTER.into(),
    ];
    text::join(parts, "\n\n")
}

pub fn reply(remarks: &[Remark], commit: &str, words: &str) -> String {
    let mut opening = format!("An agent has been through {}.", code(&proposal::summary(remarks)));
    opening += &format!(" The branch is at {}.", text::short_commit(commit));
    text::join([opening, quoted(&summary_of(words))], "\n\n")
}

fn section(heading: &str, words: &str) -> String {
    if words.trim().is_empty() { String::new() } else { format!("### {heading}\n\n{}", quoted(words)) }
}

fn quoted(words: &str) -> String {
    let words = text::abridge(&text::clean(&process::mask(words)), BYTES_OF_A_TEXT);
    if words.trim().is_empty() { String::new() } else { fenced("text", words.trim()) }
}

fn code(line: &str) -> String {
    format!("`{}`", line.replace('`', "'"))
}
