//! The dashboard shows what workers do.

use super::{LINGERS, Worker, assert_each_landed_once, project, start, working};
use crate::support::nats::Nats;
use crate::{clients, tools};

#[test]
fn the_page_shows_the_row_of_a_remote_worker() {
    let (nats, project) = (Nats::start(), project(1, "", ""));
    let worker = Worker::join(&nats, "far", &["--command", &working(LINGERS)]);
    let run = start(&project, &nats, &[]);
    worker.lingering();
    let mut node = project.command(tools::node());
    node.env("LETS_THE_AGENT_GO", worker.outside("out/go"));
    clients::run(node, "worker.mjs").exits(0);
    run.wait().exits(0);
    assert_each_landed_once(&project, 1);
}
