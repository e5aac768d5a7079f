//! Paths that come from an agent or a request, kept inside one folder.

use std::path::{Path, PathBuf};

use crate::model::diagnostic::{Diagnostic, Result};

/// `relative` under `root`. It need not exist yet.
pub fn confine(root: &Path, relative: &str) -> Result<PathBuf> {
    let refuse = |why: &str| {
        Diagnostic::error(format!("the path {relative:?} is refused: {why}"))
            .help("give a relative path that stays inside the folder")
    };
    if let Some(why) = fault(relative) {
        return Err(refuse(why));
    }
    let real_root = root.canonicalize().map_err(|error| Diagnostic::io("open", root, &error))?;
    let path = root.join(Path::new(relative).components().collect::<PathBuf>());
    let existing = path.ancestors().find(|part| part.symlink_metadata().is_ok()).unwrap_or(root);
    let real = existing.canonicalize().map_err(|_| refuse("it goes through a link that leads nowhere"))?;
    match real.strip_prefix(&real_root) {
        Err(_) => Err(refuse("it goes through a link that leads out of the folder")),
        Ok(inside) if inside.iter().any(|part| is_git(&part.to_string_lossy())) => {
            Err(refuse("it goes through a link into .git"))
        }
        Ok(_) => Ok(path),
    }
}

/// Windows spellings are refused too: the path may be checked out there later.
fn fault(relative: &str) -> Option<&'static str> {
    let parts = || relative.split(['/', '\\']);
    if relative.contains(char::is_control) {
        Some("it holds a control character")
    } else if relative.starts_with(['/', '\\']) || matches!(relative.as_bytes(), [b'A'..=b'z', b':', ..]) {
        Some("it is absolute")
    } else if parts().all(|part| part.is_empty() || part == ".") {
        Some("it names no file")
    } else if parts().any(|part| part == "..") {
        Some("it holds `..`")
    } else {
        parts().any(is_git).then_some("it is inside .git")
    }
}

/// Some file systems ignore letter case, invisible characters, and trailing dots and spaces.
fn is_git(name: &str) -> bool {
    let invisible = |c| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    name.replace(invisible, "").trim_end_matches(['.', ' ']).eq_ignore_ascii_case(".git")
}
