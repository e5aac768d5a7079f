//! The terminal that interactive sessions take turns at.

use std::sync::Arc;

use tokio::sync::Mutex;

/// Blocks until the run's display has left the terminal, which it does until the value is dropped.
pub type Quiet = Arc<dyn Fn() -> Box<dyn Send> + Send + Sync>;

#[derive(Clone)]
pub struct Console {
    quiet: Quiet,
    turn: Arc<Mutex<()>>,
}

impl Console {
    pub fn new(quiet: Quiet) -> Self {
        Self { quiet, turn: Arc::default() }
    }

    /// The terminal is the caller's until the value is dropped.
    pub(super) async fn take(self) -> impl Send {
        let turn = self.turn.lock_owned().await;
        (tokio::task::spawn_blocking(move || (self.quiet)()).await.ok(), turn)
    }
}
