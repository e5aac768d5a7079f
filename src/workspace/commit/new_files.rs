//! Finds the new files of an item's work that should not land.

use globset::{Glob, GlobSetBuilder};

use crate::model::commit::new_files::{MAX_BYTES_READ, is_named_in, objection};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::git::{Difference, Repo};

/// So many files are read at once.
const CHUNK: usize = 500;

/// A sentence for each file that `head` adds to `base`, unless `asked` names it or a glob of `allow` matches it.
pub fn unwanted_files(
    repo: &Repo,
    base: &str,
    head: &str,
    asked: &str,
    allow: &[String],
) -> Result<Vec<String>> {
    let mut globs = GlobSetBuilder::new();
    for glob in allow.iter().flat_map(|glob| Glob::new(glob)) {
        globs.add(glob);
    }
    let allowed = globs.build().map_err(|error| Diagnostic::caused("cannot use commit.allow", error))?;
    let changed = repo.changed_files(base, head)?;
    let moved: std::collections::HashSet<&str> =
        changed.iter().filter(|file| file.new.is_absent()).map(|file| file.old.id.as_str()).collect();
    let is_unasked = |file: &&Difference| {
        let path = repo.relative(&file.path);
        let is_new =
            file.old.is_absent() && !file.new.is_repository() && !moved.contains(file.new.id.as_str());
        is_new && !allowed.is_match(&path) && !is_named_in(&path, asked)
    };
    let new: Vec<&Difference> = changed.iter().filter(is_unasked).collect();

    let mut found = Vec::new();
    for files in new.chunks(CHUNK) {
        let sizes = repo.sizes(&files.iter().map(|file| &file.new).collect::<Vec<_>>())?;
        let small = files.iter().zip(&sizes).filter(|(_, size)| **size <= MAX_BYTES_READ);
        let mut texts = repo.texts(&small.map(|(file, _)| &file.new).collect::<Vec<_>>())?.into_iter();
        for (file, size) in files.iter().zip(sizes) {
            let text = if size <= MAX_BYTES_READ { texts.next() } else { None };
            let path = repo.relative(&file.path);
            found
                .extend(objection(&path, size, &text.unwrap_or_default()).map(|why| format!("{path} {why}")));
        }
    }
    Ok(found)
}
