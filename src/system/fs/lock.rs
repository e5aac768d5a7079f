//! An exclusive lock between processes, which the system releases when its holder dies.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use super::read::{Stamp, stamp};
use super::temp::folder;
use crate::model::diagnostic::{Diagnostic, Result};

/// `flock` on a sidecar file, released on drop. The file stays.
#[derive(Debug)]
pub struct Lock {
    path: PathBuf,
    file: File,
}

impl Lock {
    pub fn try_acquire(path: &Path) -> Result<Option<Lock>> {
        Self::attempt(path).map_err(|error| Diagnostic::io("lock", path, &error))
    }

    /// Waits for the lock. A holder that keeps it for `break_after` without touching its file
    /// is taken to be frozen, and is displaced.
    pub fn acquire(path: &Path, break_after: Duration) -> Result<Lock> {
        Ok(Self::acquire_while(path, break_after, || true)?.expect("it waits for ever"))
    }

    /// The same, but gives up with `None` once the lock `is_wanted` no more.
    pub fn acquire_while(
        path: &Path,
        break_after: Duration,
        is_wanted: impl Fn() -> bool,
    ) -> Result<Option<Lock>> {
        let (mut holder, mut held_since) = (None, Instant::now());
        while is_wanted() {
            if let Some(lock) = Self::try_acquire(path)? {
                // Lets waiters tell a series of holders from a frozen one. Only an owner may.
                lock.file.set_modified(SystemTime::now()).ok();
                return Ok(Some(lock));
            }
            let now = stamp(path);
            if now != holder {
                holder = now;
                held_since = Instant::now();
            } else if held_since.elapsed() >= break_after {
                displace(path, holder).map_err(|error| Diagnostic::io("take over", path, &error))?;
            }
            let pause = held_since.elapsed() / 16;
            std::thread::sleep(pause.clamp(Duration::from_micros(100), Duration::from_millis(20)));
        }
        Ok(None)
    }

    /// False once another process has displaced us, or the file was deleted.
    pub fn is_ours(&self) -> bool {
        let ours = self.file.metadata().ok().map(|metadata| Stamp::of(&metadata).inode);
        ours.is_some() && ours == stamp(&self.path).map(|stamp| stamp.inode)
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    fn attempt(path: &Path) -> io::Result<Option<Lock>> {
        let open = || File::options().read(true).write(true).create(true).truncate(false).open(path);
        let file = match open() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                std::fs::create_dir_all(folder(path))?;
                open()?
            }
            other => other?,
        };
        match file.try_lock() {
            // The file may have been displaced between opening and locking it.
            Ok(()) => Ok(Some(Lock { path: path.into(), file }).filter(Lock::is_ours)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that is being spawned shares the descriptor.
        self.file.unlock().ok();
    }
}

/// Waiters take turns here, or the second would remove the file that the first has just locked.
fn displace(path: &Path, frozen: Option<Stamp>) -> io::Result<()> {
    match Lock::attempt(&path.with_added_extension("break"))? {
        Some(_turn) if frozen.is_some() && stamp(path) == frozen => std::fs::remove_file(path),
        _ => Ok(()),
    }
}
