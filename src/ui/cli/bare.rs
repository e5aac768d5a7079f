//! `ralph` with no command, which is how ralph-claude-code's users start their loop.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use super::environment::working_dir;
use super::{output, run, status};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::job::Progress;
use crate::run::control;
use crate::tasks::project::{self, Layout, Project};
use crate::tasks::store::claims::Claims;

/// That tool's flags which we lack, by their start, and what to do instead.
const LACKING: [(&str, &str); 12] = [
    ("--sandbox", "run ralph itself inside the sandbox"),
    ("--sync-", "run ralph itself inside the sandbox"),
    ("--rollback", "use git; `ralph run PLAN.md` lands each item as a commit that `ralph undo` reverts"),
    ("--queue-", "the plan is the queue: see `ralph status` and `ralph add`"),
    ("--process-queue", "the plan is the queue: see `ralph status` and `ralph add`"),
    ("--resume-queue", "the plan is the queue: see `ralph status` and `ralph add`"),
    ("--github-issue", "`ralph import --github` makes items of issues"),
    ("--comment-", "`ralph report` has the progress"),
    ("--auto-close", "close the issue with `gh issue close`"),
    ("--close-summary", "`ralph report` has the summary"),
    ("--create-followups", "`ralph report` lists what is left"),
    ("--link-issue", "`ralph run --pr` opens a pull request"),
];

#[derive(Debug, Default, PartialEq, clap::Args)]
pub struct Args {
    #[arg(short, long, hide = true)]
    calls: Option<u64>,
    #[arg(short, long, hide = true)]
    prompt: Option<PathBuf>,
    /// In minutes.
    #[arg(short, long, hide = true, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
    #[arg(long, hide = true)]
    allowed_tools: Option<String>,
    #[arg(long, hide = true)]
    no_continue: bool,
    #[arg(long, hide = true)]
    auto_reset_circuit: bool,
    #[arg(long, hide = true)]
    dry_run: bool,
    #[arg(short, long, hide = true)]
    notify: bool,
    #[arg(long, hide = true)]
    create_pr: bool,
    #[arg(short, long, hide = true)]
    status: bool,
    #[arg(long, hide = true)]
    circuit_status: bool,
    #[arg(long, hide = true)]
    reset_circuit: bool,
    #[arg(long, hide = true)]
    reset_session: bool,
    #[arg(short, long, hide = true)]
    verbose: bool,
    #[arg(short, long, hide = true)]
    live: bool,
    #[arg(long, hide = true)]
    show_tool_args: bool,
    #[arg(short, long, hide = true)]
    monitor: bool,
    #[arg(short, long, hide = true)]
    backup: bool,
    #[arg(long, hide = true, value_parser = ["json", "text"])]
    output_format: Option<String>,
    #[arg(long, hide = true)]
    session_expiry: Option<u32>,
    /// Set by the process that starts this command again in the background.
    #[arg(long, hide = true)]
    run_id: Option<String>,
}

/// Names a flag that we lack, which says more than a usage error would.
pub fn refusal(arguments: &[String]) -> Option<Diagnostic> {
    arguments.first().filter(|first| first.starts_with('-'))?;
    arguments.iter().find_map(|argument| {
        let (_, instead) = LACKING.iter().find(|(start, _)| argument.starts_with(start))?;
        Some(
            Diagnostic::error(format!(
                "ralph cannot honour ralph-claude-code's {argument}, so it does not run"
            ))
            .help(*instead),
        )
    })
}

/// Outside such a project, it prints the help of `command`.
pub fn execute(args: Args, mut command: clap::Command) -> Result<ExitCode> {
    let here = working_dir()?;
    let settings = run::Settings {
        calls: args.calls,
        timeout: args.timeout.map(|minutes| Duration::from_secs(60) * minutes),
        notify: args.notify,
        ..run::Settings::default()
    };
    let Some(project) = project::claude_code_at(&here, &settings.overrides(&here)) else {
        let _ = command.write_help(&mut std::io::stderr());
        if args != Args::default() {
            let problem =
                Diagnostic::error("these flags are for a ralph-claude-code project, and this folder is none");
            output::diagnostic(&problem.help("such a project has .ralph/PROMPT.md and .ralph/fix_plan.md; otherwise see `ralph run --help`"));
        }
        return Ok(ExitCode::from(2));
    };
    let mut project = project?;
    if let Some(code) = act(&args, &project)? {
        return Ok(code);
    }
    for (given, flag, instead) in [
        (args.monitor, "--monitor", "run `ralph monitor` in another terminal"),
        (
            args.live || args.show_tool_args,
            "--live",
            "each action shows as it happens; `ralph logs -f` has it all",
        ),
        (args.backup, "--backup", "no backup branches are made"),
        (
            args.session_expiry.is_some(),
            "--session-expiry",
            "a session lasts until the plan is done, a launch fails, or --reset-session",
        ),
    ] {
        if given {
            output::diagnostic(&Diagnostic::warning(format!("{flag} has no effect")).help(instead));
        }
    }
    project.flow.breaker.auto_reset |= args.auto_reset_circuit;
    let only = &mut project.flow.loops[0];
    only.prompt = args.prompt.map(|prompt| here.join(prompt)).or(only.prompt.take());
    only.agent.resume &= !args.no_continue;
    if let Some(tools) = &args.allowed_tools {
        only.agent.allowed_tools = project::split_list(tools);
    }
    run::start(
        project,
        vec![0],
        &run::Args {
            dry_run: args.dry_run,
            settings: run::Settings { pr: args.create_pr, ..run::Settings::default() },
            run_id: args.run_id,
            ..run::Args::default()
        },
    )
}

/// The flags that do one thing and exit.
fn act(args: &Args, project: &Project) -> Result<Option<ExitCode>> {
    debug_assert_eq!(project.layout, Layout::RalphClaudeCode);
    if args.status {
        return status::of(project.source.display().to_string()).map(Some);
    }
    if args.reset_circuit {
        control::reset_breaker(project)?;
    }
    if args.circuit_status || args.reset_circuit {
        let breaker = control::breaker(project)?;
        let state = serde_json::to_value(breaker.state).unwrap_or_default();
        output::line(
            format!(
                "Circuit breaker: {} {}",
                state.as_str().unwrap_or_default().to_uppercase(),
                breaker.reason
            )
            .trim_end(),
        );
    } else if args.reset_session {
        let key = crate::model::item::Key::whole_loop(&project.flow.loops[0].key);
        project.ensure_state()?;
        let taken = Claims::new(project, "reset-session").take_for_person(&key)?;
        let (claim, progress) = taken.ok_or_else(|| {
            Diagnostic::error("a launch is using the session").help("`ralph stop` ends the run")
        })?;
        claim.release(Progress { session: None, ..progress }, false)?;
        output::line("The next launch starts a new session.");
    } else {
        return Ok(None);
    }
    Ok(Some(ExitCode::SUCCESS))
}
