//! The flows worth showing: those that a project defines, and the bare checklists that have run in it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::Runs;
use crate::model::diagnostic::Result;
use crate::model::flow::Overrides;
use crate::tasks::project::{self, Found, Project};
use crate::tasks::store::runs::state_folders;

pub struct Catalog {
    cwd: PathBuf,
    /// Listed even if it has never run.
    chosen: Option<PathBuf>,
    /// A run's id and flow for each state folder, kept because finding them reads a whole journal.
    ran: HashMap<PathBuf, (String, String)>,
}

impl Catalog {
    pub fn new(cwd: &Path, chosen: Option<&Project>) -> Self {
        Self { cwd: cwd.into(), chosen: chosen.map(|project| project.source.clone()), ran: HashMap::new() }
    }

    /// The flow that `choice` names, or the only one; in a project with none, the checklist that ran last.
    pub fn one(cwd: &Path, choice: Option<&str>) -> Result<Project> {
        project::find(cwd, choice, &Overrides::default()).or_else(|problem| {
            if choice.is_some() || !project::all(cwd).is_empty() {
                return Err(problem);
            }
            Self::new(cwd, None).all().pop().map_or(Err(problem), |last| last.project)
        })
    }

    /// The same, or a stand-in if its file no longer loads, so that its runs can still be stopped.
    pub fn one_to_stop(cwd: &Path, choice: Option<&str>) -> Result<Project> {
        Self::one(cwd, choice)
            .or_else(|problem| project::stand_in(cwd, choice.unwrap_or_default(), &problem).ok_or(problem))
    }

    /// Every flow, then every checklist that has run, the latest last.
    pub fn all(&mut self) -> Vec<Found> {
        let mut found = project::all(&self.cwd);
        let is_listed = |found: &[Found], state: &Path| {
            found.iter().flat_map(|each| &each.project).any(|project| project.state == state)
        };
        for state in state_folders(&project::root(&self.cwd)) {
            if !is_listed(&found, &state)
                && !self.ran.contains_key(&state)
                && let Ok((view, _)) = Runs::one(&state, None)
            {
                self.ran.insert(state, (view.run, view.flow));
            }
        }
        let mut ran: Vec<_> = self.ran.values().collect();
        ran.sort();
        let chosen = self.chosen.as_ref().map(|source| source.display().to_string());
        for name in ran.into_iter().map(|(_, name)| name).chain(&chosen) {
            if let Ok(project) = project::find(&self.cwd, Some(name), &Overrides::default())
                && !is_listed(&found, &project.state)
            {
                found.push(Found { name: project.flow.name.clone(), project: Ok(project) });
            }
        }
        // A run goes on, and spends, when its flow's file is broken or gone.
        for (state, (_, name)) in &self.ran {
            if found.iter().all(|each| each.name != *name)
                && !project::flows::live_runs(state).is_empty()
                && let Err(problem) = project::find(&self.cwd, Some(name), &Overrides::default())
            {
                found.push(Found { name: name.clone(), project: Err(problem) });
            }
        }
        found
    }
}
