//! What a hook is run with, and what it answers.

use crate::model::flow;

/// What a loop says of its commits, and of the place where hooks run.
#[derive(Clone, Default)]
pub struct Terms {
    pub commit: flow::Commit,
    pub worktree: flow::Worktree,
    pub env: Vec<(String, String)>,
}

impl Terms {
    pub fn of(spec: &flow::Loop, env: Vec<(String, String)>) -> Self {
        Self { commit: spec.commit.clone(), worktree: spec.worktree.clone(), env }
    }
}

#[derive(Debug, PartialEq)]
pub enum Ruling<T> {
    Accepted(T),
    /// With what the hook printed.
    Refused(String),
    Cancelled,
}
