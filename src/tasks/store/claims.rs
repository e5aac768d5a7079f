//! Who holds each item, and how far its work has come.
//!
//! A claim is a file that is only ever appended to. To take it, a process appends the next epoch
//! and reads the file back: the first line with that epoch wins. Lines with any other epoch or
//! run are ignored, so a holder that wakes up late is refused, and no lock exists for a frozen
//! process to sit on. The file's modification time is the heartbeat.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::{record, runs};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::item::{Holder, Key};
use crate::model::job::Progress;
use crate::system::process;
use crate::tasks::board::Board;
use crate::tasks::project::Project;

pub struct Claims {
    folder: PathBuf,
    run: String,
    me: Holder,
    stale: HashMap<String, Duration>,
}

#[derive(Clone)]
pub struct Claim {
    pub key: Key,
    path: PathBuf,
    run: String,
    epoch: u64,
}

pub struct Taken {
    pub claim: Claim,
    pub progress: Progress,
    /// Some run has held the item before.
    pub used: bool,
    /// This run recorded the item as finished.
    pub finished_here: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    epoch: u64,
    run: String,
    #[serde(flatten)]
    act: Act,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "act", rename_all = "snake_case")]
enum Act {
    Take {
        item: Key,
        holder: Holder,
        agent: String,
        /// Empty where it is not known.
        #[serde(default)]
        title: String,
    },
    Save {
        progress: Progress,
    },
    /// `finished`: the tracker shows the item closed, as `progress.phase` says.
    Release {
        progress: Progress,
        finished: bool,
    },
}

#[derive(Default)]
struct ClaimState {
    epoch: u64,
    run: String,
    taken: Option<(Key, Holder, String)>,
    title: String,
    held: bool,
    finished: bool,
    progress: Progress,
}

impl ClaimState {
    fn read(path: &Path) -> Result<Self> {
        let mut state = Self::default();
        for Line { epoch, run, act } in record::lines(path, &record::read(path)?)? {
            let by_holder = state.held && epoch == state.epoch && run == state.run;
            match act {
                Act::Take { item, holder, agent, title } if epoch == state.epoch + 1 => {
                    if std::mem::take(&mut state.finished) {
                        state.progress = Progress::default();
                    }
                    state.progress.follow_title(&state.title, &title);
                    if !title.is_empty() {
                        state.title = title;
                    }
                    state.epoch = epoch;
                    state.run = run;
                    state.held = true;
                    state.taken = Some((item, holder, agent));
                }
                Act::Save { progress } if by_holder => state.progress = progress,
                Act::Release { progress, finished } if by_holder => {
                    state.progress = progress;
                    state.finished = finished;
                    state.held = false;
                }
                _ => {}
            }
        }
        Ok(state)
    }

    fn holder_is_alive(&self) -> Option<bool> {
        self.taken.as_ref().map_or(Some(false), |(_, holder, _)| process::is_alive(holder))
    }

    /// Held by a process that is neither dead nor silent for `stale`.
    fn is_live(&self, path: &Path, stale: Duration) -> bool {
        let silence = || std::fs::metadata(path).and_then(|file| file.modified()).ok()?.elapsed().ok();
        self.held && self.holder_is_alive() != Some(false) && silence().is_none_or(|silence| silence < stale)
    }
}

impl Claims {
    pub fn new(project: &Project, run: &str) -> Self {
        let stale = project.flow.loops.iter().map(|spec| (spec.key.clone(), spec.stale)).collect();
        Self { folder: project.state.join("claims"), run: run.into(), me: process::me(), stale }
    }

    fn read(&self, key: &Key) -> Result<(PathBuf, ClaimState, bool)> {
        let path = self.folder.join(record::file_name(&key.to_string()) + ".lock");
        let state = ClaimState::read(&path)?;
        let live = state.is_live(&path, self.stale.get(&key.loop_key).copied().unwrap_or_default());
        Ok((path, state, live))
    }

