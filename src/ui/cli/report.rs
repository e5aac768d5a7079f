//! `ralph report`

use std::process::ExitCode;

use super::choice::FlowOrFile;
use super::{display, lookup, output};
use crate::model::diagnostic::Result;
use crate::ui::report::{Detail, Report};

/// Tell what the runs of a plan did, what they cost, and what to type next
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph report\n  ralph report --html > report.html")]
pub struct Args {
    #[command(flatten)]
    flow: FlowOrFile,
    /// Only one run, by the start or the end of its id, or `latest`
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// List every item, not the first of each kind
    #[arg(long)]
    all: bool,
    /// Print one JSON object
    #[arg(long, group = "form")]
    json: bool,
    /// Print one self-contained web page, with a timeline and a cost chart
    #[arg(long, group = "form")]
    html: bool,
    /// Print a line of JSON for each ended launch of one run [default: the latest]
    #[arg(long, group = "form")]
    metrics: bool,
}

/// Scripts find the latest run at the top, where it has always been.
#[derive(serde::Serialize)]
struct Json {
    #[serde(flatten)]
    run: Report,
    #[serde(skip_serializing_if = "Option::is_none")]
    plan: Option<Report>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let project = lookup::one(args.flow.name())?;
    let is_of_plan = args.run.is_none();
    let report = if is_of_plan && !args.json && !args.metrics {
        Report::of_plan(&project)?
    } else {
        Report::load(&project, args.run.as_deref().filter(|name| *name != "latest"))?
    };
    report.problems.iter().for_each(output::diagnostic);
    if args.json {
        let plan = if is_of_plan { Some(Report::of_plan(&project)?) } else { None };
        output::json(&Json { run: report, plan });
    } else if args.html {
        output::line(report.html()?.trim());
    } else if args.metrics {
        let ended = report.launches().into_iter().filter(|launch| launch.outcome.is_some());
        ended.for_each(|launch| output::json(&launch.metric(&report.run)));
    } else {
        output::line(display::painted(&report.lines(if args.all {
            Detail::Everything
        } else {
            Detail::Screen
        })));
    }
    Ok(ExitCode::SUCCESS)
}
