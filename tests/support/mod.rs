//! A scratch project in which tests run the real binary, with real git and processes.

// Each test target uses its own share of these helpers.
#![allow(dead_code)]

pub mod agents;
pub mod cast;
pub mod isolation;
pub mod nats;
pub mod observe;
mod signals;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use serde_json::Value;

pub const RALPH: &str = env!("CARGO_BIN_EXE_ralph");

/// A shell agent that promises at once.
pub const DONE: &str = "echo '<promise>DONE</promise>'";

/// A shell agent that first notes its item in `$OUT/launches`.
pub fn logging(agent: &str) -> String {
    format!("echo $RALPH_ITEM_ID >> $OUT/launches; {agent}")
}

/// A checklist of open items, `A-1` and up.
pub fn numbered(count: usize) -> String {
    (1..=count).map(|number| format!("- [ ] A-{number}: Task {number}\n")).collect()
}

/// The only programs on a test's PATH, so that none finds an agent CLI on this machine.
const TOOLS: &str = "sh bash git cat echo printf sleep touch mkdir rm cp mv ln ls grep sed awk head tail wc tr \
    sort uniq cut date env test true false kill setsid yes seq dd chmod find xargs basename dirname diff cmp \
    mktemp tee expr readlink uname od";

pub struct Sandbox {
    scratch: tempfile::TempDir,
    pub root: PathBuf,
    env: Vec<(String, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        signals::stop_passing_on_ignored();
        let scratch = tempfile::tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        for folder in ["project", "home", "bin", "out"] {
            fs::create_dir(base.join(folder)).unwrap();
        }
        let identity = "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n";
        fs::write(base.join("home/.gitconfig"), identity).unwrap();
        Self { root: base.join("project"), scratch, env: Vec::new() }
    }

    pub fn with_checklist(text: &str) -> Self {
        let sandbox = Self::new();
        sandbox.write("tasks.md", text);
        sandbox
    }

    /// A path beside the project: `home`, `bin` (first on PATH) or `out` (`$OUT`, for agents' notes).
    pub fn outside(&self, path: &str) -> PathBuf {
        self.scratch.path().canonicalize().unwrap().join(path)
    }

    /// The lines that agents wrote to `$OUT/name`.
    pub fn noted(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.outside("out").join(name)).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.push((name.into(), value.into()));
    }

    pub fn write(&self, path: &str, text: impl AsRef<[u8]>) -> &Self {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.root.join(path).exists()
    }

    /// Puts a shell script on PATH. A child writes it, since a file that this process has open
    /// while another test forks cannot be executed.
    pub fn program(&self, name: &str, script: &str) -> &Self {
        let path = self.outside("bin").join(name);
        let write = r#"printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1""#;
        assert!(
            self.command("sh").args(["-c", write, "sh"]).arg(path).arg(script).status().unwrap().success()
        );
        self
    }

    /// Any program, in the project, with a cleared environment.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(&self.root)
            .env_clear()
            .env("PATH", std::env::join_paths([&self.outside("bin"), tools()]).unwrap())
            .env("HOME", self.outside("home"))
            .env("OUT", self.outside("out"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("LANG", "C.UTF-8")
            // No test may take the usual port, which a real dashboard may be using.
            .env("RALPH_PORT", "0")
            .env("RALPH_DECISION_PORT", "off")
            .envs(self.env.iter().cloned())
            .stdin(Stdio::null());
        command
    }

    pub fn ralph(&self, args: &[&str]) -> Ran {
        self.spawn(args).wait()
    }

    /// Runs `tasks.md` with a shell line as the agent.
    pub fn run(&self, agent: &str, flags: &[&str]) -> Ran {
        self.ralph(&[&["run", "tasks.md", "--command", agent], flags].concat())
    }

    /// Makes `tasks.md` the tracker of a one-loop flow, with more keys for the flow and for the loop.
    pub fn flow(&self, flow_keys: &str, loop_keys: &str) -> &Self {
        let only_loop = format!("work: {{prompt: prompt.md, tracker: tasks.md, {loop_keys}}}");
        self.write("ralphflow.yaml", format!("version: 2\n{flow_keys}\nloops:\n  {only_loop}\n"));
        self.write("prompt.md", "Do the work.\n")
    }

    /// The state folder of the only flow that has run here.
    pub fn state(&self) -> PathBuf {
        let entries = fs::read_dir(self.root.join(".ralph-flow/.state")).unwrap();
        entries.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap()
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        self.start(self.command(RALPH).args(args))
    }

    pub fn start(&self, command: &mut Command) -> Running {
        let capture = || tempfile::NamedTempFile::new_in(self.scratch.path()).unwrap();
        let (stdout, stderr) = (capture(), capture());
        command.stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Running { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn git(&self, args: &[&str]) -> String {
        Ran::from(self.command("git").args(args).output().unwrap()).exits(0).stdout.trim().into()
    }

    /// Commits everything, making the repository if need be.
    pub fn commit(&self) -> &Self {
        self.git(&["init", "-q"]);
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", "Work by the user"]);
        self
    }

    /// Every item that `status` lists, given its extra arguments.
    pub fn items(&self, args: &[&str]) -> Vec<Value> {
        let status = self.ralph(&[&["status", "--json", "--items"], args].concat()).exits(0).json();
        let loops = status["flows"][0]["loops"].as_array().unwrap();
        loops.iter().flat_map(|each| each["items"].as_array().unwrap().clone()).collect()
    }

    pub fn states(&self, args: &[&str]) -> Vec<String> {
        self.items(args).iter().map(|item| item["state"].as_str().unwrap().into()).collect()
    }
}

fn tools() -> &'static PathBuf {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools");
        fs::create_dir_all(&folder).unwrap();
        for tool in TOOLS.split_whitespace() {
            if let Some(path) = on_path(tool) {
                // An earlier run, or one beside this, may have made the link.
                let _ = symlink(path, folder.join(tool));
            }
        }
        folder
    })
}

pub fn on_path(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|dir| dir.join(program)).find(|path| path.is_file())
}

/// A `ralph` in the background, killed if the test ends first.
pub struct Running {
    child: Child,
    stdout: tempfile::NamedTempFile,
    stderr: tempfile::NamedTempFile,
}

impl Running {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: nix::sys::signal::Signal) {
        nix::sys::signal::kill(nix::unistd::Pid::from_raw(self.pid() as i32), signal).unwrap();
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn output(&self) -> String {
        lossy(self.stdout.path()) + &lossy(self.stderr.path())
    }

    #[track_caller]
    pub fn wait(self) -> Ran {
        self.wait_for(Duration::from_secs(120))
    }

    #[track_caller]
    pub fn wait_for(mut self, patience: Duration) -> Ran {
        let deadline = Instant::now() + patience;
        while !self.has_ended() {
            assert!(Instant::now() < deadline, "ralph did not end:\n{}", self.output());
            std::thread::sleep(Duration::from_millis(5));
        }
        let code = self.child.wait().unwrap().code();
        Ran { code, stdout: lossy(self.stdout.path()), stderr: lossy(self.stderr.path()) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn lossy(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.has(text), "expected {text:?} in:\n{}{}", self.stdout, self.stderr);
        self
    }

    pub fn has(&self, text: &str) -> bool {
        self.stdout.contains(text) || self.stderr.contains(text)
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}", self.stdout))
    }

    /// The events of one type that `run --json` printed.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = self.stdout.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["type"] == kind).collect()
    }
}

/// Waits for a condition, far longer than a healthy machine needs.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
