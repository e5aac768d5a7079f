//! `ralph status`

mod json;
mod screen;

use std::io::Write;
use std::process::ExitCode;

use super::choice::{self, FlowChoice};
use super::environment::working_dir;
use super::output;
use crate::model::diagnostic::Result;
use crate::model::flow::Unit;
use crate::tasks::project::{self, Project};
use crate::tasks::store;

/// Show progress, who works on what, and why anything is stuck
#[derive(Debug, Default, clap::Args)]
#[command(after_help = "Examples:\n  ralph status\n  ralph status tasks.md --json --items")]
pub struct Args {
    /// A bare checklist or prd.json; without it, every flow of the project
    #[arg(conflicts_with = "flow")]
    file: Option<String>,
    #[command(flatten)]
    choice: FlowChoice,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// List every item
    #[arg(long)]
    items: bool,
    /// What one item is in a markdown plan [default: as in the last run, or auto]
    #[arg(long, value_name = "KIND")]
    unit: Option<Unit>,
}

pub fn of(flow: String) -> Result<ExitCode> {
    execute(Args { file: Some(flow), ..Args::default() })
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let choice = FlowChoice { flow: args.file.or(args.choice.flow) };
    let found = if choice.flow.is_none() { project::all(&working_dir()?) } else { Vec::new() };
    let projects: Vec<_> = if found.is_empty() {
        vec![choice.load()]
    } else {
        found.into_iter().map(|found| found.project).collect()
    };
    let (mut flows, mut code) = (Vec::new(), ExitCode::SUCCESS);
    let read = |mut project: Project| {
        for spec in project.flow.loops.iter_mut().filter(|spec| !spec.shares_tracker()) {
            spec.unit = args.unit.unwrap_or(spec.unit);
        }
        Ok((store::read(&project)?, project))
    };
    for project in projects {
        match project.and_then(read) {
            Ok((board, project)) => {
                choice::warn(
                    project.warnings.iter().filter(|problem| !problem.is_error()).chain(board.warnings()),
                );
                flows.push((project, board));
            }
            Err(problem) => {
                output::diagnostic(&problem);
                code = ExitCode::FAILURE;
            }
        }
    }
    let mut out = std::io::BufWriter::new(std::io::stdout().lock());
    if !args.json {
        let texts: Vec<String> =
            flows.iter().map(|(project, board)| screen::describe(project, board, args.items)).collect();
        let _ = out.write_all(texts.join("\n").as_bytes());
    } else if !flows.is_empty() {
        let boards = flows.iter().map(|(_, board)| board);
        let _ = serde_json::to_writer(&mut out, &json::StatusJson::new(boards, args.items));
        let _ = writeln!(out);
    }
    let _ = out.flush();
    // Freeing 100,000 items one by one would only delay the exit.
    std::mem::forget(flows);
    Ok(code)
}
