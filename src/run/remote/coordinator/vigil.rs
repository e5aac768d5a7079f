//! What a run makes of a lease. Silence is timed here alone, so no two clocks have to agree.

use std::time::{Duration, Instant};

use crate::run::remote::wire::{Lease, Tenant};

pub struct Vigil {
    stale: Duration,
    pub tenant: Option<Tenant>,
    /// The latest revision, and since when it has been seen without a break.
    seen: Option<(u64, Instant)>,
}

#[derive(Debug, PartialEq)]
pub enum Sight {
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

impl Vigil {
    pub fn new(stale: Duration) -> Self {
        Self { stale, tenant: None, seen: None }
    }

    pub fn see(&mut self, found: Option<(Lease, u64)>, now: Instant) -> Sight {
        let Some((lease, revision)) = found else { return Sight::Forgotten };
        if self.tenant.is_some() && self.tenant.as_ref() != lease.tenant() {
            return Sight::Forgotten;
        }
        self.tenant = lease.tenant().cloned();
        let since = self.seen.filter(|(seen, _)| *seen == revision).map_or(now, |(_, since)| since);
        self.seen = Some((revision, since));
        match lease {
            Lease::Offered => Sight::Untaken(revision),
            Lease::Held { .. } if now - since >= self.stale => Sight::Silent(revision),
            Lease::Held { .. } => Sight::Working,
            Lease::Done { .. } => Sight::Done,
            Lease::Returned { .. } => Sight::Returned,
            Lease::Refused { reason, .. } => Sight::Refused(reason),
            Lease::Closed => Sight::Forgotten,
        }
    }

    /// While the server is away no worker can renew, so the count starts afresh.
    pub fn lose_sight(&mut self) {
        self.seen = None;
    }
}
