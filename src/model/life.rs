//! Which use of a flow an item belongs to.

use serde::{Deserialize, Serialize};

/// A flow starts a new life when it is made or archived. Its ids then come round again, so a key
/// names an item only within one life.
///
/// Run ids sort by time, and every journal and landed commit names its run. So the moment at which
/// a life began is enough to tell what is its own. The default has always been there.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Life {
    /// In the form of a run's id.
    pub began: String,
}

impl Life {
    pub fn includes(&self, run: &str) -> bool {
        run >= self.began.as_str()
    }
}
