//! From a key in the review screen to the next item's evidence, file list and first diff. The slowest counts.

use std::path::Path;

use crate::harness::{Bench, Line};
use crate::support::{RALPH, Ran, Sandbox};
use crate::tools;

pub fn review(bench: &Bench) -> Vec<Line> {
    let [slowest] = bench.medians(3, || {
        let sandbox = Sandbox::new();
        let mut node = sandbox.command(tools::node());
        node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/live/clients/review_speed.mjs"));
        node.env("RALPH", RALPH).env("CHROMIUM", tools::system("chromium"));
        node.env("NODE_PATH", tools::installed("npm/node_modules"));
        [Ran::from(node.output().unwrap()).exits(0).json()["worst_ms"].as_f64().unwrap()]
    });
    let work = "The slowest of 30 items, one with 200 files, opens for review in Chromium";
    vec![Line::alone(work, slowest, " ms").under(200.0)]
}
