//! Being told when files change, however they are saved.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::read::{Stamp, stamp};
use super::temp::{folder, follow};

/// Catches what notifications miss: network mounts, exhausted watch limits, new folders.
const POLL: Duration = Duration::from_millis(500);
/// One save is several events, and its first often finds the file empty.
const COALESCE: Duration = Duration::from_millis(10);

enum Wake {
    Touched,
    Stop,
}

/// Stops watching on drop.
pub struct Watch {
    wake: Sender<Wake>,
}

impl Watch {
    /// Calls `changed` on a thread of its own. The files need not exist yet.
    /// A folder stands for the files that are directly in it.
    pub fn new(files: Vec<PathBuf>, changed: impl Fn() + Send + Sync + 'static) -> Watch {
        let (wake, woken) = mpsc::channel();
        let mut watched = Watched::new(files, wake.clone());
        watched.refresh();
        std::thread::spawn(move || watched.run(&woken, changed));
        Watch { wake }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.wake.send(Wake::Stop).ok();
    }
}

/// Differs once one of the files has changed, or one that is directly in a folder among them.
fn stamps_of(files: &[PathBuf]) -> Vec<Option<Stamp>> {
    let inside = files.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    files.iter().cloned().chain(inside).map(|file| stamp(&file)).collect()
}

struct Watched {
    files: Vec<PathBuf>,
    stamps: Option<Vec<Option<Stamp>>>,
    /// Folders are watched, because a watch on a file ends when a save replaces it.
    folders: HashSet<PathBuf>,
    watcher: Option<RecommendedWatcher>,
}

impl Watched {
    fn new(files: Vec<PathBuf>, wake: Sender<Wake>) -> Self {
        let paths: Vec<PathBuf> = files.iter().flat_map(|file| [file.clone(), follow(file)]).collect();
        let names: HashSet<OsString> =
            paths.iter().filter_map(|path| Some(path.file_name()?.into())).collect();
        let whole: HashSet<PathBuf> = files.iter().filter(|path| path.is_dir()).cloned().collect();
        let folders = paths.iter().map(|path| folder(path).to_owned()).chain(whole.iter().cloned()).collect();
        let on_event = move |event: notify::Result<Event>| {
            let is_ours = |path: &PathBuf| {
                path.file_name().is_some_and(|name| names.contains(name)) || whole.contains(folder(path))
            };
            if event.is_ok_and(|event| event.paths.iter().any(is_ours)) {
                wake.send(Wake::Touched).ok();
            }
        };
        let writes_only = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher = RecommendedWatcher::new(on_event, writes_only).ok();
        Self { files, stamps: None, folders, watcher }
    }

    /// Whether any stamp moved. If so, a folder may be new too, and is watched afresh.
    fn refresh(&mut self) -> bool {
        let stamps = Some(stamps_of(&self.files));
        let moved = std::mem::replace(&mut self.stamps, stamps) != self.stamps;
        if moved && let Some(watcher) = &mut self.watcher {
            for folder in &self.folders {
                watcher.watch(folder, RecursiveMode::NonRecursive).ok();
            }
        }
        moved
    }

    fn run(mut self, woken: &Receiver<Wake>, changed: impl Fn()) {
        loop {
            match woken.recv_timeout(POLL) {
                Ok(Wake::Touched) => {
                    std::thread::sleep(COALESCE);
                    if woken.try_iter().any(|wake| matches!(wake, Wake::Stop)) {
                        return;
                    }
                    self.stamps = Some(stamps_of(&self.files));
                    changed();
                }
                Err(RecvTimeoutError::Timeout) if self.refresh() => changed(),
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Wake::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }
}
