//! Finds programs: those on the `PATH`, and ralph itself.

use std::path::{Path, PathBuf};

/// The executable that `name` means for a command run in `cwd`.
pub fn which(name: &str, cwd: &Path) -> Option<PathBuf> {
    which::which_in(name, std::env::var_os("PATH"), cwd).ok()
}

/// This program. On Linux the path still works after an upgrade has replaced the file.
pub fn own_program() -> PathBuf {
    let installed = std::env::current_exe().ok().filter(|path| path.exists());
    installed.unwrap_or_else(|| format!("/proc/{}/exe", std::process::id()).into())
}
