//! The status for scripts.

use serde::Serialize;

use crate::model::item::{Counts, State};
use crate::tasks::board::{Board, BoardLoop, Entry};

#[derive(Serialize)]
pub struct StatusJson<'a> {
    version: u32,
    flows: Vec<FlowJson<'a>>,
}

#[derive(Serialize)]
struct FlowJson<'a> {
    name: &'a str,
    loops: Vec<LoopJson<'a>>,
}

#[derive(Serialize)]
struct LoopJson<'a> {
    key: &'a str,
    complete: bool,
    counts: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Vec<ItemJson<'a>>>,
}

#[derive(Serialize)]
struct ItemJson<'a> {
    id: &'a str,
    title: &'a str,
    state: State,
    line: usize,
    parent: Option<&'a str>,
    depends_on: Vec<&'a str>,
    agent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pull_request: Option<&'a str>,
}

impl<'a> StatusJson<'a> {
    pub fn new(boards: impl Iterator<Item = &'a Board>, with_items: bool) -> Self {
        Self { version: 1, flows: boards.map(|board| FlowJson::new(board, with_items)).collect() }
    }
}

impl<'a> FlowJson<'a> {
    fn new(board: &'a Board, with_items: bool) -> Self {
        let item = |entry: Entry<'a>| ItemJson {
            id: entry.id(),
            title: entry.title(),
            state: entry.state(),
            line: entry.line(),
            parent: entry.parent().map(|parent| parent.id()),
            depends_on: entry.depends_on(),
            agent: entry.agent(),
            reason: entry.why(),
            pull_request: entry.pull_request(),
        };
        let of_loop = |(index, summary): (usize, &'a BoardLoop)| LoopJson {
            key: &summary.key,
            complete: summary.complete,
            counts: summary.counts,
            question: summary.question.as_deref(),
            items: with_items.then(|| board.entries_of(index).map(item).collect()),
        };
        Self { name: &board.flow().name, loops: board.loops().iter().enumerate().map(of_loop).collect() }
    }
}
