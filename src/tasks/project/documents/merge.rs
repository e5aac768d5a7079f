//! Merges an editor's text with what was written to the file meanwhile, line by line.
//!
//! The usual three-way merge, like git's, calls edits of neighbouring lines a conflict. In a checklist
//! they are none, so this pairs the lines of two diffs.

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::tasks::tracker::box_text;

/// Ways to tell that two lines are versions of one line, the surest first.
const LIKENESSES: [fn(&str) -> &str; 3] = [|line| line, without_box, label];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Mine,
    Theirs,
}

/// A line that the two sides changed in different ways. `None` is a side that removed it.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Clash {
    mine: Option<String>,
    theirs: Option<String>,
}

/// Both edits of `base`. Where they clash, the line of the side to `prefer` stands. Line ends are LF.
pub fn merge(base: &str, mine: &str, theirs: &str, prefer: Option<Side>) -> Result<String, Vec<Clash>> {
    let theirs = theirs.replace("\r\n", "\n").replace('\r', "\n");
    if theirs == base {
        return Ok(mine.into());
    }
    let texts = [base, mine, &theirs].map(with_last_line_end);
    let [base, mine, theirs] = texts.each_ref().map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let mut merged = Merged { text: String::new(), clashes: Vec::new(), prefer };
    merged.settle(&base, &mine, &theirs);
    if merged.clashes.is_empty() { Ok(merged.text) } else { Err(merged.clashes) }
}

fn with_last_line_end(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.into() } else { format!("{text}\n") }
}

struct Merged {
    text: String,
    clashes: Vec<Clash>,
    prefer: Option<Side>,
}

impl Merged {
    fn settle(&mut self, base: &[&str], mine: &[&str], theirs: &[&str]) {
        let (mut mine, mut theirs) = (Edit::between(base, mine), Edit::between(base, theirs));
        for (at, old) in base.iter().enumerate() {
            // An item that I moved takes their change with it.
            if let (None, Some(changed)) = (mine.lines[at].now, theirs.lines[at].now)
                && changed != *old
                && box_text(old.trim_end()).is_some()
                && mine.replace_added(old, changed)
            {
                theirs.lines[at].now = None;
            }
        }
        self.add(&mine.added_first, &theirs.added_first);
        for ((&old, mine), theirs) in base.iter().zip(&mine.lines).zip(&theirs.lines) {
            let line = self.choose(old, mine.now, theirs.now);
            self.text += line.unwrap_or_default();
            self.add(&mine.added_after, &theirs.added_after);
        }
    }

    fn choose<'a>(&mut self, old: &str, mine: Option<&'a str>, theirs: Option<&'a str>) -> Option<&'a str> {
        if mine == Some(old) || mine == theirs {
            return theirs;
        }
        if theirs == Some(old) {
            return mine;
        }
        if self.prefer.is_none() {
            let shown = |line: &str| line.trim_end().to_owned();
            self.clashes.push(Clash { mine: mine.map(shown), theirs: theirs.map(shown) });
        }
        if self.prefer == Some(Side::Mine) { mine } else { theirs }
    }

    /// Theirs come first, since a run's notes belong to the item above them.
    fn add(&mut self, mine: &str, theirs: &str) {
        if find_lines(mine, theirs).is_some() {
            self.text += mine;
            return;
        }
        self.text += theirs;
        if find_lines(theirs, mine).is_none() {
            self.text += mine;
        }
    }
}

/// Where `text` has `lines` from the start of a line.
fn find_lines(text: &str, lines: &str) -> Option<usize> {
    text.match_indices(lines).map(|(at, _)| at).find(|&at| at == 0 || text[..at].ends_with('\n'))
}

/// What one side made of some lines.
#[derive(Default)]
struct Edit<'a> {
    added_first: String,
    /// One for each of the old lines.
    lines: Vec<EditedLine<'a>>,
}

struct EditedLine<'a> {
    now: Option<&'a str>,
    added_after: String,
}

