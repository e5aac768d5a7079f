//! What a person needs in order to review work: the order to read it in, its evidence, and its diffs.

mod evidence;
mod files;
mod hunks;
mod queue;
mod record;
mod work;

pub use evidence::ItemEvidence;
pub use files::{CommitChanges, changes};
pub use hunks::FileDiff;
pub use queue::ReviewQueue;
pub use record::ItemRecord;
pub use work::{ItemWork, WorkState, work_of};
