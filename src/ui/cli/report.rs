//! `ralph report`

use std::process::ExitCode;

use super::choice::FlowOrFile;
use super::{display, lookup, output};
use crate::model::diagnostic::Result;
use crate::ui::report::{Detail, Report};

/// Tell what a run did, what it cost, and what to type next
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph report\n  ralph report --html > report.html")]
pub struct Args {
    #[command(flatten)]
    flow: FlowOrFile,
    /// An earlier run, by the start or the end of its id [default: the latest]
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
    /// Print a line of JSON for each launch that has ended
    #[arg(long, group = "form")]
    metrics: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let project = lookup::one(args.flow.name())?;
    let report = Report::load(&project, args.run.as_deref())?;
    report.problems.iter().for_each(output::diagnostic);
    if args.json {
        output::json(&report);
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
