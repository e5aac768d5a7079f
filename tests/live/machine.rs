//! Made-up machines, each with a network of its own in which only the test's servers exist.

use std::path::Path;
use std::process::Command;

use crate::support::{RALPH, Sandbox};
use crate::tools;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/live/machine.sh");

/// Who runs ralph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Machine {
    Root,
    User,
    /// An ordinary user whom the kernel refuses namespaces, as stock Ubuntu does.
    NoNamespaces,
}

impl Machine {
    /// A command that starts `server` and then ralph, whose arguments are still to be added.
    /// `server` is a program that becomes the command which follows its own arguments.
    pub fn ralph(self, project: &Sandbox, server: &[&str]) -> Command {
        self.command(project, server, Path::new(RALPH))
    }

    /// The same, with another program in place of ralph.
    pub fn command(self, project: &Sandbox, server: &[&str], program: &Path) -> Command {
        let kind = match self {
            Self::Root => "root",
            Self::User => "user",
            Self::NoNamespaces => "no-namespaces",
        };
        let build = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        let mut command = project.command(tools::system("timeout"));
        command.env("OPEN_FOLDERS", format!("{} {}", tools::dir().display(), build.display()));
        command.args(["--signal=KILL", "600"]).arg(tools::system("unshare")).args(["--net", "--mount"]);
        command.args((!nix::unistd::getuid().is_root()).then_some("--map-root-user"));
        command.args(["sh", SCRIPT, "network"]).args(server).args(["sh", SCRIPT, kind]).arg(program);
        command
    }
}
