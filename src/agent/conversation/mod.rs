//! A transcript as markdown, and the move that it calls for next.
//!
//! The transcript alone decides whose turn it is, so a run that is killed resumes in that turn.

#[cfg(test)]
mod tests;

use crate::model::question;

pub const VERSION: u32 = 1;
const MARKER: &str = "<!-- ralph conversation, version ";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Agent,
    /// The agent, with its promise.
    Closing,
    /// The reply of the extra launch that turns the transcript into outputs.
    Extraction,
    Person,
    Timeout,
    /// Why the engine did not take the work.
    Objection,
    /// The item was finished. What follows, follows its reopening.
    End,
}

impl Role {
    const ALL: [Self; 7] = [
        Self::Agent,
        Self::Closing,
        Self::Extraction,
        Self::Person,
        Self::Timeout,
        Self::Objection,
        Self::End,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Agent => "Agent",
            Self::Closing => "Agent, closing",
            Self::Extraction => "Agent, extracting",
            Self::Person => "Person",
            Self::Timeout => "Timeout",
            Self::Objection => "Objection",
            Self::End => "End",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub role: Role,
    /// As written; empty in a heading that a person typed.
    pub at: String,
    pub text: String,
}

/// `## ROLE`, or `## ROLE (TIME)`.
fn read_heading(line: &str) -> Option<(Role, &str)> {
    let rest = line.trim_end().strip_prefix("## ")?;
    let (name, at) = rest.strip_suffix(')').and_then(|rest| rest.split_once(" (")).unwrap_or((rest, ""));
    Some((Role::ALL.into_iter().find(|role| role.name() == name)?, at))
}

fn looks_like_heading(line: &str) -> bool {
    read_heading(line.trim_start_matches('\\')).is_some()
}

pub fn version(text: &str) -> Option<u32> {
    text.strip_prefix(MARKER)?.split(' ').next()?.parse().ok()
}

pub fn parse(text: &str) -> Vec<Turn> {
    let mut turns: Vec<Turn> = Vec::new();
    for line in text.lines() {
        if let Some((role, at)) = read_heading(line) {
            turns.push(Turn { role, at: at.into(), text: String::new() });
        } else if let Some(turn) = turns.last_mut() {
            turn.text.extend([if looks_like_heading(line) { &line[1..] } else { line }, "\n"]);
        }
    }
    turns.iter_mut().for_each(|turn| turn.text = turn.text.trim().into());
    turns
}

pub fn opening(title: &str) -> String {
    format!("{MARKER}{VERSION} -->\n# {}\n", title.replace('\n', " "))
}

/// The text to append for a turn. No line of it can pass for another speaker's heading.
pub fn write(turn: &Turn) -> String {
    let escape = |line| [if looks_like_heading(line) { "\\" } else { "" }, line, "\n"];
    let body: String = turn.text.trim().lines().flat_map(escape).collect();
    format!("\n## {} ({})\n\n{body}", turn.role.name(), turn.at)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    /// Launch the agent.
    Speak,
    /// Launch it after a timeout, with the outputs as its only context.
    SpeakBriefly,
    /// Launch it to turn the transcript into the missing outputs.
    Extract,
    /// Put the agent's last words to the person.
    Listen,
    /// The extra launch did not give the outputs either.
    Wanting,
    /// The agent timed out, and trying again will not help.
    Stranded,
    Finish,
}

/// `talks`: the loop is a conversation. `ready`: its outputs are all valid.
pub fn next(turns: &[Turn], talks: bool, ready: bool) -> Move {
    let spoken = before_timeouts(turns);
    match (turns.len() - spoken.len(), due(spoken, talks, ready)) {
        (0, due) => due,
        (1, Move::Speak) => Move::SpeakBriefly,
        _ => Move::Stranded,
    }
}

fn before_timeouts(turns: &[Turn]) -> &[Turn] {
    &turns[..turns.iter().rposition(|turn| turn.role != Role::Timeout).map_or(0, |last| last + 1)]
}

fn due(turns: &[Turn], talks: bool, ready: bool) -> Move {
    let Some((last, earlier)) = turns.split_last() else { return Move::Speak };
    match last.role {
        Role::Agent if talks => Move::Listen,
        Role::Agent | Role::Objection | Role::End | Role::Timeout => Move::Speak,
        Role::Closing | Role::Extraction if ready => Move::Finish,
        Role::Closing => Move::Extract,
        Role::Extraction => Move::Wanting,
        Role::Person => {
            let was_stuck =
                earlier.last().is_some_and(|turn| matches!(turn.role, Role::Timeout | Role::Extraction));
            let is_done = question::is_done(&last.text) && (talks || was_stuck);
            let supplies = was_stuck && last.text.contains(['{', '[']);
            // A second `done` moves on without the outputs, so that no conversation is a trap.
            let insists = || talks && was_stuck && before_timeouts(earlier).last().is_some_and(ends_the_talk);
            match is_done {
                _ if ready && (is_done || supplies) => Move::Finish,
                true if insists() => Move::Finish,
                true => Move::Extract,
                false => Move::Speak,
            }
        }
    }
}

fn ends_the_talk(turn: &Turn) -> bool {
    matches!(turn.role, Role::Closing | Role::Extraction)
        || turn.role == Role::Person && question::is_done(&turn.text)
}
