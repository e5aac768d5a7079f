//! The rows of the table, a file for each group.

mod conflicts;
mod dependencies;
mod evidence;
mod footprint;
mod git;
mod hand_edits;
mod isolation;
mod remote;
mod review;
pub mod scale;
mod throughput;

use crate::harness::{Bench, Line};

/// A name for the command line, and the function that measures the row's lines.
pub struct Row(pub &'static str, pub fn(&Bench) -> Vec<Line>);

pub const ALL: &[Row] = &[
    Row("instant", throughput::instant),
    Row("parallel", throughput::parallel),
    Row("wide", throughput::wide),
    Row("gated", throughput::gated),
    Row("sandbox", isolation::sandbox),
    Row("layers", isolation::layers),
    Row("adding", evidence::adding),
    Row("flaky", evidence::flaky),
    Row("conflicts", conflicts::conflicts),
    Row("git", git::processes),
    Row("files", git::many_files),
    Row("graph", dependencies::graph),
    Row("chain", dependencies::chain),
    Row("links", dependencies::links),
    Row("long", scale::long),
    Row("status", scale::status),
    Row("idle", footprint::idle),
    Row("flood", footprint::flood),
    Row("monitor", hand_edits::monitor),
    Row("page", hand_edits::page),
    Row("review", review::review),
    Row("workers", remote::workers),
    Row("bytes", remote::bytes),
];
