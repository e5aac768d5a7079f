//! A worktree on disk: where it is, who has it, and how it is put back in order.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use super::provisions::Provisions;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{Lock, remove, write_atomic};
use crate::system::git::{Git, Repo, path_from, safe_name};

/// How many runs of one flow may be live at once.
const MAX_SPARES: usize = 256;

/// What a killed git command leaves in a worktree's git folder.
const STALE_LOCKS: [&str; 3] = ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"];
/// Operations under way that a forced checkout does not end.
const UNFINISHED: [&str; 5] = ["rebase-merge", "rebase-apply", "sequencer", "BISECT_LOG", "BISECT_START"];

pub struct Folder {
    pub repo: Repo,
    pub path: PathBuf,
    /// The worktree's own git folder, known once it has been reset.
    admin: PathBuf,
    lock: Lock,
    /// The commit that the files were last made to match.
    pub at: String,
    pub provisions: Provisions,
}

impl Folder {
    pub fn take(repo: &Repo, flow: &str, name: &str) -> Result<Self> {
        let parent = home_of(repo).join(safe_name(flow));
        fs::create_dir_all(&parent).map_err(|error| {
            Diagnostic::io("create", &parent, &error)
                .help("set XDG_CACHE_HOME to a folder with room for worktrees")
        })?;
        let parent = parent.canonicalize().unwrap_or(parent);
        if parent.starts_with(repo.top()) {
            // The home folder is itself the repository.
            write_atomic(&parent.join(".gitignore"), b"*\n")?;
        }
        for spare in 1..=MAX_SPARES {
            let path =
                parent.join(safe_name(&if spare == 1 { name.into() } else { format!("{name}_{spare}") }));
            if let Some(lock) = Lock::try_acquire(&path.with_added_extension("lock"))? {
                let provisions = Provisions::load(&path)?;
                let (admin, at) = Default::default();
                return Ok(Self { repo: repo.clone(), path, admin, lock, at, provisions });
            }
        }
        Err(Diagnostic::error(format!("every worktree in {} is in use", parent.display()))
            .help("stop some of this flow's runs with `ralph stop`"))
    }

    pub fn root(&self) -> PathBuf {
        self.path.components().chain(self.repo.prefix().components()).collect()
    }

    /// Names the git folder outright: if an agent deleted `.git`, git would look in the folders above.
    pub fn git(&self) -> Git {
        let mut excludes = OsString::from("core.excludesFile=");
        excludes.push(self.excludes_path());
        let git = Git::at(&self.path).env("GIT_DIR", &self.admin).env("GIT_WORK_TREE", &self.path);
        git.setting(excludes).holding(&self.lock)
    }

    pub fn excludes_path(&self) -> PathBuf {
        self.path.with_added_extension("ignore")
    }

    /// Undoes whatever an agent, a gate or a crash left, and checks out `commit`.
    pub fn reset(&mut self, commit: &str) -> Result<()> {
        let reused = self.linked_admin().is_some_and(|admin| {
            self.admin = admin;
            self.check_out(commit).is_ok()
        });
        if !reused {
            self.create(commit)?;
            self.check_out(commit)?;
        }
        self.at = commit.into();
        Ok(())
    }

    fn check_out(&mut self, commit: &str) -> Result<()> {
        self.remove_stale_locks();
        for name in UNFINISHED {
            remove(&self.admin.join(name))?;
        }
        self.write_excludes()?;
        self.git().args(["checkout", "-q", "-f", "--detach", commit, "--"]).run()?;
        // Python trusts its bytecode if the source has the same size and the same whole second.
        self.git().args(["clean", "-q", "-f", "-f", "-d", "--exclude=!__pycache__"]).run()?;
        let empty = self.provisions.empty_folders.iter().map(|folder| self.path.join(folder));
        for folder in empty.chain([self.root()]) {
            fs::create_dir_all(&folder).map_err(|error| Diagnostic::io("create", &folder, &error))?;
        }
        Ok(())
    }

    /// Safe because this process holds the worktree's lock, and its agent has ended.
    pub fn remove_stale_locks(&self) {
        for name in STALE_LOCKS {
            let _ = fs::remove_file(self.admin.join(name));
        }
    }

    /// Whether HEAD is known, without asking git, to be where [`Self::reset`] left it.
    pub fn head_is_unmoved(&self) -> bool {
        fs::read_to_string(self.admin.join("HEAD")).is_ok_and(|head| head.trim() == self.at)
    }

    /// The worktree's git folder, if the two still point at each other.
    fn linked_admin(&self) -> Option<PathBuf> {
        let link = self.path.join(".git");
        let admin =
            self.path.join(path_from(fs::read(&link).ok()?.strip_prefix(b"gitdir: ")?.trim_ascii_end()));
        let back = admin.join(path_from(fs::read(admin.join("gitdir")).ok()?.trim_ascii_end()));
        (back.canonicalize().ok()? == link).then_some(admin)
    }

    fn create(&mut self, commit: &str) -> Result<()> {
        // Before the caches go: a commit that does not exist is not the worktree's fault.
        self.repo.tree_of(commit)?;
        self.provisions = Provisions::default();
        self.provisions.save(&self.path)?;
        remove(&self.path)?;
        // `git worktree add` fails if it comes across another one half made.
        let turn = Lock::acquire(&self.repo.lock_path("worktrees"), Duration::from_secs(30))?;
        let add = ["worktree", "add", "-q", "-f", "-f", "--detach", "--no-checkout"];
        self.repo.git().args(add).arg(&self.path).arg(commit).holding(&self.lock).run()?;
        drop(turn);
        let unusable = || Diagnostic::error(format!("git made no worktree at {}", self.path.display()));
        self.admin = self.linked_admin().ok_or_else(unusable)?;
        Ok(())
    }
}

/// The folder for all of a checkout's worktrees.
fn home_of(repo: &Repo) -> PathBuf {
    // Unit tests share one environment, so theirs go beside the scratch repository.
    let cache = if cfg!(test) { repo.top().with_file_name("cache") } else { user_cache() };
    // Reversed, the path begins with the project's name.
    let parts: Vec<_> = repo.top().iter().rev().map(|part| part.to_string_lossy()).collect();
    cache.join("ralph/worktrees").join(safe_name(&parts.join("/")))
}

pub fn user_cache() -> PathBuf {
    let set = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    set.or_else(|| Some(std::env::home_dir()?.join(".cache")))
        .unwrap_or_else(|| std::env::temp_dir().join(format!("cache-{}", nix::unistd::getuid())))
}
