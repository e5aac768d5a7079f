//! New items: their ids, their lines and sections, and the order among them.

use std::collections::{HashMap, HashSet};

use super::changes::EditPlan;
use super::{Entry, links};
use crate::model::item::{Key, NewItem};
use crate::tasks::tracker::{self, Edit, number_after};

impl EditPlan<'_> {
    pub(super) fn add_from(
        &mut self,
        source: &Key,
        items: &[NewItem],
        stands: fn(&Entry<'_>) -> bool,
    ) -> Vec<String> {
        let Some(own) = self.board.flow.position(&source.loop_key) else { return Vec::new() };
        self.add(own, Some(source), items, &[], stands)
    }

    /// Adds items and gives their ids. One that `source` already led to, and that still
    /// `stands`, is not added twice, so a verdict can be recorded again after a crash.
    pub(super) fn add(
        &mut self,
        home: usize,
        source: Option<&Key>,
        items: &[NewItem],
        after: &[String],
        stands: fn(&Entry<'_>) -> bool,
    ) -> Vec<String> {
        let board = self.board;
        let origin = if items.is_empty() { None } else { source.and_then(|key| board.entry(key)) };
        let earlier = origin.into_iter().flat_map(|origin| {
            board.entries().filter(move |entry| entry.source().is_some_and(|from| from.index == origin.index))
        });
        let earlier: HashMap<_, _> =
            earlier.filter(stands).map(|entry| ((entry.loop_index(), entry.title()), entry.id())).collect();

        let mut names = Vec::new();
        let mut fresh = Vec::new();
        let mut real_ids = HashMap::new();
        for item in items {
            let index = item.to.as_ref().and_then(|key| board.flow.position(key)).unwrap_or(home);
            let id = match earlier.get(&(index, item.title.trim())) {
                Some(id) => Some((*id).to_owned()),
                None => {
                    let id = self.next_id(index, source.is_some() || item.draft_id.is_some());
                    fresh.push((index, id.clone(), item));
                    id
                }
            };
            if let Some(id) = id {
                real_ids.extend(item.draft_id.as_deref().map(|draft| (draft, id.clone())));
                names.push(board.short_name(&Key::new(&board.loops[index].key, &id)));
            }
        }
        let new_ids: HashSet<&String> = real_ids.values().collect();
        for (index, id, item) in fresh {
            let mut body = with_real_ids(&item.body, &real_ids);
            let mut depends_on = after.to_vec();
            // A section's dependencies act as they are written, but a body under a line is only text.
            if item.draft_id.is_some() && board.flow.loops[index].data_files.is_empty() {
                let exists =
                    |name: &String| new_ids.contains(name) || links::look_up(board, index, name).is_some();
                // The stand-ins are read too, since a store's ids may be bare numbers, which read as prose.
                let drafts = tracker::dependencies_in(&item.body);
                let among_new = drafts.iter().filter_map(|draft| real_ids.get(draft.as_str()).cloned());
                for name in tracker::dependencies_in(&body).into_iter().filter(exists).chain(among_new) {
                    if !depends_on.contains(&name) {
                        depends_on.push(name);
                    }
                }
            }
            if let Some(origin) = origin {
                body = format!("**Source:** {}\n{body}", board.short_name(&origin.key()));
            }
            let key = Key::new(&board.loops[index].key, id.as_deref().unwrap_or_default());
            self.added.push((source.cloned(), key));
            self.enter(index, id, &item.title, body, depends_on);
        }
        names
    }

    /// The next id of a loop. A checklist with no ids of its own gets one only when it is `needed`.
    pub(super) fn next_id(&mut self, index: usize, needed: bool) -> Option<String> {
        let snapshot = &self.board.snapshots[index];
        if let Some(numbering) = snapshot.tracker.as_ref().and_then(|tracker| tracker.numbering()) {
            let number = self.loop_edits[index].last_number.get_or_insert(numbering.highest);
            *number = number.saturating_add(1);
            return Some(numbering.id(*number));
        }
        let prefix = self.board.flow.loops[index].prefix.as_deref().or(needed.then_some("ITEM"))?;
        let number = self.loop_edits[index].last_number.get_or_insert_with(|| {
            let in_data = snapshot.sections().filter_map(|section| number_after(prefix, &section.id));
            in_data
                .chain(snapshot.tracker.as_ref().map(|tracker| tracker.highest_number(prefix)))
                .max()
                .unwrap_or(0)
        });
        *number = number.saturating_add(1);
        Some(format!("{prefix}-{number}"))
    }

    /// Gives an item its line, with its body in the data file where the loop has one.
    pub(super) fn enter(
        &mut self,
        index: usize,
        id: Option<String>,
        title: &str,
        mut body: String,
        depends_on: Vec<String>,
    ) {
        let loop_edits = &mut self.loop_edits[index];
        if !self.board.flow.loops[index].data_files.is_empty()
            && let Some(id) = id.clone()
        {
            loop_edits.sections.push((id.clone(), title.into(), std::mem::take(&mut body)));
            loop_edits.edits.push(Edit::RecordQueued { names: vec![id] });
        }
        loop_edits.edits.push(Edit::Add { id, title: title.into(), body, depends_on });
    }
}

/// Replaces whole stand-in ids, so that `NEW-1` leaves `NEW-10` alone.
pub fn with_real_ids(body: &str, real_ids: &HashMap<&str, String>) -> String {
    let in_id = |character: char| character.is_ascii_alphanumeric() || character == '-';
    let replace = |piece: &str| {
        let word = piece.trim_end_matches(|character| !in_id(character));
        let real_id = real_ids.get(word).or_else(|| real_ids.get(word.to_ascii_uppercase().as_str()));
        real_id.map_or_else(|| piece.to_owned(), |id| format!("{id}{}", &piece[word.len()..]))
    };
    body.split_inclusive(|character| !in_id(character)).map(replace).collect()
}
