//! The user's cache folder.

use std::path::PathBuf;

pub fn user_cache() -> PathBuf {
    let set = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    set.or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .unwrap_or_else(|| std::env::temp_dir().join(format!("cache-{}", nix::unistd::getuid())))
}
