//! Messages on their way to the open sockets.

use axum::extract::ws::Utf8Bytes;
use tokio::sync::broadcast;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SocketKind {
    /// `/live`
    Page,
    /// `/ws`
    Ralphflow,
    Both,
}

pub type Inbox = broadcast::Receiver<(SocketKind, Utf8Bytes)>;

pub struct Outbox(pub(super) broadcast::Sender<(SocketKind, Utf8Bytes)>);

impl Outbox {
    pub fn send(&self, kind: SocketKind, message: impl ToString) {
        // Fails only if nobody listens.
        let _ = self.0.send((kind, message.to_string().into()));
    }
}
