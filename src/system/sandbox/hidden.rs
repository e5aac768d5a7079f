//! Files of the checkout that the view covers, but that a command names: an untracked agent, gate
//! script or folder on PATH. The command is pointed to a second path where they can still be seen.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::confinement::View;
use super::plan::{Mount, Source};
use crate::system::git::Git;

/// What may follow a path in a shell line or a list.
const DELIMITERS: &str = " \t\n\"':;,&|<>()`";
const LONGEST_PATH: usize = 4096;

pub struct Hidden<'a> {
    view: &'a View,
    /// Where the real checkout is shown.
    alias: PathBuf,
    /// From the top of the checkout.
    named: BTreeSet<PathBuf>,
}

impl<'a> Hidden<'a> {
    pub fn new(view: &'a View) -> Self {
        // Not in the cache or the temporary folder, which a command may well empty.
        let alias = std::env::home_dir().unwrap_or_default().join(".local/state/ralph/checkout");
        Self { view, alias, named: BTreeSet::new() }
    }

    /// `text`, with each path that the view would hide replaced by its second one.
    pub fn redirect(&mut self, text: &str) -> String {
        let prefix = format!("{}/", self.view.checkout.display());
        let mut result = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once(&prefix) {
            result += before;
            let starts_a_path = result.chars().last().is_none_or(|c| c == '=' || DELIMITERS.contains(c));
            match self.path_at_start(after) {
                Some(path) if starts_a_path && self.is_hidden(path) => {
                    self.named.insert(path.into());
                    result += &format!("{}/", self.alias.display());
                }
                _ => result += &prefix,
            }
            rest = after;
        }
        result + rest
    }

    /// Those of our own variables that need new values. A strict command is not led to any but programs.
    pub fn redirect_environment(&mut self, is_strict: bool) -> Vec<(String, String)> {
        let mut changed = Vec::new();
        for (name, value) in std::env::vars_os() {
            let (Some(name), Some(value)) = (name.to_str(), value.to_str()) else { continue };
            if matches!(name, "PWD" | "OLDPWD") || is_strict && name != "PATH" {
                continue;
            }
            let redirected = self.redirect(value);
            if redirected != value {
                changed.push((name.into(), redirected));
            }
        }
        changed
    }

    /// A script may use its neighbours, and write beside itself.
    pub fn whole_checkout(&self) -> Vec<Mount> {
        if self.named.is_empty() {
            return Vec::new();
        }
        vec![
            Mount::new(Source::Writable(self.view.checkout.clone().into()), &self.alias),
            Mount::new(Source::ReadOnly(self.view.checkout.join(".git").into()), self.alias.join(".git")),
        ]
    }

    /// Only what was named or is `allowed`, since the checkout has ignored files such as `.env` too.
    pub fn read_only_mounts(&self, allowed: &[PathBuf]) -> Vec<Mount> {
        let allowed = allowed.iter().filter_map(|path| path.strip_prefix(&self.view.checkout).ok());
        let paths: BTreeSet<&Path> = self.named.iter().map(PathBuf::as_path).chain(allowed).collect();
        let mount = |path: &Path| {
            let real = self.view.checkout.join(path);
            real.exists().then(|| Mount::new(Source::ReadOnly(real.into()), self.alias.join(path)))
        };
        paths.into_iter().filter_map(mount).collect()
    }

    /// The longest beginning of `text` that names something in the checkout. A name may hold spaces.
    fn path_at_start<'t>(&self, text: &'t str) -> Option<&'t Path> {
        let text = &text[..text.floor_char_boundary(LONGEST_PATH)];
        let ends = text.rmatch_indices(|c| DELIMITERS.contains(c)).map(|(end, _)| end);
        let mut paths = [text.len()].into_iter().chain(ends).map(|end| Path::new(&text[..end]));
        paths.find(|path| path.is_relative() && self.view.checkout.join(path).exists())
    }

    fn is_hidden(&self, path: &Path) -> bool {
        let is_shown = self.view.workspace.join(path).symlink_metadata().is_ok()
            || self.view.layers.iter().any(|layer| path.starts_with(layer));
        self.view.users_own.contains(&self.view.checkout.join(path)) || !is_shown && !self.is_committed(path)
    }

    /// Then it is the agent who took it from the workspace, and the gate has to see that.
    fn is_committed(&self, path: &Path) -> bool {
        let name = format!("HEAD:{}", path.display());
        Git::at(&self.view.checkout).args(["cat-file", "-e", &name]).run().is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_workspace_lacks_is_redirected() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |path: &str| scratch.path().join(path);
        for file in ["app/kept.sh", "app/my agent.sh", "app/bin/tool", "app/.venv/python", "work/kept.sh"] {
            std::fs::create_dir_all(at(file).parent().unwrap()).unwrap();
            std::fs::write(at(file), "").unwrap();
        }
        let view = View {
            checkout: at("app"),
            workspace: at("work"),
            layers: vec![".venv".into()],
            scratch: at("scratch"),
            users_own: Vec::new(),
        };
        let alias = Hidden::new(&view).alias;
        let spelt = |text: &str| {
            text.replace("APP", at("app").to_str().unwrap()).replace("REAL", alias.to_str().unwrap())
        };
        let mut hidden = Hidden::new(&view);
        for (given, wanted) in [
            ("sh 'APP/my agent.sh' && APP/kept.sh", "sh 'REAL/my agent.sh' && APP/kept.sh"),
            ("APP/.venv/python:APP/bin:/usr/bin", "APP/.venv/python:REAL/bin:/usr/bin"),
            (
                "cd APP/ && echo > APP/new; cat /backupAPP/bin",
                "cd APP/ && echo > APP/new; cat /backupAPP/bin",
            ),
        ] {
            assert_eq!(hidden.redirect(&spelt(given)), spelt(wanted));
        }
        assert_eq!(hidden.read_only_mounts(&[]).len(), 2);
    }
}
