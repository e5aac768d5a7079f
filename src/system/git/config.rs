//! The few settings of the user's that git's plumbing does not apply by itself.

use std::path::PathBuf;

use super::{Git, Repo, records};

#[derive(Debug, Default)]
pub struct Config {
    has_name: bool,
    has_email: bool,
    signs: bool,
    excludes: Option<PathBuf>,
}

impl Repo {
    fn config(&self) -> &Config {
        self.config.get_or_init(|| {
            let names = r"^(user\.name|user\.email|commit\.gpgsign|core\.excludesfile)$";
            let listing =
                self.git().args(["config", "-z", "--get-regexp", names]).bytes().unwrap_or_default();
            let typed = |kind, name| self.git().args(["config", kind, name]).text().ok();
            let mut config = Config { has_email: std::env::var_os("EMAIL").is_some(), ..Config::default() };
            for record in records(&listing).map(String::from_utf8_lossy) {
                let (name, value) = record.split_once('\n').unwrap_or((&record, ""));
                match name {
                    "user.name" => config.has_name = !value.trim().is_empty(),
                    "user.email" => config.has_email = true,
                    "commit.gpgsign" => {
                        config.signs = typed("--bool", "commit.gpgsign").as_deref() == Some("true");
                    }
                    _ => {
                        config.excludes = typed("--path", "core.excludesfile").map(|path| self.top.join(path))
                    }
                }
            }
            config
        })
    }

    /// A git command that can make commits even where nobody has told git their name.
    pub(super) fn git_with_identity(&self) -> Git {
        let config = self.config();
        let missing =
            [(config.has_name, "user.name=ralph"), (config.has_email, "user.email=ralph@localhost")];
        missing.into_iter().filter(|(has, _)| !has).fold(self.git(), |git, (_, setting)| git.setting(setting))
    }

    pub(super) fn signs_commits(&self) -> bool {
        self.config().signs
    }

    /// The contents of the user's global ignore file.
    pub fn global_ignores(&self) -> Vec<u8> {
        let usual = || {
            let set =
                std::env::var_os("XDG_CONFIG_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
            Some(set.or_else(|| Some(std::env::home_dir()?.join(".config")))?.join("git/ignore"))
        };
        let path = self.config().excludes.clone().or_else(usual);
        path.and_then(|path| std::fs::read(path).ok()).unwrap_or_default()
    }
}
