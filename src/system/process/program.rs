//! Finds programs: those on the `PATH`, and ralph itself.

use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

/// The executable that `name` means for a command run in `cwd`.
pub fn which(name: &str, cwd: &Path) -> Option<PathBuf> {
    let runs = |path: &PathBuf| path.is_file() && access(path, AccessFlags::X_OK).is_ok();
    if name.contains('/') {
        return Some(cwd.join(name)).filter(runs);
    }
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| cwd.join(folder).join(name)).find(runs)
}

/// This program. On Linux the path still works after an upgrade has replaced the file.
pub fn own_program() -> PathBuf {
    let installed = std::env::current_exe().ok().filter(|path| path.exists());
    installed.unwrap_or_else(|| format!("/proc/{}/exe", std::process::id()).into())
}
