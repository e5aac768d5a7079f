//! Whether a gate tests the tree that it runs in. One that still passes with the source broken does not.

mod damage;
mod suspects;

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use self::damage::Tracked;
pub use self::suspects::Suspect;
use super::view;
use super::worktree::home_of;
use crate::model::diagnostic::Result;
use crate::model::flow::{Loop, SandboxLevel};
use crate::model::hash;
use crate::system::fs::write_atomic;
use crate::system::git::Repo;
use crate::verify::test_guard::Matcher;

pub struct Probe {
    /// The commit under test, with its source broken.
    pub commit: String,
    /// What would explain a gate that does not notice.
    pub suspect: Option<Suspect>,
    /// An empty file, which says that this gate has noticed before.
    mark: PathBuf,
}

impl Probe {
    /// `None` if running the gate again would tell nothing new. This blocks.
    pub fn prepare(repo: &Repo, tip: &str, spec: &Loop, is_green: bool) -> Result<Option<Self>> {
        let Some(gate) = &spec.gate else { return Ok(None) };
        let tracked = Tracked::list(repo, tip, &Matcher::new(&spec.tests)?)?;
        let has_view = view::is_on() && spec.worktree.sandbox.level != SandboxLevel::Off;
        let suspect = suspects::find(repo, &gate.run, &tracked, has_view);
        let mark = mark(repo, &format!("{}\n{:?}\n{has_view}", gate.run, spec.worktree.setup));
        // A red gate may be red for good reason, with or without the source.
        let can_tell = is_green && tracked.has_tests && !tracked.sources.is_empty();
        if suspect.is_none() && (!can_tell || mark.exists()) {
            return Ok(None);
        }
        Ok(Some(Self { commit: tracked.broken(repo, tip)?, suspect, mark }))
    }

    /// Spares later runs the probe, until the gate or its surroundings change.
    pub fn note_noticed(&self) -> Result<()> {
        write_atomic(&self.mark, b"")
    }
}

fn mark(repo: &Repo, gate: &str) -> PathBuf {
    let mut seen = [gate.as_bytes(), repo.prefix().as_os_str().as_bytes()].concat();
    for name in ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "NODE_PATH"] {
        seen.extend(std::env::var_os(name).unwrap_or_default().as_bytes());
    }
    home_of(repo).join(format!("{:016x}.probed", hash::digest(&seen)))
}

/// Whether a gate said the same twice, apart from times, counts and addresses.
pub fn says_the_same(first: &str, second: &str) -> bool {
    let words = |text| str::split_whitespace(text).filter(|word| !word.contains(char::is_numeric));
    words(first).eq(words(second))
}

#[cfg(test)]
mod tests {
    use super::says_the_same;

    #[test]
    fn only_numbers_may_differ_between_two_runs_that_saw_the_same() {
        assert!(says_the_same("<Cart at 0x7fa1>\n1 failed in 0.02s", "<Cart at 0x7e2b>\n1 failed in 0.11s"));
        assert!(!says_the_same("1 failed in 0.02s", "SyntaxError\n1 error in 0.02s"));
    }
}
