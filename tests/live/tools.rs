//! Where `.ci/install` has put the tools. A test that lacks one fails; none is ever skipped.

use std::env::var_os;
use std::path::PathBuf;

pub fn dir() -> PathBuf {
    let cache =
        var_os("XDG_CACHE_HOME").map_or_else(|| std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
    var_os("RALPH_TEST_TOOLS").map_or_else(|| cache.join("ralph-test-tools"), PathBuf::from)
}

pub fn node() -> PathBuf {
    installed("node/bin/node")
}

pub fn npm_bin(name: &str) -> PathBuf {
    installed(&format!("npm/node_modules/.bin/{name}"))
}

/// A path under [`dir`].
pub fn installed(path: &str) -> PathBuf {
    let path = dir().join(path);
    assert!(path.exists(), "{} is missing: run .ci/install", path.display());
    path
}

/// A program from a system package.
pub fn system(name: &str) -> PathBuf {
    let in_sbin = Some(PathBuf::from("/usr/sbin").join(name)).filter(|path| path.exists());
    crate::support::on_path(name).or(in_sbin).unwrap_or_else(|| panic!("{name} is missing: run .ci/install"))
}
