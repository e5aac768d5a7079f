//! Saving a flow's work under `.ralph-flow/.archives` and starting it afresh, and reading it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::loaded::Project;
use super::places::{self, archives};
use super::refusal::{self, Refusable, RefusalKind};
use super::{blank, flows, folder, life, templates};
use crate::model::diagnostic::Result;
use crate::system::fs::{self, Lock};

const MAX_TEXT_BYTES: u64 = 256 << 20;
const LOCKS: [&str; 2] = [".agents", ".tracker-lock"];

#[derive(Clone, Debug)]
pub struct Archived {
    pub path: PathBuf,
    pub timestamp: String,
    /// Names what was not reset.
    pub warning: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "Archive"))]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub timestamp: String,
    pub summary: ArchiveCounts,
    pub file_count: usize,
}

#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ArchiveCounts {
    pub story_count: usize,
    pub task_count: usize,
}

/// Copies the flow, then resets its trackers and data files and empties its directories. Nothing
/// changes unless the copy holds it.
pub fn archive(project: &Project, now: DateTime<Utc>) -> Refusable<Archived> {
    flows::yaml_file(project)?;
    project.ensure_state()?;
    let _no_edits = Lock::acquire(&project.trackers_lock(), Duration::from_secs(30))?;
    let trackers = project.flow.loops.iter().filter_map(|each| Some(project.path(each.tracker.as_ref()?)));
    let loop_dirs: Vec<PathBuf> = trackers.filter_map(|file| Some(file.parent()?.to_owned())).collect();
    flows::refuse_if_live(&project.flow.name, &project.state, loop_dirs.clone())?;

    let saved = contents(project)?;
    let archives = archives(&project.root, &project.flow.name);
    let minute = now.format(places::ARCHIVE_NAME).to_string();
    let (mut timestamp, mut copies) = (minute.clone(), 1);
    while archives.join(&timestamp).symlink_metadata().is_ok() {
        copies += 1;
        timestamp = format!("{minute}-{copies}");
    }
    let path = archives.join(&timestamp);
    let copy_all =
        |to: &Path| saved.iter().try_for_each(|file| folder::copy(&project.dir.join(file), &to.join(file)));
    folder::publish(&path, copy_all)?;

    let left = reset(project, &saved)?;
    if project.has_own_folder() {
        let mut locks = loop_dirs.iter().flat_map(|dir| LOCKS.map(|name| dir.join(name)));
        locks.try_for_each(|path| fs::remove(&path))?;
    }
    life::begin(&project.root, &project.flow.name, &project.state)?;
    let left: Vec<String> = left.iter().map(|path| path.display().to_string()).collect();
    let warning = if left.is_empty() {
        None
    } else {
        Some(format!(
            "not saved or reset, being links or outside a folder of the flow's own: {}",
            left.join(", ")
        ))
    };
    Ok(Archived { path, timestamp, warning })
}

/// Relative to the flow's folder. A flow in the project's root has only the files that it names.
fn contents(project: &Project) -> Result<BTreeSet<PathBuf>> {
    if project.has_own_folder() {
        return Ok(folder::walk(&project.dir, &LOCKS, usize::MAX)?.into_iter().collect());
    }
    let present = project.own_files().into_iter().filter(|file| file.is_file());
    Ok(present.filter_map(|file| Some(file.strip_prefix(&project.dir).ok()?.to_owned())).collect())
}

