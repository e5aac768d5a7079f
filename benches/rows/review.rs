//! From a key in the review screen to the next item's evidence, file list and first diff. The slowest counts.

use crate::harness::{Bench, Line, browser};

pub fn review(bench: &Bench) -> Vec<Line> {
    let [slowest] = bench.medians(3, || [browser::measure("review_speed.mjs", &[], "worst_ms")]);
    let work = "The slowest of 30 items, one with 200 files, opens for review in Chromium";
    vec![Line::alone(work, slowest, " ms").under(200.0)]
}
