//! Tells of pauses and of the items' counts, whenever those change.

use chrono::{DateTime, Utc};

use super::message::Outbox;
use crate::model::event::EventKind;
use crate::model::item::Counts;

#[derive(Default)]
pub struct Announcer {
    pause: Option<(String, Option<DateTime<Utc>>)>,
    counts: Option<Counts>,
}

impl Announcer {
    /// `pause` is why nothing starts, and until when.
    pub fn tell_pause(&mut self, pause: Option<(String, Option<DateTime<Utc>>)>, out: &mut Outbox) {
        if pause != self.pause {
            self.pause.clone_from(&pause);
            out.emit(pause.map_or(EventKind::Resumed, |(reason, until)| EventKind::Paused { reason, until }));
        }
    }

    /// `held` items are this run's, which the trackers show as pending.
    pub fn tell_counts(&mut self, loops: impl Iterator<Item = Counts>, held: usize, out: &mut Outbox) {
        let mut counts = Counts::default();
        for summary in loops {
            counts.total += summary.total;
            counts.done += summary.done;
            counts.skipped += summary.skipped;
            counts.pending += summary.pending;
            counts.blocked += summary.blocked;
            counts.in_progress += summary.in_progress;
            counts.waiting += summary.waiting;
            counts.failed += summary.failed;
        }
        let held = held.min(counts.pending);
        counts.pending -= held;
        counts.in_progress += held;
        // Items come and go through `in_progress` far more often than anything else changes.
        let settled = |counts: Counts| Counts { pending: 0, in_progress: 0, ..counts };
        if self.counts.map(settled) != Some(settled(counts)) || held == 0 && self.counts != Some(counts) {
            self.counts = Some(counts);
            out.emit(EventKind::Progress { counts });
        }
    }
}
