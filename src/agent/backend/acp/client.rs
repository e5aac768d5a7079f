//! One launch's conversation with an agent: the greeting, the session and the prompt.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::messages::{Greeting, OpenSession, PermissionRequest, StopReason, TurnEnd};
use super::setup::{self, AcpRequest, Outgoing, Topic};
use super::turn::Turn;
use super::wire::{self, Lines};
use super::{errors, permission, record};
use crate::agent::backend::fact::{Fact, TurnEnding};
use crate::agent::backend::readable::NOTE_MARK;
use crate::agent::backend::trouble::{Trouble, TroubleKind};
use crate::model::json_rpc::{Message, RpcError};

/// In a row. A banner or a stray warning is no reason to give up.
const MOST_STRAY_LINES: usize = 1000;
const MOST_REMINDERS: usize = 20;
const REMINDER: &str = "That action is not permitted in this run, and nobody is here to approve it. \
    Go on without it, and end as your instructions say.";
const UPDATE: &str = "session/update";

/// What has come of the conversation since the last look.
#[derive(Debug, Default)]
pub struct AcpProgress {
    pub facts: Vec<Fact>,
    pub log: Vec<u8>,
    /// For the agent's standard input.
    pub input: Vec<u8>,
    /// Whether the agent has taken the text of [`AcpClient::steer`] into its turn, once it has said.
    pub steered: Option<bool>,
}

pub struct AcpClient<'a> {
    request: AcpRequest<'a>,
    lines: Lines,
    stray_lines: usize,
    last_id: i64,
    /// `None` once the conversation is over.
    awaited: Option<(Value, Topic)>,
    queued: VecDeque<Outgoing>,
    awaited_steering: Option<Value>,
    offers_steering: bool,
    session: String,
    turn: Turn,
    reminders: usize,
    is_cancelled: bool,
    is_broken: bool,
    progress: AcpProgress,
}

impl<'a> AcpClient<'a> {
    pub fn new(request: AcpRequest<'a>) -> Self {
        let mut client = Self {
            request,
            lines: Lines::default(),
            stray_lines: 0,
            last_id: 0,
            awaited: None,
            queued: VecDeque::new(),
            awaited_steering: None,
            offers_steering: false,
            session: String::new(),
            turn: Turn::new(request.preset),
            reminders: 0,
            is_cancelled: false,
            is_broken: false,
            progress: AcpProgress::default(),
        };
        client.ask(setup::greeting());
        client
    }

    pub fn take_progress(&mut self) -> AcpProgress {
        self.collect_facts();
        std::mem::take(&mut self.progress)
    }

    pub fn awaits_greeting(&self) -> bool {
        matches!(self.awaited, Some((_, Topic::Greeting)))
    }

    fn is_in_turn(&self) -> bool {
        matches!(self.awaited, Some((_, Topic::Prompt)))
    }

    pub fn is_over(&self) -> bool {
        self.awaited.is_none()
    }

    /// Nothing more is to be gained by waiting for it.
    pub fn is_broken(&self) -> bool {
        self.is_broken
    }

    pub fn can_steer(&self) -> bool {
        self.offers_steering && self.is_in_turn() && self.awaited_steering.is_none() && !self.is_cancelled
    }

    pub fn read(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && !self.is_over() {
            let outcome = match self.lines.next(&mut bytes) {
                Ok(Some(line)) => self.read_line(line),
                other => other.map(drop),
            };
            if let Err(why) = outcome {
                self.break_off(&why);
            }
            self.collect_facts();
        }
    }

    pub fn steer(&mut self, text: &str) {
        // Without this, text that comes too late would start a turn that nobody waits for.
        let meta = json!({ "steering": { "idleBehavior": "promptRequired" } });
        let params = json!({ "sessionId": self.session, "prompt": blocks(text), "_meta": meta });
        self.awaited_steering = Some(self.send_request("_session/steering", params));
    }

