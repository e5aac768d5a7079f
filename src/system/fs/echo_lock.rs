//! The lock that ralphflow's prompts take with `echo NAME TIME > .tracker-lock`.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::read::{self, Stamp};
use crate::model::diagnostic::{Diagnostic, Result};

/// Marks a lock whose holder also has `flock` on it, so that its death shows at once.
const SIGNATURE: &str = "held by ralph\n";
/// A holder writes its name straight after creating the file.
const EMPTY_FOR: Duration = Duration::from_secs(2);

/// Removed on drop.
#[derive(Debug)]
pub struct EchoLock {
    path: PathBuf,
    content: String,
    _flock: File,
}

impl EchoLock {
    /// Waits until the lock is free, or older than `stale`.
    pub fn acquire(path: &Path, name: &str, stale: Duration) -> Result<EchoLock> {
        Self::wait(path, name, stale).map_err(|error| Diagnostic::io("lock", path, &error))
    }

    fn wait(path: &Path, name: &str, stale: Duration) -> io::Result<EchoLock> {
        let (mut holder, mut held_since) = (None, Instant::now());
        loop {
            match File::create_new(path) {
                Ok(file) => return Self::sign(path, file, name),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                Err(error) => return Err(error),
            }
            let Some(file) = read::open(path)? else {
                if path.is_symlink() {
                    return Err(io::Error::other("it is a link that leads nowhere"));
                }
                continue;
            };
            let metadata = file.metadata()?;
            if holder.replace(Stamp::of(&metadata)) != holder {
                held_since = Instant::now();
            }
            // Our own clock bounds the wait where the file's time lies in the future.
            let age = metadata.modified()?.elapsed().unwrap_or_default().max(held_since.elapsed());
            let content = read::contents(&file)?;
            let dead = content.ends_with(SIGNATURE.as_bytes()) && file.try_lock().is_ok();
            let abandoned = dead || age >= stale || (content.is_empty() && age >= EMPTY_FOR);
            if abandoned && read::stamp(path) == holder {
                match std::fs::remove_file(path) {
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => continue,
                }
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn sign(path: &Path, mut file: File, name: &str) -> io::Result<EchoLock> {
        let content = format!("{name} {}\n{SIGNATURE}", chrono::Utc::now().format("%Y-%m-%dT%H:%M:%SZ"));
        if let Err(error) = file.lock().and_then(|()| file.write_all(content.as_bytes())) {
            std::fs::remove_file(path).ok();
            return Err(error);
        }
        Ok(EchoLock { path: path.into(), content, _flock: file })
    }
}

impl Drop for EchoLock {
    fn drop(&mut self) {
        // An agent that wrote its own name over ours now believes that it holds the lock.
        if std::fs::read(&self.path).is_ok_and(|content| content == self.content.as_bytes()) {
            std::fs::remove_file(&self.path).ok();
        }
    }
}
