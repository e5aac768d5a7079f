//! ralphy as a live peer. Our stand-in agent is the only `claude` on its PATH.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Work, timed};
use crate::support::Sandbox;

const PACKAGE: &str = "ralphy-cli@4.7.2";

/// Its native program, without the Node script that would only add to its time.
fn program() -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(PACKAGE);
    let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
    let program = folder.join(format!("node_modules/ralphy-cli/dist/ralphy-linux-{processor}"));
    if !program.exists() {
        eprintln!("installing {PACKAGE} in {}", folder.display());
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", PACKAGE, "--prefix"]).arg(folder);
        let installed = npm.stdout(Stdio::null()).status().is_ok_and(|status| status.success());
        assert!(installed, "npm could not install {PACKAGE}; --no-peer leaves it out");
    }
    program
}

/// ralphy has no gate, and runs several agents only in worktrees, where each must commit for itself.
fn prepare(work: &Work) -> (Sandbox, Command) {
    let sandbox = work.project();
    let mut command = sandbox.command(program());
    command.args(["--fast", "--no-browser"]);
    let commit = if work.in_worktrees { "git add work-* && git commit -qm work" } else { "" };
    sandbox.program("claude", &format!("{}\n{commit}", work.script())).program("which", "command -v \"$1\"");
    if work.agents == 1 {
        command.args(["--prd", "tasks.md", "--no-commit"]);
    } else {
        // Of its formats, YAML is one that can say that tasks may run together.
        let task = |number| format!("  - {{title: Task {number}, completed: false, parallel_group: 1}}\n");
        sandbox.write("tasks.yaml", format!("tasks:\n{}", (1..=work.items).map(task).collect::<String>()));
        sandbox.commit();
        command.args(["--yaml", "tasks.yaml", "--parallel", "--max-parallel", &work.agents.to_string()]);
    }
    (sandbox, command)
}

/// The seconds of a whole run, unless ralphy launched an item twice or not at all, as it sometimes does.
pub fn run(work: &Work) -> Option<f64> {
    let (sandbox, mut command) = prepare(work);
    let seconds = timed(&sandbox, &mut command);
    let launches = sandbox.noted("launches").len();
    if launches != work.items {
        eprintln!(
            "ralphy made {launches} launches for {} items, so this round has no time for it",
            work.items
        );
        return None;
    }
    work.check_landed(&sandbox);
    Some(seconds)
}
