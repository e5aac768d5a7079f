//! What an author is told of earlier work, so that its launch need not start by searching.

use super::appendix::fenced;
use super::{commit, patch};
use crate::model::commit::Convention;
use crate::model::text;

const BYTES_OF_A_PATCH: usize = 30_000;
const BYTES_OF_A_REPLY: usize = 3000;
const BYTES_OF_AN_ITEM: usize = 600;

pub const WORKSPACE: &str = "This folder is a disposable workspace of your own. ralph takes the files as you \
    leave them, checks them, and lands them as one commit. You need not commit, and must not push. The project's \
    rules hold as for any contributor: follow AGENTS.md or CLAUDE.md, run its linter on the code that you change, \
    and add to its changelog if it keeps one.";

#[derive(Default, PartialEq)]
pub struct Background {
    /// What the item's last launch said.
    pub reply: String,
    /// The commit that the item started from, and the patch of its work so far.
    pub work: Option<(String, String)>,
    /// After a lost race: the subject of each commit that won it, with the text of its item.
    pub landed_first: Vec<(String, String)>,
    /// The files that hold conflict markers.
    pub conflicts: Vec<String>,
    /// For a verdict: a line for each commit of the work that it is about.
    pub commits: Vec<String>,
    /// For a later round: each item that the last one asked for, and what its agent said.
    pub answers: Vec<(String, String)>,
    /// Set if the agent is to word its commit.
    pub convention: Option<Convention>,
}

impl Background {
    /// Headings and their texts.
    pub fn sections(&self) -> Vec<(String, String)> {
        let mut so_far = Vec::new();
        if let Some((base, work)) = &self.work {
            let shown = patch::show(work, base, BYTES_OF_A_PATCH);
            so_far.push(format!("This is in your files already (`git diff {base:.12}`):\n\n{shown}"));
        }
        if !self.reply.is_empty() {
            let reply = fenced(&text::abridge(&self.reply, BYTES_OF_A_REPLY));
            so_far.push(format!("The last launch ended with these words:\n\n{reply}"));
        }
        let mut race = vec![quoted(&self.landed_first, BYTES_OF_AN_ITEM)];
        if !self.conflicts.is_empty() {
            race.push(format!(
                "These files hold conflict markers:\n\n{}",
                fenced(&self.conflicts.join("\n"))
            ));
        }
        let commits = if self.commits.is_empty() {
            String::new()
        } else {
            format!(
                "Newest first; `git show` has each one's diff and evidence.\n\n{}",
                fenced(&self.commits.join("\n"))
            )
        };
        let all = [
            ("The work so far", text::join(so_far, "\n\n")),
            ("What landed first", text::join(race, "\n\n")),
            ("The commits of this work", commits),
            ("What was said of your earlier findings", quoted(&self.answers, BYTES_OF_A_REPLY)),
        ];
        all.into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(heading, text)| (heading.into(), text))
            .chain(self.convention.iter().map(commit::section))
            .collect()
    }
}

fn quoted(texts: &[(String, String)], most_bytes: usize) -> String {
    let one = |(title, body): &(String, String)| {
        fenced(&text::join([title, &text::abridge(body, most_bytes)], "\n\n"))
    };
    text::join(texts.iter().map(one), "\n\n")
}
