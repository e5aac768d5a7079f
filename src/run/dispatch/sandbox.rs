//! Settles, before a run starts, which sandbox its loops get, and names it.

use std::path::Path;

use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, SandboxInForce};
use crate::model::flow::{Agent, Loop, Placement, Program, SandboxLevel};
use crate::system::git::Repo;
use crate::workspace::{sandbox, view};

/// `Err` if a loop wants the strict sandbox, and this machine cannot make it.
pub fn settle(loops: &[(&Loop, Placement)], repo: Option<&Repo>) -> Result<EventKind> {
    let mut checked = Vec::new();
    for settings in loops.iter().map(|(spec, _)| &spec.worktree.sandbox) {
        if settings.is_strict() && !checked.contains(&settings) {
            sandbox::check_strict(settings)?;
            checked.push(settings);
        }
    }
    let obstacle = std::cell::LazyCell::new(|| repo.and_then(view::obstacle));
    let mut levels: Vec<SandboxInForce> = Vec::new();
    for (spec, placement) in loops {
        let level = spec.worktree.sandbox.level;
        let reason = match (level, placement) {
            (SandboxLevel::Off, _) => None,
            (_, Placement::Worktree) => obstacle.clone(),
            _ => Some("agents work in the checkout".into()),
        };
        let view = level != SandboxLevel::Off && reason.is_none();
        match levels.iter_mut().find(|known| known.level == level && known.reason == reason) {
            Some(known) => known.loops.push(spec.key.clone()),
            None => levels.push(SandboxInForce { loops: vec![spec.key.clone()], level, view, reason }),
        }
    }
    view::settle(levels.clone());
    Ok(EventKind::Sandbox { levels })
}

/// `Err` if the loop's sandbox hides the user's own command for its agent.
pub fn check_agent(spec: &Loop, agent: &Agent, checkout: &Path) -> Result<()> {
    match &agent.program {
        Program::Command(argv) | Program::Acp { path: Some(argv), .. }
            if spec.worktree.sandbox.is_strict() =>
        {
            sandbox::check_command(&spec.worktree.sandbox, &[argv.as_slice(), &agent.args].concat(), checkout)
        }
        _ => Ok(()),
    }
}
