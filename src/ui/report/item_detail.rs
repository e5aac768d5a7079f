//! All that is known of one item: its text, what each run did to it, and the changes that it made.

use serde::Serialize;

use super::Runs;
use crate::agent::conversation::Role;
use crate::attempt::modes::guided::{GuideFiles, spoken};
use crate::model::diagnostic::Result;
use crate::model::evidence::Evidence;
use crate::model::item::Key;
use crate::model::launch::LaunchRecord;
use crate::model::question::{Question, QuestionKind};
use crate::model::text;
use crate::system::git::Repo;
use crate::tasks::board::{Board, Entry};
use crate::tasks::landed;
use crate::tasks::project::{Project, life};
use crate::tasks::tracker::Note;
use crate::ui::prose::{self, Prose};
use crate::ui::review::{ItemWork, WorkState, work_of};
use crate::ui::view::{GateRun, RunView, Spend, Tone};

const BODY_BYTES: usize = 1 << 20;
const RELATIVES_LISTED: usize = 200;
/// A loop without items may have had thousands of launches.
const LATEST_LISTED: usize = 200;

#[derive(Debug, Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ItemDetail {
    body: Vec<Prose>,
    /// `path:line`; `None` for a loop, and for an item that has left its tracker.
    place: Option<String>,
    needs: Vec<String>,
    needed_by: Vec<String>,
    /// Oldest first, and without the question that is open now.
    conversation: Vec<Said>,
    hints: Vec<String>,
    /// Oldest first, across runs.
    attempts: Vec<Attempt>,
    gates: Vec<GateDetail>,
    decisions: Vec<String>,
    sent_back: Vec<String>,
    cost: String,
    tokens: String,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct Said {
    /// `agent`, `person` or `engine`.
    by: &'static str,
    #[serde(skip)]
    text: String,
    prose: Vec<Prose>,
}

/// A launch, with the words and the tone for how it ended.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Attempt {
    run: String,
    result: &'static str,
    tone: Tone,
    #[serde(flatten)]
    launch: LaunchRecord,
}

#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
struct GateDetail {
    verdict: String,
    went_well: bool,
    #[serde(flatten)]
    gate: GateRun,
}

#[derive(Debug, Serialize)]
pub struct Patch {
    pub name: String,
    pub state: WorkState,
    pub text: String,
}

impl Said {
    fn new(by: &'static str, text: String) -> Self {
        Self { by, prose: prose::parse(&text), text }
    }
}

impl Attempt {
    pub fn new(view: &RunView, launch: &LaunchRecord) -> Self {
        Self { run: view.run.clone(), result: launch.result(), tone: launch.tone(), launch: launch.clone() }
    }
}

impl ItemDetail {
    pub fn new(project: &Project, board: Option<&Board>, runs: &Runs, key: &Key) -> Self {
        let mut item_detail = Self::default();
        if let Some((board, entry)) = board.and_then(|board| Some((board, board.entry(key)?))) {
            item_detail.read_tracker(project, board, entry);
        }
        let mut spend = Spend::default();
        let life = life::current(project).unwrap_or_default();
        for (view, history) in runs.of_life(&life).filter_map(|view| Some((view, view.history(key)?))) {
            view.launches_of(history).filter(|it| it.outcome.is_some()).for_each(|it| spend.add(&it.usage));
            let verdict = |gate: &GateRun| GateDetail {
                verdict: gate.verdict(),
                went_well: gate.went_well(),
                gate: gate.clone(),
            };
            item_detail
                .attempts
                .extend(latest(view.launches_of(history)).map(|launch| Attempt::new(view, launch)));
            item_detail.gates.extend(latest(view.gates_of(history)).map(verdict));
            item_detail.decisions.extend(latest(history.decisions.iter()).cloned());
            item_detail.sent_back.extend(latest(history.sent_back.iter()).cloned());
        }
        Self { cost: spend.cost_text(), tokens: spend.tokens_text(), ..item_detail }
    }

