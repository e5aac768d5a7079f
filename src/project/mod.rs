//! Finding and loading flows, and the templates and other tools' layouts that they come from.

use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;
use crate::flow::Flow;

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
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Yaml,
    Checklist,
    RalphClaudeCode,
}

impl Project {
    pub fn path(&self, in_flow: &Path) -> PathBuf {
        self.dir.join(in_flow)
    }
}
