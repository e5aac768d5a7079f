//! The plain values that every other folder shares: items, jobs, events, flows and errors.
//!
//! Nothing here touches files, processes or the clock, or imports from another folder.

pub mod commit;
pub mod diagnostic;
pub mod event;
pub mod evidence;
pub mod evidence_text;
pub mod flow;
pub mod forge;
pub mod frozen;
pub mod hash;
pub mod hosts;
pub mod hourly;
pub mod item;
pub mod job;
pub mod json_rpc;
pub mod launch;
pub mod life;
pub mod phase;
pub mod proposal;
pub mod question;
pub mod review;
pub mod roll;
pub mod tail;
pub mod text;
pub mod verdict;
