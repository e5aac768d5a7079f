//! One repository's files in a workspace, with its two git folders. Each submodule is another.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::model::diagnostic::{Diagnostic, Result};
use crate::system::fs::{Lock, remove};
use crate::system::git::{AgentGit, EngineGit, UserGit, refs, safe_name};
use crate::system::sandbox::Borrowed;

pub struct Repository {
    pub engine: EngineGit,
    pub agent: AgentGit,
    submodules: Vec<Submodule>,
}

struct Submodule {
    path: PathBuf,
    /// The commit that the index names.
    commit: String,
    /// Its HEAD when the agent got it. Only a move from there is the agent's work.
    head: Option<String>,
    has_moved: bool,
    /// `None` if the user has not checked it out, which leaves it to the setup or the agent.
    repository: Option<Repository>,
}

impl Repository {
    pub fn open(checkout: &Path, top: PathBuf, engine_folder: PathBuf, lock: Arc<Lock>) -> Result<Self> {
        let engine = EngineGit::new(UserGit::open(checkout)?, top, engine_folder, lock);
        Ok(Self { engine, agent: AgentGit::default(), submodules: Vec::new() })
    }

    /// Leaves exactly `commit` on disk, plus ignored files. The engine's folder must be ready.
    pub fn check_out(&mut self, commit: &str) -> Result<()> {
        self.engine.read_tree(commit)?;
        // Python trusts its bytecode if the source has the same size and the same whole second.
        self.engine.git().args(["clean", "-q", "-f", "-f", "-d", "--exclude=!__pycache__"]).run()?;
        let mut earlier = std::mem::take(&mut self.submodules);
        for (path, commit) in self.engine.submodules()? {
            let known = earlier.iter_mut().find(|submodule| submodule.path == path);
            let repository =
                self.check_out_submodule(&path, &commit, known.and_then(|it| it.repository.take()))?;
            self.submodules.push(Submodule { path, commit, head: None, has_moved: false, repository });
        }
        self.hand_over(commit)
    }

    fn check_out_submodule(&self, path: &Path, commit: &str, known: Option<Self>) -> Result<Option<Self>> {
        let (checkout, top) = (self.engine.user.top.join(path), self.engine.top.join(path));
        if !checkout.join(".git").exists() {
            return Ok(None);
        }
        let folder = self.engine.folder.join("submodules").join(safe_name(&path.to_string_lossy()));
        let mut repository = match known {
            Some(repository) => repository,
            None => Self::open(&checkout, top.clone(), folder, self.engine.lock.clone())?,
        };
        repository.engine.make_ready(commit)?;
        if repository.engine.git().args(["cat-file", "-e", commit]).run().is_ok() {
            repository.check_out(commit)?;
            return Ok(Some(repository));
        }
        // The user has yet to fetch this commit, and the files of another would mislead the gate.
        if top.join(".git").is_dir() {
            remove(&top)?;
            fs::create_dir(&top).map_err(|error| Diagnostic::io("create", &top, &error))?;
        }
        Ok(None)
    }

    /// Gives whatever runs next a fresh git folder, at `commit`.
    pub fn hand_over(&mut self, commit: &str) -> Result<()> {
        self.engine.set_head(commit)?;
        self.agent = AgentGit::hand_over(&self.engine, commit)?;
        for submodule in &mut self.submodules {
            submodule.head = head_of(&self.engine.top.join(&submodule.path));
        }
        Ok(())
    }

    /// The user's git folders from which it and its submodules borrow.
    pub fn borrowed(&self) -> Vec<Borrowed> {
        let own = Borrowed { git_folder: self.engine.user.common.clone(), link: self.engine.link_to_users() };
        let inner = self.submodules.iter().flat_map(|it| &it.repository).flat_map(Self::borrowed);
        inner.chain([own]).collect()
    }

    /// Stages each submodule in which the agent has checked out or made another commit.
    pub fn stage_moved_submodules(&mut self) -> Result<()> {
        for submodule in &mut self.submodules {
            let Some(head) = head_of(&self.engine.top.join(&submodule.path)) else { continue };
            if submodule.head.as_ref() == Some(&head) {
                continue;
            }
            if let Some(Self { engine, agent, .. }) = &submodule.repository {
                agent.export(engine, &head, &submodule.commit)?;
                engine.git().args(["update-ref", &format!("refs/ralph/work/{head}"), &head]).run()?;
                engine.git().args(["read-tree", "--reset", &head]).run()?;
            }
            self.engine.set_entries([(submodule.path.as_path(), "160000", head.as_str())].into_iter())?;
            submodule.commit = head;
            submodule.has_moved = true;
        }
        Ok(())
    }

    /// The submodules whose files differ from their commit. Such edits cannot land.
    pub fn edited_submodules(&self) -> Vec<PathBuf> {
        let is_edited = |repository: &Self| {
            let options = ["--modified", "--others", "--exclude-standard"];
            repository.engine.files(&options).is_ok_and(|files| !files.is_empty())
                || !repository.edited_submodules().is_empty()
        };
        let edited = self.submodules.iter().filter(|it| it.repository.as_ref().is_some_and(is_edited));
        edited.map(|submodule| submodule.path.clone()).collect()
    }

    /// The submodules that a setup has filled, and in which the agent stayed on the same commit.
    pub fn foreign_submodules(&self) -> impl Iterator<Item = &Path> {
        let foreign = self.submodules.iter().filter(|it| it.repository.is_none() && !it.has_moved);
        foreign.map(|submodule| submodule.path.as_path())
    }

    /// The commit of each submodule that a setup may have to fetch.
    pub fn foreign_commits(&self) -> String {
        let foreign = self.submodules.iter().filter(|submodule| submodule.repository.is_none());
        foreign.map(|submodule| format!("\n{}", submodule.commit)).collect()
    }
}

fn head_of(top: &Path) -> Option<String> {
    refs::resolve(&refs::git_folder(top), "HEAD")
}
