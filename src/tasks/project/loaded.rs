//! A flow that has been found and read, with the paths that belong to it.

use std::path::{Component, Path, PathBuf};

use super::{places, stores};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Agent, Flow, Program};

/// A flow and where it lives. Its paths are absolute.
#[derive(Clone, Debug)]
pub struct Project {
    pub flow: Flow,
    /// Where agents and gates run.
    pub root: PathBuf,
    /// What the flow's paths are relative to.
    pub dir: PathBuf,
    /// The YAML file, the bare checklist, or the prompt of a ralph-claude-code project.
    pub source: PathBuf,
    /// The self-ignoring folder for locks, claims, journals and logs. It may not exist yet.
    pub state: PathBuf,
    pub layout: Layout,
    /// An error among these lets the flow be looked at, but not run.
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Yaml,
    Checklist,
    /// The checklist of `ralph do`, which may be empty and is never taken for another tool's plan.
    DoList,
    RalphClaudeCode,
}

impl Project {
    pub fn path(&self, in_flow: &Path) -> PathBuf {
        let mut path = self.dir.clone();
        for part in in_flow.components() {
            match part {
                Component::ParentDir => _ = path.pop(),
                part => path.push(part),
            }
        }
        path
    }

    /// Why its file does not load, if this only stands in for the flow.
    pub fn load_error(&self) -> Option<&Diagnostic> {
        if self.flow.loops.is_empty() { self.warnings.first() } else { None }
    }

    /// `agent`, with its script named so that any folder finds it.
    pub fn agent(&self, agent: &Agent) -> Agent {
        let mut agent = agent.clone();
        if let Program::Script(path) = &mut agent.program {
            *path = self.path(path);
        }
        agent
    }

    /// Makes the state folder, which git then ignores.
    pub fn ensure_state(&self) -> Result<()> {
        std::fs::create_dir_all(&self.state)
            .map_err(|error| Diagnostic::io("create", &self.state, &error))?;
        places::ignore_state(&self.state)
    }

    /// The files and folders that are the flow's, not the project's: an agent's changes to them
    /// do not land.
    pub fn own_files(&self) -> Vec<PathBuf> {
        let mut files = vec![self.source.clone()];
        for each in &self.flow.loops {
            files.extend(
                each.prompt.iter().chain(&each.tracker).chain(&each.data_files).map(|file| self.path(file)),
            );
            files
                .extend(each.review.iter().flat_map(|reviewer| &reviewer.prompt).map(|file| self.path(file)));
            files.extend(each.tracker.iter().flat_map(|tracker| stores::other_files(&self.path(tracker))));
            for agent in each.all_agents() {
                if let Program::Script(script) = &agent.program {
                    files.push(self.path(script));
                }
            }
        }
        if self.has_own_folder() {
            files.push(self.dir.clone());
        }
        files.sort();
        files.dedup();
        files
    }

    /// The loop whose tracker this file is, or whose store this folder holds.
    pub fn loop_of(&self, file: &Path) -> Option<usize> {
        let mut file = file.canonicalize().ok()?;
        file.extend(stores::tracker_in(&file).into_iter().flatten());
        let is_file = |tracker: &PathBuf| self.path(tracker).canonicalize().is_ok_and(|real| real == file);
        self.flow.loops.iter().position(|each| each.tracker.as_ref().is_some_and(is_file))
    }

    /// Held by whoever writes the flow's trackers.
    pub fn trackers_lock(&self) -> PathBuf {
        self.state.join("trackers.lock")
    }

    pub(super) fn has_own_folder(&self) -> bool {
        self.layout == Layout::Yaml && self.dir.parent() == Some(&self.root.join(places::FLOWS))
    }
}
