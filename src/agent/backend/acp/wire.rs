//! JSON-RPC messages, one a line, read in bounded memory.

use agent_client_protocol_schema::v1::{Error, RequestId};
use memchr::memchr;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::backend::fact;

/// A tool call that edits a large file carries it twice or more.
const LONGEST_MESSAGE: usize = 16 << 20;
/// An answer repeats the id.
const LONGEST_ID: usize = 256;

pub enum Incoming {
    Request {
        id: RequestId,
        method: String,
        params: Value,
    },
    Notification {
        method: String,
        params: Value,
    },
    Answer {
        id: RequestId,
        outcome: Result<Value, Error>,
    },
    /// Such as a banner, or a line of the agent's own log.
    Stray,
}

#[derive(Debug, Default)]
pub struct Lines {
    unfinished: Vec<u8>,
}

impl Lines {
    /// Takes the next line off `bytes`. `None` when they have run out before its end.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Result<Option<Vec<u8>>, String> {
        let end = memchr(b'\n', bytes).map(|at| at + 1);
        let (piece, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
        *bytes = rest;
        if self.unfinished.len() + piece.len() > LONGEST_MESSAGE {
            return Err(format!("it sent a message of over {} MB", LONGEST_MESSAGE >> 20));
        }
        self.unfinished.extend_from_slice(piece);
        Ok(end.map(|_| std::mem::take(&mut self.unfinished)))
    }
}

/// `Err` says how a line that claims to be a message falls short of one.
pub fn parse(line: &[u8]) -> Result<Incoming, String> {
    let Some(mut message) = fact::parse(line).filter(|message| message.get("jsonrpc").is_some()) else {
        let is_broken = line.starts_with(b"{\"jsonrpc\"")
            && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err();
        return if is_broken {
            Err("it sent a message that is not JSON".into())
        } else {
            Ok(Incoming::Stray)
        };
    };
    let id = message.get("id").cloned().map(|id| read::<RequestId>("id", id)).transpose()?;
    if matches!(&id, Some(RequestId::Str(text)) if text.len() > LONGEST_ID) {
        return Err("it sent an id that is too long".into());
    }
    let method = message["method"].as_str().map(String::from);
    Ok(match (id, method) {
        (Some(id), Some(method)) => Incoming::Request { id, method, params: message["params"].take() },
        (None, Some(method)) => Incoming::Notification { method, params: message["params"].take() },
        (Some(id), None) if message["error"].is_null() => {
            Incoming::Answer { id, outcome: Ok(message["result"].take()) }
        }
        (Some(id), None) => Incoming::Answer { id, outcome: Err(read("error", message["error"].take())?) },
        (None, None) => return Err("it sent a message with neither a method nor an id".into()),
    })
}

pub fn read<T: DeserializeOwned>(what: &str, value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("it sent a malformed {what}: {error}"))
}
