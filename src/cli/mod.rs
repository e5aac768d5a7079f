//! The command line: a file for each command. Only this module prints or picks an exit code.

mod archive;
mod completions;
mod create_template;
mod display;
mod init;
mod man;
mod output;
mod schema;
mod template;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::diagnostic::{Diagnostic, Result};

/// Runs LLM coding CLIs in unattended loops. The engine keeps the books and checks the work.
#[derive(Debug, Parser)]
#[command(name = "ralph", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

// Each command's help is on its `Args`.
#[derive(Debug, Subcommand)]
enum Command {
    Init(init::Args),
    Template(template::Args),
    CreateTemplate(create_template::Args),
    Archive(archive::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Init(args) => init::run(args).map_err(|refusal| refusal.problem),
        Command::Template(args) => template::run(args).map_err(|refusal| refusal.problem),
        Command::CreateTemplate(args) => create_template::run(args).map_err(|refusal| refusal.problem),
        Command::Archive(args) => archive::run(args).map_err(|refusal| refusal.problem),
        Command::Schema(args) => schema::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Man(args) => man::run(args),
    }
}

pub fn main() -> ExitCode {
    dispatch(Arguments::parse().command).unwrap_or_else(|problem| {
        output::diagnostic(&problem);
        ExitCode::FAILURE
    })
}

fn working_dir() -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| Diagnostic::io("find", ".".as_ref(), &error))
}
