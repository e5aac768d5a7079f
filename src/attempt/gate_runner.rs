//! Runs an item's gate, with its reruns: on the work, on the commit before it, or on a mixture of the two.

use std::path::Path;

use super::context::ItemContext;
use super::workspace::Workspace;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, GatePlace};
use crate::model::flow::Gate;
use crate::model::job::Progress;
use crate::model::roll::{Baseline, GateHistory, GateNews};
use crate::verify::checks::Edit;
use crate::verify::gate::{self, GateResult};

pub struct GateRunner<'a> {
    item: ItemContext<'a>,
    pub gate: &'a Gate,
    pub news: &'a mut GateNews,
}

impl<'a> GateRunner<'a> {
    /// `None` for a loop with no gate.
    pub fn new(item: ItemContext<'a>, news: &'a mut GateNews) -> Option<Self> {
        Some(Self { item, gate: item.rules.gate.as_ref()?, news })
    }

    /// What the gate said before the item's work, if that is known.
    pub fn baseline(&self, workspace: &Workspace) -> Option<Baseline> {
        match workspace {
            Workspace::Isolated { .. } => {
                self.news.at_base.clone().or(self.item.rules.history.baseline.clone())
            }
            Workspace::Checkout(checkout) => {
                checkout.tests.as_ref().filter(|tests| !tests.is_stale)?.baseline.clone()
            }
        }
    }

    /// On the files as they are.
    pub async fn run(&mut self, workspace: &Workspace) -> Result<GateResult> {
        self.run_as("gate", workspace).await
    }

    async fn run_as(&mut self, what: &str, workspace: &Workspace) -> Result<GateResult> {
        let Self { item, gate, .. } = *self;
        if let Some(launch) = item.launch {
            (item.emit)(EventKind::Activity { launch, text: format!("{what}: {}", gate.run) });
        }
        let flaky = &item.rules.history.flaky | &self.news.flaky;
        let history = GateHistory { baseline: self.baseline(workspace), flaky, ..GateHistory::default() };
        let env = workspace.env(item.env);
        let run = || gate::run(gate, workspace.cwd(), &env, workspace.sandbox(), item.cancel);
        let ran = gate::until_settled(gate, &history, run).await?;
        self.news.flaky.extend(ran.flaky.iter().cloned());
        Ok(ran)
    }

    pub fn tell(&self, ran: &GateResult, place: GatePlace, expected_to_fail: bool) {
        let ItemContext { key, launch, emit, .. } = self.item;
        if let Some(event) = ran.event(vec![key.clone()], launch, place, expected_to_fail) {
            emit(event);
        }
    }

    pub async fn on_base(
        &mut self,
        workspace: &mut Workspace,
        progress: &Progress,
    ) -> Result<Option<GateResult>> {
        let Some(base) = &progress.base else { return Ok(None) };
        self.on_commit("gate before the work", base, workspace, progress).await
    }

    /// On the work, with `edits` that put checks back.
    pub async fn on_old_checks(
        &mut self,
        edits: Vec<Edit>,
        workspace: &mut Workspace,
        progress: &Progress,
    ) -> Result<Option<GateResult>> {
        let (Workspace::Isolated { tree, .. }, Some(base), Some(head)) =
            (&*workspace, &progress.base, &progress.head)
        else {
            return Ok(None);
        };
        let commit = tree.variant(head, base, edits).await?;
        self.on_commit("gate with the old tests", &commit, workspace, progress).await
    }

    /// On the base, with `edits` that bring the work's checks.
    pub async fn on_old_code(
        &mut self,
        edits: Vec<Edit>,
        workspace: &mut Workspace,
        progress: &Progress,
    ) -> Result<Option<GateResult>> {
        let (Workspace::Isolated { tree, .. }, Some(base), Some(head)) =
            (&*workspace, &progress.base, &progress.head)
        else {
            return Ok(None);
        };
        let commit = tree.variant(base, head, edits).await?;
        self.on_commit("gate on the old code", &commit, workspace, progress).await
    }

    /// Leaves the work in the workspace again. `None` in the checkout, and if the setup fails on `commit`.
    async fn on_commit(
        &mut self,
        what: &str,
        commit: &str,
        workspace: &mut Workspace,
        progress: &Progress,
    ) -> Result<Option<GateResult>> {
        let Some(work) = progress.head.as_ref().or(progress.base.as_ref()) else { return Ok(None) };
        let mut ran = None;
        if self.switch(workspace, work, commit).await? {
            ran = Some(self.run_as(what, workspace).await?);
        }
        self.switch(workspace, commit, work).await?;
        Ok(ran)
    }

    /// Whether the workspace is ready with the commit `to`.
    async fn switch(&self, workspace: &mut Workspace, from: &str, to: &str) -> Result<bool> {
        let Workspace::Isolated { tree, .. } = workspace else { return Ok(false) };
        let ItemContext { rules, env, cancel, .. } = self.item;
        let failure = tree.try_prepare(to, &rules.worktree, env, cancel).await?;
        for path in tree.changed_paths(from, to).await?.iter().filter(|path| path.ends_with(".py")) {
            forget_bytecode(&tree.cwd().join(path));
        }
        Ok(failure.is_none())
    }
}

/// Python takes two versions of a file for the same if their sizes are, and their times to the second.
fn forget_bytecode(source: &Path) {
    let start = format!("{}.", source.file_stem().unwrap_or_default().to_string_lossy());
    for entry in std::fs::read_dir(source.with_file_name("__pycache__")).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with(&start) && name.ends_with(".pyc") {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
