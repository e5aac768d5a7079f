//! A line of a launch's log as a person would want to read it.

use super::fact::{self, Fact, TurnEnding};
use super::{acp, clis};
use crate::model::flow::{Cli, Preset};

/// Starts each line of the prompt in a log, so that a viewer can fold them.
pub const PROMPT_MARK: &str = "[prompt] ";
/// Starts ralph's own lines in a log.
pub const NOTE_MARK: &str = "[ralph] ";

const OUTPUT_LINES: usize = 12;
const OUTPUT_WIDTH: usize = 300;

/// `None` for an event that tells a reader nothing. The text may have several lines, and
/// control codes.
pub fn readable(cli_name: &str, log_line: &str) -> Option<String> {
    if let Some(prompt) = log_line.strip_prefix(PROMPT_MARK) {
        return Some(format!("> {prompt}"));
    }
    let cli = Cli::ALL.into_iter().find(|cli| cli.name() == cli_name);
    let is_acp = cli_name == Preset::ANY.name || Preset::named(cli_name).is_some();
    let is_command = cli.is_none() && !is_acp && cli_name != "script";
    let event = fact::parse(log_line.as_bytes()).filter(|event| event.is_object());
    // A command's JSON is its own text, unless it is claude's.
    let Some(event) = event.filter(|event| !is_command || event["session_id"].is_string()) else {
        return Some(log_line.into());
    };
    let facts = if is_acp { acp::facts(&event) } else { clis::facts(cli.unwrap_or(Cli::Claude), &event) };
    let lines: Vec<_> = facts.into_iter().filter_map(|fact| describe(fact, is_command)).collect();
    Some(lines.join("\n")).filter(|text| !text.is_empty())
}

fn describe(fact: Fact, is_command: bool) -> Option<String> {
    Some(match fact {
        Fact::Said(text) | Fact::Saying(text) => text,
        Fact::Called { action, .. } => format!("→ {action}"),
        Fact::ToolOutput(output) if !output.trim().is_empty() => excerpt(&output),
        Fact::Denied(_) => "  denied".into(),
        Fact::Retrying(trouble) | Fact::Ended(TurnEnding::Error(trouble)) => {
            format!("error: {}", trouble.message)
        }
        Fact::Ended(TurnEnding::Interrupted) => "interrupted".into(),
        // In a stream it repeats the last message, but a command may print only this.
        Fact::Ended(TurnEnding::Success(reply)) if is_command => reply?,
        _ => return None,
    })
}

fn excerpt(output: &str) -> String {
    let indent = |line: &str| format!("  {}", &line[..line.floor_char_boundary(OUTPUT_WIDTH)]);
    let mut lines = output.trim_end().lines();
    let mut shown: Vec<_> = lines.by_ref().take(OUTPUT_LINES).map(indent).collect();
    if let more @ 1.. = lines.count() {
        shown.push(format!("  … {more} more lines"));
    }
    shown.join("\n")
}
