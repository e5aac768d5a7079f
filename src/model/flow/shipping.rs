//! The keys `source` and `forge`, checked and put in their places.

use std::path::PathBuf;

use super::keys::Shared;
use super::model::{Loop, Mode};
use super::reader::At;
use super::scope::Scope;
use super::shipping_keys::{ForgeKeys, ForgeSettings, is_repository_name};
use crate::model::diagnostic::Result;

/// The flow's shared keys, and each loop's, with the maps that they stand under.
fn all_shared<'a>(scope: &Scope<'a>) -> impl Iterator<Item = (At, &'a Shared)> {
    let of_loops = scope.file.loops.iter().map(|(key, each)| (At::of_loop(key), &each.shared));
    [(At::default(), &scope.file.shared)].into_iter().chain(of_loops)
}

/// Then strangers' words reach the flow's agents.
pub fn has_source(scope: &Scope) -> bool {
    all_shared(scope).any(|(_, shared)| shared.source.is_some())
}

impl Loop {
    /// The data file that has the text of its issues: `tasks-issues.md` beside `tasks.md`.
    pub fn issue_file(&self) -> Option<PathBuf> {
        self.source.as_ref()?;
        let tracker =
            self.tracker.as_ref().filter(|path| path.extension().is_some_and(|ending| ending == "md"))?;
        Some(tracker.with_file_name(format!("{}-issues.md", tracker.file_stem()?.to_string_lossy())))
    }
}

/// Gives the flow's `source` to the first loop with a tracker, since an issue becomes one item.
pub fn attach_source(scope: &Scope, loops: &mut [Loop]) -> Result<()> {
    let reader = scope.reader;
    for (at, shared) in all_shared(scope) {
        let Some(source) = &shared.source else { continue };
        let at = at.key("source");
        if let Some(name) = source.issues.as_deref().filter(|name| !is_repository_name(name)) {
            let problem = reader.error(&at.key("issues"), format!("`{name}` is not a repository's name"));
            return Err(problem.help("write it as OWNER/REPO; the server's address goes in `forge.url`"));
        }
        if source.label.trim().is_empty() || source.label.contains(',') {
            let problem = reader.error(&at.key("label"), "this is not one label");
            return Err(problem.help("name the label that marks an issue as work for ralph"));
        }
    }
    if let Some(source) = &scope.file.shared.source {
        let Some(first) = loops.iter_mut().find(|each| each.tracker.is_some()) else {
            let problem = reader.error(&At::default().key("source"), "no loop has a tracker for the issues");
            return Err(problem.help("add `tracker:` to the loop that should take them"));
        };
        first.source.get_or_insert_with(|| source.clone());
    }
    for taker in loops.iter_mut().filter(|each| each.source.is_some()) {
        match taker.issue_file() {
            Some(file) if taker.mode != Mode::SelfTracked => {
                taker.data_files.retain(|listed| *listed != file);
                taker.data_files.push(file);
            }
            _ => {
                let problem =
                    reader.error(&At::of_loop(&taker.key), "this loop cannot take issues as its items");
                return Err(
                    problem.help("`source` needs a loop with a markdown `tracker` and `tracked_by: engine`")
                );
            }
        }
    }
    Ok(())
}

/// A flow has one repository, so it has one forge, wherever the key stands.
pub fn forge(scope: &Scope) -> Result<ForgeSettings> {
    let mut found: Option<ForgeSettings> = None;
    for (at, shared) in all_shared(scope) {
        let Some(written) = &shared.forge else { continue };
        let at = at.key("forge");
        let is_address = |url: &str| {
            let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
            rest.is_some_and(|rest| !rest.is_empty() && !rest.contains(['@', '?', '#', ' ']))
        };
        if written.url.as_deref().is_some_and(|url| !is_address(url)) {
            let problem = scope.reader.error(&at.key("url"), "this is not the address of a forge");
            return Err(problem.help("write it like https://git.example.com, with no name or password in it"));
        }
        let settings = ForgeSettings::from(written);
        if found.as_ref().is_some_and(|first| *first != settings) {
            let problem = scope.reader.error(&at, "this `forge` differs from another in the same flow");
            return Err(problem.help("write it once, at the top of the flow"));
        }
        found = Some(settings);
    }
    Ok(found.unwrap_or_else(|| ForgeSettings::from(&ForgeKeys::default())))
}
