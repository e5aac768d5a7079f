//! `ralph run`

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use super::choice::{self, FlowChoice};
use super::display::{self, Display, Mode};
use super::environment::{runtime, working_dir};
use super::pull_request::Proposal;
use super::remote::RemoteChoice;
use super::{dashboard, dry_run, output, prompting};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Overrides, PullRequests, SandboxLevel, Unit, parse_duration};
use crate::run::control::{self, MAX_AGENTS};
use crate::run::dispatch::{self as run, Console, Options, Remote, RunPlan};
use crate::system::process;
use crate::tasks::project::{self, Project};
use crate::tasks::store;
use crate::ui::report::Commands;

/// Run the whole flow, one loop, or a bare checklist or prd.json
#[derive(Debug, Default, clap::Args)]
#[command(
    after_help = "Examples:\n  ralph run --agents 3 --max-cost 20\n  ralph run spec-loop --dry-run\n  \
    ralph run tasks.md --gate 'npm test'"
)]
pub struct Args {
    /// A loop of the flow, or a checklist file; without it, every loop runs
    #[arg(value_name = "LOOP|FILE")]
    pub what: Option<String>,
    #[command(flatten)]
    pub choice: FlowChoice,
    /// How many agents work at once [default: 1; with --remote, as many as the workers have]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_AGENTS as i64))]
    pub agents: Option<u16>,
    #[command(flatten)]
    pub settings: Settings,
    /// Show the order, the command and the first prompt, and spend nothing
    #[arg(long)]
    pub dry_run: bool,
    /// When nothing is left, wait for new items instead of ending
    #[arg(long)]
    pub watch: bool,
    /// Run in the background, and outlive this terminal
    #[arg(long, conflicts_with = "dry_run")]
    pub detach: bool,
    /// Answer questions from this file, one answer a line, in order
    #[arg(long, value_name = "FILE")]
    pub answers: Option<PathBuf>,
    /// Serve the dashboard for as long as the run lasts
    #[arg(long, conflicts_with = "detach")]
    pub ui: bool,
    /// Print one JSON event a line, and nothing else
    #[arg(long)]
    pub json: bool,
    /// ralphflow's flag for one of several processes, which any run may be.
    #[arg(long, hide = true)]
    pub multi_agent: bool,
    #[command(flatten)]
    pub remote: RemoteChoice,
    /// Set by the process that detaches this one.
    #[arg(long, hide = true)]
    pub run_id: Option<String>,
}

