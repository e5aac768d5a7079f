//! Outputs that a loop requires, and that another flow of the project has made.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::guide_files;
use super::item::GuidedItem;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::event::Level;
use crate::model::flow::{Loop, OUTPUTS, STEP_RESULTS};
use crate::tasks::project::{self, Project};
use crate::tasks::store::{self, record};

#[derive(Serialize, Deserialize)]
struct Origin {
    flow: String,
}

fn origin_file(project: &Project) -> PathBuf {
    project.dir.join(STEP_RESULTS).join("origin.json")
}

/// The flow that this one's outputs were copied from.
pub fn origin(project: &Project) -> Result<Option<String>> {
    Ok(record::load::<Origin>(&origin_file(project))?.map(|origin| origin.flow))
}

pub fn other_flows(project: &Project) -> impl Iterator<Item = Project> {
    let all = project::all(&project.root).into_iter().filter_map(|found| found.project.ok());
    all.filter(|other| other.source != project.source)
}

fn maker<'a>(project: &'a Project, name: &str) -> Option<(usize, &'a Loop)> {
    let makes = |spec: &Loop| spec.mode.guide().is_some_and(|guide| guide.written().contains(&name));
    project.flow.loops.iter().enumerate().find(|(_, spec)| makes(spec))
}

/// An output of a loop that is still open has not been approved.
fn has_finished(project: &Project, names: &[&String]) -> bool {
    let Ok(board) = store::read(project) else { return false };
    names.iter().all(|name| {
        let is_complete = maker(project, name).is_some_and(|(index, _)| board.loops()[index].complete);
        is_complete && guide_files::output_file(project, name).is_some()
    })
}

/// Copies all that is missing here from the flow that made the required outputs last.
pub fn meet_requirements(item: &GuidedItem<'_>) -> Result<()> {
    let known = guide_files::outputs(item.project)?;
    let missing: Vec<&String> =
        item.guide.requires.iter().filter(|name| !known.contains_key(*name)).collect();
    let Some(first) = missing.first() else { return Ok(()) };
    let others: Vec<Project> = other_flows(item.project).collect();
    let made_at = |other: &&Project| guide_files::output_file(other, first)?.metadata().ok()?.modified().ok();
    let Some(source) = others.iter().filter(|other| has_finished(other, &missing)).max_by_key(made_at) else {
        // The error invites the person to write files there.
        let _ = std::fs::create_dir_all(item.project.dir.join(OUTPUTS));
        return Err(lacking(item, &missing, &others));
    };
    record::save(&origin_file(item.project), &Origin { flow: source.flow.name.clone() })?;
    let mut copies: Vec<_> =
        guide_files::outputs(source)?.into_iter().filter(|(name, _)| !known.contains_key(name)).collect();
    // The required ones go last, so that a copy that is cut off is taken up again.
    copies.sort_by_key(|(name, _)| missing.contains(&name));
    copies.iter().try_for_each(|(name, value)| guide_files::save_output(item.project, name, value))?;
    item.tell(
        Level::Info,
        format!("copied the outputs of the flow {} to {}", source.flow.name, item.outputs_folder()),
    );
    Ok(())
}

fn lacking(item: &GuidedItem<'_>, missing: &[&String], others: &[Project]) -> Diagnostic {
    let folder = item.outputs_folder();
    let flows = || std::iter::once(item.project).chain(others);
    let makers = missing.iter().filter_map(|name| {
        flows().find_map(|flow| {
            Some(format!("finish {} in the flow {}", maker(flow, name)?.1.key, flow.flow.name))
        })
    });
    let files: Vec<String> = missing.iter().map(|name| format!("{folder}/{name}.md")).collect();
    let mut ways: Vec<String> = makers.collect();
    ways.dedup();
    let finish = if ways.is_empty() { String::new() } else { format!("{}, or ", ways.join(" and ")) };
    let names: Vec<String> = missing.iter().map(|name| format!("`{name}`")).collect();
    Diagnostic::error(format!("{} needs {}", item.files.spec.key, names.join(" and ")))
        .help(format!("{finish}write {} yourself", files.join(" and ")))
}
