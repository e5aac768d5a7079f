//! What is left of a flow whose file does not load: its runs go on, and its file has to be mended.

use std::path::{Path, PathBuf};

use super::loaded::{Layout, Project};
use super::places::{self, FLOW_FILE, FLOWS};
use super::{claude_code, load};
use crate::model::diagnostic::Diagnostic;
use crate::model::flow::{self, Origin, Overrides};

/// The flow that `choice` means, with no loops and with `problem` as its one error. `None` if it means none.
pub fn stand_in(cwd: &Path, choice: &str, problem: &Diagnostic) -> Option<Project> {
    let root = places::root(cwd);
    let (source, state, layout) = match flow_file(cwd, &root, choice, problem) {
        Some(file) => (file.clone(), places::state(&root, &file), Layout::Yaml),
        None if choice == claude_code::NAME => {
            (places::claude_code_files(&root)?.prompt, claude_code::state(&root), Layout::RalphClaudeCode)
        }
        None => return None,
    };
    let mut flow = flow::checklist(Origin { name: choice, path: &source }, &Overrides::default()).ok()?;
    flow.loops.clear();
    let dir = source.parent()?.into();
    Some(Project { flow, root, dir, source, state, layout, warnings: vec![problem.clone()] })
}

/// The file may be gone, if it has left a state folder behind.
fn flow_file(cwd: &Path, root: &Path, choice: &str, problem: &Diagnostic) -> Option<PathBuf> {
    let usual = [root.join(FLOWS).join(choice).join(FLOW_FILE), root.join(FLOW_FILE)];
    let by_name = usual.into_iter().filter(|file| load::name(root, file) == choice);
    let by_path = [cwd, root].map(|dir| places::real(&dir.join(choice)));
    let in_folder = by_path.each_ref().map(|dir| dir.join(FLOW_FILE));
    let blamed = problem.place.as_ref().map(|place| place.path.clone());
    let is_yaml = |file: &PathBuf| file.extension().is_some_and(|ending| ending == "yaml" || ending == "yml");
    let candidates = by_name.chain(blamed).chain(by_path).chain(in_folder);
    candidates
        .filter(is_yaml)
        .find(|file| file.symlink_metadata().is_ok() || places::state(root, file).exists())
}