/// Gives the paths that it had to leave alone.
fn reset<'a>(project: &'a Project, saved: &BTreeSet<PathBuf>) -> Result<BTreeSet<&'a Path>> {
    let flow = &project.flow;
    // ralphflow's templates have the names of ours, and trackers of another form.
    let template = templates::open(&project.root, &flow.template)
        .ok()
        .filter(|found| found.flow.version == flow.version);
    let is_prompt = |path: &Path| flow.loops.iter().any(|each| each.prompt.as_deref() == Some(path));
    let own_files = project.own_files();
    let mut left = BTreeSet::new();
    for each in &flow.loops {
        for path in each.tracker.iter().chain(&each.data_files).filter(|path| !is_prompt(path)) {
            let file = project.path(path);
            if !saved.contains(path) || places::real(&file) != places::real(&project.dir).join(path) {
                if file.exists() {
                    left.insert(&**path);
                }
                continue;
            }
            let used = fs::read_text(&file, MAX_TEXT_BYTES)?.map(|file| file.text).unwrap_or_default();
            let fresh = match template.as_ref().and_then(|template| template.file(path)) {
                Some(bytes) => bytes.to_vec(),
                None if each.tracker.as_ref() == Some(path) => {
                    blank::tracker(&used, &each.stages[0].name).into()
                }
                None => blank::data(&used).into(),
            };
            fs::write_atomic(&file, &fresh)?;
        }
        for dir in &each.directories {
            if !project.has_own_folder()
                || !project.path(dir).starts_with(&project.dir)
                || project.path(dir).is_symlink()
            {
                left.insert(&**dir);
                continue;
            }
            let is_kept = |path: &Path| path.ends_with(".gitkeep") || own_files.contains(&project.path(path));
            for path in saved.iter().filter(|path| path.starts_with(dir) && !is_kept(path)) {
                let file = project.path(path);
                fs::remove(&file)?;
                let emptied = file.ancestors().skip(1).take_while(|inner| *inner != project.path(dir));
                emptied.for_each(|inner| _ = std::fs::remove_dir(inner));
            }
        }
    }
    Ok(left)
}

/// A flow's archives, newest first. The flow itself may be gone.
pub fn list(root: &Path, flow: &str) -> Refusable<Vec<Summary>> {
    refusal::folder_name("flow", flow)?;
    let mut found = Vec::new();
    for dir in places::subfolders(&archives(root, flow)) {
        let files = folder::walk(&dir, &[], usize::MAX)?;
        let count = |name: &str, heading: &str| {
            let texts = files.iter().filter(|file| file.ends_with(name));
            let texts = texts.filter_map(|file| fs::read_text(&dir.join(file), MAX_TEXT_BYTES).ok()?);
            texts.map(|file| file.text.lines().filter(|line| line.starts_with(heading)).count()).sum()
        };
        let summary = ArchiveCounts {
            story_count: count("stories.md", "## STORY-"),
            task_count: count("tasks.md", "## TASK-"),
        };
        found.push(Summary { timestamp: places::file_name(&dir), summary, file_count: files.len() });
    }
    // Within a minute, the longer suffix is the later one: `-10` follows `-9`.
    let age = |each: &Summary| (each.timestamp.get(..16).map(String::from), each.timestamp.len());
    found.sort_by_key(age);
    found.reverse();
    Ok(found)
}

pub fn folder(root: &Path, flow: &str, timestamp: &str) -> Refusable<PathBuf> {
    refusal::folder_name("flow", flow)?;
    refusal::folder_name("archive", timestamp)?;
    Some(archives(root, flow).join(timestamp)).filter(|dir| dir.is_dir()).ok_or_else(|| {
        RefusalKind::Missing
            .because(format!("{flow} has no archive {timestamp}"), "`ralph archive --list` shows them")
    })
}

pub fn files(root: &Path, flow: &str, timestamp: &str) -> Refusable<Vec<String>> {
    let paths = folder::walk(&folder(root, flow, timestamp)?, &[], usize::MAX)?;
    Ok(paths.iter().map(|path| path.display().to_string()).collect())
}

pub fn read(root: &Path, flow: &str, timestamp: &str, path: &str) -> Refusable<String> {
    let file =
        fs::confine(&folder(root, flow, timestamp)?, path).map_err(|why| RefusalKind::Forbidden.with(why))?;
    let text = if file.is_file() { fs::read_text(&file, MAX_TEXT_BYTES)? } else { None };
    let missing = || {
        RefusalKind::Missing.because(format!("the archive has no file {path}"), "choose one from its list")
    };
    Ok(text.ok_or_else(missing)?.text)
}
