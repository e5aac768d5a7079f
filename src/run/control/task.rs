//! Turning the sentence of `ralph do` into an item of its list.

use super::items::{add, answer, retry};
use crate::model::diagnostic::Result;
use crate::model::item::{Key, NewItem, State};
use crate::tasks::board::Entry;
use crate::tasks::project::Project;
use crate::tasks::store::{self, claims::Claims};

pub struct Task {
    pub key: Key,
    pub title: String,
    /// An earlier command had the same sentence, and left it unfinished.
    pub is_resumed: bool,
}

/// The unfinished task with this text, reopened if it has failed, or else a new one.
/// `cut_short` are the items of a run that was killed, which may not have told anyone that they are done.
pub fn take_task(project: &Project, sentence: &str, cut_short: &[Key]) -> Result<Task> {
    let sentence = sentence.trim();
    let (title, body) = sentence.split_once('\n').unwrap_or((sentence, ""));
    let title = title.trim().to_owned();
    let board = store::read(project)?;
    let is_unfinished = |entry: &Entry<'_>| !entry.state().is_closed() || cut_short.contains(&entry.key());
    let has_the_text = |entry: &Entry<'_>| {
        let text = format!("{}\n{}", entry.title(), entry.body());
        text.split_whitespace().eq(sentence.split_whitespace())
    };
    let Some(earlier) = board.entries().filter(is_unfinished).filter(has_the_text).last() else {
        let item = NewItem { title: title.clone(), body: body.into(), ..NewItem::default() };
        let key = add(project, None, vec![item], &[])?.remove(0);
        return Ok(Task { key, title, is_resumed: false });
    };
    if earlier.state() == State::Failed {
        retry(project, earlier.id(), None)?;
    }
    // Work that was ready to land met an obstacle, such as uncommitted changes, which may be gone by now.
    let is_ready_to_land = Claims::new(project, "").progress(&earlier.key()).approved_work().is_some();
    if earlier.state() == State::Waiting && is_ready_to_land {
        answer(project, earlier.id(), "Try to land it again.")?;
    }
    Ok(Task { key: earlier.key(), title, is_resumed: true })
}
