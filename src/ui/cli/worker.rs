//! `ralph worker`

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, mpsc};

use chrono::Local;
use clap::builder::PossibleValuesParser;

use super::environment::{runtime, working_dir};
use super::remote::RemoteChoice;
use super::{display, output};
use crate::agent::launch;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{Level, RunEnding};
use crate::model::flow::{Preset, Program, Sandbox};
use crate::model::text;
use crate::run::control::MAX_AGENTS;
use crate::run::dispatch::Stops;
use crate::run::remote::worker::{self, Choice, Options, Shutdown};
use crate::system::process;
use crate::ui::view::Tone;
use crate::workspace::sandbox;

/// Lend this machine's agents to runs that use --remote
///
/// A worker needs no checkout: code comes with the jobs. Ctrl-C lets the jobs under way finish, and a
/// second one gives them back at once.
#[derive(Debug, clap::Args)]
#[command(
    mut_arg("remote", |remote| remote.required(true)),
    after_help = "Examples:\n  ralph worker --remote nats://127.0.0.1:4222 --agents 4\n  \
    ralph worker --remote tls://nats.example.com:4222 --remote-ca ca.pem --pool linux --cli codex"
)]
pub struct Args {
    /// How many agents work at once
    #[arg(long, value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=MAX_AGENTS as i64))]
    agents: u16,
    /// The agent CLI to run, whichever a job names
    #[arg(long, value_name = "NAME", conflicts_with = "command", value_parser = PossibleValuesParser::new(Program::names()))]
    cli: Option<String>,
    /// A shell line as the agent, whichever a job names
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    command: Option<String>,
    /// A shell line that starts an Agent Client Protocol agent, whichever a job names
    #[arg(long, value_name = "CMD", conflicts_with_all = ["cli", "command"], value_parser = clap::builder::NonEmptyStringValueParser::new())]
    acp: Option<String>,
    /// The model to use, whichever a job names
    #[arg(short, long)]
    model: Option<String>,
    /// Run every job in the strict sandbox, whichever level it names
    #[arg(long, value_name = "LEVEL", value_parser = ["strict"])]
    sandbox: Option<String>,
    /// What runs, logs and reports call this worker [default: the host name]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// The folder with this machine's own copies of the files in `worktree.copy`, such as .env
    #[arg(long, value_name = "DIR")]
    copy_from: Option<PathBuf>,
    #[command(flatten)]
    remote: RemoteChoice,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let server = args.remote.server()?.ok_or_else(|| Diagnostic::error("a worker needs --remote"))?;
    let shell = |line: String| vec!["sh".into(), "-c".into(), line];
    let program = (args.cli.as_deref().and_then(Program::named))
        .or(args.command.map(|line| Program::Command(shell(line))))
        .or(args.acp.map(|line| Program::Acp { preset: Preset::ANY, path: Some(shell(line)) }));
    if let Some(program) = &program {
        launch::find_cli(program, &working_dir()?)?;
    }
    if process::which("git", &working_dir()?).is_none() {
        return Err(
            Diagnostic::error("git is not installed").help("a worker keeps the code of its jobs in git")
        );
    }
    if args.sandbox.is_some() {
        sandbox::check_strict(&Sandbox::default())?;
    }
    let found =
        |folder: PathBuf| folder.canonicalize().map_err(|error| Diagnostic::io("open", &folder, &error));
    let options = Options {
        server,
        host: text::line(&args.name.unwrap_or_else(|| process::me().host), 100),
        agents: args.agents.into(),
        choice: Choice { program, model: args.model, is_strict: args.sandbox.is_some() },
        copy_from: args.copy_from.map(found).transpose()?,
    };

    // On a thread of its own, a terminal that blocks cannot cost the worker its leases.
    let (lines, printing) = mpsc::channel::<String>();
    let printer = std::thread::spawn(move || printing.into_iter().for_each(output::line));
    let say = Arc::new(move |level, text: String| drop(lines.send(line(level, &text))));
    let stop = Shutdown::default();
    let served = runtime()?.block_on(async {
        tokio::select! {
            biased;
            failed = heed_signals(&stop) => failed,
            served = worker::serve(options, stop.clone(), say) => served,
        }
    });
    let _ = printer.join();
    served.map(|()| {
        if stop.now.is_cancelled() { RunEnding::Stopped.exit_code().into() } else { ExitCode::SUCCESS }
    })
}

/// Returns only if it cannot listen.
async fn heed_signals(stop: &Shutdown) -> Result<()> {
    let mut signals = Stops::listen()?;
    for token in [&stop.soon, &stop.now] {
        signals.next().await;
        token.cancel();
    }
    std::future::pending().await
}

fn line(level: Level, text: &str) -> String {
    let (tone, mark) = match level {
        Level::Info => (Tone::Plain, ""),
        Level::Warning => (Tone::Warning, "warning: "),
        Level::Error => (Tone::Bad, "error: "),
    };
    let said = display::paint(tone, &format!("{mark}{}", text::clean(text)));
    format!("{} {said}", Local::now().format("%H:%M:%S"))
}
