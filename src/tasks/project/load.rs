//! Reading a flow file or a bare checklist as a [`Project`].

use std::path::Path;

use super::loaded::{Layout, Project};
use super::places::{self, FLOW_FILE, FLOWS};
use super::{last_flags, stores};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::{self, Origin, Overrides};
use crate::system::fs;

/// What users call the flow in `file`: its folder, or its path where that would be ambiguous.
pub fn name(root: &Path, file: &Path) -> String {
    let dir = file.parent().unwrap_or(root);
    let folder = places::file_name(dir);
    let is_taken = dir == root && root.join(FLOWS).join(&folder).join(FLOW_FILE).exists();
    if file.ends_with(FLOW_FILE) && !is_taken { folder } else { places::shown(file, root) }
}

pub fn yaml(root: &Path, file: &Path, flags: &Overrides) -> Result<Project> {
    yaml_as(root, file, &text(file)?, flags)
}

/// The flow that `file` would be with this text.
pub fn yaml_as(root: &Path, file: &Path, text: &str, flags: &Overrides) -> Result<Project> {
    let origin = Origin { name: &name(root, file), path: file };
    let state = places::state(root, file);
    let (mut flow, warnings) = flow::parse(origin, text, &last_flags::added_to(flags, &state)?)?;
    let dir = file.parent().unwrap_or(root);
    for tracker in flow.loops.iter_mut().filter_map(|spec| spec.tracker.as_mut()) {
        let inside = stores::tracker_in(&dir.join(&*tracker));
        tracker.extend(inside.into_iter().flatten());
    }
    Ok(Project {
        flow,
        root: root.into(),
        dir: dir.into(),
        source: file.into(),
        state,
        layout: Layout::Yaml,
        warnings,
    })
}

pub fn checklist(root: &Path, file: &Path, flags: &Overrides) -> Result<Project> {
    // A link and its target are one checklist, and must share claims.
    let state = places::state(root, &places::real(file));
    let named_after = stores::loop_name(file).map_or(file.into(), |name| file.with_file_name(name + ".md"));
    let origin = Origin { name: &places::shown(file, root), path: &named_after };
    let mut flow = flow::checklist(origin, &last_flags::added_to(flags, &state)?)?;
    flow.loops[0].tracker = file.file_name().map(Into::into);
    Ok(Project {
        flow,
        root: root.into(),
        dir: file.parent().unwrap_or(root).into(),
        source: file.into(),
        state,
        layout: Layout::Checklist,
        warnings: Vec::new(),
    })
}

/// A small text file that must exist.
pub fn text(file: &Path) -> Result<String> {
    let missing = || Diagnostic::error(format!("cannot find {}", file.display()));
    Ok(fs::read_text(file, flow::MAX_BYTES)?.ok_or_else(missing)?.text)
}
