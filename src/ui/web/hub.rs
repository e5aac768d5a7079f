//! Follows every flow of the project, and tells the open sockets what changes.
//!
//! It looks only while someone listens. A look that finds nothing costs a few `stat` calls, and
//! unlike file notifications it also notices a run that was killed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::compat;
use super::failure::{Failure, Reply};
use super::follow::FollowedFlow;
use super::message::Message;
use super::outbox::{Inbox, Outbox, SocketKind};
use super::posts::{self, Posts};
use crate::system::fs::{self, Stamp};
use crate::tasks::project::{self, Found, Project};
use crate::ui::report::Catalog;

const LOOK_EVERY: Duration = Duration::from_millis(50);
/// A thorough look also loads each flow's file, and lists its folder.
const THOROUGH_EVERY: Duration = Duration::from_millis(400);
/// A socket that falls this many messages behind starts afresh.
const BACKLOG: usize = 256;

pub struct Hub {
    root: PathBuf,
    outbox: Outbox,
    catalog: Mutex<Catalog>,
    known: Mutex<KnownFlow>,
}

#[derive(Default)]
struct KnownFlow {
    flows: BTreeMap<String, FollowedFlow>,
    /// The flows and which of them are live, as last told in `status:full`.
    outline: Vec<Value>,
    posts: Posts,
    posts_stamp: Option<Stamp>,
    thorough_at: Option<Instant>,
}

impl Hub {
    pub fn start(root: &Path, catalog: Catalog) -> Arc<Self> {
        let outbox = Outbox(broadcast::channel(BACKLOG).0);
        let hub =
            Arc::new(Self { root: root.into(), outbox, catalog: catalog.into(), known: Mutex::default() });
        let looker = hub.clone();
        std::thread::spawn(move || {
            loop {
                let began = Instant::now();
                if looker.outbox.0.receiver_count() > 0 {
                    drop(looker.look(false));
                }
                // A huge tracker that changes all the time gets at most half a core.
                std::thread::sleep(LOOK_EVERY.max(began.elapsed()));
            }
        });
        hub
    }

    pub fn found(&self) -> Vec<Found> {
        self.catalog.lock().unwrap_or_else(PoisonError::into_inner).all()
    }

    /// By its exact name, which is never taken for a path. It may be a stand-in.
    pub fn project(&self, name: &str) -> Result<Project, Failure> {
        let found = self.found().into_iter().find(|each| each.name == name).ok_or_else(|| no_flow(name))?;
        self.or_stand_in(found).ok_or_else(|| no_flow(name))
    }

    fn or_stand_in(&self, Found { name, project }: Found) -> Option<Project> {
        project.map_or_else(|problem| project::stand_in(&self.root, &name, &problem), Some)
    }

    /// Lends a flow as it stands now.
    pub fn with<T>(
        &self,
        name: &str,
        read: impl FnOnce(&FollowedFlow) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut known = self.look(false);
        if known.flows.get(name).is_none_or(|flow| flow.project.load_error().is_some()) {
            drop(known);
            known = self.look(true);
        }
        read(known.flows.get(name).ok_or_else(|| no_flow(name))?)
    }

    /// Tells the sockets what a request has changed, before its reply goes out.
    pub fn announce(&self, reply: Reply) -> Reply {
        if self.outbox.0.receiver_count() > 0 {
            drop(self.look(true));
        }
        reply
    }

    pub fn flush(&self) {
        if self.outbox.0.receiver_count() > 0 {
            drop(self.look(true));
            std::thread::sleep(4 * LOOK_EVERY);
        }
    }

    /// How things stand, and from exactly then on what changes.
    pub fn join(&self, kind: SocketKind) -> (Vec<String>, Inbox) {
        let known = self.look(true);
        let mut messages = Vec::new();
        if kind == SocketKind::Ralphflow {
            messages.push(known.full_status().to_string());
        } else {
            messages.push(Message::Hello { posts: &known.posts }.to_string());
            messages.extend(known.flows.values().flat_map(FollowedFlow::introduce));
            messages.push(Message::Ready.to_string());
        }
        (messages, self.outbox.0.subscribe())
    }

    fn look(&self, thorough: bool) -> MutexGuard<'_, KnownFlow> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        let thorough = thorough || known.thorough_at.is_none_or(|at| at.elapsed() > THOROUGH_EVERY);
        if thorough {
            self.find_flows(&mut known);
            known.thorough_at = Some(Instant::now());
        }
        known.flows.values_mut().for_each(|flow| flow.refresh(thorough, &self.outbox));
        let outline = known
            .flows
            .iter()
            .map(|(name, flow)| json!([name, flow.runs.live().count(), flow.project.load_error().is_some()]));
        let outline: Vec<Value> = outline.collect();
        if outline != known.outline {
            self.outbox.send(SocketKind::Ralphflow, known.full_status());
            known.outline = outline;
        }
        let stamp = fs::stamp(&posts::file(&self.root));
        if stamp != known.posts_stamp {
            let posts = Posts::load(&self.root).unwrap_or_default();
            posts
                .news_since(&known.posts)
                .into_iter()
                .for_each(|news| self.outbox.send(SocketKind::Both, news));
            (known.posts, known.posts_stamp) = (posts, stamp);
        }
        known
    }

    fn find_flows(&self, known: &mut KnownFlow) {
        let mut before = std::mem::take(&mut known.flows);
        for found in self.found() {
            let name = found.name.clone();
            let Some(project) = self.or_stand_in(found) else { continue };
            let flow = match before.remove(&name) {
                Some(mut followed) => {
                    followed.adopt(project);
                    followed
                }
                None => FollowedFlow::new(project),
            };
            known.flows.insert(name, flow);
        }
        for name in before.keys() {
            self.outbox.send(SocketKind::Page, Message::Gone { flow: name });
        }
    }
}

impl KnownFlow {
    fn full_status(&self) -> Value {
        let apps = self.flows.iter().map(|(name, flow)| match flow.project.load_error() {
            None => compat::app(name, Ok(&flow.project), flow.board.as_ref()),
            Some(problem) => compat::app(name, Err(problem.to_string()), None),
        });
        json!({ "type": "status:full", "apps": apps.collect::<Vec<_>>() })
    }
}

fn no_flow(name: &str) -> Failure {
    Failure::missing(format!("there is no flow named {name}"))
}