    fn read_tracker(&mut self, project: &Project, board: &Board, entry: Entry<'_>) {
        let path = entry.path().strip_prefix(&project.root).unwrap_or(entry.path());
        let name = |other: Entry<'_>| other.key().to_string();
        let is_this = |other: Entry<'_>| other.id() == entry.id() && other.loop_index() == entry.loop_index();
        self.body = prose::parse(&text::abridge(&entry.body(), BODY_BYTES));
        self.place = Some(format!("{}:{}", path.display(), entry.line()));
        self.needs = entry.needs().take(RELATIVES_LISTED).map(name).collect();
        let dependants = board.entries().filter(|other| other.needs().any(is_this));
        self.needed_by = dependants.take(RELATIVES_LISTED).map(name).collect();
        self.conversation = transcript(project, entry);
        for note in entry.item().notes.iter().cloned() {
            match note {
                Note::Question { text, answer: Some(answer) } => self.add_exchange(&text, answer),
                Note::Hint(text) => self.hints.push(text),
                Note::Question { .. } | Note::Failure(_) => {}
            }
        }
    }

    /// An answer stays in the tracker until the transcript, which has its question already, takes it in.
    fn add_exchange(&mut self, asked: &str, answer: String) {
        let asked = Question::from(asked);
        let is_turn = matches!(asked.kind, QuestionKind::Turn { .. });
        let last = if is_turn { self.conversation.last() } else { None };
        match last {
            Some(last) if last.by == "person" && last.text == answer => return,
            Some(last) if last.by == "agent" => {}
            _ => self.conversation.push(Said::new("agent", asked.text)),
        }
        self.conversation.push(Said::new("person", answer));
    }
}

/// What was said in a loop that keeps a transcript. One that cannot be read is the run's to report.
fn transcript(project: &Project, entry: Entry<'_>) -> Vec<Said> {
    let mut turns = GuideFiles::of(project, &entry.key())
        .and_then(|guide_files| guide_files.turns().ok())
        .unwrap_or_default();
    // The open question repeats the agent's last words.
    turns.pop_if(|last| last.role == Role::Agent && entry.question().is_some());
    let said = turns.into_iter().filter(|turn| !turn.text.is_empty()).map(|turn| {
        let by = match turn.role {
            Role::Person => "person",
            Role::Agent | Role::Closing | Role::Extraction => "agent",
            Role::Timeout | Role::Objection | Role::End => "engine",
        };
        Said::new(by, if by == "agent" { spoken(&turn.text) } else { turn.text })
    });
    latest(said).collect()
}

fn latest<T>(all: impl DoubleEndedIterator<Item = T>) -> impl Iterator<Item = T> {
    all.rev().take(LATEST_LISTED).collect::<Vec<_>>().into_iter().rev()
}

/// The branch on which the latest run to settle an item left its work, if that did not land.
pub fn kept_branch(project: &Project, runs: &Runs, key: &Key) -> Option<String> {
    let life = life::current(project).ok()?;
    runs.of_life(&life).rev().find_map(|view| view.history(key))?.branch.clone()
}

/// What the item's tick rested on in the latest run that settled it.
pub fn evidence_of<'a>(runs: &'a Runs, key: &Key) -> Option<&'a Evidence> {
    runs.all().rev().find_map(|view| view.history(key))?.evidence.as_deref()
}

/// The item's work as text. Without git there is nothing to show.
pub fn patches(project: &Project, key: &Key, kept: Option<String>) -> Result<Vec<Patch>> {
    let Ok(repo) = Repo::discover(&project.root) else { return Ok(Vec::new()) };
    let show = |ItemWork { commit, state, name }| Ok(Patch { text: repo.show(&commit)?, name, state });
    work_of(&landed::on_branch_of(project, &repo, key)?, &repo, key, kept)?.into_iter().map(show).collect()
}
