//! Folds the updates of a turn into facts, and says what its end means.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;

use super::errors;
use super::messages::{StopReason, ToolKind, TurnEnd};
use crate::agent::backend::fact::{self, Fact, TurnEnding};
use crate::agent::backend::trouble::{Trouble, TroubleKind};
use crate::agent::backend::usage;
use crate::model::flow::Preset;
use crate::model::item::Usage;
use crate::model::json_rpc::RpcError;

const LONGEST_TEXT: usize = 4 << 20;
const KEPT_CALLS: usize = 64;
/// Of each part of a call.
const KEPT_BYTES: usize = 64 << 10;

/// What its updates have told of a tool call so far.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub id: String,
    /// The tool's own name, or else its first title.
    pub name: String,
    pub title: String,
    pub kind: ToolKind,
    pub command: Option<String>,
    pub paths: Vec<PathBuf>,
    output: String,
    is_announced: bool,
}

impl Call {
    /// Agents put the server's name in the tool's, each with its own punctuation.
    pub fn is_of_server(&self, server: &str) -> bool {
        let words = |text: &str| {
            let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).collect();
            format!(" {} ", words.join(" "))
        };
        words(&format!("{} {}", self.name, self.title)).contains(&words(server))
    }

    fn announce(&mut self) -> Option<Fact> {
        if std::mem::replace(&mut self.is_announced, true) {
            return None;
        }
        let action = match (&self.command, self.paths.first()) {
            (Some(command), _) => format!("{}: {command}", self.name),
            (None, Some(path)) if self.title == self.name => format!("{}: {}", self.name, path.display()),
            (None, _) => self.title.clone(),
        };
        Some(Fact::Called { id: self.id.clone(), action })
    }
}

#[derive(Debug)]
pub struct Turn {
    preset: &'static Preset,
    /// A greeting that the agent will send as if the model had said it.
    pub banner: Option<String>,
    /// What the session had cost before this launch.
    pub cost_before: f64,
    pub facts: Vec<Fact>,
    /// What has been said since the last tool call.
    text: String,
    message_id: Option<String>,
    calls: VecDeque<Call>,
    retrying: Option<Trouble>,
    is_after_refusal: bool,
    /// By the count for each request to the model, and by the count for each turn.
    step_tokens: Usage,
    turn_tokens: Usage,
    cost: Option<f64>,
}

impl Turn {
    pub fn new(preset: &'static Preset) -> Self {
        Self {
            preset,
            banner: None,
            cost_before: 0.0,
            facts: Vec::new(),
            text: String::new(),
            message_id: None,
            calls: VecDeque::new(),
            retrying: None,
            is_after_refusal: false,
            step_tokens: Usage::default(),
            turn_tokens: Usage::default(),
            cost: None,
        }
    }

    pub fn update(&mut self, update: &Value) -> Result<(), String> {
        match update["sessionUpdate"].as_str() {
            Some("agent_message_chunk") => self.hear(update)?,
            Some("tool_call") => {
                self.is_after_refusal = false;
                self.note_call(update);
            }
            Some("tool_call_update") => self.note_call(update),
            Some("usage_update") => self.note_cost(&update["cost"]),
            // Later versions of the protocol add kinds of update.
            _ => {}
        }
        Ok(())
    }

    /// The call that the agent asks about, with all that is known of it.
    pub fn asked_about(&mut self, update: &Value) -> Call {
        self.note_call(update);
        self.facts.extend(self.calls[0].announce());
        self.calls[0].clone()
    }

    pub fn refuse(&mut self, call: Call) {
        self.is_after_refusal = true;
        self.facts.push(Fact::Denied(call.id));
    }

    /// Some agents take a refusal for the user's wish to speak, and end the turn without a word.
    /// Says whether that is what happened, once for each refusal.
    pub fn resume_after_refusal(&mut self) -> bool {
        std::mem::take(&mut self.is_after_refusal) && self.text.trim().is_empty()
    }

    pub fn count(&mut self, answer: &TurnEnd) {
        self.turn_tokens = usage::sum(self.turn_tokens, tokens(&answer.usage));
        self.tell_usage();
    }

    pub fn ending(&mut self, reason: StopReason) -> TurnEnding {
        let trouble = |kind, message: &str| TurnEnding::Error(Trouble { kind, message: message.into() });
        let is_wordless = self.text.trim().is_empty();
        let ending = match reason {
            StopReason::EndTurn if let Some(trouble) = self.retrying.take() => TurnEnding::Error(trouble),
            // A turn without a tool call may never have reached the model.
            StopReason::EndTurn if self.calls.is_empty() && is_wordless => trouble(
                TroubleKind::Outage,
                "it ended its turn without a word, as it may when its provider fails or refuses its key",
            ),
            StopReason::EndTurn
                if self.calls.is_empty()
                    && let Some(trouble) = errors::from_text(&self.text) =>
            {
                self.text.clear();
                TurnEnding::Error(trouble)
            }
            StopReason::EndTurn => TurnEnding::Success(None),
            StopReason::Cancelled => TurnEnding::Interrupted,
            StopReason::MaxTokens => trouble(TroubleKind::Other, "the model reached its limit on tokens"),
            StopReason::MaxTurnRequests => trouble(TroubleKind::Other, "it reached its limit on requests"),
            StopReason::Refusal => trouble(TroubleKind::Other, "the model refused to go on"),
        };
        self.end_message();
        ending
    }

    pub fn failure(&mut self, error: &RpcError) -> Trouble {
        let notice = errors::from_text(&self.text).map(|trouble| trouble.message);
        if notice.is_some() {
            self.text.clear();
        }
        self.end_message();
        errors::from_error(error, notice.as_deref())
    }