/// The flags that stand in for keys of the flow.
#[derive(Debug, Default, clap::Args)]
pub struct Settings {
    /// The agent CLI: claude, codex, gemini, opencode, copilot, qwen, kimi, pi, cursor, goose, kiro, droid or script
    #[arg(long, value_name = "NAME", conflicts_with = "command", help_heading = "Agent")]
    pub cli: Option<String>,
    /// A shell line as the agent: the prompt comes on stdin, the reply goes to stdout
    #[arg(long, value_name = "CMD", help_heading = "Agent")]
    pub command: Option<String>,
    /// A shell line that starts an agent which speaks the Agent Client Protocol
    #[arg(long, value_name = "CMD", conflicts_with_all = ["cli", "command", "script"], help_heading = "Agent")]
    pub acp: Option<String>,
    /// The file that the script agent plays
    #[arg(long, value_name = "FILE", conflicts_with = "command", help_heading = "Agent")]
    pub script: Option<PathBuf>,
    /// The model, in the CLI's own spelling
    #[arg(short, long, help_heading = "Agent")]
    pub model: Option<String>,
    /// The longest that one launch may take, such as 90s or 30m
    #[arg(long, value_name = "DUR", value_parser = parse_duration, help_heading = "Agent")]
    pub timeout: Option<Duration>,
    /// Have a second agent read each item's work before it lands
    #[arg(long, help_heading = "Review")]
    pub review: bool,
    /// The reviewer's CLI, if not the agent's own
    #[arg(long, value_name = "NAME", conflicts_with = "review_command", help_heading = "Review")]
    pub review_cli: Option<String>,
    /// A shell line as the reviewer
    #[arg(long, value_name = "CMD", help_heading = "Review")]
    pub review_command: Option<String>,
    /// A shell line that must pass for work to count
    #[arg(long, value_name = "CMD", help_heading = "Work")]
    pub gate: Option<String>,
    /// Let tests that failed before an item go on failing
    #[arg(long, help_heading = "Work")]
    pub known_failures: bool,
    /// Ask you before a change to existing tests lands
    #[arg(long, conflicts_with = "no_protect", help_heading = "Work")]
    pub protect: bool,
    /// Let agents change tests without saying why, and go by the gate's exit status alone
    #[arg(long, help_heading = "Work")]
    pub no_protect: bool,
    /// Demand of each item a test that fails without its code
    #[arg(long, help_heading = "Work")]
    pub prove: bool,
    /// A shell line that makes a fresh worktree ready, such as `npm ci`
    #[arg(long, value_name = "CMD", help_heading = "Work")]
    pub setup: Option<String>,
    /// What agents, gates, setup and steps may see and reach [default: auto]
    #[arg(long, value_name = "LEVEL", help_heading = "Work")]
    pub sandbox: Option<SandboxLevel>,
    /// Work in your checkout, without worktrees or commits
    #[arg(long, help_heading = "Work")]
    pub in_place: bool,
    /// Land work on this branch, which is made at HEAD if it is missing
    #[arg(long, value_name = "NAME", conflicts_with = "in_place", help_heading = "Work")]
    pub branch: Option<String>,
    /// What one item is in a markdown plan; with `box`, numbers set no order [default: auto]
    #[arg(long, value_name = "KIND", help_heading = "Work")]
    pub unit: Option<Unit>,
    /// Run optional items too
    #[arg(long, help_heading = "Work")]
    pub optional: bool,
    /// Show a desktop notification when you are needed and when the run ends
    #[arg(long, help_heading = "Work")]
    pub notify: bool,
    /// At the end, push the branch and open or update its pull request, with the report as the body
    #[arg(long, conflicts_with = "in_place", help_heading = "Work")]
    pub pr: bool,
    /// Open a pull request for each item, follow its CI and reviews, and tick the item when it is merged
    #[arg(long, conflicts_with_all = ["in_place", "pr"], help_heading = "Work")]
    pub pr_per_item: bool,
    /// Tries for each stage of an item [default: 3]
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub attempts: Option<u32>,
    /// The most launches in this run
    #[arg(short = 'n', long, value_name = "N", help_heading = "Limits")]
    pub max_iterations: Option<u64>,
    #[arg(skip)]
    pub launches_per_loop: Option<u64>,
    /// The most dollars in this run
    #[arg(long, value_name = "USD", help_heading = "Limits")]
    pub max_cost: Option<f64>,
    /// The most tokens in this run
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub max_tokens: Option<u64>,
    /// Start no launch after this long, such as 8h
    #[arg(long, value_name = "DUR", value_parser = parse_duration, help_heading = "Limits")]
    pub max_time: Option<Duration>,
    /// The most launches in any hour, across runs
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub calls: Option<u64>,
}

impl Settings {
    pub fn names_an_agent(&self) -> bool {
        self.cli.is_some() || self.command.is_some() || self.acp.is_some() || self.script.is_some()
    }

    pub fn overrides(&self, here: &Path) -> Overrides {
        Overrides {
            cli: self.cli.clone().or_else(|| self.script.as_ref().map(|_| "script".into())),
            command: self.command.clone(),
            acp: self.acp.clone(),
            script: self.script.as_ref().map(|script| here.join(script)),
            model: self.model.clone(),
            review: self.review,
            review_cli: self.review_cli.clone(),
            review_command: self.review_command.clone(),
            gate: self.gate.clone(),
            protect: (self.protect || self.no_protect).then_some(self.protect),
            prove: self.prove,
            unit: self.unit,
            starts_a_run: true,
            known_failures: self.known_failures,
            setup: self.setup.clone(),
            branch: self.branch.clone(),
            timeout: self.timeout,
            attempts: self.attempts,
            launches: self.max_iterations,
            launches_per_loop: self.launches_per_loop,
            cost_usd: self.max_cost,
            tokens: self.max_tokens,
            time: self.max_time,
            calls_per_hour: self.calls,
            sandbox: self.sandbox,
            pr: match (self.pr_per_item, self.pr) {
                (true, _) => Some(PullRequests::Item),
                (false, true) => Some(PullRequests::Run),
                (false, false) => None,
            },
            in_place: self.in_place,
            optional: self.optional,
            notify: self.notify,
        }
    }
}

