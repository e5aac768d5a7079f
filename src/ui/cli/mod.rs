//! The command line: a file for each command. Only this module prints or picks an exit code.

mod agent_check;
mod archive;
mod bare;
mod check;
mod choice;
mod clean;
mod completions;
mod create_template;
mod dashboard;
mod demo;
mod diff;
mod display;
mod dry_run;
mod e2e;
mod environment;
mod export;
mod health;
mod help;
mod import;
mod init;
mod items;
mod logs;
mod lookup;
mod man;
mod mcp;
mod monitor;
mod output;
mod prompting;
mod pull_request;
mod remote;
mod report;
mod run;
mod schema;
mod status;
mod stop;
mod summarize;
mod task;
mod template;
mod worker;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::model::diagnostic::Result;

/// Runs LLM coding CLIs in unattended loops. The engine keeps the books and checks the work.
#[derive(Debug, Parser)]
#[command(name = "ralph", version, max_term_width = help::WIDTH, args_conflicts_with_subcommands = true)]
#[command(after_help = "Examples:\n  ralph demo\n  ralph do \"Reject dates that lie in the future\"\n  \
    ralph run tasks.md --gate 'npm test'\n  ralph init tdd-implementation\n\n\
    With no command, ralph runs a ralph-claude-code project, and takes that tool's flags.")]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    bare: bare::Args,
}

// Each command's help is on its `Args`. `--help` lists them in the groups of `help.rs`.
#[derive(Debug, Subcommand)]
enum Command {
    Demo(demo::Args),
    Do(Box<task::Args>),
    Init(init::Args),
    Add(items::Add),
    Check(Box<check::Args>),
    Run(Box<run::Args>),
    Status(status::Args),
    Monitor(monitor::Args),
    #[command(visible_alias = "ui")]
    Dashboard(dashboard::Args),
    Logs(logs::Args),
    Report(report::Args),
    Diff(diff::Args),
    Pr(pull_request::Args),
    Answer(items::Answer),
    Tell(items::Tell),
    Retry(items::Retry),
    Skip(items::Skip),
    Undo(items::Undo),
    Stop(stop::Stop),
    ResetBreaker(stop::ResetBreaker),
    Health(health::Args),
    Import(import::Args),
    Export(export::Args),
    Template(template::Args),
    Archive(archive::Args),
    Clean(clean::Args),
    Worker(worker::Args),
    Mcp(mcp::Args),
    E2e(Box<e2e::Args>),
    Summarize(summarize::Args),
    CreateTemplate(create_template::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    Man(man::Args),
}

pub fn parser() -> clap::Command {
    Arguments::command()
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Demo(args) => demo::run(args),
        Command::Do(args) => task::execute(*args),
        Command::Init(args) => init::run(args).map_err(|refusal| refusal.problem),
        Command::Logs(args) => logs::run(args),
        Command::Report(args) => report::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Pr(args) => pull_request::execute(args),
        Command::Health(args) => health::run(args),
        Command::Monitor(args) => monitor::run(args),
        Command::Dashboard(args) => dashboard::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Template(args) => template::run(args).map_err(|refusal| refusal.problem),
        Command::CreateTemplate(args) => create_template::run(args).map_err(|refusal| refusal.problem),
        Command::Export(args) => export::run(args),
        Command::Archive(args) => archive::run(args).map_err(|refusal| refusal.problem),
        Command::Clean(args) => clean::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Completions(args) => completions::run(args, Arguments::command()),
        Command::Man(args) => man::run(args, Arguments::command()),
        Command::Run(args) => run::execute(*args),
        Command::Status(args) => status::execute(args),
        Command::Check(args) => check::execute(*args),
        Command::Add(args) => items::add(args),
        Command::Tell(args) => items::tell(args),
        Command::Retry(args) => items::retry(args),
        Command::Skip(args) => items::skip(args),
        Command::Answer(args) => items::answer(args),
        Command::Undo(args) => items::undo(args),
        Command::Import(args) => import::execute(args),
        Command::E2e(args) => e2e::execute(*args),
        Command::Summarize(args) => summarize::execute(args),
        Command::Worker(args) => worker::run(args),
        Command::Stop(args) => stop::stop(args),
        Command::ResetBreaker(args) => stop::reset_breaker(args),
    }
}

pub fn main() -> ExitCode {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let run = || {
        bare::refusal(&words).map_or(Ok(()), Err)?;
        let mut parser = Arguments::command();
        // Rendering the groups takes a moment, which a command that names its verb can save.
        if words.first().is_none_or(|first| parser.find_subcommand(first).is_none()) {
            parser = help::grouped(parser);
        }
        let parsed = Arguments::from_arg_matches(&parser.get_matches_mut());
        let Arguments { command, bare } = parsed.unwrap_or_else(|error| error.format(&mut parser).exit());
        command.map_or_else(|| bare::execute(bare, parser), dispatch)
    };
    run().unwrap_or_else(|problem| {
        output::diagnostic(&problem);
        ExitCode::FAILURE
    })
}
