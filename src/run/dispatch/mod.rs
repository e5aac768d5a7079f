//! A run: its plan, its one loop, and the tasks and threads that report to that loop.

mod actions;
mod asking;
mod baseline;
mod branch;
mod briefing;
mod commit_check;
mod console;
mod dispatcher;
mod event_log;
mod executor;
mod fitness;
mod inbox;
mod jobs;
mod landing_branch;
mod last_gate;
mod lost_work;
mod message;
mod notify;
mod plan;
mod pool;
mod pulls;
mod sandbox;
mod settings_file;
mod signals;
mod status_file;
mod store_thread;
mod trial;

pub use self::asking::Person;
pub use self::baseline::try_gates;
pub use self::console::Console;
pub use self::dispatcher::{Finished, run};
pub use self::plan::{Options, RunPlan};
pub use self::pool::Remote;
pub use self::signals::Stops;
pub use self::trial::{GateTrial, Trial, try_agent};
