//! What an item has done to the checks.

use similar::TextDiff;

use super::{Checks, FileKind};
use crate::model::evidence::MAX_DIFF_BYTES;
use crate::model::text;
use crate::verify::test_guard::{self, Definition, FileChange};

/// Beyond this, a diff is not worked out.
const MAX_COMPARED_BYTES: usize = 1 << 20;

/// One file of a tree that is put together from two.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub path: String,
    /// `None`: the file as the other tree has it, or not at all.
    pub text: Option<String>,
}

#[derive(Default)]
pub struct Changes {
    /// Without code files whose tests are as they were.
    pub files: Vec<FileChange>,
    /// For each of `files`.
    effects: Vec<Effect>,
    /// Rust files that changed only in their code, which may declare modules with tests.
    code: Vec<FileChange>,
    pub old_tests: Vec<Definition>,
    pub new_tests: Vec<Definition>,
}

struct Effect {
    kind: FileKind,
    /// The file as it is now, but with its checks as they were.
    restored: String,
    /// It might make a check pass that would have failed.
    is_alteration: bool,
}

impl Changes {
    pub fn of(checks: &Checks, files: Vec<FileChange>) -> Self {
        let mut changes = Self::default();
        for file in files {
            let Some(kind) = checks.kind(&file.path) else { continue };
            let FileChange { path, before, after } = &file;
            let restored = match kind {
                // Tests that went with their code are for the roll call to miss.
                FileKind::Inline if after.is_empty() => String::new(),
                FileKind::Inline => test_guard::graft(before, after),
                FileKind::Manifest(manifest) if !after.is_empty() => manifest.graft(before, after),
                _ => before.clone(),
            };
            if matches!(kind, FileKind::Inline | FileKind::Manifest(_))
                && restored == *after
                && !after.is_empty()
            {
                if kind == FileKind::Inline {
                    changes.code.push(file);
                }
                continue;
            }
            let is_alteration = match kind {
                FileKind::Inline if restored.is_empty() && after.is_empty() => false,
                FileKind::Tests | FileKind::Inline => !test_guard::only_adds_tests(&checks.matcher, &file),
                FileKind::Settings => true,
                // The gate had nothing to run before.
                FileKind::Script => !before.is_empty(),
                FileKind::Manifest(manifest) => !before.is_empty() || manifest != super::Manifest::Rules,
            };
            changes.old_tests.extend(test_guard::defined(&checks.matcher, path, before));
            changes.new_tests.extend(test_guard::defined(&checks.matcher, path, after));
            changes.effects.push(Effect { kind, restored, is_alteration });
            changes.files.push(file);
        }
        changes
    }

    fn each(&self) -> impl Iterator<Item = (&FileChange, &Effect)> {
        self.files.iter().zip(&self.effects)
    }

    /// The files that did more than gain tests. With none, the old checks need not run.
    pub fn altered(&self) -> impl Iterator<Item = &FileChange> {
        self.each().filter(|(_, effect)| effect.is_alteration).map(|(file, _)| file)
    }

    pub fn altered_setup(&self) -> impl Iterator<Item = &FileChange> {
        self.each().filter(|(_, effect)| effect.is_alteration && !effect.holds_tests()).map(|(file, _)| file)
    }

    pub fn altered_tests(&self) -> impl Iterator<Item = &FileChange> {
        self.each().filter(|(_, effect)| effect.is_alteration && effect.holds_tests()).map(|(file, _)| file)
    }

    /// The files whose tests were added to or changed.
    pub fn with_new_tests(&self) -> impl Iterator<Item = &FileChange> {
        self.each()
            .filter(|(file, effect)| effect.holds_tests() && !file.after.is_empty())
            .map(|(file, _)| file)
    }

    /// The tests that are defined now under a name that none had before.
    pub fn added_tests(&self) -> impl Iterator<Item = &Definition> {
        let is_new = |new: &&Definition| self.old_tests.iter().all(|old| old.name != new.name);
        self.new_tests.iter().filter(|new| !new.is_group).filter(is_new)
    }

    /// The tests that kept their names, and say something else now.
    pub fn changed_tests(&self) -> impl Iterator<Item = &Definition> {
        let is_changed = |new: &&Definition| {
            let mut namesakes = self.old_tests.iter().filter(|old| old.name == new.name).peekable();
            namesakes.peek().is_some() && namesakes.all(|old| old.body != new.body)
        };
        self.new_tests.iter().filter(|new| !new.is_group).filter(is_changed)
    }

    /// The tests that are gone, and were not just renamed.
    pub fn removed_tests(&self) -> impl Iterator<Item = &Definition> {
        let is_gone =
            |old: &&Definition| self.new_tests.iter().all(|new| new.name != old.name && new.body != old.body);
        self.old_tests.iter().filter(|old| !old.is_group).filter(is_gone)
    }

    /// Turns the new tree into the new code with the old checks.
    pub fn old_checks(&self) -> Vec<Edit> {
        let edit = |(file, effect): (&FileChange, &Effect)| {
            let text = match effect.kind {
                FileKind::Inline if file.after.is_empty() => return None,
                FileKind::Script | FileKind::Manifest(_) if !effect.is_alteration => return None,
                FileKind::Inline | FileKind::Manifest(_) if !file.after.is_empty() => {
                    Some(effect.restored.clone())
                }
                _ => None,
            };
            Some(Edit { path: file.path.clone(), text })
        };
        self.each().filter_map(edit).collect()
    }

    /// Turns the old tree into the old code with the new checks.
    pub fn new_checks(&self) -> Vec<Edit> {
        let inline = |FileChange { path, before, after }: &FileChange| {
            let text = test_guard::with_modules_of(after, test_guard::graft(after, before));
            Edit { path: path.clone(), text: Some(text) }
        };
        let edit = |(file, effect): (&FileChange, &Effect)| {
            let text = match effect.kind {
                FileKind::Inline | FileKind::Manifest(_) if file.after.is_empty() => return None,
                FileKind::Inline => return Some(inline(file)),
                FileKind::Manifest(manifest) if !file.before.is_empty() => {
                    Some(manifest.graft(&file.after, &file.before))
                }
                _ => None,
            };
            Some(Edit { path: file.path.clone(), text })
        };
        self.each().filter_map(edit).chain(self.code.iter().map(inline)).collect()
    }

    /// Of the checks that were altered, without the code that shares their files.
    pub fn diff(&self) -> String {
        let mut all = String::new();
        for (FileChange { path, after, .. }, effect) in self.each().filter(|(_, effect)| effect.is_alteration)
        {
            let before = &effect.restored;
            all.push_str(&format!("--- a/{path}\n+++ b/{path}\n"));
            if before.len() + after.len() > MAX_COMPARED_BYTES
                || before.contains('\0')
                || after.contains('\0')
            {
                all.push_str("The file differs, and is binary or too large to show.\n");
            } else {
                all.push_str(
                    &TextDiff::from_lines(before, after).unified_diff().context_radius(2).to_string(),
                );
            }
        }
        text::abridge(&all, MAX_DIFF_BYTES)
    }
}

impl Effect {
    fn holds_tests(&self) -> bool {
        matches!(self.kind, FileKind::Tests | FileKind::Inline)
    }
}