    /// False if there is no turn to cancel.
    pub fn cancel(&mut self) -> bool {
        if !self.is_in_turn() {
            return false;
        }
        self.is_cancelled = true;
        let params = json!({ "sessionId": self.session });
        self.send(Message::Notification { method: "session/cancel".into(), params });
        true
    }

    /// Ends the conversation for a fault of the agent's.
    pub fn break_off(&mut self, why: &str) {
        // What goes wrong before the prompt would go wrong for every item.
        let kind = if self.is_in_turn() { TroubleKind::Other } else { TroubleKind::Refused };
        let message = format!("it does not keep to the Agent Client Protocol: {why}");
        self.is_broken = true;
        self.end(TurnEnding::Error(Trouble { kind, message }));
    }

    /// The agent is gone, perhaps in the middle of a message.
    /// An ending that it reported on being stopped for a timeout does not count.
    pub fn close(&mut self, has_timed_out: bool) {
        self.turn.end_message();
        if has_timed_out {
            self.turn.facts.push(Fact::Working);
        }
    }

    fn read_line(&mut self, line: Vec<u8>) -> Result<(), String> {
        if line.trim_ascii().is_empty() {
            return Ok(());
        }
        let message = wire::parse(&line);
        // The turn records its updates once they are whole. Those before it are a replay.
        if !matches!(&message, Ok(Some(Message::Notification { method, .. })) if method == UPDATE) {
            self.progress.log.extend(line);
        }
        let Some(message) = message? else {
            self.stray_lines += 1;
            if self.stray_lines > MOST_STRAY_LINES {
                return Err(format!("it sent over {MOST_STRAY_LINES} lines that are not messages"));
            }
            return Ok(());
        };
        self.stray_lines = 0;
        match message {
            Message::Notification { method, params }
                if method == UPDATE && self.is_in_turn() && params["sessionId"] == self.session =>
            {
                self.turn.update(&params["update"])
            }
            Message::Notification { .. } => Ok(()),
            Message::Request { id, method, params } if method == "session/request_permission" => {
                let outcome = self.permit(&wire::read("request for permission", params)?);
                self.send(Message::Answer { id, outcome: Ok(json!({ "outcome": outcome })) });
                Ok(())
            }
            Message::Request { id, .. } => {
                self.send(Message::Answer { id, outcome: Err(RpcError::method_not_found()) });
                Ok(())
            }
            Message::Answer { id, outcome } if self.awaited_steering.as_ref() == Some(&id) => {
                self.awaited_steering = None;
                self.progress.steered = Some(outcome.is_ok_and(|answer| answer["outcome"] == "injected"));
                Ok(())
            }
            Message::Answer { id, outcome } => match (self.awaited.clone(), outcome) {
                (Some((awaited, topic)), Ok(answer)) if awaited == id => self.answered(topic, answer),
                // An agent that cannot read a request answers without its id.
                (Some((awaited, topic)), Err(error)) if awaited == id || id.is_null() => {
                    self.refused(topic, &error);
                    Ok(())
                }
                _ => Err(format!("it answered a request ({id}) that is not open")),
            },
        }
    }

    fn permit(&mut self, asked: &PermissionRequest) -> Value {
        if self.is_cancelled || !self.is_in_turn() {
            return permission::cancelled();
        }
        let call = self.turn.asked_about(&asked.tool_call);
        let is_allowed = permission::allows(&self.request, &call);
        if !is_allowed {
            self.turn.refuse(call);
        }
        permission::choose(&asked.options, is_allowed)
    }

    fn answered(&mut self, topic: Topic, answer: Value) -> Result<(), String> {
        match topic {
            Topic::Greeting => self.greeted(wire::read("answer to `initialize`", answer)?)?,
            Topic::NewSession => self.opened(answer)?,
            Topic::OldSession(id) => {
                let spent = self.request.resume.and_then(|session| session.spent.cost_usd);
                self.turn.cost_before = spent.unwrap_or(0.0);
                // But for the id, which it does not repeat, the answer is that for a new session.
                let mut answer = answer.as_object().cloned().unwrap_or_default();
                answer.insert("sessionId".into(), id.into());
                self.opened(answer.into())?;
            }
            Topic::Setting(_) => {}
            Topic::Prompt => self.turn_ended(&wire::read("answer to the prompt", answer)?),
        }
        if let Some(next) = self.queued.pop_front() {
            self.ask(next);
        }
        Ok(())
    }

