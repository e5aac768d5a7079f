//! Where each story of a `prd.json` stands, and what it holds.

use std::ops::Range;

use crate::tasks::tracker::state::WrittenState;

/// The member that holds the engine's notes, on a story or on the file.
pub const OURS: &str = "ralph";

#[derive(Clone, Debug)]
pub struct PrdLayout {
    /// One for each item.
    pub(super) stories: Vec<Story>,
    pub(super) list: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Story {
    pub(super) range: Range<usize>,
    pub(super) priority: Option<f64>,
    pub(super) has_id: bool,
    pub(super) state: WrittenState,
    pub(super) body: String,
}

impl PrdLayout {
    pub fn body(&self, item: usize) -> String {
        self.stories[item].body.clone()
    }
}
