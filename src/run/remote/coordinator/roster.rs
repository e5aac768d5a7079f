//! Which workers are in the pool, and which of them this run has no use for.

use std::collections::{HashMap, HashSet};

use chrono::{DateTime, TimeDelta, Utc};

use crate::model::event::Level;
use crate::model::text;
use crate::run::remote::wire::{self, Hello};

/// Five greetings.
const SILENCE: TimeDelta = TimeDelta::seconds(10);

#[derive(Default)]
pub struct Roster {
    present: HashMap<String, (Hello, DateTime<Utc>)>,
    /// By worker. It outlasts an absence, as the fault does.
    too_old: HashSet<String>,
    excluded: HashMap<String, Exclusion>,
}

#[derive(Clone, Debug)]
pub enum Exclusion {
    /// Its machine cannot do this run's jobs.
    ForGood,
    /// Its account has reached a usage limit. A job for a fallback agent may still go to it.
    Until { cli: String, time: DateTime<Utc> },
}

impl Roster {
    /// Gives the news, if there is any.
    pub fn hear(&mut self, hello: Hello, now: DateTime<Utc>) -> Option<(Level, String)> {
        let host = text::line(&hello.host, 100);
        if hello.agents == 0 {
            return self
                .present
                .remove(&hello.worker)
                .map(|_| (Level::Info, format!("the worker {host} leaves")));
        }
        let (agents, version) = (text::count(hello.agents, "agent"), hello.version);
        if self.present.insert(hello.worker.clone(), (Hello { host: host.clone(), ..hello }, now)).is_some() {
            return None;
        }
        if version == wire::VERSION {
            return Some((Level::Info, format!("the worker {host} is here with {agents}")));
        }
        let problem = format!("speaks protocol {version} and this run speaks {}", wire::VERSION);
        Some((Level::Warning, format!("the worker {host} {problem}; install one release of ralph on both")))
    }

    /// Drops the workers that have gone silent, and gives their hosts.
    pub fn expire(&mut self, now: DateTime<Utc>) -> Vec<String> {
        let silent = self.present.extract_if(|_, (_, heard)| now - *heard > SILENCE);
        silent.map(|(_, (hello, _))| hello.host).collect()
    }

    /// Silence means nothing while this run is the one that cannot hear.
    pub fn excuse(&mut self, now: DateTime<Utc>) {
        self.present.values_mut().for_each(|(_, heard)| *heard = now);
    }

    pub fn agents(&self) -> usize {
        let working =
            self.able().filter(|hello| !matches!(self.excluded.get(&hello.worker), Some(Exclusion::ForGood)));
        working.map(|hello| hello.agents).fold(0, usize::saturating_add)
    }

    /// The first time, gives the news that a worker cannot have strict jobs.
    pub fn note_too_old(&mut self, worker: &str) -> Option<String> {
        let host = &self.present.get(worker)?.0.host;
        let news = format!(
            "the worker {host} has no strict sandbox, and gets no job that needs it; upgrade ralph there"
        );
        self.too_old.insert(worker.into()).then_some(news)
    }

    pub fn admits(&self, worker: &str, cli: &str, now: DateTime<Utc>) -> bool {
        match self.excluded.get(worker) {
            None => true,
            Some(Exclusion::ForGood) => false,
            Some(Exclusion::Until { cli: limited, time }) => limited != cli || *time <= now,
        }
    }

    /// Keeps jobs from a worker. False if no other could take them, which makes its trouble the run's.
    pub fn exclude(&mut self, worker: &str, cli: &str, exclusion: Exclusion, now: DateTime<Utc>) -> bool {
        let has_stand_in =
            self.able().any(|other| other.worker != worker && self.admits(&other.worker, cli, now));
        if has_stand_in && !matches!(self.excluded.get(worker), Some(Exclusion::ForGood)) {
            self.excluded.insert(worker.into(), exclusion);
        }
        has_stand_in
    }

    fn able(&self) -> impl Iterator<Item = &Hello> {
        self.present.values().map(|(hello, _)| hello).filter(|hello| hello.version == wire::VERSION)
    }
}
