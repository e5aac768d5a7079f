//! The variables that make runners name every test. They reach through `npm test`, `make` and scripts.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::model::diagnostic::{Diagnostic, Result};

const FILES: [(&str, &str); 2] =
    [("sitecustomize.py", include_str!("sitecustomize.py")), ("verbose.cjs", include_str!("verbose.cjs"))];

/// Written afresh for each run, so that no agent has been at them.
pub struct Hooks(TempDir);

impl Hooks {
    pub fn write() -> Result<Self> {
        let write = || {
            let folder = tempfile::Builder::new().prefix("ralph-roll-call-").tempdir()?;
            for (name, text) in FILES {
                std::fs::write(folder.path().join(name), text)?;
            }
            Ok(Self(folder))
        };
        write().map_err(|error| Diagnostic::io("write in", &std::env::temp_dir(), &error))
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    /// What to add to `env` for the gate `line`, which runs in `cwd`. Values that are set already are kept.
    pub fn variables(&self, line: &str, cwd: &Path, env: &[(String, String)]) -> Vec<(String, String)> {
        let current = |name: &str| match env.iter().rev().find(|(own, _)| own == name) {
            Some((_, value)) => Some(value.clone()),
            None => std::env::var(name).ok(),
        };
        let wanted = [
            (
                "PYTEST_ADDOPTS",
                "-rpfEX -o verbosity_test_cases=1 --continue-on-collection-errors".to_owned(),
                " ",
            ),
            // Unlike `-v`, this means nothing to `go build` and `go vet`.
            ("GOFLAGS", "-test.v=true".to_owned(), " "),
            ("PYTHONPATH", self.folder().display().to_string(), ":"),
            ("NODE_OPTIONS", format!("--require {:?}", self.folder().join("verbose.cjs")), " "),
        ];
        let makefile = if line.contains("make") { read(&cwd.join("Makefile")) } else { String::new() };
        let mut variables = Vec::new();
        for (name, ours, separator) in wanted {
            let theirs = current(name).or_else(|| saved_by_go(name)).filter(|value| !value.is_empty());
            match theirs {
                Some(theirs) => variables.push((name.into(), format!("{ours}{separator}{theirs}"))),
                None if has_default(name, line) || has_default(name, &makefile) => {}
                None => variables.push((name.into(), ours)),
            }
        }
        variables
    }
}

/// Whether `text` gives the variable a value only while it is unset, which setting it would defeat.
fn has_default(name: &str, text: &str) -> bool {
    text.match_indices(name).any(|(at, _)| {
        let rest = &text[at + name.len()..];
        rest.trim_start_matches([' ', '\t']).starts_with("?=")
            || rest.starts_with(":-")
            || rest.starts_with(":=")
    })
}

/// What `go env -w` has stored, which a variable would hide.
fn saved_by_go(name: &str) -> Option<String> {
    if name != "GOFLAGS" {
        return None;
    }
    let usual = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let settings = std::env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let settings = settings.or_else(|| Some(std::env::home_dir()?.join(usual)))?;
    read(&settings.join("go/env")).lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(String::from)
}

fn read(path: &Path) -> String {
    if path.is_file() { std::fs::read_to_string(path).unwrap_or_default() } else { String::new() }
}
