//! The client's side of the Agent Client Protocol, version 1. It has no I/O of its own: the
//! agent's output goes in, and facts, lines for the log and the agent's next input come out.

mod client;
mod errors;
mod messages;
mod permission;
mod record;
mod setup;
mod turn;
mod wire;

pub use client::AcpClient;
pub use record::facts;
pub use setup::AcpRequest;
