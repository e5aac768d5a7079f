//! Mending a checkout that a landing left half written, as when the disk fills.
//!
//! A note of each landing is written before it starts, and renamed if it breaks off: a full disk
//! has no room for a new file. The note stays until the checkout is whole again.

use std::collections::HashSet;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Difference, Git, differences, path_from, records};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::remove;

/// Its methods are for the holder of the landing lock.
pub struct LandingNote {
    latest: PathBuf,
    torn: PathBuf,
}

impl LandingNote {
    pub fn beside(lock: &Path) -> Self {
        Self { latest: lock.with_extension("latest"), torn: lock.with_extension("torn") }
    }

    pub fn begin(&self, checkout: &Path, from: &str, to: &str) -> Result<()> {
        let note = [checkout.as_os_str().as_bytes(), from.as_bytes(), to.as_bytes()].join(&0);
        fs::write(&self.latest, note).map_err(|error| Diagnostic::io("write", &self.latest, &error))
    }

    pub fn broke_off(&self) -> Result<()> {
        fs::rename(&self.latest, &self.torn).map_err(|error| Diagnostic::io("write", &self.torn, &error))
    }

    pub fn is_torn(&self) -> bool {
        self.torn.exists()
    }

    /// Puts back what a landing that broke off had written, if there was one.
    pub fn mend(&self) -> Result<()> {
        let Ok(note) = fs::read(&self.torn) else { return Ok(()) };
        if let [checkout, from, to] = records(&note).collect::<Vec<_>>()[..] {
            let checkout = &path_from(checkout);
            let [from, to] = [from, to].map(String::from_utf8_lossy);
            // The checkout may be gone since, or the commit that never landed collected.
            if checkout.is_dir() && Git::at(checkout).args(["cat-file", "-e", &to]).output()?.succeeded() {
                put_back(checkout, &half_written(checkout, &from, &to, written_at(&self.torn))?)?;
            }
        }
        remove(&self.torn)
    }
}

fn written_at(path: &Path) -> Option<SystemTime> {
    path.symlink_metadata().and_then(|file| file.modified()).ok()
}

/// The files that hold nothing but the landing's work. What the user wrote before it `began`, or has
/// edited or committed since, is theirs.
fn half_written(checkout: &Path, from: &str, to: &str, began: Option<SystemTime>) -> Result<Vec<Difference>> {
    let committed = differing(checkout, &[from, "HEAD"])?;
    let modified = differing(checkout, &["HEAD"])?;
    let landing =
        Git::at(checkout).args(["diff-tree", "-r", "-z", "--raw", "--no-renames", from, to, "--"]).bytes()?;
    let mut found = Vec::new();
    for file in differences(&landing) {
        let is_submodule = file.old.is_repository() || file.new.is_repository();
        let is_as_before = !file.old.is_absent() && !modified.contains(&file.path);
        let is_older = written_at(&checkout.join(&file.path)).is_some_and(|time| Some(time) < began);
        if is_submodule || is_as_before || is_older || committed.contains(&file.path) {
            continue;
        }
        if is_start_of_either(checkout, &file)? {
            found.push(file);
        }
    }
    Ok(found)
}

/// The paths that `git diff` lists, given these arguments.
fn differing(checkout: &Path, arguments: &[&str]) -> Result<HashSet<PathBuf>> {
    let git = Git::at(checkout).args(["diff", "--name-only", "-z", "--no-renames"]);
    Ok(records(&git.args(arguments).arg("--").bytes()?).map(path_from).collect())
}

/// Git removes a file and then writes it from its start, so a missing file counts too. The old
/// version may be cut short as well, by an earlier try at putting it back.
fn is_start_of_either(checkout: &Path, file: &Difference) -> Result<bool> {
    let path = checkout.join(&file.path);
    let link = path.read_link().map(|target| target.as_os_str().as_bytes().to_vec());
    let written = match link.or_else(|_| fs::read(&path)) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
        // The landing swaps a file and a folder. What stands in the way has an entry of its own.
        Err(error) if matches!(error.kind(), ErrorKind::IsADirectory | ErrorKind::NotADirectory) => {
            return Ok(!file.old.is_absent());
        }
        Err(error) => return Err(Diagnostic::io("read", &path, &error)),
    };
    for version in [&file.new, &file.old].into_iter().filter(|version| !version.is_absent()) {
        let git = Git::at(checkout).args(["cat-file", "--filters", "--path"]).arg(&file.path);
        if git.arg(&version.id).bytes()?.starts_with(&written) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn put_back(checkout: &Path, files: &[Difference]) -> Result<()> {
    // First, as it frees the room that the rest needs.
    for file in files {
        let path = checkout.join(&file.path);
        let _ = fs::remove_file(&path);
        for folder in path.ancestors().take_while(|folder| *folder != checkout) {
            // Only an empty one goes.
            let _ = fs::remove_dir(folder);
        }
    }
    let staged = differing(checkout, &["--cached"])?;
    let mut entries = Vec::new();
    let mut paths = Vec::new();
    for Difference { path, old, .. } in files {
        let record = [path.as_os_str().as_bytes(), b"\0"].concat();
        if staged.contains(path) {
            entries.extend([format!("{} {}\t", old.mode, old.id).as_bytes(), &record].concat());
        }
        if !old.is_absent() {
            paths.extend(record);
        }
    }
    // The index is ahead if all the files were written, and the branch then could not move.
    if !entries.is_empty() {
        Git::at(checkout).args(["update-index", "-z", "--index-info"]).input(entries).run()?;
    }
    Git::at(checkout).args(["checkout-index", "-z", "--stdin"]).input(paths).run()
}
