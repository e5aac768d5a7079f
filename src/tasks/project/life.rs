//! Starting a flow's next life, and finding the one that it is in.

use std::path::{Path, PathBuf};

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};

use super::loaded::Project;
use super::places;
use crate::model::diagnostic::Result;
use crate::model::life::Life;
use crate::system::fs;
use crate::system::git::{self, Repo};
use crate::tasks::journal;
use crate::tasks::store::record;

/// What the state folder knows of one life's items. Run history and the hourly count stay.
const STATE_OF_ITEMS: [&str; 5] = ["claims", "loops", "last-good", "tests-before", "breaker.json"];

/// Beside the state folder, so that it outlasts a flow that is deleted. No state folder has such a name.
fn file(state: &Path) -> PathBuf {
    state.with_file_name(format!("{}%life.json", places::file_name(state)))
}

/// Parts the flow `name` from all that its items have done so far.
pub(super) fn begin(root: &Path, name: &str, state: &Path) -> Result<()> {
    let life = Life { began: journal::new_run_id(Utc::now()) };
    places::ignore_state(state)?;
    record::save(&file(state), &life)?;
    STATE_OF_ITEMS.iter().try_for_each(|part| fs::remove(&state.join(part)))?;
    if let Ok(repo) = Repo::discover(root) {
        git::set_failed_work_aside(&repo, name, &life.began)?;
    }
    Ok(())
}

/// An archive starts a life too if no record tells of it: an earlier release made it, or this is a clone.
pub fn current(project: &Project) -> Result<Life> {
    let recorded: Life = record::load(&file(&project.state))?.unwrap_or_default();
    let archives = places::subfolders(&places::archives(&project.root, &project.flow.name));
    let now = Utc::now();
    let archived = archives.iter().filter_map(|folder| made_at(folder)).filter(|time| *time <= now).max();
    // Without its last two digits, an id sorts before those of all runs that start at that moment.
    let archived = archived.map(journal::new_run_id).map(|id| Life { began: id[..id.len() - 2].into() });
    Ok(recorded.max(archived.unwrap_or_default()))
}

/// The folder's name gives the minute. Its oldest entry gives the moment, unless it has been copied since.
fn made_at(archive: &Path) -> Option<DateTime<Utc>> {
    let name = places::file_name(archive);
    let minute = NaiveDateTime::parse_and_remainder(&name, places::ARCHIVE_NAME).ok()?.0.and_utc();
    let entries = std::fs::read_dir(archive).ok()?.flatten();
    let times = entries.filter_map(|entry| entry.metadata().ok()?.modified().ok()).map(DateTime::<Utc>::from);
    let in_minute = times.filter(|time| (minute..minute + TimeDelta::minutes(1)).contains(time));
    Some(in_minute.min().unwrap_or(minute))
}