    /// The live agent that holds the item.
    pub fn holder(&self, key: &Key) -> Option<String> {
        let (_, state, live) = self.read(key).ok()?;
        if live { state.taken.map(|(_, _, agent)| agent) } else { None }
    }

    /// How far the item's work has come, whoever holds it.
    pub fn progress(&self, key: &Key) -> Progress {
        self.read(key)
            .ok()
            .filter(|(_, state, _)| !state.finished)
            .map(|(_, state, _)| state.progress)
            .unwrap_or_default()
    }

    /// Whether half-done work on the item may lie in the checkout. Of a claim that cannot be read
    /// this is assumed, and taking it tells why.
    pub fn was_launched(&self, key: &Key) -> bool {
        self.read(key).map_or(true, |(_, state, _)| !state.finished && state.progress.launched)
    }

    /// `None` while another run holds the item, or has finished it and is there to see that it stays so.
    pub fn take(&self, key: &Key, title: &str, agent: &str) -> Result<Option<Taken>> {
        let (path, state, live) = self.read(key)?;
        let ours = state.run == self.run;
        if !ours && (live || state.finished && state.holder_is_alive() == Some(true)) {
            return Ok(None);
        }
        let finished =
            if ours && state.finished && state.title == title { Some(state.progress.clone()) } else { None };
        Ok(self.contest(key, title, agent, path, &state)?.map(|(claim, progress)| Taken {
            claim,
            used: state.epoch > 0,
            finished_here: finished.is_some(),
            progress: finished.unwrap_or(progress),
        }))
    }

    /// Takes an item on a person's word, even one that a live run has finished.
    pub fn take_for_person(&self, key: &Key) -> Result<Option<(Claim, Progress)>> {
        let (path, state, live) = self.read(key)?;
        if live { Ok(None) } else { self.contest(key, "", "", path, &state) }
    }

    fn contest(
        &self,
        key: &Key,
        title: &str,
        agent: &str,
        path: PathBuf,
        seen: &ClaimState,
    ) -> Result<Option<(Claim, Progress)>> {
        let claim = Claim { key: key.clone(), path, run: self.run.clone(), epoch: seen.epoch + 1 };
        let (item, holder) = (key.clone(), self.me.clone());
        claim.append(Act::Take { item, holder, agent: agent.into(), title: title.into() })?;
        let state = ClaimState::read(&claim.path)?;
        Ok(claim.holds(&state).then_some((claim, state.progress)))
    }

    /// Removes the claims that hold nothing worth keeping. Only a run that is alone may do this,
    /// since others rely on a used claim to tell them that their view is old.
    pub fn sweep(&self, board: &Board) {
        for path in std::fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|entry| entry.path())
        {
            let Ok(state) = ClaimState::read(&path) else { continue };
            let open = |key: &Key| {
                key.is_whole_loop() || board.entry(key).is_some_and(|entry| !entry.state().is_closed())
            };
            let has_work = !state.finished && state.progress != Progress::default();
            let wanted = has_work && state.taken.as_ref().is_some_and(|(key, ..)| open(key));
            if !wanted && !state.is_live(&path, Duration::MAX) {
                let _ = std::fs::remove_file(path);
            }
        }
    }
}

/// The latest checkpoint of each item in the project whose work has yet to land.
pub fn unlanded(root: &Path) -> Result<Vec<String>> {
    let mut heads = Vec::new();
    for state in runs::state_folders(root) {
        for claim in std::fs::read_dir(state.join("claims")).into_iter().flatten().flatten() {
            let state = ClaimState::read(&claim.path())?;
            if !state.finished {
                heads.extend(state.progress.head);
            }
        }
    }
    Ok(heads)
}

impl Claim {
    fn holds(&self, state: &ClaimState) -> bool {
        state.held && state.epoch == self.epoch && state.run == self.run
    }

    fn append(&self, act: Act) -> Result<std::fs::File> {
        record::append(&self.path, &Line { epoch: self.epoch, run: self.run.clone(), act })
    }

