//! The first tier: the real binary, git and processes, with shell scripts in place of the model.

mod conversations;
mod init;
mod own_templates;
mod poc;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod workshop;

mod agent_tracked;
mod agents;
mod approval;
mod attempts;
mod built_in;
mod checklists;
mod claude_code;
mod crashes;
mod dashboard;
mod demo;
mod detached;
mod endings;
mod false_done;
mod faults;
mod finding;
mod in_and_out;
mod layers;
mod limits;
mod manual;
mod merging;
mod overnight;
mod own_work;
mod pipeline;
mod processes;
mod prompts;
mod ralphflow;
mod rehearsal;
mod remote;
mod saving;
mod screen;
mod script;
mod sharing;
mod sizes;
mod stored;
mod tdd;
mod watching;
mod worktrees;
