//! The page in Chromium, and `ralph mcp` under the official TypeScript client. Each test is a script
//! in `clients/`, run in a scratch project.

use std::path::Path;

use crate::support::{RALPH, Ran, Sandbox};
use crate::tools;

fn play(script: &str) {
    let sandbox = Sandbox::new();
    let mut node = sandbox.command(tools::node());
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/live/clients").join(script))
        .env("RALPH", RALPH)
        .env("CHROMIUM", tools::system("chromium"))
        .env("NODE_PATH", tools::installed("npm/node_modules"));
    let ran = Ran::from(node.output().unwrap());
    sandbox.ralph(&["stop", "--now"]);
    ran.exits(0);
}

#[test]
fn a_run_is_steered_from_the_page() {
    play("steering.mjs");
}

#[test]
fn conversations_and_approvals_are_held_in_the_page() {
    play("talking.mjs");
}

#[test]
fn the_page_tells_the_truth_about_trouble() {
    play("trouble.mjs");
}

#[test]
fn flows_templates_and_archives_are_managed_from_the_page() {
    play("managing.mjs");
}

#[test]
fn one_press_acts_on_one_item() {
    play("pressing.mjs");
}

#[test]
fn typed_text_is_sent_kept_or_asked_about() {
    play("typing.mjs");
}

#[test]
fn the_official_mcp_client_plans_work_and_hands_it_over() {
    play("mcp.mjs");
}
