//! Talking to an agent: its prompt, its process, its stream of events and its reply.
//!
//! It imports `model` and `system`.

pub mod backend;
pub mod conversation;
pub mod launch;
pub mod mcp_client;
pub mod outputs;
pub mod prompt;
pub mod reply;
