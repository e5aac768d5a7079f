//! The system calls that differ between platforms and file systems.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

/// Swaps two files in one step. False where the file system cannot.
pub fn exchange(a: &Path, b: &Path) -> io::Result<bool> {
    rename_with(a, b, RenameFlags::EXCHANGE)
}

/// Renames, unless `to` exists.
pub fn rename_new(from: &Path, to: &Path) -> io::Result<()> {
    if rename_with(from, to, RenameFlags::NOREPLACE)? {
        Ok(())
    } else if to.exists() {
        Err(ErrorKind::AlreadyExists.into())
    } else {
        std::fs::rename(from, to)
    }
}

fn rename_with(from: &Path, to: &Path, flags: RenameFlags) -> io::Result<bool> {
    match renameat_with(CWD, from, CWD, to, flags) {
        Ok(()) => Ok(true),
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Whether some process has `file` open for writing: Linux refuses a read lease exactly then.
#[cfg(target_os = "linux")]
pub fn has_writer(file: &File) -> bool {
    use nix::libc::{EAGAIN, F_RDLCK, F_SETLEASE, F_UNLCK, SIGURG, c_int, fcntl};
    use std::os::fd::AsRawFd;
    const F_SETSIG: c_int = 10;

    // SAFETY: the descriptor is open while `file` is borrowed, and these commands take integers.
    let control = |command: c_int, value: c_int| unsafe { fcntl(file.as_raw_fd(), command, value) } == 0;
    // A broken lease raises SIGIO, which would end us. SIGURG is ignored by default.
    if !control(F_SETSIG, SIGURG) {
        return false;
    }
    if control(F_SETLEASE, F_RDLCK) {
        control(F_SETLEASE, F_UNLCK);
        return false;
    }
    io::Error::last_os_error().raw_os_error() == Some(EAGAIN)
}

/// There is no cheap way to tell here, so only time decides how long a file is held.
#[cfg(not(target_os = "linux"))]
pub fn has_writer(_file: &File) -> bool {
    false
}
