//! Where an agent's work lies, and how it reaches the branch: worktrees, the merge queue and undo.
//!
//! It imports `model`, `system` and `verify`.

pub mod checkout_watch;
pub mod commit;
pub mod merge;
pub mod probe;
pub mod proposed;
pub mod sandbox;
pub mod view;
pub mod worktree;