    /// A claim whose file was deleted, with the state folder, has not been taken by anyone else.
    pub fn is_ours(&self) -> bool {
        ClaimState::read(&self.path).is_ok_and(|state| state.epoch == 0 || self.holds(&state))
    }

    /// Shows that the holder is alive. False if the claim has been taken over.
    pub fn beat(&self) -> bool {
        let ours = self.is_ours();
        if ours {
            let file = std::fs::File::options().append(true).open(&self.path);
            let _ = file.and_then(|file| file.set_modified(SystemTime::now()));
        }
        ours
    }

    pub fn save(&self, progress: Progress) -> Result<()> {
        self.append(Act::Save { progress }).map(drop)
    }

    /// Saves so that even a power cut keeps it. False if the claim has been taken over.
    pub fn commit(&self, progress: Progress) -> Result<bool> {
        let file = self.append(Act::Save { progress })?;
        file.sync_data().map_err(|error| Diagnostic::io("write", &self.path, &error))?;
        Ok(self.is_ours())
    }

    pub fn release(self, progress: Progress, finished: bool) -> Result<()> {
        self.append(Act::Release { progress, finished }).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(folder: &Path, run: &str, stale: Duration) -> Claims {
        Claims {
            folder: folder.into(),
            run: run.into(),
            me: process::me(),
            stale: [("loop".into(), stale)].into(),
        }
    }

    #[test]
    fn of_eight_claimers_at_once_exactly_one_wins() {
        let folder = tempfile::tempdir().unwrap();
        for round in 0..100 {
            let (key, start) = (Key::new("loop", &format!("A-{round}")), std::sync::Barrier::new(8));
            let winners = std::thread::scope(|scope| {
                let claimer = |number: usize| {
                    let (claims, key, start) =
                        (claims(folder.path(), &number.to_string(), Duration::MAX), &key, &start);
                    scope.spawn(move || {
                        start.wait();
                        claims.take(key, "Title", "agent").unwrap().is_some()
                    })
                };
                let claimers: Vec<_> = (0..8).map(claimer).collect();
                claimers.into_iter().filter_map(|claimer| claimer.join().unwrap().then_some(())).count()
            });
            assert_eq!(winners, 1);
        }
    }

    #[test]
    fn a_silent_holder_is_replaced_and_its_late_writes_are_ignored() {
        let (folder, key) = (tempfile::tempdir().unwrap(), Key::new("loop", "A"));
        let first = claims(folder.path(), "first", Duration::MAX)
            .take(&key, "Title", "agent-1")
            .unwrap()
            .unwrap()
            .claim;
        first.save(Progress { stage: 1, ..Progress::default() }).unwrap();
        assert!(
            claims(folder.path(), "second", Duration::MAX).take(&key, "Title", "agent-2").unwrap().is_none()
        );

        let second =
            claims(folder.path(), "second", Duration::ZERO).take(&key, "Title", "agent-2").unwrap().unwrap();
        assert_eq!(second.progress.stage, 1);
        assert!(!first.commit(Progress { stage: 2, ..Progress::default() }).unwrap());
        first.release(Progress::default(), true).unwrap();
        assert!(second.claim.beat());
        assert_eq!(claims(folder.path(), "third", Duration::MAX).progress(&key).stage, 1);
    }

    #[test]
    fn a_dead_holder_is_replaced_at_once_and_a_torn_line_is_passed_over() {
        let (folder, key) = (tempfile::tempdir().unwrap(), Key::new("loop", "A"));
        let mut dead = claims(folder.path(), "dead", Duration::MAX);
        dead.me.started += 1;
        let path = dead.take(&key, "Title", "agent-1").unwrap().unwrap().claim.path;
        std::fs::write(&path, [std::fs::read(&path).unwrap(), b"{\"version\":1,\"ep".to_vec()].concat())
            .unwrap();
        assert!(
            claims(folder.path(), "next", Duration::MAX)
                .take(&key, "Title", "agent-1")
                .unwrap()
                .unwrap()
                .used
        );
    }
}
