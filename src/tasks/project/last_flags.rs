//! The last run's `--unit` and `--branch`. Other commands must read the plan as that run did, or its ids would mean
//! nothing, and must look for its work where it landed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::loaded::Project;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{Overrides, Unit};
use crate::model::text;
use crate::system::fs;
use crate::system::git::Repo;
use crate::tasks::store::record;

#[derive(Serialize, Deserialize)]
pub struct LastUnit {
    unit: Unit,
}

#[derive(Serialize, Deserialize)]
pub struct LastBranch {
    branch: String,
}

fn unit_file(state: &Path) -> PathBuf {
    state.join("unit.json")
}

fn branch_file(state: &Path) -> PathBuf {
    state.join("branch.json")
}

/// Takes the flags of a run which is about to start. Gives a warning if it leaves the last run's work behind.
pub fn keep(project: &Project, unit: Option<Unit>, branch: Option<&str>) -> Result<Option<Diagnostic>> {
    let last = record::load::<LastBranch>(&branch_file(&project.state))?;
    save(project, &unit_file(&project.state), unit.map(|unit| LastUnit { unit }))?;
    save(project, &branch_file(&project.state), branch.map(|name| LastBranch { branch: name.into() }))?;
    Ok(last.and_then(|last| left_behind(project, &last.branch)))
}

fn save(project: &Project, file: &Path, value: Option<impl Serialize>) -> Result<()> {
    let Some(value) = value else { return fs::remove(file) };
    project.ensure_state()?;
    record::save(file, &value)
}

fn left_behind(project: &Project, last: &str) -> Option<Diagnostic> {
    let repo = Repo::discover(&project.root).ok()?;
    let work = repo.tip(&repo.target(Some(last)).ok()?).ok()?;
    let target =
        repo.target(project.flow.loops.iter().find_map(|spec| spec.worktree.branch.as_deref())).ok()?;
    let start = if repo.tip(&target).is_ok() { target.clone() } else { repo.target(None).ok()? };
    let problem =
        format!("the last run landed on {last}, and this one lands on {target}, which lacks that work");
    let help = format!("to go on there, add --branch {}", text::quoted(last));
    if repo.contains(&start, &work) { None } else { Some(Diagnostic::warning(problem).help(help)) }
}

pub(super) fn added_to(flags: &Overrides, state: &Path) -> Result<Overrides> {
    let mut flags = flags.clone();
    if flags.unit.is_none() && !flags.starts_a_run {
        flags.unit = record::load::<LastUnit>(&unit_file(state))?.map(|last| last.unit);
    }
    if flags.branch.is_none() && !flags.starts_a_run {
        flags.branch = record::load::<LastBranch>(&branch_file(state))?.map(|last| last.branch);
    }
    Ok(flags)
}
