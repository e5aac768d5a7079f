//! The flow's items as the monitor lists them.

use crate::model::item::{Key, State};
use crate::ui::view::Breaker;

#[derive(Default)]
pub struct ItemList {
    pub list: Vec<ListedItem>,
    pub breaker: Breaker,
    /// What keeps the trackers from being read or run.
    pub problem: Option<String>,
}

pub struct ListedItem {
    pub key: Key,
    pub title: String,
    pub state: State,
    pub why: String,
    pub body: String,
}
