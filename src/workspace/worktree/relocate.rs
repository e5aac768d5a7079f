//! Making a copied dependency folder point at the workspace where the original points at the checkout.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::symlink;
use std::path::{Component, Path, PathBuf};
use std::{fs, io};

/// Launchers and install records are small. Anything larger is a program.
const MAX_TEXT_BYTES: u64 = 1 << 20;

/// Python's. An uninstall deletes what `RECORD` lists, and Poetry lists absolute paths.
const INSTALL_RECORDS: [&str; 2] = ["direct_url.json", "RECORD"];

/// Folders of the user's, each with the workspace's stand-in for it.
#[derive(Clone, Default)]
pub struct Moves(Vec<(PathBuf, PathBuf)>);

impl Moves {
    pub fn add(&mut self, from: &Path, to: &Path) {
        self.0.push((from.into(), to.into()));
        self.0.extend(from.canonicalize().ok().filter(|real| real != from).map(|real| (real, to.into())));
        // A folder comes before those that hold it.
        self.0.sort_by_key(|(from, _)| std::cmp::Reverse(from.as_os_str().len()));
    }

    /// `None` if `path` is in none of the folders.
    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        let moved = |(from, to): &(PathBuf, PathBuf)| {
            Some(to.components().chain(path.strip_prefix(from).ok()?.components()).collect())
        };
        self.0.iter().find_map(moved)
    }

    /// `text` with every mention of the folders replaced; `None` if it has none.
    pub fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        self.text_where(text, |_| true)
    }

    /// As [`Self::text`], but only where `is_wanted` accepts the path that the mention would become.
    pub fn text_where(&self, text: &[u8], is_wanted: impl Fn(&Path) -> bool) -> Option<Vec<u8>> {
        let is_in_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte) || !byte.is_ascii();
        let (mut moved, mut done) = (Vec::new(), 0);
        for start in memchr::memchr_iter(b'/', text) {
            if start < done || start > 0 && is_in_name(&text[start - 1]) {
                continue;
            }
            for (from, to) in &self.0 {
                let Some(rest) = text[start..].strip_prefix(from.as_os_str().as_bytes()) else { continue };
                if rest.first().is_some_and(is_in_name) {
                    continue;
                }
                let inner = rest.iter().take_while(|byte| is_in_name(byte) || **byte == b'/').count();
                let end = text.len() - rest.len() + inner;
                let mention = Path::new(OsStr::from_bytes(&text[start..end]));
                let whole = if mention.components().any(|part| part == Component::ParentDir) {
                    // It may lead out of this folder, and into another.
                    self.path(&normalized(mention)).map(|path| path.into_os_string().into_vec())
                } else {
                    Some([to.as_os_str().as_bytes(), &rest[..inner]].concat())
                };
                if let Some(whole) = whole.filter(|whole| is_wanted(Path::new(OsStr::from_bytes(whole)))) {
                    moved.extend([&text[done..start], &whole].concat());
                    done = end;
                }
                break;
            }
        }
        if done > 0 { Some([&moved, &text[done..]].concat()) } else { None }
    }
}

/// Corrects `copy`, which was made from `source`. Each file is replaced, never written through.
pub fn relocate(source: &Path, copy: &Path, moves: &Moves) -> io::Result<()> {
    let source = source.canonicalize()?;
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        let holds_launchers = ["bin", ".bin", "site-packages"].iter().any(|name| folder.ends_with(name));
        for entry in fs::read_dir(copy.join(&folder))? {
            let entry = entry?;
            let (kind, name) = (entry.file_type()?, entry.file_name());
            // pyvenv.cfg and these links name the interpreter, which stays where it is.
            let names_python =
                name == "pyvenv.cfg" || kind.is_symlink() && name.as_bytes().starts_with(b"python");
            if kind.is_dir() {
                folders.push(folder.join(name));
            } else if names_python {
                continue;
            } else if kind.is_symlink() {
                relink(&entry.path(), &source.join(&folder), moves)?;
            } else if holds_launchers
                || folder.as_os_str().is_empty()
                || INSTALL_RECORDS.iter().any(|it| name == *it)
            {
                rewrite(&entry.path(), moves)?;
            }
        }
    }
    Ok(())
}

/// `home` is the folder in which the original of the link lies.
fn relink(link: &Path, home: &Path, moves: &Moves) -> io::Result<()> {
    let target = fs::read_link(link)?;
    let meant = normalized(&home.join(&target));
    let wanted = moves.path(&meant).unwrap_or(meant);
    let home_now = moves.path(home).unwrap_or_default();
    if normalized(&home_now.join(target)) == wanted {
        return Ok(());
    }
    fs::remove_file(link)?;
    symlink(wanted, link)
}

fn rewrite(file: &Path, moves: &Moves) -> io::Result<()> {
    let found = file.metadata()?;
    if found.len() > MAX_TEXT_BYTES {
        return Ok(());
    }
    let text = fs::read(file)?;
    let Some(moved) = moves.text(&text) else { return Ok(()) };
    if text.contains(&0) {
        return Ok(());
    }
    fs::remove_file(file)?;
    fs::write(file, with_usable_first_line(moved))?;
    fs::set_permissions(file, found.permissions())
}

/// `#!` cannot name a Python whose path has a space. This is pip's way round that.
fn with_usable_first_line(script: Vec<u8>) -> Vec<u8> {
    let end = memchr::memchr(b'\n', &script).unwrap_or(script.len());
    let first = String::from_utf8_lossy(&script[..end]);
    let is_python = first.rsplit_once("/bin/python").is_some_and(|(folder, _)| folder.contains(' '));
    match first.strip_prefix("#!/") {
        Some(program) if is_python && !program.starts_with("usr/bin/env") => {
            let launcher = format!("#!/bin/sh\n'''exec' \"/{program}\" \"$0\" \"$@\"\n' '''");
            [launcher.as_bytes(), &script[end..]].concat()
        }
        _ => script,
    }
}

/// Without `.` and `..`, by its spelling alone.
fn normalized(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_moved_and_the_innermost_folder_wins() {
        let mut moves = Moves::default();
        moves.add(Path::new("/code/app"), Path::new("/code/app/cache/ws"));
        moves.add(Path::new("/code/app/env"), Path::new("/ws.venv"));
        let moved = |text: &str| moves.text(text.as_bytes()).map(|text| String::from_utf8(text).unwrap());
        assert_eq!(moved("/code/app/src\n/code/app").unwrap(), "/code/app/cache/ws/src\n/code/app/cache/ws");
        assert_eq!(moved("#!/code/app/env/bin/python").unwrap(), "#!/ws.venv/bin/python");
        assert_eq!(moved("\"file:///code/app\"").unwrap(), "\"file:///code/app/cache/ws\"");
        assert_eq!(moved("#!/code/app/src/../env/bin/python").unwrap(), "#!/ws.venv/bin/python");
        assert_eq!(moved("/code/app/../library"), None);
        assert_eq!(moved("/code/app-2 /code/apple /old/code/app /code/app.git"), None);
    }

    #[test]
    fn a_launcher_still_starts_from_a_path_with_a_space() {
        let launcher = |text: &str| String::from_utf8(with_usable_first_line(text.into())).unwrap();
        assert_eq!(launcher("#!/a/bin/python3 -E\nrun()"), "#!/a/bin/python3 -E\nrun()");
        assert!(
            launcher("#!/a b/bin/python3\nrun()").starts_with("#!/bin/sh\n'''exec' \"/a b/bin/python3\"")
        );
    }
}
