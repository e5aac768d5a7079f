//! The checklist in which `ralph do` keeps its tasks. Git ignores it, and it runs like any other.

use std::path::{Path, PathBuf};

use super::loaded::{Layout, Project};
use super::places::{self, FLOWS};
use super::{detect, life, load};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Overrides;

/// What `--flow` calls the list, unless a flow has that name.
pub const NAME: &str = "do";
const PREFIX: &str = "TASK";

pub fn file(root: &Path) -> PathBuf {
    root.join(FLOWS).join(".do/tasks.md")
}

/// The project's files fill in what the flags leave open, as they do for a new flow. The list need not exist.
pub fn load(root: &Path, flags: &Overrides) -> Result<Project> {
    let mut flags = flags.clone();
    if flags.cli.is_none() && flags.command.is_none() && flags.acp.is_none() {
        flags.cli = detect::installed_cli(root).map(String::from);
    }
    flags.gate = flags.gate.or_else(|| detect::test_command(root));
    if !flags.in_place {
        flags.setup = flags.setup.or_else(|| detect::setup_command(root));
    }
    let mut project = load::checklist(root, &file(root), &flags)?;
    if !places::flow_files(root).iter().any(|flow| load::name(root, flow) == NAME) {
        project.flow.name = NAME.into();
    }
    project.layout = Layout::DoList;
    let spec = &mut project.flow.loops[0];
    spec.is_do_list = true;
    spec.prefix = Some(PREFIX.into());
    spec.worktree.copy = detect::env_files(root).into_iter().map(Into::into).collect();
    Ok(project)
}

/// Makes the list if there is none. Its ids start from 1, so it is parted from any list that was here before.
pub fn ensure(project: &Project) -> Result<()> {
    if project.source.exists() {
        return Ok(());
    }
    life::begin(&project.root, &project.flow.name, &project.state)?;
    places::ignore_state(&project.source)?;
    let created = std::fs::File::options().create(true).append(true).open(&project.source);
    created.map(drop).map_err(|error| Diagnostic::io("create", &project.source, &error))
}

/// The same list in `folder`, where a dry run may change it.
pub fn copy_to(project: &Project, folder: &Path) -> Result<Project> {
    let source = folder.join(places::file_name(&project.source));
    let copied = if project.source.exists() {
        std::fs::copy(&project.source, &source).map(drop)
    } else {
        std::fs::write(&source, "")
    };
    copied.map_err(|error| Diagnostic::io("write", &source, &error))?;
    Ok(Project { dir: folder.into(), source, state: folder.join("state/list"), ..project.clone() })
}
