//! `ralph` runs LLM coding CLIs in unattended loops.
//!
//! The product is the command line; this library exists to hold it and has one entry point.
//! `docs/architecture.md` describes the modules and the order in which they may import.

mod attempt;
mod backend;
mod board;
mod cli;
mod control;
mod conversation;
mod diagnostic;
mod event;
mod flow;
mod fs;
mod gate;
mod git;
mod github;
mod guided;
mod hash;
mod job;
mod journal;
mod junit;
mod launch;
mod mcp;
mod merge;
mod monitor;
mod one_off;
mod order;
mod outputs;
mod process;
mod project;
mod prompt;
mod question;
mod remote;
mod reply;
mod report;
mod run;
mod schedule;
mod servers;
mod store;
mod tail;
mod testlines;
mod tracker;
mod view;
mod web;
mod work;
mod worktree;

/// Runs the `ralph` command line with this process's arguments.
pub fn main() -> std::process::ExitCode {
    process::serve_if_guard();
    launch::play_if_script().unwrap_or_else(cli::main)
}
