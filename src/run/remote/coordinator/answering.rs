//! What an offer does for the worker that has it: answers, code, and a live copy of the log.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use async_nats::{Message, Subscriber};
use chrono::Utc;
use futures_util::StreamExt;

use super::offer::Offer;
use crate::agent::backend::NOTE_MARK;
use crate::model::diagnostic::Result;
use crate::model::event::{EventKind, Level};
use crate::model::text;
use crate::run::remote::broker::BrokerError;
use crate::run::remote::wire::{self, Answer, WorkerMessage};
use crate::system::git::{blocking, bundle};

impl Offer<'_> {
    /// Beats are answered even while a large bundle is being made.
    pub async fn answer(&self, notes: Subscriber) {
        notes.for_each_concurrent(None, |message| self.hear(message)).await;
    }

    async fn hear(&self, message: Message) {
        if let Some(offset) = message.subject.rsplit('.').next().and_then(|last| last.parse::<u64>().ok()) {
            // After a gap the copy stands still, and the whole log comes with the result.
            if self.context.log.metadata().map_or(0, |file| file.len()) == offset {
                let _ = append(&self.context.log, &message.payload);
            }
            return;
        }
        let answer = match wire::decode(&message.payload) {
            Some(WorkerMessage::Apply { worker, knows_sandbox: false })
                if self.order.job.rules.worktree.sandbox.is_strict() =>
            {
                let news = self.pool.roster().note_too_old(&worker);
                if let Some(text) = news {
                    (self.context.emit)(EventKind::Notice { level: Level::Warning, text });
                }
                Answer::NotYou
            }
            Some(WorkerMessage::Apply { worker, .. }) => {
                let cli = self.order.job.agent.program.name();
                match self.pool.roster().admits(&worker, cli, Utc::now()) {
                    _ if self.is_unwanted() => Answer::No,
                    true => Answer::Yes,
                    false => Answer::NotYou,
                }
            }
            Some(WorkerMessage::Beat) if self.context.cancel.is_cancelled() => Answer::No,
            Some(WorkerMessage::Beat) => Answer::Yes,
            Some(WorkerMessage::Code { has }) => match self.code.get_or_init(|| self.send_code(has)).await {
                Ok(()) => Answer::Yes,
                Err(_) => return self.wake.notify_one(),
            },
            Some(WorkerMessage::Look) => return self.wake.notify_one(),
            Some(WorkerMessage::Activity { text }) => return self.activity(text::line(&text, 400)),
            None => return,
        };
        if let Some(reply) = message.reply {
            let _ = self.broker.client.publish(reply, wire::encode(&answer).into()).await;
        }
    }

    async fn send_code(&self, mut has: Vec<String>) -> Result<()> {
        has.retain(|commit| wire::is_id(commit));
        let _turn = self.pool.packing.acquire().await;
        let (repo, commit, file) = (self.repo.clone(), self.order.commit().to_owned(), self.scratch_file()?);
        let file = blocking(move || bundle::write(&repo, &commit, &has, &file).map(|()| file)).await?;
        let name = wire::input(&self.id, "code");
        match self.broker.persist(|| self.broker.put_file(&name, &file)).await {
            Err(BrokerError::Local(problem)) => Err(problem),
            _ => Ok(()),
        }
    }
}

/// Ends a log whose worker never will.
pub fn note_in_log(log: &Path, text: &str) {
    let _ = append(log, format!("\n{NOTE_MARK}{text}\n").as_bytes());
}

fn append(log: &Path, bytes: &[u8]) -> io::Result<()> {
    log.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().create(true).append(true).open(log)?.write_all(bytes)
}
