//! Finds the flows that a command is about.

use super::environment::working_dir;
use crate::model::diagnostic::Result;
use crate::model::flow::Overrides;
use crate::tasks::project::{self, Found, Project};
use crate::ui::report::Catalog;

pub fn one(choice: Option<&str>) -> Result<Project> {
    Catalog::one(&working_dir()?, choice)
}

/// The flow that `choice` names; or else every flow, then every checklist that has run, the latest last.
pub fn all(choice: Option<&str>) -> Result<Vec<Found>> {
    let cwd = working_dir()?;
    let find = |choice| project::find(&cwd, choice, &Overrides::default());
    let named = |project: Project| Found { name: project.flow.name.clone(), project: Ok(project) };
    let mut found = if choice.is_none() { Catalog::new(&cwd, None).all() } else { Vec::new() };
    if found.is_empty() {
        found.push(named(find(choice)?));
    }
    Ok(found)
}
