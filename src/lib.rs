//! `ralph` runs LLM coding CLIs in unattended loops.
//!
//! The product is the command line; this library exists to hold it and has one entry point.
//! A folder imports only from those above it here. `docs/architecture.md` follows an item through them.

mod model;

mod system;

mod verify;

mod agent;

mod workspace;

mod tasks;

mod attempt;

mod run;

mod ui;

/// Runs the `ralph` command line with this process's arguments.
pub fn main() -> std::process::ExitCode {
    system::process::serve_if_guard();
    agent::launch::play_if_script().unwrap_or_else(ui::cli::main)
}
