//! `ralph init`

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use super::environment::working_dir;
use super::output;
use crate::model::diagnostic::{Diagnostic, Result, Severity};
use crate::tasks::project::init::{self, DEFAULT_TEMPLATE, InitRequest};
use crate::tasks::project::{self, Refusal, templates};

/// Write a flow from a template, fitted to this project
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  ralph init tdd-implementation --gate 'npm test'")]
pub struct Args {
    /// A template's name, or a folder that holds a flow [default: tdd-implementation]
    #[arg(value_name = "TEMPLATE")]
    source: Option<String>,
    /// The same as TEMPLATE
    #[arg(short, long, conflicts_with = "source")]
    template: Option<String>,
    /// The flow's name [default: the template's]
    #[arg(short, long)]
    name: Option<String>,
    /// claude, codex, gemini, opencode, copilot or script [default: the first on PATH]
    #[arg(long, value_name = "NAME")]
    cli: Option<String>,
    /// The shell line that runs the tests [default: from the project's files]
    #[arg(long, value_name = "CMD")]
    gate: Option<String>,
}

pub fn run(args: Args) -> Result<ExitCode, Refusal> {
    let cwd = working_dir()?;
    let root = project::root(&cwd);
    let may_ask = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let word = match args.source.or(args.template) {
        Some(word) => word,
        None if may_ask => choose_template(&root)?,
        None => DEFAULT_TEMPLATE.into(),
    };
    let template = templates::open_or_folder(&root, &cwd, &word)?;
    let mut request = InitRequest { template: word, name: args.name, cli: args.cli, gate: args.gate };
    init::destination(&root, &template, &request)?;
    if may_ask && request.gate.is_none() && init::lacks_test_command(&root, &template) {
        request.gate = ask("Which command runs this project's tests? (Enter to set it later)")?;
    }
    let created = init::init_from(&root, &template, &request)?;

    let dir = created.dir.strip_prefix(&cwd).unwrap_or(&created.dir);
    output::line(format!("Wrote the flow {} to {}", created.name, dir.display()));
    let keys: Vec<&str> = template.flow.loops.iter().map(|each| &*each.key).collect();
    output::line(format!("  {:<16}{}", "loops", keys.join(", ")));
    for (key, value) in &created.notes {
        output::line(format!("  {key:<16}{value}"));
    }
    for problem in &created.problems {
        output::line("");
        output::diagnostic(&Diagnostic { severity: Severity::Warning, ..problem.clone() });
    }
    let is_ready = !created.problems.iter().any(Diagnostic::is_error);
    output::line(if is_ready { "\nNext:" } else { "\nOnce that is set:" });
    created.commands.iter().for_each(|command| output::line(format!("  {command}")));
    Ok(ExitCode::SUCCESS)
}

fn choose_template(root: &Path) -> Result<String> {
    let all = templates::list(root);
    for (index, each) in all.iter().enumerate() {
        output::line(format!("{:>3}  {:<22}{}", index + 1, each.name, each.description));
    }
    loop {
        let Some(answer) = ask(&format!("Which template? (Enter for {DEFAULT_TEMPLATE})"))? else {
            return Ok(DEFAULT_TEMPLATE.into());
        };
        match all.iter().zip(1..).find(|(each, number)| each.name == answer || answer.parse() == Ok(*number))
        {
            Some((chosen, _)) => return Ok(chosen.name.clone()),
            None => output::line(format!("Type a name or a number from 1 to {}.", all.len())),
        }
    }
}

/// `None` for an empty answer.
fn ask(question: &str) -> Result<Option<String>> {
    let _ = write!(std::io::stderr(), "{question} ");
    let mut answer = String::new();
    match std::io::stdin().read_line(&mut answer) {
        Ok(1..) => Ok(Some(answer.trim().to_owned()).filter(|answer| !answer.is_empty())),
        _ => Err(Diagnostic::error("there was no answer, so nothing was written")),
    }
}
