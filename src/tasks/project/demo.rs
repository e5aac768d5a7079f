//! The bundled example, set up as a repository that is ready to run.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::folder;
use super::init::{self, InitRequest};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::write_atomic;
use crate::system::git::Git;

static EXAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/examples/blog/project");
const SPECS: &str = include_str!("../../../examples/blog/specs.md");
const SCRIPT: &str = include_str!("../../../examples/blog/script.yaml");

/// For this repository alone, so that the demo runs the same whatever the user's git is set to do.
const GIT_SETTINGS: [(&str, &str); 6] = [
    ("user.name", "ralph demo"),
    ("user.email", "demo@localhost"),
    ("commit.gpgsign", "false"),
    ("core.autocrlf", "false"),
    ("core.excludesFile", "/dev/null"),
    ("core.hooksPath", "/dev/null"),
];

/// Sets the example up in `dir`, or in a new temporary folder, and says where.
pub fn create(dir: Option<&Path>) -> Result<PathBuf> {
    let root = empty_folder(dir)?;
    let git = || Git::at(&root);
    git().args(["init", "--quiet", "--initial-branch=main"]).run()?;
    for (name, value) in GIT_SETTINGS {
        git().args(["config", name, value]).run()?;
    }
    for (path, bytes) in folder::embedded(&EXAMPLE) {
        write_atomic(&root.join(path), &bytes)?;
    }
    git().args(["add", "--all"]).run()?;
    git().args(["commit", "--quiet", "--message", "Start the blog tools"]).run()?;

    let request = InitRequest {
        template: "tdd-implementation".into(),
        name: None,
        cli: Some("script".into()),
        gate: Some("sh test.sh".into()),
    };
    let flow = init::init(&root, &request).map_err(|refusal| refusal.problem)?.dir;
    write_atomic(&flow.join("script.yaml"), SCRIPT.as_bytes())?;
    write_atomic(&flow.join("00-spec-loop/specs.md"), SPECS.as_bytes())?;
    Ok(root)
}

fn empty_folder(dir: Option<&Path>) -> Result<PathBuf> {
    let Some(dir) = dir else {
        let made = tempfile::Builder::new().prefix("ralph-demo-").tempdir();
        return Ok(made.map_err(|error| Diagnostic::io("write in", &std::env::temp_dir(), &error))?.keep());
    };
    let in_use = match fs::read_dir(dir) {
        Ok(mut entries) => entries.next().is_some(),
        Err(error) => error.kind() == ErrorKind::NotADirectory,
    };
    if in_use {
        return Err(Diagnostic::error(format!("{} is not an empty folder", dir.display()))
            .help("name a new folder, or run `ralph demo` alone to use a temporary one"));
    }
    fs::create_dir_all(dir)
        .and_then(|()| dir.canonicalize())
        .map_err(|error| Diagnostic::io("create", dir, &error))
}
