//! Where a project's workspaces are.

use std::path::PathBuf;

use crate::system::fs::user_cache;
use crate::system::git::{Repo, safe_name};

/// The folder for all of a checkout's workspaces, whichever flow uses them.
pub fn home_of(repo: &Repo) -> PathBuf {
    in_cache(repo, "ralph/workspaces")
}

/// Where the first release kept its linked worktrees, in a folder for each flow.
pub fn linked_home_of(repo: &Repo) -> PathBuf {
    in_cache(repo, "ralph/worktrees")
}

fn in_cache(repo: &Repo, folder: &str) -> PathBuf {
    // Unit tests share one environment, so theirs go beside the scratch repository.
    let cache = if cfg!(test) { repo.top().with_file_name("cache") } else { user_cache() };
    // Reversed, the path begins with the project's name.
    let parts: Vec<_> = repo.top().iter().rev().map(|part| part.to_string_lossy()).collect();
    cache.join(folder).join(safe_name(&parts.join("/")))
}
