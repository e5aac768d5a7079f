//! The actions that the command line, the page, the monitor and MCP share. All are safe during a run.

mod approve;
mod clean;
mod items;
mod propose;
mod runs;
mod task;
mod tell;
mod trackers;
mod undo;

pub use self::approve::answer_approval;
pub use self::clean::{Cleaned, clean};
pub use self::items::{add, answer, loop_for_items, retry, retry_failed, skip, skip_because};
pub use self::propose::{Proposed, Proposer};
pub use self::runs::{MAX_AGENTS, breaker, live_runs, reset_breaker, set_agents, start_in, stop, stop_at};
pub use self::task::{Task, take_task};
pub use self::tell::tell;
pub use self::undo::{Undone, undo};
