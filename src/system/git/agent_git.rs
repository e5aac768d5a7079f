//! The `.git` in a workspace: a repository of the agent's own, which borrows the user's objects.
//!
//! It is written afresh for each launch and each gate. Afterwards it is only read, as data: no git
//! of ours ever takes it for its git folder, since its configuration could start any program.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use super::engine_git::EngineGit;
use super::refs::{self, Refs, SYMBOLIC};
use super::{Git, path_from, records};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{Stamp, copy_tree, remove, stamp};

const ALTERNATES: &str = "objects/info/alternates";
const SPARSE_PATTERNS: &str = "info/sparse-checkout";

/// What was handed over, to tell later what the agent did with it.
#[derive(Default)]
pub struct AgentGit {
    folder: PathBuf,
    refs: Refs,
    index: Option<Stamp>,
    sparse_patterns: String,
}

impl AgentGit {
    /// Writes the folder with HEAD detached at `commit`, which the engine's index must match.
    pub fn hand_over(engine: &EngineGit, commit: &str) -> Result<Self> {
        let folder = engine.top.join(".git");
        clear(&folder)?;
        let refs = engine.user.refs()?;
        write_repository(&folder, engine, commit, &refs)
            .and_then(|()| carry_over(&folder, engine))
            .map_err(|error| Diagnostic::io("write", &folder, &error))?;
        let index = stamp(&folder.join("index"));
        Ok(Self { folder, refs, index, sparse_patterns: engine.sparse_patterns.clone() })
    }

    /// False if the agent deleted it, or made another repository in its place.
    pub fn is_ours(&self) -> bool {
        self.folder.join(ALTERNATES).is_file()
    }

    /// `None` on a branch that has no commit yet.
    pub fn head(&self) -> Option<String> {
        refs::resolve(&self.folder, "HEAD")
    }

    /// The latest entry of its stash.
    pub fn stash(&self) -> Option<String> {
        refs::resolve(&self.folder, "refs/stash")
    }

    /// Whether HEAD moved by `git commit` alone, which never touches a file.
    pub fn has_only_committed(&self) -> bool {
        let log = refs::text_of(&self.folder.join("logs/HEAD"));
        let is_on_a_branch = refs::text_of(&self.folder.join("HEAD")).starts_with(SYMBOLIC);
        !log.is_empty() && !is_on_a_branch && log.lines().all(|line| line.contains("\tcommit"))
    }

    /// The agent's own commits, `earlier` among them, from which HEAD went elsewhere, oldest first.
    /// With each, whether that was by a reset and not by a checkout.
    pub fn commits_left(&self, earlier: Option<&str>) -> Vec<(String, bool)> {
        const MAKES_A_COMMIT: [&str; 5] = ["commit", "cherry-pick", "revert", "rebase", "am:"];
        let log = refs::text_of(&self.folder.join("logs/HEAD"));
        let (mut own, mut left) = (Vec::from_iter(earlier), Vec::new());
        for (ids, action) in log.lines().filter_map(|line| line.split_once('\t')) {
            let mut ids = ids.split(' ').filter(|id| refs::is_id(id));
            let (Some(from), Some(to)) = (ids.next(), ids.next()) else { continue };
            let is_reset = action.starts_with("reset:");
            if MAKES_A_COMMIT.iter().any(|verb| action.starts_with(verb)) {
                own.push(to);
            } else if (is_reset || action.starts_with("checkout:")) && from != to && own.contains(&from) {
                left.push((from.to_owned(), is_reset));
            }
        }
        left
    }

    /// The branches and tags that the agent made.
    pub fn new_refs(&self) -> Refs {
        let mut now = refs::read(&self.folder, &["refs/heads/", "refs/tags/"]);
        now.retain(|name, id| !self.refs.contains_key(name) && refs::is_id(id));
        now
    }

    /// The engine's git, able to read the agent's objects too.
    pub fn reader(&self, engine: &EngineGit) -> Git {
        // In quotes, a colon does not part it into two paths.
        let users = quoted(&engine.user.objects().to_string_lossy());
        let git = engine.git().env("GIT_OBJECT_DIRECTORY", self.folder.join("objects"));
        git.env("GIT_ALTERNATE_OBJECT_DIRECTORIES", users)
    }

    /// Copies into the user's repository what the agent made of `id` and its history since `known`.
    pub fn export(&self, engine: &EngineGit, id: &str, known: &str) -> Result<()> {
        let pack = self.reader(engine).args(["pack-objects", "-q", "--stdout", "--revs", "--local"]);
        let pack = pack.input(format!("{id}\n^{known}\n")).bytes()?;
        engine.git().args(["unpack-objects", "-q"]).input(pack).run()
    }

