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
use crate::system::sandbox::{Confinement, Strict};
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
