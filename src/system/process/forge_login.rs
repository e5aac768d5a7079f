//! Keeps the user's login to their forge from the commands of a run that strangers can write to.

use std::sync::atomic::{AtomicBool, Ordering};

const TOKENS: [&str; 5] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN"];
const GH_FOLDER: &str = "GH_CONFIG_DIR";
/// Holds no login, and none can be written to it.
const NO_FOLDER: &str = "/dev/null/gh";

static IS_WITHHELD: AtomicBool = AtomicBool::new(false);

/// From now on, only a command that is given [`forge_login`] has it.
pub fn withhold_forge_login() {
    IS_WITHHELD.store(true, Ordering::SeqCst);
}

/// The variables that `gh`, and git's credential helpers, need.
pub fn forge_login() -> Vec<(String, String)> {
    let tokens = TOKENS.iter().filter_map(|&name| Some((name.into(), std::env::var(name).ok()?)));
    // To gh, an empty value is none.
    tokens.chain([(GH_FOLDER.into(), std::env::var(GH_FOLDER).unwrap_or_default())]).collect()
}

/// Takes the login out of what a command inherits. Its own `env` comes later, and so may put it back.
pub(super) fn apply(withheld: &mut Vec<String>, env: &mut Vec<(String, String)>) {
    if IS_WITHHELD.load(Ordering::SeqCst) {
        withheld.extend(TOKENS.map(String::from));
        env.insert(0, (GH_FOLDER.into(), NO_FOLDER.into()));
    }
}
