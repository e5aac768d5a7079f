//! JSON-RPC 2.0 messages, which both the Agent Client Protocol and MCP are made of.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;

/// An answer repeats the id.
const LONGEST_ID: usize = 256;

/// How ralph names itself to the other side, in both protocols.
pub fn implementation() -> Value {
    json!({ "name": "ralph", "version": env!("CARGO_PKG_VERSION") })
}

/// An id is a number, a string or null.
#[derive(Debug, PartialEq)]
pub enum Message {
    Request { id: Value, method: String, params: Value },
    Notification { method: String, params: Value },
    Answer { id: Value, outcome: Result<Value, RpcError> },
}

#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub struct RpcError {
    pub code: i64,
    pub message: String,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub data: Value,
}

impl RpcError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: Value::Null }
    }

    pub fn method_not_found() -> Self {
        Self::new(METHOD_NOT_FOUND, "Method not found")
    }
}

impl Message {
    /// `Err` names what was sent instead, such as "an id that is too long".
    pub fn read(mut message: Value) -> Result<Self, String> {
        let id = message.get("id").cloned();
        match &id {
            Some(Value::String(text)) if text.len() > LONGEST_ID => {
                return Err("an id that is too long".into());
            }
            Some(Value::Bool(_) | Value::Array(_) | Value::Object(_)) => return Err("a malformed id".into()),
            _ => {}
        }
        let method = message["method"].as_str().map(String::from);
        match (id, method) {
            (Some(id), Some(method)) => Ok(Self::Request { id, method, params: message["params"].take() }),
            (None, Some(method)) => Ok(Self::Notification { method, params: message["params"].take() }),
            (Some(id), None) if message["error"].is_null() => {
                Ok(Self::Answer { id, outcome: Ok(message["result"].take()) })
            }
            (Some(id), None) => match serde_json::from_value(message["error"].take()) {
                Ok(error) => Ok(Self::Answer { id, outcome: Err(error) }),
                Err(problem) => Err(format!("a malformed error: {problem}")),
            },
            (None, None) => Err("a message with neither a method nor an id".into()),
        }
    }

    /// On one line, with its line break.
    pub fn to_line(&self) -> String {
        let message = match self {
            Self::Request { id, method, params } => {
                json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
            }
            Self::Notification { method, params } => {
                json!({ "jsonrpc": "2.0", "method": method, "params": params })
            }
            Self::Answer { id, outcome: Ok(result) } => {
                json!({ "jsonrpc": "2.0", "id": id, "result": result })
            }
            Self::Answer { id, outcome: Err(error) } => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
        };
        format!("{message}\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_message_reads_back_from_one_line() {
        for message in [
            Message::Request { id: "a".into(), method: "ping".into(), params: json!({"text": "two\nlines"}) },
            Message::Notification { method: "done".into(), params: json!({}) },
            Message::Answer { id: 1.into(), outcome: Ok(Value::Null) },
            Message::Answer { id: Value::Null, outcome: Err(RpcError::method_not_found()) },
        ] {
            let line = message.to_line();
            assert_eq!(line.lines().count(), 1);
            assert_eq!(Message::read(serde_json::from_str(&line).unwrap()), Ok(message));
        }
    }

    #[test]
    fn other_json_is_no_message() {
        for other in [json!([1]), json!("id"), json!({"id": {}}), json!({"id": 1, "error": "broken"})] {
            assert!(Message::read(other).is_err());
        }
    }
}