/// The flow that `LOOP|FILE` and `--flow` mean, and the loops of it to run.
pub fn select(what: Option<&str>, choice: &FlowChoice, settings: &Settings) -> Result<(Project, Vec<usize>)> {
    let here = working_dir()?;
    let is_file = |word: &&str| {
        let extension = Path::new(word).extension().and_then(|extension| extension.to_str());
        here.join(word).is_file() && extension.is_some()
            || word.contains('/')
            || matches!(extension, Some("md" | "json"))
            || choice.flow.is_none() && project::names_a_store(&here, word)
    };
    let (file, word) = (what.filter(is_file), what.filter(|word| !is_file(word)));
    if let (Some(file), Some(flow)) = (file, &choice.flow) {
        return Err(Diagnostic::error(format!("both {file} and --flow {flow} say what to run"))
            .help("give one of them"));
    }
    let chosen = file.or(choice.flow.as_deref());
    let project = project::find(&here, chosen, &settings.overrides(&here))?;
    let one = match word {
        Some(word) => Some(project.flow.find_loop(word)?),
        None => chosen.and_then(|path| project.loop_of(&here.join(path))),
    };
    let scope = one.map_or_else(|| (0..project.flow.loops.len()).collect(), |index| vec![index]);
    Ok((project, scope))
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let (project, scope) = select(args.what.as_deref(), &args.choice, &args.settings)?;
    start(project, scope, &args)
}

pub fn start(project: Project, scope: Vec<usize>, args: &Args) -> Result<ExitCode> {
    choice::warn(project.warnings.iter().filter(|problem| !problem.is_error()));
    let board = store::read(&project)?;
    choice::warn(board.warnings());
    let agents = args.agents.map_or(1, usize::from);
    let mut plan =
        RunPlan::new(project, Options { scope, agents, watch: args.watch, run_id: args.run_id.clone() })?;
    plan.explain_reading(&board);
    let at_terminal = process::has_terminal() && !args.json && !args.detach;
    plan.choose_sessions(at_terminal);
    let remote =
        args.remote.server()?.map(|server| Remote { server, follows_workers: args.agents.is_none() });
    if remote.is_some() {
        plan.check_travel(&board)?;
    }
    let (errors, warnings): (Vec<_>, Vec<_>) =
        plan.prompt_problems().into_iter().partition(Diagnostic::is_error);
    choice::warn(&warnings);
    errors.into_iter().next().map_or(Ok(()), Err)?;
    if args.dry_run {
        return dry_run::show(&plan, &board, args.json);
    }
    let may_have_work =
        |&index: &usize| !board.loops()[index].complete || plan.project.flow.loops[index].source.is_some();
    let has_work = args.watch || plan.options.scope.iter().any(may_have_work);
    if has_work && remote.is_none() {
        plan.agent_problems().into_iter().next().map_or(Ok(()), Err)?;
    }
    drop(board);
    if plan.has_pr_per_item() {
        runtime()?.block_on(plan.reach_forge())?;
    }
    let loops = &plan.project.flow.loops;
    let proposes = args.settings.pr
        || plan.options.scope.iter().any(|&index| loops[index].pr == Some(PullRequests::Run));
    let proposal = if proposes { Some(Proposal::prepare(&plan)?) } else { None };
    let answers = args.answers.as_deref().map(prompting::from_file).transpose()?;
    if args.detach && args.run_id.is_none() {
        return detach(&plan.project, args.json);
    }

    let project = plan.project.clone();
    choice::warn(&project::last_flags::keep(&project, args.settings.unit, args.settings.branch.as_deref())?);
    let _dashboard = dashboard::serve_beside(&project, &plan.options.scope, args.ui)?;
    let display = Display::start(if args.json { Mode::Json } else { Mode::Auto });
    if let Some(answers) = answers {
        plan.person = answers;
    } else if at_terminal {
        plan.person = prompting::at_terminal(display.terminal());
    }
    if at_terminal {
        let terminal = display.terminal();
        plan.console = Some(Console::new(Arc::new(move || Box::new(terminal.hold()))));
    }
    let finished = runtime()?.block_on(run::run(plan, remote, display.sink()));
    let view = display.finish();
    let finished = finished?;
    if !args.json {
        output::line(display::summary(&project, &view, &finished.board));
    }
    if let Some(proposal) = proposal {
        proposal.open(&project, &finished, args.json)?;
    }
    Ok(ExitCode::from(finished.ending.exit_code()))
}

fn detach(project: &Project, json: bool) -> Result<ExitCode> {
    let command_line: Vec<String> = std::env::args().skip(1).collect();
    let run = control::start_in(project, &working_dir()?, &command_line)?;
    if json {
        output::line(serde_json::json!({ "version": 1, "type": "detached", "run": run }));
    } else {
        output::line(format!("Run {run} goes on in the background."));
        let commands = Commands::new(project);
        let (monitor, stop) = (commands.plain("monitor"), commands.plain("stop"));
        output::line(format!("Watch it with `{monitor}`, and end it with `{stop}`."));
    }
    Ok(ExitCode::SUCCESS)
}
