//! The signals that stop a run at once.

use futures_util::future::select_all;
use nix::libc;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::model::diagnostic::{Diagnostic, Result};

pub struct Stops(Vec<(SignalKind, Signal)>);

impl Stops {
    /// A closed terminal stops the run cleanly too, unless `nohup` has said to ignore that.
    pub fn listen() -> Result<Self> {
        let hangup = (!is_ignored(libc::SIGHUP)).then(SignalKind::hangup);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        let listening: std::io::Result<_> = kinds.map(|kind| Ok((kind, signal(kind)?))).collect();
        listening.map(Self).map_err(|error| Diagnostic::caused("cannot listen for signals", error))
    }

    pub async fn next(&mut self) {
        select_all(self.0.iter_mut().map(|(_, each)| Box::pin(each.recv()))).await;
    }
}

/// Tokio's handlers would stay, and nothing could then interrupt a push or a write to a full pipe.
/// It installs each only once, so a process cannot listen a second time.
impl Drop for Stops {
    fn drop(&mut self) {
        for (kind, _) in &self.0 {
            // SAFETY: the default action runs none of our code.
            unsafe { libc::signal(kind.as_raw_value(), libc::SIG_DFL) };
        }
    }
}

fn is_ignored(number: libc::c_int) -> bool {
    // SAFETY: all zeroes is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(number, std::ptr::null(), &raw mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
