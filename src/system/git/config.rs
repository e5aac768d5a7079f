//! The few settings of the user's that git's plumbing does not apply by itself.

use std::path::{Path, PathBuf};

use super::{Git, records};
use crate::model::diagnostic::Result;

#[derive(Clone, Debug, Default)]
pub struct Config {
    has_name: bool,
    has_email: bool,
    pub signs: bool,
    excludes: Option<PathBuf>,
}

impl Config {
    pub fn read(top: &Path) -> Result<Self> {
        let names = r"^(user\.name|user\.email|commit\.gpgsign|core\.excludesfile)$";
        let listing = Git::at(top).args(["config", "-z", "--get-regexp", names]).output()?.stdout;
        let typed = |kind, name| Git::at(top).args(["config", kind, name]).text().ok();
        let mut config = Self { has_email: std::env::var_os("EMAIL").is_some(), ..Self::default() };
        for record in records(&listing).map(String::from_utf8_lossy) {
            let (name, value) = record.split_once('\n').unwrap_or((&record, ""));
            match name {
                "user.name" => config.has_name = !value.trim().is_empty(),
                "user.email" => config.has_email = true,
                "commit.gpgsign" => {
                    config.signs = typed("--bool", "commit.gpgsign").as_deref() == Some("true")
                }
                _ => config.excludes = typed("--path", "core.excludesfile").map(|path| top.join(path)),
            }
        }
        Ok(config)
    }

    /// Lets `git` make commits even where nobody has told git their name.
    pub fn with_identity(&self, mut git: Git) -> Git {
        if !self.has_name {
            git = git.setting("user.name=ralph");
        }
        if !self.has_email {
            git = git.setting("user.email=ralph@localhost");
        }
        git
    }

    /// The user's global ignore file, which need not exist.
    pub fn excludes_file(&self) -> Option<PathBuf> {
        let usual = || {
            let set =
                std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
            Some(set.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git/ignore"))
        };
        self.excludes.clone().or_else(usual)
    }
}
