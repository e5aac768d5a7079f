//! A reviewer's prompt: the template, then the item, the evidence, the change and how to answer.

use std::path::Path;

use super::appendix::{self, fenced, section};
use super::context::Context;
use super::{patch, template};
use crate::model::diagnostic::Result;
use crate::model::evidence::Evidence;
use crate::model::job::Progress;

pub const BUILT_IN: &str = include_str!("review.md");

/// What a reviewer's launch has in place of a stage's name.
pub const STAGE: &str = "review";

const MOST_NAMES: usize = 50;
const BYTES_OF_A_PATCH: usize = 120_000;

const HOW_TO_REPLY: &str = "A program reads your final message.\n\
    - To accept the work, end with `<promise>DONE</promise>` alone on its line, outside code fences.\n\
    - To send it back, leave that tag out. Your message goes to the author as it is. For each fault give the \
    file and line, what is wrong, and what would show that it is mended. Keep to 300 words.";

pub enum Change {
    Commit {
        base: String,
        patch: String,
    },
    Nothing,
    /// The work is among the files of the user's checkout, where no commit marks its start.
    InCheckout,
}

/// All but the change, which takes time to get. `context` is that of the author's launch.
pub fn render(path: &Path, template: &str, context: Context, progress: &Progress) -> Result<String> {
    let findings = progress.evidence.review.as_ref().map_or(&[][..], |review| &review.findings);
    let mut sections = Vec::new();
    if !context.feedback.is_empty() {
        sections.push(("What the user has said about the item".into(), fenced(&context.feedback)));
    }
    let gate = context.rules.as_ref().and_then(|rules| rules.gate.as_deref());
    sections.push(("What ralph has checked".into(), checked(gate, &progress.evidence)));
    if !findings.is_empty() {
        let (found, answer) = (fenced(&findings.join("\n\n")), fenced(&progress.reply));
        let earlier = format!(
            "A review sent this work back. See whether each point is now mended, or was mistaken.\n\n{found}\n\n\
             The author's answer:\n\n{answer}"
        );
        sections.push(("Earlier findings".into(), earlier));
    }
    let round = findings.len() as u32 + 1;
    let context =
        Context { stage: STAGE.into(), round, feedback: String::new(), rules: None, sections, ..context };
    Ok(appendix::complete(template::filled(path, template, &context)?, &context))
}

fn checked(gate: Option<&str>, evidence: &Evidence) -> String {
    let gate = match gate {
        Some(gate) => {
            format!("This command was run on the work, and ralph accepted the result:\n\n{}", fenced(gate))
        }
        None => "This project names no command that checks the work, so no test has been run.".into(),
    };
    let mut facts = Evidence { review: None, ..evidence.clone() }.lines(MOST_NAMES);
    facts.extend(evidence.unchecked.iter().map(|sentence| format!("Not checked: {sentence}")));
    if facts.is_empty() { gate } else { format!("{gate}\n\n{}", fenced(&facts.join("\n"))) }
}

pub fn add_change(prompt: &mut String, change: &Change) {
    let body = match change {
        Change::Commit { base, patch } => patch::show(patch, base, BYTES_OF_A_PATCH),
        Change::Nothing => {
            "The author changed nothing. Accept that only if the project already has all that the item asks for.".into()
        }
        Change::InCheckout => "The author worked in this folder, and no commit marks where its work began. If this is a \
             git repository, `git status` and `git diff` show the work, beside that of earlier items."
            .into(),
    };
    section(prompt, "The change", &body);
    section(prompt, "How to reply", HOW_TO_REPLY);
}
