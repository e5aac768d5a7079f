//! What a store's own statuses mean, and which of them ralph writes.

const DONE: [&str; 3] = ["done", "completed", "complete"];
const WORKING: [&str; 3] = ["inprogress", "doing", "wip"];
const OPEN: [&str; 5] = ["", "pending", "todo", "open", "ready"];
const DROPPED: [&str; 8] =
    ["cancelled", "canceled", "wontdo", "wontfix", "rejected", "skipped", "archived", "duplicate"];
/// Parts of the names of columns in which a task is in somebody else's hands, or put off.
const HELD: [&str; 11] =
    ["review", "block", "hold", "wait", "test", "qa", "defer", "draft", "icebox", "later", "someday"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Open,
    Done,
    Dropped,
    /// Neither finished nor free to start, so a person decides.
    Held,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Statuses {
    pub open: String,
    pub working: Option<String>,
    pub done: String,
    pub dropped: Option<String>,
    /// The columns of a board that come before `done`.
    columns: Vec<String>,
}

/// Without case, spaces and punctuation, so that `In Progress` is `in-progress`.
fn bare(status: &str) -> String {
    status.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_among(status: &str, words: &[&str]) -> bool {
    words.contains(&bare(status).as_str())
}

fn is_same(one: &str, other: &str) -> bool {
    one.trim().to_lowercase() == other.trim().to_lowercase()
}

pub fn means_done(status: &str) -> bool {
    is_among(status, &DONE)
}

impl Statuses {
    /// The values of a story's `passes`.
    pub fn of_prd() -> Self {
        Self { open: "false".into(), done: "true".into(), ..Self::default() }
    }

    pub fn of_task_master() -> Self {
        Self {
            open: "pending".into(),
            working: Some("in-progress".into()),
            done: "done".into(),
            dropped: Some("cancelled".into()),
            columns: Vec::new(),
        }
    }

    /// The last column is the finished one, unless another is called Done.
    pub fn of_board(mut columns: Vec<String>) -> Self {
        columns.retain(|column| !column.trim().is_empty());
        if columns.len() < 2 {
            columns = ["To Do", "In Progress", "Done"].map(String::from).into();
        }
        let done_at = columns.iter().rposition(|column| means_done(column)).unwrap_or(columns.len() - 1);
        let done = columns[done_at].clone();
        columns.truncate(done_at);
        let working = columns.iter().find(|column| is_among(column, &WORKING)).cloned();
        let mut statuses = Self { open: String::new(), working, done, dropped: None, columns };
        let named_open = statuses.columns.iter().filter(|column| is_among(column, &OPEN));
        let mut candidates = named_open.chain(&statuses.columns);
        let open = candidates.find(|column| statuses.meaning(column) == Meaning::Open);
        statuses.open = open.map_or("To Do", String::as_str).into();
        statuses
    }

    pub fn meaning(&self, status: &str) -> Meaning {
        let word = bare(status);
        let is_column = self.columns.iter().any(|column| is_same(column, status));
        let is_usual = OPEN.contains(&&*word) || WORKING.contains(&&*word);
        if is_same(status, &self.done) || DONE.contains(&&*word) {
            Meaning::Done
        } else if DROPPED.contains(&&*word) {
            Meaning::Dropped
        } else if HELD.iter().any(|part| word.contains(part)) {
            Meaning::Held
        } else if is_column || is_usual || is_same(status, &self.open) {
            Meaning::Open
        } else {
            Meaning::Held
        }
    }

    pub fn is_working(&self, status: &str) -> bool {
        self.working.as_deref().is_some_and(|working| bare(working) == bare(status))
    }
}
