//! The cases of isolation that the first tier runs without the view, here with it.

use crate::support::isolation::{Level, project};

const VIEW: Level = Level { flags: &["--sandbox", "auto"], has_view: true };

#[test]
fn this_machine_has_the_view() {
    VIEW.run(&project(1), "true", &[]).exits(0).says("sandbox: auto, your checkout is hidden from agents");
}

crate::isolation_tests!(VIEW);
