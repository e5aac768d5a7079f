//! One flow, kept up to date from its files and journals, and the messages that tell of its changes.

use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::compat;
use super::message::{Message, Sentence};
use super::outbox::{Outbox, SocketKind};
use super::splice::Splice;
use crate::model::diagnostic::Diagnostic;
use crate::model::event::EventKind;
use crate::model::item::Key;
use crate::model::text;
use crate::system::fs::{self, Stamp};
use crate::tasks::board::Board;
use crate::tasks::journal::Tail;
use crate::tasks::project::{Project, documents};
use crate::tasks::store::{self, Store};
use crate::ui::report::{Listed, Overview, Runs};
use crate::ui::view::{self, Tone};

/// How far back the timeline reaches.
const RUNS_FOLLOWED: usize = 10;
const SENTENCES_KEPT: usize = 30;
/// An agent of another tool can die without changing any file.
const RECHECK_CLAIMS: Duration = Duration::from_secs(3);

pub struct FollowedFlow {
    pub project: Project,
    /// The last one that could be read.
    pub board: Option<Board>,
    pub problem: Option<Diagnostic>,
    pub runs: Runs,
    items: Vec<Listed>,
    sentences: VecDeque<Sentence>,
    /// The last `flow` message.
    summary: String,
    /// For each loop, its tracker's stamp and the status last told.
    statuses: Vec<(Option<Stamp>, Value)>,
    board_files: Vec<(PathBuf, Option<Stamp>)>,
    text_files: BTreeMap<PathBuf, Option<Stamp>>,
    read_at: Option<Instant>,
}

impl FollowedFlow {
    pub fn new(project: Project) -> Self {
        Self {
            runs: Runs::unread(Tail::recent(&project.state, RUNS_FOLLOWED)),
            project,
            board: None,
            problem: None,
            items: Vec::new(),
            sentences: VecDeque::new(),
            summary: String::new(),
            statuses: Vec::new(),
            board_files: Vec::new(),
            text_files: BTreeMap::new(),
            read_at: None,
        }
    }

    /// Takes the flow as it loads now.
    pub fn adopt(&mut self, project: Project) {
        if project.flow != self.project.flow {
            self.read_at = None;
        }
        self.project = project;
    }

    /// What a page that has just connected needs.
    pub fn introduce(&self) -> [String; 2] {
        [self.summary.clone(), self.items_message(Splice::whole(&self.items))]
    }

    fn items_message(&self, splice: Splice<'_, Listed>) -> String {
        Message::Items { flow: &self.project.flow.name, splice }.to_string()
    }

    pub fn refresh(&mut self, thorough: bool, outbox: &Outbox) {
        let (ran, claims_moved) = self.read_journals();
        let has_claims = self.board.iter().flat_map(Board::loops).any(|each| each.counts.in_progress > 0);
        let is_stale = claims_moved
            || self.read_at.is_none_or(|at| has_claims && at.elapsed() > RECHECK_CLAIMS)
            || self.board_files.iter().any(|(file, stamp)| fs::stamp(file) != *stamp);
        let changed_items = is_stale.then(|| self.read_board(outbox)).flatten();
        if thorough {
            self.tell_of_files(outbox);
        }
        if ran || is_stale || thorough {
            let overview =
                Overview::new(&self.project, self.board.as_ref(), self.problem.as_ref(), &self.runs)
                    .with_prose();
            let summary =
                Message::Flow { flow: &overview, sentences: self.sentences.make_contiguous() }.to_string();
            if summary != self.summary {
                outbox.send(SocketKind::Page, &summary);
                self.summary = summary;
            }
        }
        // After the summary, from which a page first learns of a flow.
        changed_items.into_iter().for_each(|message| outbox.send(SocketKind::Page, message));
    }

    /// Whether any run changed, and whether that may have changed who holds which item.
    fn read_journals(&mut self) -> (bool, bool) {
        let (live, mut claims_moved) = (self.runs.live().count(), false);
        let changed = self.runs.refresh(|view, event| {
            claims_moved |=
                matches!(event.kind, EventKind::LaunchStarted { .. } | EventKind::ItemFinished { .. });
            let Some(told) = view::tell(view, event).filter(|told| told.tone != Tone::Routine) else {
                return;
            };
            if self.sentences.len() == SENTENCES_KEPT {
                self.sentences.pop_front();
            }
            let item = subject(view, &event.kind).map(Key::to_string);
            let text = text::abridge(&told.text, 600);
            self.sentences.push_back(Sentence { at: event.at, tone: told.tone, text, item });
        });
        (changed, claims_moved || live != self.runs.live().count())
    }

    /// Gives the message for the items that changed.
    fn read_board(&mut self, outbox: &Outbox) -> Option<String> {
        // Stamped before reading, so that a write during the read is seen next time.
        let stamped = |file: PathBuf| (file.clone(), fs::stamp(&file));
        self.board_files = Store::new(&self.project).files().into_iter().map(stamped).collect();
        self.read_at = Some(Instant::now());
        let board = store::read(&self.project).map_err(|problem| self.problem = Some(problem)).ok()?;
        let items: Vec<Listed> = board.entries().map(Listed::of).map(Listed::with_prose).collect();
        let splice = Splice::between(&self.items, &items, |old, new| old.key == new.key);
        let message = splice.map(|splice| self.items_message(splice));
        let status = |index| (fs::stamp(&board.snapshot(index).path), compat::status(&board, index));
        let statuses: Vec<_> = (0..board.loops().len()).map(status).collect();
        for ((_, status), _) in statuses.iter().zip(&self.statuses).filter(|(now, was)| now != was) {
            let app = &self.project.flow.name;
            let updated =
                json!({ "type": "tracker:updated", "app": app, "loop": status["key"], "status": status });
            outbox.send(SocketKind::Ralphflow, updated);
        }
        (self.board, self.problem, self.items, self.statuses) = (Some(board), None, items, statuses);
        message
    }

    fn tell_of_files(&mut self, outbox: &Outbox) {
        let stamped =
            documents::followed(&self.project).into_iter().map(|file| (file.clone(), fs::stamp(&file)));
        let before = std::mem::replace(&mut self.text_files, stamped.collect());
        let Project { root, flow, .. } = &self.project;
        for (file, stamp) in &self.text_files {
            if before.get(file).is_none_or(|was| was == stamp) {
                continue;
            }
            let path =
                file.strip_prefix(root.join(".ralph-flow")).or(file.strip_prefix(root)).unwrap_or(file);
            let kind = if self.project.loop_of(file).is_some() { SocketKind::Page } else { SocketKind::Both };
            outbox.send(kind, Message::FileChanged { app: &flow.name, path: &path.to_string_lossy() });
        }
    }
}

/// The item that an event is about.
fn subject<'a>(view: &'a view::RunView, kind: &'a EventKind) -> Option<&'a Key> {
    match kind {
        EventKind::Landed { item, .. }
        | EventKind::Proposed { item, .. }
        | EventKind::SentBack { item, .. }
        | EventKind::ItemFinished { item, .. }
        | EventKind::Decision { item, .. }
        | EventKind::ItemsAdded { from: item, .. } => Some(item),
        EventKind::LaunchFinished { launch, .. } => Some(&view.launch(*launch)?.item),
        _ => None,
    }
}
