//! `ralph create-template`

use std::path::PathBuf;
use std::process::ExitCode;

use super::environment::working_dir;
use super::template;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs;
use crate::tasks::project::templates::{self, Definition};
use crate::tasks::project::{self, Refusal};

const MAX_BYTES: u64 = 8 << 20;

/// Make a template from a JSON description, as ralphflow does
#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
#[command(after_help = r#"Example:
  ralph create-template --config '{"name": "docs", "loops": [{"name": "Write"}]}'"#)]
pub struct Args {
    /// The description
    #[arg(long, value_name = "JSON")]
    config: Option<String>,
    /// A file that holds the description
    #[arg(long, value_name = "FILE")]
    config_file: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode, Refusal> {
    let json = match &args.config_file {
        Some(path) => {
            let missing = || Diagnostic::error(format!("cannot find {}", path.display()));
            fs::read_text(path, MAX_BYTES)?.ok_or_else(missing)?.text
        }
        None => args.config.unwrap_or_default(),
    };
    let definition: Definition = serde_json::from_str(&json).map_err(|error| {
        let problem = Diagnostic::error(format!("this does not describe a template: {error}"))
            .help(r#"the least it needs is {"name": "docs", "loops": [{"name": "Write"}]}"#);
        match &args.config_file {
            Some(path) => problem.at_line(path, error.line().max(1)),
            None => problem,
        }
    })?;
    let cwd = working_dir()?;
    template::announce(&definition.name, &templates::create(&project::root(&cwd), &definition)?, &cwd);
    Ok(ExitCode::SUCCESS)
}
