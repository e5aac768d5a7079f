//! Tells a person, who may be far from the terminal, that they are needed or that the run is over.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::event_log::EventLog;
use crate::model::event::{EventKind, Level};
use crate::model::flow::Notify;
use crate::model::item::{Counts, State};
use crate::system::process::{self, Exit, Spec};
use crate::tasks::project::Project;

const TIMEOUT: Duration = Duration::from_secs(20);

/// The texts reach the notifier through the environment, so that they are never read as code.
const DESKTOP: &str = if cfg!(target_os = "macos") {
    r#"osascript -e 'on run argv' -e 'display notification (item 2 of argv) with title (item 1 of argv)' -e 'end run' -- "$RALPH_TITLE" "$RALPH_MESSAGE""#
} else {
    r#"notify-send -- "$RALPH_TITLE" "$RALPH_MESSAGE""#
};

pub struct Notifier {
    project: Arc<Project>,
    sending: JoinSet<()>,
    counts: Counts,
}

impl Notifier {
    pub fn new(project: Arc<Project>) -> Self {
        Self { project, sending: JoinSet::new(), counts: Counts::default() }
    }

    pub fn hear(&mut self, kind: &EventKind, events: &Arc<EventLog>) {
        if let EventKind::Progress { counts } = kind {
            self.counts = *counts;
        }
        let line = match &self.project.flow.notify {
            Notify::Off => return,
            Notify::Desktop => DESKTOP,
            Notify::Command(line) => line,
        };
        let (event, message) = match kind {
            EventKind::ItemFinished { item, state: State::Waiting, reason, .. } => {
                ("waiting", format!("{} needs you: {reason}", item.label()))
            }
            EventKind::RunFinished { reason, .. } => {
                let Counts { done, total, .. } = self.counts;
                let tally = if total > 0 { format!(" with {done} of {total} done") } else { String::new() };
                ("finished", format!("The run has ended{tally}: {reason}"))
            }
            _ => return,
        };
        let name = &self.project.flow.name;
        let message: String = message.chars().filter(|&character| character != '\0').take(2000).collect();
        let env = [
            ("EVENT", event.into()),
            ("FLOW", name.clone()),
            ("TITLE", format!("ralph: {name}")),
            ("MESSAGE", message),
        ];
        let env = env.map(|(name, value)| (format!("RALPH_{name}"), value)).into();
        let (spec, events) = (Spec { env, ..Spec::shell(line, &self.project.root, TIMEOUT) }, events.clone());
        self.sending.spawn(async move {
            let said = match process::capture(spec, &CancellationToken::new(), 500).await {
                Ok(captured) if captured.exit == Exit::Code(0) => return,
                Ok(captured) => captured.output,
                Err(error) => error.to_string(),
            };
            events.tell(EventKind::Notice {
                level: Level::Warning,
                text: format!("the notification failed: {}", said.trim()),
            });
        });
    }

    /// Waits for the notifications that are on their way.
    pub async fn finish(&mut self) {
        while self.sending.join_next().await.is_some() {}
    }
}
