//! `ralph man`

use std::path::PathBuf;
use std::process::ExitCode;

use super::output;
use crate::model::diagnostic::{Diagnostic, Result};

/// Print the manual page, or write a page for every command
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph man --output ~/.local/share/man/man1")]
pub struct Args {
    /// Write ralph.1, ralph-run.1 and the rest to this folder
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn run(args: Args, command: clap::Command) -> Result<ExitCode> {
    if let Some(dir) = args.output {
        std::fs::create_dir_all(&dir)
            .and_then(|()| clap_mangen::generate_to(command, &dir))
            .map_err(|error| Diagnostic::io("write", &dir, &error))?;
        output::line(format!("Wrote the manual pages to {}", dir.display()));
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(command)
            .render(&mut page)
            .map_err(|error| Diagnostic::error(error.to_string()))?;
        output::line(String::from_utf8_lossy(&page).trim_end());
    }
    Ok(ExitCode::SUCCESS)
}