impl<'a> Edit<'a> {
    fn between(old: &[&str], new: &[&'a str]) -> Self {
        let mut edit = Self::default();
        edit.pair(old, new, &LIKENESSES);
        edit
    }

    /// False if this side has added no such line.
    fn replace_added(&mut self, line: &str, with: &str) -> bool {
        let later = self.lines.iter_mut().map(|each| &mut each.added_after);
        for added in std::iter::once(&mut self.added_first).chain(later) {
            if let Some(at) = find_lines(added, line) {
                added.replace_range(at..at + line.len(), with);
                return true;
            }
        }
        false
    }

    /// Pairs old lines with new ones by each likeness in turn, and what is left by position.
    fn pair(&mut self, old: &[&str], new: &[&'a str], likenesses: &[fn(&str) -> &str]) {
        let Some((likeness, weaker)) = likenesses.split_first() else { return self.pair_in_order(old, new) };
        let old_keys: Vec<&str> = old.iter().map(|line| likeness(line)).collect();
        let new_keys: Vec<&str> = new.iter().map(|line| likeness(line)).collect();
        for step in capture_diff_slices(Algorithm::Myers, &old_keys, &new_keys) {
            let (old, new) = (&old[step.old_range()], &new[step.new_range()]);
            match step.tag() {
                DiffTag::Replace => self.pair(old, new, weaker),
                _ => self.pair_in_order(old, new),
            }
        }
    }

    fn pair_in_order(&mut self, old: &[&str], new: &[&'a str]) {
        let mut new = new.iter().copied();
        self.lines.extend(old.iter().map(|_| EditedLine { now: new.next(), added_after: String::new() }));
        self.lines.last_mut().map_or(&mut self.added_first, |line| &mut line.added_after).extend(new);
    }
}

fn without_box(line: &str) -> &str {
    box_text(line.trim_end()).unwrap_or(line)
}

/// An item's id, or a key in YAML.
fn label(line: &str) -> &str {
    without_box(line).split_once(':').map_or(line, |(label, _)| label)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: &str = "- [x] T-1: One\n- [ ] T-2: Two\n- [ ] T-3: Three\n";

    #[test]
    fn neighbouring_lines_merge() {
        let mine = "- [ ] T-1: One\n- [ ] T-2: Two\n- [ ] T-3: Three, soon\n- [ ] Mine";
        let theirs = "- [x] T-1: One\r\n- [x] T-2: Two\r\n  A note\r\n- [ ] T-3: Three\r\n- [ ] Theirs\r\n";
        let both =
            "- [ ] T-1: One\n- [x] T-2: Two\n  A note\n- [ ] T-3: Three, soon\n- [ ] Theirs\n- [ ] Mine\n";
        assert_eq!(merge(BASE, mine, theirs, None).unwrap(), both);
    }

    #[test]
    fn only_a_line_that_both_changed_clashes_and_a_choice_costs_no_other() {
        let mine = "- [ ] T-9: New\n- [ ] T-2: Second\n- [ ] T-3: Three\n";
        let theirs = BASE.replace("[ ]", "[x]");
        let clash = Clash { mine: Some("- [ ] T-2: Second".into()), theirs: Some("- [x] T-2: Two".into()) };
        assert_eq!(merge(BASE, mine, &theirs, None), Err(vec![clash]));
        let with = |side| merge(BASE, mine, &theirs, Some(side)).unwrap();
        assert_eq!(with(Side::Mine), "- [ ] T-9: New\n- [ ] T-2: Second\n- [x] T-3: Three\n");
        assert_eq!(with(Side::Theirs), "- [ ] T-9: New\n- [x] T-2: Two\n- [x] T-3: Three\n");
    }

    #[test]
    fn the_tick_of_a_removed_line_never_passes_to_its_neighbour() {
        let (mine, theirs) = (BASE.replace("- [ ] T-2: Two\n", ""), BASE.replace("[ ] T-2", "[x] T-2"));
        assert!(merge(BASE, &mine, &theirs, None).is_err());
        assert_eq!(merge(BASE, &mine, &theirs, Some(Side::Mine)).unwrap(), mine);
    }

    #[test]
    fn lines_that_both_added_stand_once() {
        let (one, two) =
            (format!("{BASE}- [ ] T-4: Four\n"), format!("{BASE}- [ ] T-4: Four\n- [ ] T-5: Five\n"));
        assert_eq!(merge(BASE, &one, &two, None).unwrap(), two);
        assert_eq!(merge(BASE, &two, &one, None).unwrap(), two);
    }

    #[test]
    fn a_moved_item_takes_its_tick_along() {
        let mine = "- [ ] T-2: Two\n- [x] T-1: One\n- [ ] T-3: Three\n";
        let theirs = BASE.replace("[ ] T-2", "[x] T-2");
        assert_eq!(merge(BASE, mine, &theirs, None).unwrap(), mine.replace("[ ] T-2", "[x] T-2"));
        let theirs = BASE.replace("[x] T-1", "[ ] T-1");
        assert_eq!(merge(BASE, mine, &theirs, None).unwrap(), mine.replace("[x] T-1", "[ ] T-1"));
    }

    #[test]
    fn any_edits_of_different_lines_merge() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let mut texts = [const { String::new() }; 4];
            for number in 0..8 {
                let old = format!("- [ ] T-{number}: Task\n");
                let edits =
                    [old.clone(), old.replace("[ ]", "[x]"), old.replace("Task", "Job"), String::new()];
                let new = random.choice(edits).unwrap();
                let (mine, theirs) = if random.bool() { (&new, &old) } else { (&old, &new) };
                texts.iter_mut().zip([&old, mine, theirs, &new]).for_each(|(text, line)| *text += line);
            }
            let [base, mine, theirs, both] = texts;
            assert_eq!(merge(&base, &mine, &theirs, None), Ok(both), "{mine}\n{theirs}");
        }
    }
}
