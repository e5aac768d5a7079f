//! A run's events folded into its state. The terminal, the monitor, the page and the report all
//! show this one fold.

mod history;
mod run_view;
mod sentences;
mod spend;
mod table;

#[cfg(test)]
pub mod tests;

pub use history::{GateRun, History};
pub use run_view::{Breaker, Finish, Notice, Pause, RunView, Status};
pub use sentences::{Told, Tone, limit_text, tell};
pub use spend::Spend;
pub use table::agent_rows;