    fn greeted(&mut self, answer: Greeting) -> Result<(), String> {
        if answer.protocol_version != setup::VERSION {
            return Err(format!("it speaks version {}, and ralph speaks version 1", answer.protocol_version));
        }
        self.offers_steering = answer.meta["steering"]["supported"] == true;
        let (opening, left_out) = setup::session(&self.request, &answer.agent_capabilities);
        for server in left_out {
            let note =
                format!("{NOTE_MARK}the agent takes no MCP server by URL, so it goes without {server}\n");
            self.progress.log.extend(note.bytes());
        }
        self.queued.push_back(opening);
        Ok(())
    }

    fn opened(&mut self, answer: Value) -> Result<(), String> {
        let session: OpenSession = wire::read("session", answer)?;
        self.turn.banner = session.meta["piAcp"]["startupInfo"].as_str().map(String::from);
        self.session.clone_from(&session.session_id);
        self.turn.facts.push(Fact::Session(self.session.clone()));
        self.queued.extend(setup::model(&self.request, &session));
        self.queued.extend(setup::mode(&self.request, &session));
        self.queue_prompt(self.request.prompt);
        Ok(())
    }

    fn turn_ended(&mut self, answer: &TurnEnd) {
        self.turn.count(answer);
        let may_go_on = matches!(answer.stop_reason, StopReason::EndTurn | StopReason::Cancelled)
            && !self.is_cancelled
            && self.reminders < MOST_REMINDERS;
        if may_go_on && self.turn.resume_after_refusal() {
            self.reminders += 1;
            self.queue_prompt(REMINDER);
        } else if self.is_cancelled {
            self.end(TurnEnding::Interrupted);
        } else {
            let ending = self.turn.ending(answer.stop_reason);
            self.end(ending);
        }
    }

    fn refused(&mut self, topic: Topic, error: &RpcError) {
        let mut trouble = match topic {
            Topic::Prompt => self.turn.failure(error),
            _ => errors::from_error(error, None),
        };
        if topic != Topic::Prompt && trouble.kind == TroubleKind::Other {
            trouble.kind = TroubleKind::Refused;
        }
        if let Topic::Setting(what) = topic {
            trouble.message = format!("{what}: {}", trouble.message);
        }
        self.end(TurnEnding::Error(trouble));
    }

    fn end(&mut self, ending: TurnEnding) {
        self.awaited = None;
        self.queued.clear();
        self.turn.end_message();
        self.turn.facts.push(Fact::Ended(ending));
    }

    fn collect_facts(&mut self) {
        for fact in self.turn.facts.drain(..) {
            if let Some(event) = record::event(&fact) {
                self.progress.log.extend(format!("{event}\n").bytes());
            }
            self.progress.facts.push(fact);
        }
    }

    fn queue_prompt(&mut self, text: &str) {
        let params = json!({ "sessionId": self.session, "prompt": blocks(text) });
        self.queued.push_back(Outgoing { method: "session/prompt", params, topic: Topic::Prompt });
    }

    fn ask(&mut self, request: Outgoing) {
        self.awaited = Some((self.send_request(request.method, request.params), request.topic));
    }

    /// Gives its id.
    fn send_request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        self.send(Message::Request { id: self.last_id.into(), method: method.into(), params });
        self.last_id.into()
    }

    fn send(&mut self, message: Message) {
        self.progress.input.extend(message.to_line().bytes());
    }
}

fn blocks(text: &str) -> Value {
    json!([{ "type": "text", "text": text }])
}
