//! A list of items and the agent that does them, the same for ralph, xargs and ralphy.

use std::process::Command;

use super::{timed, usage};
use crate::support::{DONE, RALPH, Sandbox, numbered};

/// Makes the work of an agent in a worktree something to land.
const WRITE_A_FILE: &str = "date +%N > $(mktemp work-XXXXXXXX)";

#[derive(Clone)]
pub struct Work {
    pub items: usize,
    pub checklist: String,
    pub agents: usize,
    /// The shell lines between reading the prompt and promising.
    pub task: String,
    pub gate: Option<&'static str>,
    pub in_worktrees: bool,
}

impl Work {
    pub fn new(items: usize, agents: usize, task: &str) -> Self {
        Self { items, checklist: numbered(items), agents, task: task.into(), gate: None, in_worktrees: false }
    }

    pub fn in_worktrees(self) -> Self {
        Self { task: format!("{}\n{WRITE_A_FILE}", self.task), in_worktrees: true, ..self }
    }

    pub fn script(&self) -> String {
        format!("cat > /dev/null\necho >> $OUT/launches\n{}\n{DONE}", self.task)
    }

    /// A fresh project, whose flow runs the agent with no shell in between, as xargs does.
    pub fn project(&self) -> Sandbox {
        let sandbox = Sandbox::with_checklist(&self.checklist);
        let gate = self.gate.map(|gate| format!("gate: {gate}")).unwrap_or_default();
        sandbox.flow("agent: {command: [agent]}", &gate).program("agent", &self.script());
        if self.in_worktrees {
            sandbox.commit();
        }
        sandbox
    }

    fn ralph_command(&self, sandbox: &Sandbox) -> Command {
        let mut command = sandbox.command(RALPH);
        command.args(["run", "--agents", &self.agents.to_string()]);
        command
    }

    /// The seconds of a whole `ralph run`, which must launch, land and tick each item once.
    pub fn ralph(&self) -> f64 {
        let (seconds, launches) = self.ralph_counting();
        assert_eq!(launches, self.items, "launches");
        seconds
    }

    /// The seconds, and how many launches it took.
    pub fn ralph_counting(&self) -> (f64, usize) {
        self.run_in(&self.project())
    }

    /// The same, in a project that [`Self::project`] has made.
    pub fn run_in(&self, sandbox: &Sandbox) -> (f64, usize) {
        let seconds = timed(sandbox, &mut self.ralph_command(sandbox));
        assert_eq!(sandbox.read("tasks.md").matches("- [x] ").count(), self.items, "ticks");
        self.check_landed(sandbox);
        (seconds, sandbox.noted("launches").len())
    }

    /// The peak of a whole run, in megabytes.
    pub fn ralph_memory(&self) -> f64 {
        usage::peak_memory(&mut self.ralph_command(&self.project()))
    }

    pub fn check_landed(&self, sandbox: &Sandbox) {
        if self.in_worktrees {
            let files = sandbox.git(&["ls-tree", "--name-only", "HEAD"]);
            assert_eq!(files.matches("work-").count(), self.items, "files landed");
        }
    }

    /// The seconds that `xargs -P` takes to run the agent, and then the gate, for each item.
    pub fn xargs(&self) -> f64 {
        let sandbox = self.project();
        let mut command = sandbox.command("xargs");
        command.args(["-a", "tasks.md", "-d", "\n", "-n", "1", "-P", &self.agents.to_string()]);
        match self.gate {
            Some(gate) => command.args(["sh", "-c", &format!("agent && {gate}")]),
            None => command.arg("agent"),
        };
        let seconds = timed(&sandbox, &mut command);
        assert_eq!(sandbox.noted("launches").len(), self.items, "launches");
        seconds
    }
}
