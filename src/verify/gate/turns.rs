//! Keeps gates from disturbing each other. They run side by side until one is seen to want a fixed
//! port, and from then on they take turns.

use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU64, Ordering::SeqCst};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use tokio::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard};

use crate::model::diagnostic::Result;
use crate::model::flow::Gate;
use crate::model::hash;
use crate::system::fs::{Lock, user_cache};
use crate::system::process::Port;
use crate::system::sandbox::Confinement;

/// How servers say that their port is taken, in lower case.
const PORT_IS_TAKEN: [&str; 5] =
    ["address already in use", "eaddrinuse", "addrinuse", "is already in use", "port is already allocated"];
const ASK_AGAIN: Duration = Duration::from_millis(50);

/// Ports belong to the machine, so all of this is one for the process.
static RUNNING: RwLock<()> = RwLock::const_new(());
static STARTED: AtomicU64 = AtomicU64::new(0);
static ENDED: AtomicU64 = AtomicU64::new(0);
static TAKE_TURNS: AtomicBool = AtomicBool::new(false);
static LAST_EPHEMERAL: AtomicU16 = AtomicU16::new(0);
static NOTICE: Mutex<Option<String>> = Mutex::new(None);

/// Leave for one run of a gate.
pub struct Turn {
    _sharing: Sharing,
    /// How many had ended when this one started.
    ended_before: u64,
    /// Other gates may run beside it, on the same loopback.
    may_clash: bool,
}

enum Sharing {
    Any { _running: RwLockReadGuard<'static, ()> },
    Alone { _running: RwLockWriteGuard<'static, ()>, _other_runs: Lock },
}

impl Turn {
    pub async fn take(gate: &Gate, sandbox: &Confinement) -> Result<Self> {
        let shares_ports = sandbox.strict.is_none();
        let goes_alone = || gate.exclusive || shares_ports && TAKE_TURNS.load(SeqCst);
        let mut sharing = Sharing::Any { _running: RUNNING.read().await };
        if goes_alone() {
            drop(sharing);
            sharing = Sharing::Alone { _running: RUNNING.write().await, _other_runs: lock(gate).await? };
        }
        let may_clash = shares_ports && matches!(sharing, Sharing::Any { .. });
        let ended_before = ENDED.load(SeqCst);
        STARTED.fetch_add(1, SeqCst);
        Ok(Self { _sharing: sharing, ended_before, may_clash })
    }

    pub fn on_listen(&self) -> Option<fn(Port)> {
        self.may_clash.then_some(note_port)
    }

    /// Whether the result stands. If not, another's server may have decided it, and the next turn is alone.
    pub fn end(self, passed: bool, output: &str) -> bool {
        if !self.may_clash {
            return true;
        }
        let had_company = STARTED.load(SeqCst) > self.ended_before + 1;
        let output = output.to_lowercase();
        // Alone, a gate that passes with these words is only testing for them.
        if (had_company || !passed) && PORT_IS_TAKEN.iter().any(|words| output.contains(words)) {
            take_turns("found its port in use");
            return false;
        }
        !(had_company && TAKE_TURNS.load(SeqCst))
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        ENDED.fetch_add(1, SeqCst);
    }
}

/// Says, once, that gates have begun to take turns.
pub fn turns_notice() -> Option<String> {
    NOTICE.lock().unwrap_or_else(PoisonError::into_inner).take()
}

fn note_port(port: Port) {
    match port {
        // The kernel would hardly pick the same one twice running.
        Port::Ephemeral(number) if LAST_EPHEMERAL.swap(number, SeqCst) != number => {}
        Port::Fixed(number) | Port::Ephemeral(number) => take_turns(&format!("listens on port {number}")),
    }
}

fn take_turns(cause: &str) {
    if !TAKE_TURNS.swap(true, SeqCst) {
        *NOTICE.lock().unwrap_or_else(PoisonError::into_inner) =
            Some(format!("the gate {cause}, so gates take turns"));
    }
}

/// Holds back the same gate in this user's other runs and workers.
async fn lock(gate: &Gate) -> Result<Lock> {
    let path = user_cache().join(format!("ralph/gates/{:016x}.lock", hash::digest(gate.run.as_bytes())));
    loop {
        if let Some(lock) = Lock::try_acquire(&path)? {
            return Ok(lock);
        }
        tokio::time::sleep(ASK_AGAIN).await;
    }
}
