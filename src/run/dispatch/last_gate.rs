//! A gate that was given as a flag is easily forgotten on the next run.

use std::path::Path;

use crate::model::event::{EventKind, Invocation};
use crate::tasks::journal;

/// For a run with no gate: a warning with the line to paste, if the last run had `--gate`.
pub fn reminder(state: &Path) -> Option<String> {
    let now = journal::invocation()?;
    let mut last = None;
    journal::Tail::recent(state, 1).poll(|_, event| {
        if let EventKind::RunStarted { invocation, .. } = event.kind {
            last = invocation;
        }
    });
    let gate = gate_in(last.as_ref()?)?;
    let words = ["ralph"].into_iter().chain(now.arguments.iter().map(String::as_str)).chain(["--gate", gate]);
    let line = shlex::try_join(words).ok()?;
    Some(format!("the last run had a gate, and this one has none; to have it again: {line}"))
}

fn gate_in(invocation: &Invocation) -> Option<&str> {
    let mut arguments = invocation.arguments.iter();
    match arguments.find(|word| *word == "--gate" || word.starts_with("--gate="))?.split_once('=') {
        Some((_, line)) => Some(line),
        None => arguments.next().map(String::as_str),
    }
}
