//! `ralph export`

use std::path::PathBuf;
use std::process::ExitCode;

use super::choice::FlowChoice;
use super::environment::working_dir;
use super::output;
use crate::attempt::modes::guided::export::export;
use crate::model::diagnostic::Result;
use crate::model::text;

/// Write each loop's outputs and conversation as a markdown file, with a summary.json
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph export --flow workshop --output docs/workshop")]
pub struct Args {
    #[command(flatten)]
    choice: FlowChoice,
    /// The folder to write to [default: exports/FLOW in the project's root]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let (project, here) = (args.choice.load()?, working_dir()?);
    let usual =
        || project.root.join("exports").join(project.flow.name.trim_start_matches('.').replace('/', "-"));
    let folder = args.output.map_or_else(usual, |folder| here.join(folder));
    let files = export(&project, &folder)?;
    let shown = folder.strip_prefix(&here).unwrap_or(&folder);
    output::line(format!("Wrote {} to {}", text::count(files.len(), "file"), shown.display()));
    files
        .iter()
        .filter_map(|file| file.file_name())
        .for_each(|name| output::line(format!("  {}", name.display())));
    Ok(ExitCode::SUCCESS)
}
