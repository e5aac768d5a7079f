//! Running one git command, the same way whatever the user's environment holds.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Result};
use crate::system::fs::{Lock, free_bytes};

/// Set when ralph is started from a hook or an alias; they would redirect every command.
const INHERITED: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_NAMESPACE",
    "GIT_LITERAL_PATHSPECS",
];

/// No hook, daemon or housekeeping may run, or outlive the command, while a lock is held.
const SETTINGS: [&str; 7] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.safecrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "i18n.commitEncoding=UTF-8",
];

/// The last two come without a reason, when a file that git has just made takes no more bytes.
const DISK_FULL: [&str; 6] = [
    "No space left",
    "Disk quota exceeded",
    "File too large",
    "Out of diskspace",
    "unable to write file",
    "unable to write new",
];

pub struct Git {
    command: Command,
    verb: Option<String>,
    input: Option<Vec<u8>>,
}

pub struct Output {
    verb: String,
    /// Where it ran, and the git folder and other absolute paths that it was given. They may be on different disks.
    folders: Vec<PathBuf>,
    pub code: Option<i32>,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Git {
    pub fn at(dir: &Path) -> Self {
        let mut command = Command::new("git");
        // In a group of its own, git is not interrupted by a Ctrl-C halfway through a checkout.
        command.current_dir(dir).process_group(0).stdin(Stdio::null()).stdout(Stdio::piped());
        // A background group that asked on the terminal would be stopped for good.
        command.env("GIT_TERMINAL_PROMPT", "0").env("SSH_ASKPASS_REQUIRE", "force");
        command.env("LC_ALL", "C").env("GIT_OPTIONAL_LOCKS", "0");
        for name in INHERITED {
            command.env_remove(name);
        }
        #[cfg(test)]
        command.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
        SETTINGS.into_iter().fold(Self { command, verb: None, input: None }, Self::setting)
    }

    /// A `name=value` for this command alone. It goes before the arguments.
    pub fn setting(mut self, setting: impl AsRef<OsStr>) -> Self {
        self.command.arg("-c").arg(setting);
        self
    }

    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.verb.get_or_insert_with(|| arg.as_ref().to_string_lossy().into_owned());
        self.command.arg(arg);
        self
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        args.into_iter().fold(self, Self::arg)
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Takes its input from a file, at the file's present position.
    pub fn reading(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Prints to a file instead of into memory.
    pub fn writing(mut self, file: File) -> Self {
        self.command.stdout(file);
        self
    }

    /// Gives git the lock as its stdin, so that the lock lasts until git ends even if ralph is killed.
    pub fn holding(mut self, lock: &Lock) -> Self {
        if let Ok(file) = lock.file().try_clone() {
            self.command.stdin(file);
        }
        self
    }

    /// Fails only if git cannot be started.
    pub fn output(mut self) -> Result<Output> {
        let mut child =
            self.command.stderr(Stdio::piped()).spawn().map_err(|error| self.not_started(error))?;
        let output = std::thread::scope(|scope| {
            if let (Some(mut pipe), Some(bytes)) = (child.stdin.take(), self.input) {
                // A git that stops reading says why in its exit status.
                scope.spawn(move || pipe.write_all(&bytes));
            }
            child.wait_with_output()
        })
        .map_err(|error| Diagnostic::caused("cannot read what git printed", error))?;
        let stderr = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let git_dir = self.command.get_envs().find(|(name, _)| *name == "GIT_DIR").and_then(|(_, dir)| dir);
        let given = self.command.get_args().chain(git_dir).map(Path::new).filter(|path| path.is_absolute());
        let folders = self.command.get_current_dir().into_iter().chain(given);
        Ok(Output {
            folders: folders.map(Path::to_owned).collect(),
            verb: self.verb.unwrap_or_default(),
            code: output.status.code(),
            stdout: output.stdout,
            stderr,
        })
    }

    /// A missing folder and a missing program give the same error.
    fn not_started(&self, error: io::Error) -> Diagnostic {
        match self.command.get_current_dir() {
            Some(dir) if !dir.is_dir() => {
                Diagnostic::caused(format!("cannot run git in {}", dir.display()), error)
            }
            _ if error.kind() == io::ErrorKind::NotFound => Diagnostic::caused("cannot run git", error)
                .of_kind(DiagnosticKind::NotInstalled)
                .help("install git 2.38 or later"),
            _ => Diagnostic::caused("cannot run git", error),
        }
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if output.succeeded() { Ok(output.stdout) } else { Err(output.problem()) }
    }

    /// What git printed, without the final newline.
    pub fn text(self) -> Result<String> {
        self.bytes().map(|bytes| String::from_utf8_lossy(&bytes).trim_end_matches('\n').to_owned())
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// Git has one exit code for all that it dies of, so the kind comes from the C library's words.
    pub fn kind(&self) -> DiagnosticKind {
        let says = |signs: &[&str]| signs.iter().any(|sign| self.stderr.contains(sign));
        if says(&DISK_FULL) {
            DiagnosticKind::DiskFull
        } else if says(&["Too many open files", "Cannot allocate memory", "Resource temporarily unavailable"])
        {
            DiagnosticKind::Exhausted
        } else {
            DiagnosticKind::Other
        }
    }

    pub fn problem(&self) -> Diagnostic {
        let reason = if self.stderr.is_empty() { "it gave no reason" } else { &self.stderr };
        let problem = Diagnostic::error(format!("git {} failed: {reason}", self.verb)).of_kind(self.kind());
        match self.folders.iter().min_by_key(|folder| free_bytes(folder)) {
            Some(fullest) => problem.on_disk_of(fullest),
            None => problem,
        }
    }
}

/// The records of a `-z` listing.
pub fn records(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Runs git work off the async threads.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let interrupted = |error| Diagnostic::caused("a git operation was interrupted", error);
    let (done, result) = tokio::sync::oneshot::channel();
    // Boxed, so that tokio's task is compiled once and not for each caller.
    let job: Box<dyn FnOnce() + Send> = Box::new(move || drop(done.send(work())));
    tokio::task::spawn_blocking(job);
    result.await.map_err(interrupted)?
}
