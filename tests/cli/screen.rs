//! The live view and the monitor, on a real pseudo-terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;

use crate::support::{DONE, RALPH, Sandbox, eventually};

struct Screen {
    child: Child,
    keyboard: File,
    /// Kept open, so that its modes can be read once `ralph` has gone.
    terminal: File,
    written: Arc<Mutex<Vec<u8>>>,
}

impl Screen {
    fn open(sandbox: &Sandbox, args: &[&str]) -> Self {
        let pty = openpty(&Winsize { ws_row: 30, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        // Copies are closed on exec, unlike the originals.
        let [keyboard, terminal] = [pty.master, pty.slave].map(|end| File::from(end.try_clone().unwrap()));
        let end = || terminal.try_clone().unwrap();
        let mut command = sandbox.command(RALPH);
        let child =
            command.args(args).env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end()).spawn().unwrap();
        let written = Arc::new(Mutex::new(Vec::new()));
        let (mut display, all) = (keyboard.try_clone().unwrap(), written.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = display.read(&mut buffer) {
                all.lock().unwrap().extend(&buffer[..length]);
            }
        });
        Self { child, keyboard, terminal, written }
    }

    fn written(&self) -> String {
        String::from_utf8_lossy(&self.written.lock().unwrap()).into_owned()
    }

    #[track_caller]
    fn shows(&self, text: &str) {
        eventually(&format!("the terminal gets {text:?}"), || self.written().contains(text));
    }

    fn types(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    #[track_caller]
    fn ends(&mut self) {
        eventually("ralph ends", || self.child.try_wait().unwrap().is_some());
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{}", self.written());
    }

    fn is_raw(&self) -> bool {
        !tcgetattr(&self.terminal).unwrap().local_flags.contains(LocalFlags::ICANON | LocalFlags::ECHO)
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_terminal_gets_live_lines_and_colour_unless_no_color_is_set() {
    let colour = regex::Regex::new(r"\x1b\[[0-9;]*m").unwrap();
    for no_color in [false, true] {
        let mut sandbox = Sandbox::with_checklist("- [ ] T1: One\n");
        if no_color {
            sandbox.set_env("NO_COLOR", "1");
        }
        let agent = format!(r#"until test -e "$OUT/go"; do sleep 0.05; done; {DONE}"#);
        let mut screen = Screen::open(&sandbox, &["run", "tasks.md", "--command", &agent]);
        screen.shows("agent-1  T1");
        screen.shows("0/1 done");
        fs::write(sandbox.outside("out/go"), "").unwrap();
        screen.ends();
        screen.shows("1 of 1 item done");
        let coloured = colour.is_match(&screen.written());
        assert_eq!(coloured, !no_color, "{:?}", screen.written());
    }
}

#[test]
fn the_monitor_shows_hand_edits_and_steers_a_run() {
    let sandbox = Sandbox::with_checklist("- [ ] T1: One\n");
    let agent = format!("grep -q 8080 && exec {DONE}; echo '<question>Port?</question>'");
    sandbox.ralph(&["run", "tasks.md", "--command", &agent]).exits(3);
    let mut screen = Screen::open(&sandbox, &["monitor"]);
    screen.shows(">waiting");
    sandbox.write("tasks.md", sandbox.read("tasks.md") + "- [ ] T2: Handwritten8080\n");
    screen.shows("Handwritten8080");
    screen.types("A8080\raTyped 8080\rs\rq");
    screen.ends();
    eventually("the run that it started is done", || sandbox.states(&["tasks.md"]) == ["done"; 3]);
    eventually("and has ended", || sandbox.ralph(&["health"]).json()["flows"][0]["live_runs"] == 0);
}

#[test]
fn the_monitor_restores_the_terminal_on_a_signal() {
    let sandbox = Sandbox::with_checklist("- [ ] One\n");
    for signal in [Signal::SIGTERM, Signal::SIGINT, Signal::SIGHUP] {
        let mut screen = Screen::open(&sandbox, &["monitor", "tasks.md"]);
        screen.shows(">pending");
        assert!(screen.is_raw());
        kill(Pid::from_raw(screen.child.id() as i32), signal).unwrap();
        screen.ends();
        screen.shows("\x1b[?1049l");
        assert!(!screen.is_raw());
    }
}

#[test]
fn the_monitor_needs_a_terminal() {
    Sandbox::with_checklist("- [ ] One\n").ralph(&["monitor", "tasks.md"]).exits(1).says("ralph status");
}

#[test]
fn the_monitor_tells_an_item_something() {
    let sandbox = Sandbox::with_checklist("- [ ] T1: One\n");
    sandbox.flow("", "");
    let mut screen = Screen::open(&sandbox, &["monitor"]);
    screen.shows("One");
    screen.types("tUse port 8080\rq");
    screen.ends();
    assert_eq!(sandbox.read("tasks.md"), "- [ ] T1: One\n  - Note (ralph): Use port 8080\n");
}

#[test]
fn checking_the_agent_asks_first() {
    for (answer, launches) in [("\n", 0), ("y\n", 1)] {
        let sandbox = Sandbox::with_checklist("- [ ] T1: One\n");
        let agent = "echo x >> $OUT/launches; grep -o 'one word: .*' > ralph-check.txt; echo Done";
        let mut screen = Screen::open(&sandbox, &["check", "tasks.md", "--agent", "--command", agent]);
        screen.shows("[y/N]");
        screen.types(answer);
        screen.ends();
        assert_eq!(sandbox.noted("launches").len(), launches);
    }
}