    pub fn end_message(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.trim().is_empty() {
            self.facts.push(Fact::Said(text));
        }
    }

    fn hear(&mut self, chunk: &Value) -> Result<(), String> {
        // qwen counts tokens here, and not in the turn's answer.
        if let Some(counts) = chunk["_meta"].get("usage") {
            self.step_tokens = usage::sum(self.step_tokens, tokens(counts));
            self.tell_usage();
        }
        let piece = text_in(&chunk["content"]);
        if piece.is_empty() || self.banner.as_deref() == Some(piece) {
            return Ok(());
        }
        if self.preset.retry_notices.iter().any(|start| piece.starts_with(start)) {
            let message = "its provider keeps failing, and it does not say how".into();
            let trouble = Trouble { kind: TroubleKind::Outage, message };
            self.end_message();
            self.facts.push(Fact::Retrying(trouble.clone()));
            self.retrying = Some(trouble);
            return Ok(());
        }
        if self.text.len() + piece.len() > LONGEST_TEXT {
            self.text.clear();
            return Err(format!("it sent a reply of over {} MB", LONGEST_TEXT >> 20));
        }
        let message_id = chunk["messageId"].as_str().map(String::from);
        if message_id != self.message_id && !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.message_id = message_id;
        self.retrying = None;
        self.text.push_str(piece);
        Ok(())
    }

    fn note_cost(&mut self, cost: &Value) {
        let amount = cost["amount"].as_f64().unwrap_or(0.0);
        if cost["currency"] != "USD" || amount <= 0.0 {
            return;
        }
        // An agent that has forgotten the earlier launches counts from zero.
        if amount < self.cost_before {
            self.cost_before = 0.0;
        }
        self.cost = Some(amount - self.cost_before);
        self.tell_usage();
    }

    /// Leaves the call at the front of the list.
    fn note_call(&mut self, update: &Value) {
        let id = kept(&fact::text(&update["toolCallId"]));
        let known = self.calls.iter().position(|call| call.id == id).and_then(|at| self.calls.remove(at));
        if known.is_none() {
            self.end_message();
            self.retrying = None;
        }
        let mut call = known.unwrap_or(Call { id, ..Call::default() });
        call.kind = ToolKind::deserialize(&update["kind"]).unwrap_or(call.kind);
        if let Some(title) = update["title"].as_str() {
            call.title = kept(title);
        }
        if call.title.is_empty() {
            call.title = format!("{:?}", call.kind);
        }
        let own_name = update["name"].as_str().or(update["_meta"]["toolName"].as_str());
        if own_name.is_some() || call.name.is_empty() {
            call.name = kept(own_name.unwrap_or(&call.title));
        }
        let locations = fact::list(&update["locations"]);
        if !locations.is_empty() {
            let paths = locations.iter().take(KEPT_CALLS).filter_map(|place| place["path"].as_str());
            call.paths = paths.map(|path| path[..path.floor_char_boundary(4096)].into()).collect();
        }
        let content: String =
            fact::list(&update["content"]).iter().map(|part| text_in(&part["content"])).collect();
        let command = match &update["rawInput"] {
            // kimi asks for permission before it sends the input as anything but text.
            Value::Null => fact::parse(content.as_bytes()).and_then(|input| command_in(&input)),
            input => command_in(input),
        };
        if let Some(command) = command {
            call.command = Some(kept(&command));
        }
        if let Some(output) = update["_meta"].get("terminal_output") {
            call.output = kept(&(call.output + &fact::text(&output["data"])));
        }
        let has_ended = update["status"] == "completed" || update["status"] == "failed";
        if has_ended || update["status"] == "in_progress" || call.command.is_some() {
            self.facts.extend(call.announce());
        }
        if has_ended {
            let output = kept(&(std::mem::take(&mut call.output) + &content));
            self.facts.push(Fact::ToolOutput(output));
        }
        self.calls.truncate(KEPT_CALLS);
        self.calls.push_front(call);
    }

    fn tell_usage(&mut self) {
        let tokens = if self.turn_tokens == Usage::default() { self.step_tokens } else { self.turn_tokens };
        self.facts.push(Fact::Total(Usage { cost_usd: self.cost, ..tokens }));
    }
}

fn kept(text: &str) -> String {
    text[..text.floor_char_boundary(KEPT_BYTES)].into()
}

/// Empty for a block of another type, such as an image.
fn text_in(block: &Value) -> &str {
    if block["type"] == "text" { block["text"].as_str().unwrap_or_default() } else { "" }
}

/// A shell line, or a list of words such as `[bash, -lc, LINE]`.
fn command_in(input: &Value) -> Option<String> {
    match &input["command"] {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => match &words[..] {
            [_, flag, line] if flag == "-c" || flag == "-lc" => Some(fact::text(line)),
            words => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        },
        _ => None,
    }
}

/// Agents differ in whether input includes cached tokens and output includes thought. The total tells.
fn tokens(counts: &Value) -> Usage {
    let count = |key: &str| counts[key].as_u64();
    let (input, output, cached) = (count("inputTokens"), count("outputTokens"), count("cachedReadTokens"));
    let total = count("totalTokens");
    let with_thought = usage::tokens([output, count("thoughtTokens")]);
    let output = if usage::tokens([input, with_thought]) > total { output } else { with_thought };
    if usage::tokens([input, output]) >= total {
        return usage::with_cache_inside(input, output, cached);
    }
    let input_tokens = usage::tokens([input, count("cachedWriteTokens")]);
    Usage { input_tokens, output_tokens: output, cached_tokens: cached, ..Usage::default() }
}
