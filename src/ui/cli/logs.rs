//! `ralph logs`

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use chrono::Local;

use super::{display, lookup, output};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::launch::LaunchRecord;
use crate::model::life::Life;
use crate::model::text;
use crate::tasks::project::{Project, life};
use crate::tasks::{journal, store};
use crate::ui::report::{Runs, Transcript};
use crate::ui::view::{RunView, Tone};

const POLL: Duration = Duration::from_millis(200);

/// Read back what agents said and did
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph logs TC-4\n  ralph logs -f")]
pub struct Args {
    /// An item (ID or LOOP/ID), a loop or an agent, in every run since the last archive [default: all of the latest run]
    id: Option<String>,
    /// Go on printing while a run is live
    #[arg(short, long)]
    follow: bool,
    /// Only the last N launches so far
    #[arg(short = 'n', long, value_name = "N")]
    last: Option<usize>,
    /// Only this run, by the start or the end of its id
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// Print each launch's prompt too
    #[arg(long)]
    prompts: bool,
    /// Print the logs as the CLI wrote them
    #[arg(long)]
    raw: bool,
    /// The flow, by name or path
    #[arg(long, value_name = "NAME|PATH")]
    flow: Option<String>,
}

/// A launch whose log has not been printed to its end.
struct Open {
    run: String,
    launch: u64,
    transcript: Transcript,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    // `ralph logs tasks.md` reads as `ralph status tasks.md` does.
    let file =
        args.id.take_if(|id| args.flow.is_none() && id.contains('.') && std::path::Path::new(id).is_file());
    let project = lookup::one(file.as_ref().or(args.flow.as_ref()).map(String::as_str))?;
    let mut runs = match (&args.run, &args.id) {
        (None, Some(_)) => Runs::recent(&project.state, usize::MAX),
        (None, None) if args.follow => Runs::recent(&project.state, 1),
        (name, _) => Runs::from(journal::Tail::of_run(
            &project.state,
            &Runs::one(&project.state, name.as_deref())?.0.run,
        )),
    };
    runs.problems().iter().for_each(output::diagnostic);
    let following = args.follow && runs.live().next().is_some();
    let mut printer = Printer { args: &args, out: io::BufWriter::new(io::stdout().lock()), heading: None };

    let life =
        if args.id.is_some() && args.run.is_none() { life::current(&project)? } else { Life::default() };
    let mut chosen: Vec<(&RunView, &LaunchRecord)> = match &args.id {
        None if following && args.last.is_none() => runs
            .live()
            .flat_map(|view| view.working().into_iter().map(move |launch| (view, launch)))
            .collect(),
        _ => runs
            .of_life(&life)
            .flat_map(|view| view.launches.iter().map(move |launch| (view, launch)))
            .collect(),
    };
    chosen.retain(|(_, launch)| args.wants(launch));
    if chosen.is_empty() {
        explain(&project, args.id.as_deref(), following)?;
    }
    let chosen = &chosen[chosen.len().saturating_sub(args.last.unwrap_or(usize::MAX))..];
    let opened = |view: &RunView, launch: &LaunchRecord| Open {
        run: view.run.clone(),
        launch: launch.launch,
        transcript: match Transcript::open(&project.state, launch) {
            whole if args.prompts => whole,
            whole => whole.without_prompt(),
        },
    };
    let mut open: Vec<Open> = chosen.iter().map(|(view, launch)| opened(view, launch)).collect();
    // An error here means that the reader has gone, as in `ralph logs -f | head`.
    while printer.catch_up(&runs, &mut open).is_ok() && following && runs.live().next().is_some() {
        std::thread::sleep(POLL);
        runs.refresh(|view, event| {
            open.extend(
                LaunchRecord::started_by(event).filter(|it| args.wants(it)).map(|it| opened(view, &it)),
            );
        });
    }
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn wants(&self, launch: &LaunchRecord) -> bool {
        let names = [launch.item.id(), &launch.item.to_string(), &launch.item.loop_key, &launch.agent];
        self.id.as_ref().is_none_or(|id| names.iter().any(|name| name.eq_ignore_ascii_case(id.trim())))
    }
}

