//! The last run's `--unit`. Other commands must read the plan as that run did, or its ids would mean nothing.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::loaded::Project;
use crate::model::diagnostic::Result;
use crate::model::flow::{Overrides, Unit};
use crate::system::fs;
use crate::tasks::store::record;

#[derive(Serialize, Deserialize)]
pub struct LastUnit {
    unit: Unit,
}

fn file(state: &Path) -> PathBuf {
    state.join("unit.json")
}

/// `flag` is that of a run which is about to start.
pub fn keep(project: &Project, flag: Option<Unit>) -> Result<()> {
    let Some(unit) = flag else { return fs::remove(&file(&project.state)) };
    project.ensure_state()?;
    record::save(&file(&project.state), &LastUnit { unit })
}

pub(super) fn added_to(flags: &Overrides, state: &Path) -> Result<Overrides> {
    let mut flags = flags.clone();
    if flags.unit.is_none() && !flags.starts_a_run {
        flags.unit = record::load::<LastUnit>(&file(state))?.map(|last| last.unit);
    }
    Ok(flags)
}
