//! The page in Chromium, and `ralph mcp` under the official TypeScript client. Each test is a script
//! in `clients/`, run in a scratch project.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::rig::Rig;
use crate::support::{RALPH, Ran, Sandbox};
use crate::tools;

/// `node` is a command that starts Node in the project, and is given the script as its last argument.
pub fn run(mut node: Command, script: &str) -> Ran {
    node.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/live/clients").join(script))
        .env("RALPH", RALPH)
        .env("CHROMIUM", tools::system("chromium"))
        .env("NODE_PATH", tools::installed("npm/node_modules"));
    node.output().unwrap().into()
}

fn play(script: &str) {
    let sandbox = Sandbox::new();
    let ran = run(sandbox.command(tools::node()), script);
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
fn items_are_found_by_any_word_and_controls_fit_a_phone() {
    play("finding.mjs");
}

#[test]
fn the_real_claude_is_started_and_followed_from_the_page() {
    let rig = Rig::new("claude").with_few_retries();
    rig.flow(&format!("agent: {{{}}}", rig.agent_keys()), "")
        .write("tasks.md", "- [ ] T-1: Write the greeting\n- [ ] T-2: Say goodbye\n")
        .commit();
    let spent = json!({"status": 429, "headers": {"retry-after-ms": 1}, "message": "You have reached your usage limit"});
    let finished = json!({"text": "The greeting is written.\n\n<promise>DONE</promise>"});
    let scenes = json!([
        {"when": ["Say goodbye"], "steps": [spent]},
        {"when": ["Write the greeting"], "steps": [rig.writes("greeting.txt", "hello\n"), finished]},
    ]);
    let ran = run(rig.beside_the_mock(&scenes, &tools::node()), "claude.mjs");
    rig.ralph(&["stop", "--now"]);
    ran.exits(0);
    assert_eq!(rig.states(&[]), ["done", "pending"]);
}

#[test]
fn a_nights_work_is_reviewed_from_the_keyboard() {
    play("reviewing.mjs");
}

#[test]
fn an_approval_of_work_that_has_changed_is_refused() {
    play("stale.mjs");
}

#[test]
fn a_huge_lock_file_hides_no_other_file() {
    play("lock_file.mjs");
}

#[test]
fn many_files_are_all_listed_and_load_one_by_one() {
    play("many_files.mjs");
}

#[test]
fn changed_files_have_their_own_names() {
    play("file_names.mjs");
}

#[test]
fn an_item_keeps_its_history_after_twelve_more_runs() {
    play("old_item.mjs");
}

#[test]
fn markdown_and_earlier_turns_read_as_words() {
    play("prose.mjs");
}

#[test]
fn an_agent_at_work_is_told_something_from_the_page() {
    play("telling.mjs");
}

#[test]
fn a_run_starts_from_the_settings_of_the_last() {
    play("starting.mjs");
}

#[test]
fn a_broken_flow_is_stopped_and_mended_from_the_page() {
    play("mending.mjs");
}

#[test]
fn an_edit_during_a_run_is_merged_by_line() {
    play("editing.mjs");
}

#[test]
fn a_phase_a_dependency_and_a_cli_are_those_that_were_chosen() {
    play("choosing.mjs");
}

#[test]
fn figures_and_labels_say_what_they_cover() {
    play("figures.mjs");
}

#[test]
fn the_official_mcp_client_plans_work_and_hands_it_over() {
    play("mcp.mjs");
}