/// Says why there is nothing to print, and fails if that is a name which means nothing.
fn explain(project: &Project, id: Option<&str>, following: bool) -> Result<()> {
    let subject = match id {
        Some(agent) if agent.starts_with("agent-") => format!("nothing was launched for {agent}"),
        Some(id) => format!("nothing was launched for {}", store::read(project)?.resolve(id)?.label()),
        None => "the latest run has launched nothing".into(),
    };
    if !following {
        output::diagnostic(&Diagnostic::warning(subject));
    }
    Ok(())
}

struct Printer<'a, W> {
    args: &'a Args,
    out: W,
    /// The run and the launch that the last lines came from.
    heading: Option<(String, u64)>,
}

impl<W: Write> Printer<'_, W> {
    /// Prints what is new in each log, and lets go of those that have ended.
    fn catch_up(&mut self, runs: &Runs, open: &mut Vec<Open>) -> io::Result<()> {
        for mut each in std::mem::take(open) {
            let view = runs.all().rfind(|view| view.run == each.run);
            let Some((view, launch)) = view.and_then(|view| Some((view, view.launch(each.launch)?))) else {
                continue;
            };
            each.transcript.cli.clone_from(&launch.cli);
            let ended = launch.outcome.is_some();
            if self.args.raw {
                self.raw(&mut each.transcript, ended || !self.args.follow)?;
            } else {
                self.readable(view, launch, &mut each.transcript)?;
            }
            if !ended {
                open.push(each);
            }
        }
        self.out.flush()
    }

    fn raw(&mut self, transcript: &mut Transcript, to_the_end: bool) -> io::Result<()> {
        let mut last = b'\n';
        while let Some(mut bytes) = transcript.read_raw(to_the_end) {
            if io::stdout().is_terminal() {
                bytes = text::clean(&String::from_utf8_lossy(&bytes)).into_bytes();
            }
            last = bytes.last().copied().unwrap_or(last);
            self.out.write_all(&bytes)?;
        }
        self.out.write_all(if last == b'\n' { b"" } else { b"\n" })
    }

    fn readable(
        &mut self,
        view: &RunView,
        launch: &LaunchRecord,
        transcript: &mut Transcript,
    ) -> io::Result<()> {
        let at_rest = launch.outcome.is_some() || !self.args.follow;
        while let Some(lines) = transcript.read(at_rest) {
            for line in lines {
                self.heading(view, launch)?;
                writeln!(self.out, "{line}")?;
            }
        }
        if !at_rest {
            return Ok(());
        }
        self.heading(view, launch)?;
        if transcript.length().is_none() {
            writeln!(self.out, "(there is no log at {})", text::clean(&launch.log))?;
        }
        // What the merge queue said of this work comes after the launch, and before the next.
        let history = view.history(&launch.item);
        let next =
            history.and_then(|history| view.launches_of(history).find(|next| next.launch > launch.launch));
        let gates = history.into_iter().flat_map(|history| view.gates_of(history));
        for gate in
            gates.filter(|gate| gate.at >= launch.started && next.is_none_or(|next| gate.at < next.started))
        {
            let tone = if gate.went_well() { Tone::Good } else { Tone::Bad };
            writeln!(self.out, "{}", display::paint(tone, &format!("-- {}", gate.verdict())))?;
            if !gate.passed {
                writeln!(self.out, "{}", text::clean(&gate.output).trim_end())?;
            }
        }
        let result = text::join([launch.result().into(), text::line(&launch.reason, 500)], ": ");
        writeln!(self.out, "{}", display::paint(launch.tone(), &format!("-- {result}")))
    }

    fn heading(&mut self, view: &RunView, launch: &LaunchRecord) -> io::Result<()> {
        if self.heading.as_ref().is_some_and(|(run, number)| *run == view.run && *number == launch.launch) {
            return Ok(());
        }
        let gap = if self.heading.replace((view.run.clone(), launch.launch)).is_some() { "\n" } else { "" };
        let time = launch.started.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S");
        let heading =
            format!("== {} {} [{}, {time}]", launch.what(), text::line(&launch.title, 60), launch.who());
        writeln!(self.out, "{gap}{}", console::style(text::clean(&heading)).bold())
    }
}
