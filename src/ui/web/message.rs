//! What the page's socket says of flows.

use std::fmt;

use chrono::{DateTime, Utc};
use serde::Serialize;

use super::posts::Posts;
use super::splice::Splice;
use crate::ui::report::{Listed, Overview};
use crate::ui::view::Tone;

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Message<'a> {
    /// Opens a connection. Each flow follows, and then `ready`.
    Hello {
        posts: &'a Posts,
    },
    Ready,
    Flow {
        flow: &'a Overview,
        sentences: &'a [Sentence],
    },
    Gone {
        flow: &'a str,
    },
    Items {
        flow: &'a str,
        #[serde(flatten)]
        splice: Splice<'a, Listed>,
    },
    #[serde(rename = "file:changed")]
    FileChanged {
        app: &'a str,
        path: &'a str,
    },
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Sentence {
    #[cfg_attr(test, ts(type = "string"))]
    pub at: DateTime<Utc>,
    pub tone: Tone,
    pub text: String,
    pub item: Option<String>,
}

impl fmt::Display for Message<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&serde_json::to_string(self).unwrap_or_default())
    }
}
