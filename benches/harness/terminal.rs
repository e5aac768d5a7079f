//! A `ralph` on a pseudo-terminal.

use std::fs::File;
use std::io::Read;
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use nix::pty::{Winsize, openpty};

use crate::support::{RALPH, Sandbox};

pub struct Terminal {
    pub child: Child,
    written: Receiver<Vec<u8>>,
}

impl Terminal {
    pub fn open(sandbox: &Sandbox, args: &[&str]) -> Self {
        let pty = openpty(&Winsize { ws_row: 40, ws_col: 140, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        // Copies are closed on exec, unlike the originals.
        let [mut screen, terminal] = [pty.master, pty.slave].map(|end| File::from(end.try_clone().unwrap()));
        let end = || terminal.try_clone().unwrap();
        let mut command = sandbox.command(RALPH);
        command.args(args).env("TERM", "xterm").stdin(end()).stdout(end()).stderr(end());
        let (write, written) = mpsc::channel();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut buffer) {
                let _ = write.send(buffer[..length].to_vec());
            }
        });
        Self { child: command.spawn().unwrap(), written }
    }

    /// Returns as soon as `text` is written, counting from the last call.
    pub fn await_text(&self, text: &str) {
        let (mut seen, deadline) = (Vec::new(), Instant::now() + Duration::from_secs(20));
        while memchr::memmem::find(&seen, text.as_bytes()).is_none() {
            let more = self.written.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            seen.extend(more.unwrap_or_else(|_| panic!("no {text:?} in {}", String::from_utf8_lossy(&seen))));
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
