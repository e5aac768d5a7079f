//! Whether this machine can give the strict sandbox, that sandbox for work in the user's checkout, and
//! what a run is told of either.

use std::io;
use std::path::{Path, PathBuf};

use super::view;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::{EventKind, Level};
use crate::model::flow::Sandbox;
use crate::system::fs::user_cache;
use crate::system::git::safe_name;
use crate::system::process;
use crate::system::sandbox::{Confinement, Strict, lay_out};
use crate::verify::gate;

/// Makes a strict sandbox, to see that it can be had.
pub fn check_strict(settings: &Sandbox) -> Result<()> {
    let tried = trial_folder().and_then(|trial| {
        let folder = trial.path().join("work");
        std::fs::create_dir(&folder)?;
        process::probe(&Confinement::new(None, Some(Strict::new(settings, &folder, trial.path()))), &folder)
    });
    tried.map_err(|error| {
        Diagnostic::caused("the strict sandbox cannot be had here", error).help(
            "it needs Linux 5.12 or later, with user namespaces allowed; --sandbox auto runs without it",
        )
    })
}

/// `Err` if the agent's command starts a file outside `checkout` that the strict sandbox hides.
pub fn check_command(settings: &Sandbox, argv: &[String], checkout: &Path) -> Result<()> {
    let mut files = started_files(argv);
    files.retain(|file| file.is_absolute() && file.is_file() && !file.starts_with(checkout));
    if files.is_empty() {
        return Ok(());
    }
    let laid_out = trial_folder().and_then(|trial| {
        let strict = Strict::new(settings, &trial.path().join("work"), trial.path());
        lay_out(&Confinement::new(None, Some(strict)), &mut argv.to_vec(), &mut Vec::new())
    });
    let plan =
        laid_out.map_err(|error| Diagnostic::caused("the strict sandbox cannot be had here", error))?;
    let Some(hidden) = files.iter().find(|file| plan.as_ref().is_some_and(|plan| !plan.shows(file))) else {
        return Ok(());
    };
    let hidden = hidden.to_string_lossy();
    Err(Diagnostic::error(format!("the strict sandbox hides {hidden}, which the agent's command starts")).help(format!(
        "move it into the project, or list it in a flow's `sandbox.read`: sandbox: {{level: strict, read: {}}}",
        serde_json::json!([hidden])
    )))
}

/// The program, and the script that it is given if it is an interpreter. A shell's line is looked into.
fn started_files(argv: &[String]) -> Vec<PathBuf> {
    const INTERPRETERS: [&str; 8] = ["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl"];
    let path = |word: &String| match (word.strip_prefix("~/"), std::env::home_dir()) {
        (Some(inside), Some(home)) => home.join(inside),
        _ => PathBuf::from(word),
    };
    let interprets = |program: &String| INTERPRETERS.iter().any(|name| Path::new(program).ends_with(name));
    match argv {
        [shell, flag, line, ..] if interprets(shell) && flag == "-c" => {
            started_files(&shlex::split(line).unwrap_or_default())
        }
        [program, script, ..] if interprets(program) => vec![path(program), path(script)],
        _ => argv.iter().take(1).map(path).collect(),
    }
}

/// On the file system that workspaces are on.
fn trial_folder() -> io::Result<tempfile::TempDir> {
    let parent = user_cache().join("ralph/sandbox");
    std::fs::create_dir_all(&parent)?;
    tempfile::Builder::new().prefix("trial-").tempdir_in(parent)
}

/// What strict commands in the checkout at `root` keep from one to the next.
pub fn scratch_of(root: &Path) -> PathBuf {
    user_cache().join("ralph/sandbox").join(safe_name(&root.to_string_lossy()))
}

/// For a command in the project at `root`, which may read the `protected` paths and not change them.
pub fn in_checkout(settings: &Sandbox, root: &Path, protected: Vec<PathBuf>) -> Confinement {
    if !settings.is_strict() {
        return Confinement::default();
    }
    let mut strict = Strict::new(settings, root, &scratch_of(root));
    strict.read.extend(protected);
    let top = root.ancestors().find(|folder| folder.join(".git").exists());
    if let Some(top) = top.filter(|top| !std::env::home_dir().is_some_and(|home| home.starts_with(top))) {
        // Git would take the files around the project for deleted if it could not see them.
        strict.read.push(top.into());
        let git = top.join(".git");
        if git.is_dir() {
            strict.read.extend([git.join("config"), git.join("hooks")]);
            strict.write.push(git);
        } else {
            // It names another checkout's git folder, which stays out of sight.
            strict.read.push(git);
        }
    }
    Confinement::new(None, Some(strict))
}

/// Tells the run what has come up under `confinement` since the last call. Gives the hosts that were refused.
pub fn report(confinement: &Confinement, emit: &dyn Fn(EventKind)) -> Vec<String> {
    view::news().into_iter().for_each(emit);
    if let Some(text) = gate::turns_notice() {
        emit(EventKind::Notice { level: Level::Info, text });
    }
    let hosts = confinement.take_refused();
    if !hosts.is_empty() {
        emit(EventKind::HostsRefused { hosts: hosts.clone() });
    }
    hosts
}
