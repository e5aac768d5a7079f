//! The first tier: the real binary, git and processes, with shell scripts in place of the model.

#[path = "../support/mod.rs"]
mod support;
mod init;
mod own_templates;

mod attempts;
mod built_in;
mod checklists;
mod demo;
mod rehearsal;
mod crashes;
mod limits;
mod pipeline;
mod sharing;
mod screen;
mod watching;
mod agents;
mod processes;
mod script;
mod approval;
mod finding;
mod merging;
mod tdd;
mod worktrees;
