//! Lets the run watch a launch: its actions and its log go out as they come.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::held_lease::HeldLease;
use crate::attempt::Emit;
use crate::model::event::EventKind;
use crate::run::remote::wire::WorkerMessage;

const INTERVAL: Duration = Duration::from_millis(500);
/// A log that grows faster than this much at each interval falls behind until the launch ends.
const PIECE: usize = 128 << 10;

pub struct Relay<'a> {
    held_lease: &'a HeldLease<'a>,
    log: &'a Path,
    sent: u64,
    events: mpsc::UnboundedReceiver<EventKind>,
    /// The events that go with the report.
    pub kept: Vec<EventKind>,
}

impl<'a> Relay<'a> {
    pub fn new(held_lease: &'a HeldLease<'a>, log: &'a Path) -> (Self, Emit) {
        let (sender, events) = mpsc::unbounded_channel();
        (
            Self { held_lease, log, sent: 0, events, kept: Vec::new() },
            Arc::new(move |kind| drop(sender.send(kind))),
        )
    }

    /// A slow server holds up the relay, never the launch.
    pub async fn during<T>(&mut self, launch: impl Future<Output = T>) -> T {
        let result = tokio::select! {
            result = launch => result,
            never = self.pass_on() => match never {},
        };
        while let Ok(event) = self.events.try_recv() {
            self.take(event).await;
        }
        self.send_log().await;
        result
    }

    async fn pass_on(&mut self) -> std::convert::Infallible {
        let mut ticks = tokio::time::interval(INTERVAL);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                Some(event) = self.events.recv() => self.take(event).await,
                _ = ticks.tick() => self.send_log().await,
            }
        }
    }

    async fn take(&mut self, event: EventKind) {
        match event {
            EventKind::Activity { text, .. } => self.held_lease.tell(&WorkerMessage::Activity { text }).await,
            other => self.kept.push(other),
        }
    }

    async fn send_log(&mut self) {
        let mut piece = vec![0; PIECE];
        let count = File::open(self.log).and_then(|file| file.read_at(&mut piece, self.sent)).unwrap_or(0);
        if count > 0 && self.held_lease.broker.is_connected() {
            piece.truncate(count);
            self.held_lease
                .broker
                .mention(format!("offer.{}.log.{}", self.held_lease.offer, self.sent), piece)
                .await;
            self.sent += count as u64;
        }
    }
}