    /// The ignored files in its index, where `git add -f` puts them.
    pub fn ignored_in_index(&self, engine: &EngineGit) -> Vec<PathBuf> {
        if stamp(&self.folder.join("index")) == self.index {
            return Vec::new();
        }
        records(&self.list_index(engine, &["--ignored", "--exclude-standard"])).map(path_from).collect()
    }

    /// The files that a sparse checkout of the agent's own making keeps off the disk.
    pub fn left_out(&self, engine: &EngineGit) -> Vec<PathBuf> {
        if refs::text_of(&self.folder.join(SPARSE_PATTERNS)) == self.sparse_patterns {
            return Vec::new();
        }
        let listing = self.list_index(engine, &["-t"]);
        records(&listing).filter_map(|record| record.strip_prefix(b"S ")).map(path_from).collect()
    }

    /// An index that the agent wrecked lists nothing: the files are what counts.
    fn list_index(&self, engine: &EngineGit, options: &[&str]) -> Vec<u8> {
        let index = self.folder.join("index");
        if !index.is_file() {
            return Vec::new();
        }
        let git = self.reader(engine).env("GIT_INDEX_FILE", index);
        git.args(["ls-files", "-z", "--cached"]).args(options).bytes().unwrap_or_default()
    }
}

/// Submodules that a setup cloned stay, as the setup does not run again.
fn clear(folder: &Path) -> Result<()> {
    if !folder.symlink_metadata().is_ok_and(|found| found.is_dir()) {
        return remove(folder);
    }
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_name() != "modules").try_for_each(|entry| remove(&entry.path()))
}

fn write_repository(folder: &Path, engine: &EngineGit, commit: &str, refs: &Refs) -> io::Result<()> {
    for name in ["objects/info", "refs", "info", "hooks"] {
        fs::create_dir_all(folder.join(name))?;
    }
    let users = engine.link_to_users();
    if users.read_link().ok().as_ref() != Some(&engine.user.common) {
        remove(&users).map_err(io::Error::other)?;
        fs::create_dir_all(users.parent().unwrap_or(&users))?;
        symlink(&engine.user.common, &users)?;
    }
    fs::write(folder.join(ALTERNATES), [users.as_os_str().as_bytes(), b"/objects\n"].concat())?;
    fs::write(folder.join("HEAD"), format!("{commit}\n"))?;
    let mut packed = String::new();
    for (name, value) in refs {
        if value.starts_with(SYMBOLIC) {
            let file = folder.join(name);
            fs::create_dir_all(file.parent().unwrap_or(folder))?;
            fs::write(file, format!("{value}\n"))?;
        } else {
            packed.extend([value, " ", name, "\n"]);
        }
    }
    fs::write(folder.join("packed-refs"), packed)?;
    // A remote's address may hold a token.
    let mut config = File::options().write(true).create_new(true).mode(0o600).open(folder.join("config"))?;
    config.write_all(configuration(folder, engine).as_bytes())?;
    copy_tree(&engine.index(), &folder.join("index"))
}

/// Copies what git and its extensions keep in a git folder, and need in order to read the files.
fn carry_over(folder: &Path, engine: &EngineGit) -> io::Result<()> {
    let user = &engine.user;
    let excludes = [&engine.excludes, &user.common.join("info/exclude")].map(|file| refs::text_of(file));
    fs::write(folder.join("info/exclude"), excludes.join("\n") + "\n")?;
    if !engine.sparse_patterns.is_empty() {
        fs::write(folder.join(SPARSE_PATTERNS), format!("{}\n", engine.sparse_patterns))?;
    }
    for (from, name) in
        [(&user.common, "shallow"), (&user.common, "info/attributes"), (&user.folder, "git-crypt")]
    {
        if from.join(name).exists() {
            copy_tree(&from.join(name), &folder.join(name))?;
        }
    }
    Ok(())
}

fn configuration(folder: &Path, engine: &EngineGit) -> String {
    let user = &engine.user;
    let has_extensions = user.settings.iter().any(|(name, _)| name.starts_with("extensions."));
    let mut text = setting("core.repositoryformatversion", if has_extensions { "1" } else { "0" });
    text.extend(user.settings.iter().map(|(name, value)| setting(name, value)));
    text += &setting("core.filemode", &engine.keeps_modes().to_string());
    text += &setting("core.logallrefupdates", "true");
    text += &setting("gc.auto", "0");
    // An agent's own commits never land, so the user's hooks have nothing to judge in them.
    text += &setting("core.hookspath", &folder.join("hooks").to_string_lossy());
    text
}

/// One setting, as a configuration file spells it.
fn setting(name: &str, value: &str) -> String {
    let (section, key) = name.rsplit_once('.').unwrap_or_default();
    let header = match section.split_once('.') {
        Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
        None => section.into(),
    };
    format!("[{header}]\n\t{key} = {}\n", quoted(value))
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))
}
