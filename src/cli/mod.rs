//! The command line: a file for each command. Only this module prints or picks an exit code.

mod display;
mod output;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::diagnostic::Result;

/// Runs LLM coding CLIs in unattended loops. The engine keeps the books and checks the work.
#[derive(Debug, Parser)]
#[command(name = "ralph", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

// Each command's help is on its `Args`.
#[derive(Debug, Subcommand)]
enum Command {}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {}
}

pub fn main() -> ExitCode {
    dispatch(Arguments::parse().command).unwrap_or_else(|problem| {
        output::diagnostic(&problem);
        ExitCode::FAILURE
    })
}
