//! JSON-RPC messages, one a line, read in bounded memory.

use memchr::memchr;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::backend::fact;
use crate::model::json_rpc::Message;

/// A tool call that edits a large file carries it twice or more.
const LONGEST_MESSAGE: usize = 16 << 20;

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

/// `None` for a line such as a banner, or one of the agent's own log. `Err` says how a line that
/// claims to be a message falls short of one.
pub fn parse(line: &[u8]) -> Result<Option<Message>, String> {
    if let Some(message) = fact::parse(line)
        && message.get("jsonrpc").is_some()
    {
        return Message::read(message).map(Some).map_err(|instead| format!("it sent {instead}"));
    }
    if line.starts_with(b"{\"jsonrpc\"") && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err() {
        return Err("it sent a message that is not JSON".into());
    }
    Ok(None)
}

pub fn read<T: DeserializeOwned>(what: &str, value: Value) -> Result<T, String> {
    serde_json::from_value(value).map_err(|error| format!("it sent a malformed {what}: {error}"))
}
