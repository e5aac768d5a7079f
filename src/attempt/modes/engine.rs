//! What an engine-tracked agent's reply claims, before anything is checked.

use std::collections::{HashMap, HashSet};

use crate::agent::reply::{Promise, Reply, Status};
use crate::attempt::evidence::Reading;
use crate::attempt::launch::Said;
use crate::model::item::NewItem;
use crate::model::job::{Conclusion, Job, Outcome};
use crate::model::question::Question;
use crate::tasks::board::with_real_ids;

const NO_PROMISE: &str = "the reply held no promise";

pub fn read(job: &Job, said: Said, outcome: &mut Outcome) -> Reading {
    let claim = claim(job, said, outcome);
    // With nobody there, one reminder is worth its launch: many such questions only ask for leave to go on.
    let may_ask = job.rules.is_attended || job.progress.feedback.starts_with(NO_PROMISE);
    if may_ask && claim == no_promise() && asks(&outcome.summary) {
        return Reading { plain_question: Some(Question::open(&outcome.summary)), ..claim.into() };
    }
    claim.into()
}

fn no_promise() -> Conclusion {
    Conclusion::unfinished(
        NO_PROMISE,
        "The work so far is still there. Finish it, and end your reply with the promise on a line of its own. \
         If you cannot go on without a person, ask in <question>…</question>.",
    )
}

fn asks(words: &str) -> bool {
    let is_text = !words.contains(char::REPLACEMENT_CHARACTER);
    let ends_a_question = |word: &str| word.trim_end_matches(['*', '_', ')']).ends_with(['?', '？']);
    is_text && words.split_whitespace().any(ends_a_question)
}

pub fn claim(job: &Job, said: Said, outcome: &mut Outcome) -> Conclusion {
    let reply = match said {
        Said::Reply(reply, _) => *reply,
        Said::Tick => return Conclusion::Passed,
        Said::Nothing(failure) => return failure,
    };
    if let Some(question) = question(&reply) {
        return Conclusion::Question(question);
    }
    if let [first, rest @ ..] = &reply.problems[..] {
        return unusable(first, rest.join("\n"));
    }
    let signalled = job.key.is_whole_loop() && signals_the_end(&reply);
    let blocked = blocked_by(&reply);
    let items = match addressed(job, reply.items) {
        Ok(items) => items,
        Err(problem) => return unusable(&problem, String::new()),
    };
    match reply.promise {
        Some(Promise::Again) if items.is_empty() => Conclusion::unfinished(
            "AGAIN came with no items",
            "Say what has to be put right in an <items> block.",
        ),
        Some(Promise::Again) if !job.key.is_whole_loop() => {
            outcome.progress.items = items;
            Conclusion::Again
        }
        Some(Promise::Skip(reason)) if job.rules.allow_skip => Conclusion::Skipped(reason),
        Some(Promise::Skip(_)) => Conclusion::unfinished(
            "the agent tried to skip the item",
            "This loop does not allow SKIP. Do the work, or ask.",
        ),
        promise if signalled || promise == Some(Promise::Done) => {
            gather(&mut outcome.progress.items, items);
            Conclusion::Passed
        }
        _ if job.key.is_whole_loop() => match blocked {
            Some(question) => Conclusion::Question(question),
            None => {
                outcome.progress.forget_failures();
                Conclusion::Continued
            }
        },
        _ => no_promise(),
    }
}

/// A stage that is run again, after a conflict say, need not repeat its items, and may. Each reply
/// numbers its items from 1, so the earlier ones get stand-in ids that the new ones do not use.
fn gather(kept: &mut Vec<NewItem>, items: Vec<NewItem>) {
    if items.is_empty() {
        return;
    }
    let mut taken: HashSet<String> =
        items.iter().chain(&*kept).filter_map(|item| item.draft_id.clone()).collect();
    let mut renamed = HashMap::new();
    let earlier = std::mem::take(kept);
    for old in &earlier {
        let again = items.iter().find(|new| (&new.to, &new.title) == (&old.to, &old.title));
        if again.is_none() {
            kept.push(old.clone());
        }
        let spare = || (1..).map(|number| format!("NEW-{number}")).find(|id| taken.insert(id.clone()));
        let new_id = again.map_or_else(spare, |new| new.draft_id.clone());
        if let (Some(old_id), Some(new_id)) = (old.draft_id.as_deref(), new_id) {
            renamed.insert(old_id, new_id);
        }
    }
    for old in kept.iter_mut() {
        old.body = with_real_ids(&old.body, &renamed);
        old.draft_id = old.draft_id.as_deref().and_then(|id| renamed.get(id).cloned());
    }
    kept.extend(items);
}

fn unusable(problem: &str, more: String) -> Conclusion {
    Conclusion::unfinished(format!("the reply could not be used: {problem}"), more)
}

/// What the agent wants from a person, if anything.
pub fn question(reply: &Reply) -> Option<Question> {
    let blocked = if let Some(Promise::Blocked(reason)) = &reply.promise { Some(reason) } else { None };
    let asked: Vec<&str> = reply.questions.iter().chain(blocked).map(String::as_str).collect();
    if asked.is_empty() { None } else { Some(Question::open(&asked.join("\n"))) }
}

/// `EXIT_SIGNAL` decides; `STATUS: COMPLETE` counts only in its absence.
pub fn signals_the_end(reply: &Reply) -> bool {
    reply
        .status
        .as_ref()
        .is_some_and(|block| block.exit_signal.unwrap_or(block.status == Some(Status::Complete)))
}

/// What a status block that says `BLOCKED` wants from a person.
pub fn blocked_by(reply: &Reply) -> Option<Question> {
    let block = reply.status.as_ref().filter(|block| block.status == Some(Status::Blocked))?;
    Some(Question::open(&block.recommendation))
}

/// Gives each item the key of the loop that it goes to.
fn addressed(job: &Job, mut items: Vec<NewItem>) -> Result<Vec<NewItem>, String> {
    let targets = &job.rules.targets;
    for item in &mut items {
        let named = |key: &&String| {
            item.to
                .as_ref()
                .is_none_or(|to| key.eq_ignore_ascii_case(to) || key.strip_suffix("-loop") == Some(to))
        };
        let target = targets.iter().find(named).ok_or_else(|| {
            let to = item.to.as_deref().unwrap_or_default();
            format!("No loop named \"{to}\" takes items. These do: {}.", targets.join(", "))
        })?;
        item.to = Some(target.clone());
    }
    Ok(items)
}
