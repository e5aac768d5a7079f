//! What a run makes of a lease. Silence is timed here alone, so no two clocks have to agree.

use std::time::{Duration, Instant};

use crate::run::remote::wire::{Lease, LeaseHolder};

pub struct LeaseWatch {
    stale: Duration,
    pub holder: Option<LeaseHolder>,
    /// The latest revision, and since when it has been seen without a break.
    seen: Option<(u64, Instant)>,
}

#[derive(Debug, PartialEq)]
pub enum LeaseState {
    /// Nobody has taken it, as of this revision.
    Untaken(u64),
    Working,
    /// Its worker has not renewed this revision for `stale`.
    Silent(u64),
    Done,
    Returned,
    Refused(String),
    /// The server has lost the lease, or some of its history.
    Forgotten,
}

impl LeaseWatch {
    pub fn new(stale: Duration) -> Self {
        Self { stale, holder: None, seen: None }
    }

    pub fn see(&mut self, found: Option<(Lease, u64)>, now: Instant) -> LeaseState {
        let Some((lease, revision)) = found else { return LeaseState::Forgotten };
        if self.holder.is_some() && self.holder.as_ref() != lease.holder() {
            return LeaseState::Forgotten;
        }
        self.holder = lease.holder().cloned();
        let since = self.seen.filter(|(seen, _)| *seen == revision).map_or(now, |(_, since)| since);
        self.seen = Some((revision, since));
        match lease {
            Lease::Offered => LeaseState::Untaken(revision),
            Lease::Held { .. } if now - since >= self.stale => LeaseState::Silent(revision),
            Lease::Held { .. } => LeaseState::Working,
            Lease::Done { .. } => LeaseState::Done,
            Lease::Returned { .. } => LeaseState::Returned,
            Lease::Refused { reason, .. } => LeaseState::Refused(reason),
            Lease::Closed => LeaseState::Forgotten,
        }
    }

    /// While the server is away no worker can renew, so the count starts afresh.
    pub fn lose_sight(&mut self) {
        self.seen = None;
    }
}
