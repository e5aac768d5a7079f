//! What an agent can and cannot reach with a private git folder alone, as on a machine with no view.

use crate::support::isolation::Level;

crate::isolation_tests!(Level { flags: &["--sandbox", "off"], has_view: false });
