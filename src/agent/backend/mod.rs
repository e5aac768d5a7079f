//! What each agent CLI is told, and what its output means. A file for each CLI turns a request
//! into arguments and an event into [`fact::Fact`]s; everything after that is shared.
//! [`acp`] gets the same facts from any agent that speaks the Agent Client Protocol.

mod acp;
mod allow;
mod claude;
mod clis;
mod codex;
mod copilot;
mod fact;
mod gemini;
mod opencode;
mod readable;
mod request;
mod reset;
mod result;
#[cfg(test)]
pub mod tests;
mod transcript;
mod trouble;
mod usage;

use clis::facts;

pub use acp::{AcpClient, AcpRequest};
pub use clis::{invocation, package, reports_cost, resumes_anywhere};
pub use opencode::CONFIG as OPENCODE_CONFIG;
pub use readable::{NOTE_MARK, PROMPT_MARK, readable};
pub use request::{CliRequest, Invocation};
pub use result::{AgentEnd, ExitCause, LaunchFacts, LaunchResult};
pub use transcript::{StreamState, Transcript};
