//! What a run's tasks and threads send to its loop.

use tokio::sync::mpsc;

use crate::attempt::Workspace;
use crate::model::item::Key;
use crate::model::job::Outcome;
use crate::run::schedule::Input;

pub enum Message {
    Input(Input),
    Launched {
        key: Key,
        launch: u64,
        agent: String,
        millis: u64,
        outcome: Box<Outcome>,
        workspace: Option<Workspace>,
    },
    /// Another process may have left a request.
    Knock,
    /// How many agents the workers now have between them.
    Workers(usize),
}

pub type Post = mpsc::UnboundedSender<Message>;
