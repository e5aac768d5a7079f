//! The first tier: the real binary, git and processes, with shell scripts in place of the model.

mod init;
mod own_templates;
#[path = "../support/mod.rs"]
mod support;

mod agents;
mod approval;
mod attempts;
mod built_in;
mod checklists;
mod crashes;
mod dashboard;
mod demo;
mod faults;
mod finding;
mod limits;
mod merging;
mod overnight;
mod pipeline;
mod processes;
mod rehearsal;
mod saving;
mod screen;
mod script;
mod sharing;
mod sizes;
mod stored;
mod tdd;
mod watching;
mod worktrees;
