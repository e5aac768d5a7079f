//! The gate judges work on packages that no agent has edited.

use super::context::ItemContext;
use super::workspace::Workspace;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level};
use crate::model::job::{Conclusion, Progress};
use crate::model::roll::some_of;

const NAMED: usize = 5;
const OWN_PACKAGES: &str = "The gate ran on packages that an agent installed, and not on a clean install. \
                            A setup (--setup) gives one.";

/// A launch's changes to installed packages are gone.
pub struct Undone {
    /// For the agent, if its work fails.
    pub explanation: String,
    pub failed_setup: Option<Conclusion>,
}

/// Just before a launch.
pub async fn lend(workspace: &Workspace) -> Result<()> {
    let Workspace::Isolated { tree, .. } = workspace else { return Ok(()) };
    tree.lend_packages().await
}

/// Between the checkpoint and the gate. With no gate, that can wait until the workspace is next prepared.
pub async fn put_back(
    item: ItemContext<'_>,
    workspace: &mut Workspace,
    progress: &mut Progress,
) -> Result<Option<Undone>> {
    let (Workspace::Isolated { tree, .. }, Some(base)) = (workspace, &progress.base) else { return Ok(None) };
    let settings = &item.rules.worktree;
    let changed = tree.review_packages(base, settings).await?;
    if changed.is_empty() || item.rules.gate.is_none() {
        return Ok(None);
    }
    let names = some_of(&changed, NAMED);
    let text =
        format!("{} changed installed packages, which are put back for the gate: {names}", item.key.label());
    (item.emit)(EventKind::Notice { level: Level::Info, text });
    let work = progress.head.as_ref().unwrap_or(base);
    let failure = tree.try_prepare(work, settings, item.env, item.cancel).await?;
    if !tree.has_own_packages().await? {
        // So the merge queue runs the gate too, where no agent has been.
        progress.gate = None;
    }
    let explanation = format!(
        "You changed installed packages: {names}. Such changes do not land, so they were undone before the gate \
         ran. Change the project's own files instead. To add a package, name it in the manifest too."
    );
    let failed_setup = failure.map(|output| Conclusion::gate_failed("the setup fails on this work", output));
    Ok(Some(Undone { explanation, failed_setup }))
}

/// What a run of the gate here leaves open, if anything.
pub async fn unchecked(workspace: &Workspace) -> Result<Option<String>> {
    let Workspace::Isolated { tree, .. } = workspace else { return Ok(None) };
    Ok(tree.has_own_packages().await?.then(|| OWN_PACKAGES.into()))
}
