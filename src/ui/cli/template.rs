//! `ralph template`

use std::path::Path;
use std::process::ExitCode;

use super::environment::working_dir;
use super::output;
use crate::model::diagnostic::Result;
use crate::tasks::project::templates::{self, Definition};
use crate::tasks::project::{self, Refusal};

/// List, read, make and delete templates
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph template clone tdd-implementation our-tdd")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// List the built-in templates and this project's
    #[command(after_help = "Example:\n  ralph template list")]
    List,
    /// Print a template's flow file, or one loop's prompt
    #[command(after_help = "Example:\n  ralph template show tdd-implementation verify-loop")]
    Show {
        /// A template's name, or a folder that holds a flow
        template: String,
        /// The loop whose prompt to print
        #[arg(value_name = "LOOP")]
        loop_word: Option<String>,
    },
    /// Start a template of your own
    #[command(after_help = "Example:\n  ralph template new docs --loop outline --loop write")]
    New {
        /// What to call it
        name: String,
        /// A loop's name; repeat it for a chain in which each feeds the next
        #[arg(long = "loop", value_name = "NAME", default_value = "work")]
        loops: Vec<String>,
        /// One line for `template list`
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
    },
    /// Copy a template, or a flow's folder, as a template of your own
    #[command(after_help = "Example:\n  ralph template clone tdd-implementation our-tdd")]
    Clone {
        /// A template's name, or a folder that holds a flow
        from: String,
        /// What to call the copy
        name: String,
    },
    /// Delete one of this project's templates; flows made from it stay
    #[command(after_help = "Example:\n  ralph template delete our-tdd")]
    Delete {
        /// The template to delete
        name: String,
    },
}

pub fn run(args: Args) -> Result<ExitCode, Refusal> {
    let cwd = working_dir()?;
    let root = project::root(&cwd);
    match args.action.unwrap_or(Action::List) {
        Action::List => list(&root),
        Action::Show { template, loop_word } => {
            let template = templates::open_or_folder(&root, &cwd, &template)?;
            let text = match loop_word {
                Some(word) => template.prompt(&template.flow.loops[template.flow.find_loop(&word)?].key)?.1,
                None => template.yaml().into(),
            };
            output::line(text.trim_end());
        }
        Action::New { name, loops, description } => {
            announce(&name, &templates::create(&root, &Definition::chain(&name, description, &loops))?, &cwd);
        }
        Action::Clone { from, name } => {
            announce(&name, &templates::open_or_folder(&root, &cwd, &from)?.save_as(&root, &name)?, &cwd);
        }
        Action::Delete { name } => {
            templates::delete(&root, &name)?;
            output::line(format!("Deleted the template {name}"));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn list(root: &Path) {
    let all = templates::list(root);
    let width = all.iter().map(|each| each.name.chars().count()).max().unwrap_or(0);
    for each in &all {
        let owner = if each.built_in { "built-in" } else { "yours" };
        output::line(format!("{:<width$}  {owner:<8}  {}", each.name, each.description).trim_end());
    }
}

pub fn announce(name: &str, dir: &Path, cwd: &Path) {
    let dir = dir.strip_prefix(cwd).unwrap_or(dir).display();
    output::line(format!(
        "Wrote the template {name} to {dir}\n\nEdit its prompts, then:\n  ralph init {name}"
    ));
}
