//! Templates that users own, and archives.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::Sandbox;

const OLD_FLOW: &str = "name: notes\nloops:\n  draft-loop:\n    prompt: 00-draft/prompt.md\n    \
    tracker: 00-draft/tracker.md\n    data_files: [00-draft/cards.md]\n    directories: [00-draft/scratch/]\n    \
    stages: [think]\n    completion: ALL DRAFTED\n";

/// A flow in ralphflow's form, with work done in it.
fn used_flow(project: &Sandbox, dir: &str) {
    project
        .write(&format!("{dir}/ralphflow.yaml"), OLD_FLOW)
        .write(&format!("{dir}/00-draft/prompt.md"), "Draft.");
    project.write(
        &format!("{dir}/00-draft/tracker.md"),
        "# Drafts\n\n- stage: done\n\n## Queue\n- [x] NC-1: One\n",
    );
    project.write(&format!("{dir}/00-draft/cards.md"), "# Cards\n\n## NC-1: One\n");
    project.write(&format!("{dir}/00-draft/scratch/deep/note.txt"), "kept");
}

fn archives(project: &Sandbox) -> Vec<String> {
    let listed = project.ralph(&["archive", "--list"]).exits(0).stdout;
    listed.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

#[test]
fn a_clone_is_the_users_to_edit_use_and_delete() {
    let project = Sandbox::new();
    project.ralph(&["template", "clone", "research", "ours"]).exits(0).says("ralph init ours");
    project.write(".ralph-flow/.templates/ours/00-discovery-loop/prompt.md", "Our way.\n");
    assert_eq!(project.ralph(&["template", "show", "ours", "discover"]).exits(0).stdout, "Our way.\n");
    project.ralph(&["template", "clone", "research", "ours"]).exits(1).says("already");
    project.ralph(&["template", "clone", "ours", "research"]).exits(1).says("built-in");
    project.ralph(&["init", "ours"]).exits(0);
    assert!(project.read(".ralph-flow/ours/ralphflow.yaml").contains("\nname: ours\n"));

    project.ralph(&["template", "delete", "research"]).exits(1).says("built in");
    project.ralph(&["template", "delete", "../ours"]).exits(1).says("not a path");
    project.ralph(&["template", "delete", "ours"]).exits(0);
    assert!(!project.ralph(&["template", "list"]).exits(0).has("ours"));
    assert_eq!(project.read(".ralph-flow/ours/00-discovery-loop/prompt.md"), "Our way.\n");
}

#[test]
fn a_template_in_ralphflows_layout_stays_version_1() {
    let project = Sandbox::new();
    project.write(".ralph-flow/.templates/notes/ralphflow.yaml", OLD_FLOW.replace('\n', "\r\n"));
    project.write(".ralph-flow/.templates/notes/loops/00-draft/prompt.md", "Draft.");
    project.write(".ralph-flow/.templates/torn/ralphflow.yaml", "loops: [");
    project.ralph(&["template", "list"]).exits(0).says("notes").says("broken:");
    project.ralph(&["init", "notes", "--cli", "codex", "--gate", "make"]).exits(0);
    assert_eq!(project.read(".ralph-flow/notes/00-draft/prompt.md"), "Draft.");
    let yaml = project.read(".ralph-flow/notes/ralphflow.yaml");
    assert!(
        ["version: 1\r\n", "  cli: codex\r\n", "gate: make\r\n"].iter().all(|key| yaml.contains(key)),
        "{yaml}"
    );
}

#[test]
fn init_from_a_folder_refuses_a_link_that_leads_out() {
    let project = Sandbox::new();
    used_flow(&project, "shared/kit");
    project.ralph(&["init", "shared/kit"]).exits(0).says("Wrote the flow kit");
    project.write("private.txt", "mine");
    symlink("../../private.txt", project.root.join("shared/kit/link")).unwrap();
    project.ralph(&["init", "shared/kit", "-n", "second"]).exits(1).says("leads out");
}

#[test]
fn a_template_is_made_from_json_or_from_loop_names() {
    let project = Sandbox::new();
    let loops = json!([
        {"name": "Big Plan", "stages": ["a", "b"], "completion": "ALL: PLANNED", "feeds": ["write-loop"],
         "data_files": ["plans.md"], "model": null, "multi_agent": false, "cadence": 0},
        {"name": "Write", "prompt": "Tick the tracker.", "multi_agent": {"enabled": true, "max_agents": 2}},
    ]);
    project
        .write("docs.json", json!({"name": "docs", "description": "a: b # c", "loops": loops}).to_string());
    project.ralph(&["create-template", "--config-file", "docs.json"]).exits(0);
    project.ralph(&["template", "list"]).exits(0).says("a: b # c");
    project.ralph(&["template", "show", "docs"]).exits(0).says("tracked_by: agent");
    project.ralph(&["init", "docs"]).exits(0).says("big-plan-loop, write-loop");
    assert!(project.read(".ralph-flow/docs/00-big-plan-loop/prompt.md").contains("{{stage}}"));
    assert!(project.exists(".ralph-flow/docs/00-big-plan-loop/plans.md"));

    project.ralph(&["template", "new", "pair", "--loop", "plan", "--loop", "do"]).exits(0);
    project.ralph(&["template", "show", "pair"]).exits(0).says("- do-loop");
    for (loops, words) in [
        (json!([]), "from 1 to"),
        (json!([{"name": "a"}, {"name": "A"}]), "two loops"),
        (json!([{"name": "a", "data_files": ["../../x.md"]}]), "cannot be a file"),
        (json!([{"name": "a", "stagez": []}]), "did you mean `stages`?"),
    ] {
        let config = json!({"name": "bad", "loops": loops}).to_string();
        project.ralph(&["create-template", "--config", &config]).exits(1).says(words);
    }
    assert!(!project.exists(".ralph-flow/.templates/bad"));
}

#[test]
fn archive_restores_the_templates_files_and_keeps_edited_prompts() {
    let project = Sandbox::new();
    project.ralph(&["init", "-n", "app"]).exits(0);
    let (tracker, prompt) =
        (".ralph-flow/app/00-spec-loop/tracker.md", ".ralph-flow/app/00-spec-loop/prompt.md");
    let blank = project.read(tracker);
    project
        .write(tracker, "- [x] SPEC-1: Done\n")
        .write(prompt, "Mine.")
        .write(".ralph-flow/.state/app/claims/a", "");
    project.ralph(&["archive"]).exits(0).says("Saved app to .ralph-flow/.archives/app/20");
    assert_eq!((project.read(tracker), project.read(prompt)), (blank, "Mine.".into()));
    assert!(!project.exists(".ralph-flow/.state/app/claims"));

    project.ralph(&["archive"]).exits(0);
    let [_, oldest] = &archives(&project)[..] else { panic!() };
    let saved = project.read(&format!(".ralph-flow/.archives/app/{oldest}/00-spec-loop/tracker.md"));
    assert_eq!(saved, "- [x] SPEC-1: Done\n");
}

#[test]
fn archive_resets_a_flow_whose_template_is_unknown() {
    let project = Sandbox::new();
    used_flow(&project, ".ralph-flow/app");
    assert_eq!(project.ralph(&["archive"]).exits(0).stderr, "");
    assert_eq!(
        project.read(".ralph-flow/app/00-draft/tracker.md"),
        "# Drafts\n\n- stage: think\n\n## Queue\n"
    );
    assert_eq!(project.read(".ralph-flow/app/00-draft/cards.md"), "# Cards\n");
    assert!(
        project.exists(".ralph-flow/app/00-draft/scratch")
            && !project.exists(".ralph-flow/app/00-draft/scratch/deep")
    );
    let saved = format!(".ralph-flow/.archives/app/{}/00-draft/scratch/deep/note.txt", archives(&project)[0]);
    assert_eq!(project.read(&saved), "kept");
}

#[test]
fn archive_leaves_alone_what_is_not_the_flows_own() {
    let project = Sandbox::new();
    used_flow(&project, ".");
    project.write("ralphflow.yaml", OLD_FLOW.replace("00-draft/cards.md", "../out/cards.md"));
    project.write("../out/cards.md", "## NC-1: One\n");
    project.ralph(&["archive"]).exits(0).says("../out/cards.md, 00-draft/scratch");
    assert_eq!(project.read("00-draft/scratch/deep/note.txt"), "kept");
    assert_eq!(project.read("../out/cards.md"), "## NC-1: One\n");
    assert!(!project.read("00-draft/tracker.md").contains("NC-1"));
}

#[test]
fn archive_refuses_while_a_run_or_a_ralphflow_agent_is_live() {
    let project = Sandbox::new();
    used_flow(&project, ".ralph-flow/app");
    let alive = ".ralph-flow/.state/app/runs/20260101-000000-ab12/alive";
    project.write(alive, "").write(&alive.replace("alive", "journal.jsonl"), "");
    let lock = std::fs::File::open(project.root.join(alive)).unwrap();
    lock.lock().unwrap();
    project.ralph(&["archive"]).exits(1).says("ralph stop");
    lock.unlock().unwrap();

    let pid_file = ".ralph-flow/app/00-draft/.agents/agent-1.lock";
    project.write(pid_file, std::process::id().to_string());
    project.ralph(&["archive"]).exits(1).says("app is running");
    assert!(project.read(".ralph-flow/app/00-draft/tracker.md").contains("NC-1"));
    project.write(pid_file, "2147483646").ralph(&["archive"]).exits(0);
    assert!(!project.exists(pid_file));
}
