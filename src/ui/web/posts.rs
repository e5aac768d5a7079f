//! The decisions and notifications that agents post, kept on disk for every dashboard of the project.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::diagnostic::Result;
use crate::system::fs::{self, Lock};
use crate::tasks::store::record;

/// Of each kind. A run's journal keeps all of its decisions.
const KEPT: usize = 500;

#[derive(Clone, Copy, Debug)]
pub enum PostKind {
    Notification,
    Decision,
}

/// Each post is an object with an `id` and an `app`. Oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Posts {
    #[cfg_attr(test, ts(as = "Vec<Notice>"))]
    notifications: Vec<Value>,
    #[cfg_attr(test, ts(as = "Vec<Decision>"))]
    decisions: Vec<Value>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Post {
    pub id: String,
    pub timestamp: String,
    pub app: String,
    pub r#loop: String,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Notice {
    #[serde(flatten)]
    pub post: Post,
    /// Whatever was posted.
    pub payload: Value,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Decision {
    #[serde(flatten)]
    pub post: Post,
    pub item: String,
    pub agent: String,
    pub decision: String,
    pub reasoning: String,
}

/// What both sockets say of posts.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type")]
pub enum PostMessage<'a> {
    #[serde(rename = "notification:attention")]
    Notified {
        #[cfg_attr(test, ts(as = "Notice"))]
        notification: &'a Value,
    },
    #[serde(rename = "notification:dismissed")]
    NotificationDismissed { id: &'a str },
    #[serde(rename = "decision:reported")]
    Decided {
        #[cfg_attr(test, ts(as = "Decision"))]
        decision: &'a Value,
    },
    #[serde(rename = "decision:dismissed")]
    DecisionDismissed { id: &'a str },
}

/// No flow's state folder has an `@` in its name.
pub fn file(root: &Path) -> PathBuf {
    root.join(".ralph-flow/.state/@posts/posts.json")
}

impl Posts {
    pub fn load(root: &Path) -> Result<Self> {
        Ok(record::load(&file(root))?.unwrap_or_default())
    }

    pub fn add(root: &Path, kind: PostKind, post: Value) -> Result<()> {
        let add = |posts: &mut Self| {
            let list = posts.list_mut(kind);
            list.push(post);
            list.drain(..list.len().saturating_sub(KEPT));
        };
        Self::change(root, add).map(drop)
    }

    /// Whether there was such a post.
    pub fn dismiss(root: &Path, kind: PostKind, id: &str) -> Result<bool> {
        Self::change(root, |posts| posts.list_mut(kind).retain(|post| post["id"] != id))
    }

    pub fn forget_flow(root: &Path, name: &str) -> Result<()> {
        let forget = |posts: &mut Self| {
            posts.notifications.retain(|post| post["app"] != name);
            posts.decisions.retain(|post| post["app"] != name);
        };
        if file(root).exists() { Self::change(root, forget).map(drop) } else { Ok(()) }
    }

    fn change(root: &Path, edit: impl FnOnce(&mut Self)) -> Result<bool> {
        let file = file(root);
        if !file.exists() {
            fs::write_atomic(&file.with_file_name(".gitignore"), b"*\n")?;
        }
        let _alone = Lock::acquire(&file.with_extension("lock"), Duration::from_secs(10))?;
        let before = Self::load(root)?;
        let mut after = before.clone();
        edit(&mut after);
        if after == before { Ok(false) } else { record::save(&file, &after).map(|()| true) }
    }

    pub fn list(&self, kind: PostKind) -> &[Value] {
        match kind {
            PostKind::Notification => &self.notifications,
            PostKind::Decision => &self.decisions,
        }
    }

    fn list_mut(&mut self, kind: PostKind) -> &mut Vec<Value> {
        match kind {
            PostKind::Notification => &mut self.notifications,
            PostKind::Decision => &mut self.decisions,
        }
    }

    /// The socket messages that lead from `before` to these.
    pub fn news_since(&self, before: &Self) -> Vec<Value> {
        let mut news = Vec::new();
        for post in before.beyond(self, PostKind::Notification) {
            news.push(PostMessage::NotificationDismissed { id: id_of(post) });
        }
        for notification in self.beyond(before, PostKind::Notification) {
            news.push(PostMessage::Notified { notification });
        }
        for post in before.beyond(self, PostKind::Decision) {
            news.push(PostMessage::DecisionDismissed { id: id_of(post) });
        }
        for decision in self.beyond(before, PostKind::Decision) {
            news.push(PostMessage::Decided { decision });
        }
        news.iter().map(|message| json!(message)).collect()
    }

    /// The posts that `others` lacks.
    fn beyond(&self, others: &Self, kind: PostKind) -> Vec<&Value> {
        let is_new = |post: &&Value| others.list(kind).iter().all(|other| other["id"] != post["id"]);
        self.list(kind).iter().filter(is_new).collect()
    }
}

fn id_of(post: &Value) -> &str {
    post["id"].as_str().unwrap_or_default()
}
