//! Answering an approval for the very commit that a person was shown.

use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::Key;
use crate::model::question::{Question, QuestionKind};
use crate::model::text;
use crate::tasks::board::Board;
use crate::tasks::board::changes::Change;
use crate::tasks::project::Project;
use crate::tasks::store::claims::Claims;
use crate::tasks::store::{Store, WriteRequest};

/// As many digits of a commit as git itself shows.
const SHORTEST_COMMIT: usize = 7;

/// Refused unless `shown` is still the commit that waits. For work that has no commit, `shown` is empty.
pub fn answer_approval(project: &Project, name: &str, text: &str, shown: &str) -> Result<Key> {
    if text.trim().is_empty() {
        return Err(Diagnostic::error("the answer is empty").help(QuestionKind::Approval.choices()));
    }
    if (1..SHORTEST_COMMIT).contains(&shown.len()) {
        return Err(Diagnostic::error(format!("give at least {SHORTEST_COMMIT} digits of the commit")));
    }
    let mut store = Store::new(project);
    let key = store.board()?.resolve(name)?;
    let request =
        WriteRequest { claim: None, changes: vec![Change::Answer { key: key.clone(), text: text.into() }] };
    store.write_if(&[request], |store| refuse_other_work(project, &*store.board()?, &key, shown))?;
    Ok(key)
}

fn refuse_other_work(project: &Project, board: &Board, key: &Key, shown: &str) -> Result<()> {
    let asked = match board.entry(key) {
        Some(entry) => entry.question(),
        None => board
            .loops()
            .iter()
            .find(|each| each.key == key.loop_key)
            .and_then(|each| each.question.as_deref()),
    };
    let Some(asked) = asked.map(Question::from).filter(|asked| asked.kind == QuestionKind::Approval) else {
        let problem = format!("{} does not wait for an approval now, so nothing was answered", key.label());
        return Err(Diagnostic::error(problem));
    };
    // The claim has what would land. The question stands in where the claim is gone.
    let head = Claims::new(project, "").progress(key).head;
    let waiting = head.as_deref().or(asked.commit()).unwrap_or_default();
    let is_same = waiting.starts_with(shown) || shown.starts_with(waiting);
    if is_same && waiting.is_empty() == shown.is_empty() {
        return Ok(());
    }
    let problem =
        format!("the work of {} has changed since it was shown, so nothing was answered", key.label());
    let now = if waiting.is_empty() {
        "has no commit".into()
    } else {
        format!("is {}", text::short_commit(waiting))
    };
    Err(Diagnostic::error(problem).help(format!("it {now} now; read that, and answer again")))
}
