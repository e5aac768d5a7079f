//! Merges work onto the branch, and settles the conflicts that need no judgement.

use std::path::Path;

use super::{additions, lock_files};
use crate::model::diagnostic::Result;
use crate::system::git::Repo;
use crate::system::git::merging::{self, Conflict, MarkerStyle};

const PROSE_EXTENSIONS: [&str; 6] = ["md", "markdown", "mdx", "rst", "adoc", "txt"];
const PROSE_NAMES: [&str; 8] =
    ["changelog", "changes", "history", "news", "authors", "contributors", "readme", "todo"];
/// Text files that a program reads.
const NOT_PROSE: [&str; 4] = ["requirements", "constraints", "cmakelists", "robots"];

pub struct Combined {
    pub tree: String,
    /// The files that hold markers.
    pub conflicts: Vec<String>,
    /// Those in which both sides added lines at one place, and both were kept.
    pub kept_both: Vec<String>,
}

/// Applies to the tree `onto` what `head` changed since `base`. In code, both sides are kept only if
/// the result `will_be_tested`.
pub fn combine(repo: &Repo, base: &str, head: &str, onto: &str, will_be_tested: bool) -> Result<Combined> {
    let merged = merging::merge(repo, base, head, onto, MarkerStyle::WithBase)?;
    let mut combined = Combined { tree: merged.tree, conflicts: Vec::new(), kept_both: Vec::new() };
    if merged.conflicts.is_empty() {
        return Ok(combined);
    }
    let mut files = Vec::new();
    let mut open = Vec::new();
    for conflict in merged.conflicts {
        let is_prose = is_prose(&conflict.path);
        let may_keep_both = is_prose || will_be_tested && !lock_files::is_one(&conflict.name);
        let kept = match &conflict.mode {
            Some(_) if may_keep_both => keep_both(
                &merging::file_in(repo, &combined.tree, &conflict.path)?,
                &merged.ours,
                head,
                is_prose,
            ),
            _ => None,
        };
        match kept {
            Some(text) => {
                combined.kept_both.push(conflict.name.clone());
                files.push((conflict, text));
            }
            None => open.push(conflict),
        }
    }
    if !open.is_empty() {
        combined.tree =
            with_plain_markers(repo, [base, head, onto], open, &mut files, &mut combined.conflicts)?;
    }
    combined.tree = merging::with_files(repo, &combined.tree, &files)?;
    Ok(combined)
}

/// The merged tree with the markers that agents know. Adds each `open` file to `files`, with words in
/// place of the commits' ids, and to `names`.
fn with_plain_markers(
    repo: &Repo,
    [base, head, onto]: [&str; 3],
    open: Vec<Conflict>,
    files: &mut Vec<(Conflict, Vec<u8>)>,
    names: &mut Vec<String>,
) -> Result<String> {
    let merged = merging::merge(repo, base, head, onto, MarkerStyle::Plain)?;
    for conflict in open {
        names.push(conflict.name.clone());
        if conflict.mode.is_some() {
            let text = merging::file_in(repo, &merged.tree, &conflict.path)?;
            let labelled = lines(&text).flat_map(|line| match marker(line) {
                Some((b'<', id)) if id == merged.ours.as_bytes() => b"<<<<<<< landed first\n",
                Some((b'>', id)) if id == head.as_bytes() => &b">>>>>>> this item\n"[..],
                _ => line,
            });
            files.push((conflict, labelled.copied().collect()));
        }
    }
    Ok(merged.tree)
}

fn is_prose(path: &Path) -> bool {
    let lower = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_lowercase();
    let (stem, extension) = (lower(path.file_stem()), lower(path.extension()));
    let is_for_a_program = NOT_PROSE.iter().any(|word| lower(Some(path.as_os_str())).contains(word));
    match extension.as_str() {
        "" => PROSE_NAMES.contains(&stem.as_str()),
        "txt" => !is_for_a_program,
        extension => PROSE_EXTENSIONS.contains(&extension),
    }
}

fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split_inclusive(|&byte| byte == b'\n')
}

/// The sign of a line that looks like a conflict marker, and its label.
fn marker(line: &[u8]) -> Option<(u8, &[u8])> {
    let (signs, label) = line.split_at_checked(7)?;
    let is_marker = b"<|=>".contains(&signs[0])
        && signs.iter().all(|&sign| sign == signs[0])
        && label.first().is_none_or(u8::is_ascii_whitespace);
    is_marker.then(|| (signs[0], label.trim_ascii()))
}

/// A merged file without its markers, if at each of them both sides only added lines. `ours` and
/// `theirs` are the markers' labels.
fn keep_both(text: &[u8], ours: &str, theirs: &str, is_prose: bool) -> Option<Vec<u8>> {
    let mut rest = lines(text);
    let mut kept = Vec::new();
    let mut has_met_one = false;
    while let Some(line) = rest.next() {
        if marker(line) != Some((b'<', ours.as_bytes())) {
            kept.push(line);
            continue;
        }
        has_met_one = true;
        let first = side(&mut rest, |sign, _| sign == b'|')?;
        let base = side(&mut rest, |sign, _| sign == b'=')?;
        let second = side(&mut rest, |sign, label| sign == b'>' && label == theirs.as_bytes())?;
        if !base.is_empty() {
            return None;
        }
        kept.extend(additions::together(&first, &second, is_prose)?);
    }
    has_met_one.then(|| kept.concat())
}

/// The lines up to the marker that `ends` a side. `None` if some other marker comes first.
fn side<'t>(
    rest: &mut impl Iterator<Item = &'t [u8]>,
    ends: impl Fn(u8, &[u8]) -> bool,
) -> Option<Vec<&'t [u8]>> {
    let mut lines = Vec::new();
    loop {
        let line = rest.next()?;
        match marker(line) {
            Some((sign, label)) => return ends(sign, label).then_some(lines),
            None => lines.push(line),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn merged(ours: &str, base: &str, theirs: &str, is_prose: bool) -> Option<String> {
        let text = format!("top\n<<<<<<< a\n{ours}||||||| b\n{base}=======\n{theirs}>>>>>>> c\nend");
        keep_both(text.as_bytes(), "a", "c", is_prose).map(|kept| String::from_utf8(kept).unwrap())
    }

    #[test]
    fn added_lines_are_kept_in_the_order_of_landing_and_changed_ones_are_not() {
        assert_eq!(merged("one\r\n", "", "two\r\n", false).unwrap(), "top\none\r\ntwo\r\nend");
        assert_eq!(merged("one\n", "old\n", "two\n", true), None);
        assert_eq!(merged("one\n", "=======\n", "two\n", true), None);
        assert_eq!(keep_both(b"<<<<<<< other\n", "a", "c", true), None);
    }

    #[test]
    fn prose_is_told_by_its_name() {
        assert!(["CHANGELOG", "docs/news.rst", "notes.txt"].iter().all(|name| is_prose(name.as_ref())));
        assert!(
            !["history.py", "requirements/dev.txt", "Makefile"].iter().any(|name| is_prose(name.as_ref()))
        );
    }
}
