//! Replies that are longer than ralph keeps.

use serde_json::json;

use crate::support::{DONE, Sandbox, numbered};

const ITEMS: &str = "<items>\n## NEW-1: More\n</items>";

fn filler(bytes: usize) -> String {
    "a line of a log\n".repeat(bytes / 16)
}

/// The first launch prints `$OUT/long`, and later ones run `then`.
fn agent(project: &Sandbox, long: &str, then: &str) -> String {
    std::fs::write(project.outside("out/long"), long).unwrap();
    format!("cat >> $OUT/prompts; if mkdir $OUT/once 2>/dev/null; then cat $OUT/long; else {then}; fi")
}

#[test]
fn a_reply_whose_start_mattered_and_was_cut_off_finishes_nothing() {
    let log = filler(1_200_000);
    let five_items: String =
        (1..=5).map(|number| format!("## NEW-{number}: More\n{}", filler(220_000))).collect();
    for start in [
        format!("<items>\n{five_items}</items>"),
        format!("{ITEMS}\n{log}"),
        format!("May I? <question>Drop the table?</question>\n{log}"),
        format!("<question>{}</question>", "Why? ".repeat(250_000)),
        format!("```text file=a.txt\nText\n```\n{log}"),
        format!("```\n{log}<promise>DONE</promise>\n```"),
    ] {
        let project = Sandbox::with_checklist(&numbered(1));
        let agent = agent(&project, &format!("{start}\n<promise>DONE</promise>\n"), "true");
        project.run(&agent, &["--attempts", "2"]).exits(3);
        assert_eq!(project.states(&["tasks.md"]), ["failed"], "{start:.40}");
        let told = project.noted("prompts").join("\n");
        assert!(told.contains("over 1 MB") || told.contains("`</question>` closes nothing"), "{told}");
    }
}

#[test]
fn a_long_log_before_the_items_costs_nothing_even_with_an_echo_of_the_prompt() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "").write("prompt.md", format!("Hand work on like this:\n\n```\n{ITEMS}\n```\n"));
    let long = format!("<li>html</li>\n{}{ITEMS}\n<promise>DONE</promise>\n", filler(1_200_000));
    let agent = agent(&project, &long, DONE).replace("cat >> $OUT/prompts", "cat");
    let ran = project.ralph(&["run", "--json", "--command", &agent]).exits(0);
    assert_eq!(project.states(&[]), ["done"; 2]);
    assert_eq!(ran.events("launch_started").len(), 2);
}

#[test]
fn a_clis_message_is_read_whole_or_not_at_all() {
    let said =
        |text: String| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
    let reply = |bytes| said(format!("{ITEMS}\n{}<promise>DONE</promise>", filler(bytes)));
    let earlier = said("<promise>DONE</promise>".into());
    for (bytes, states) in
        [(1_200_000, &["done", "failed"][..]), (2_500_000, &["failed"]), (4_500_000, &["failed"])]
    {
        let project = Sandbox::with_checklist(&numbered(1));
        let events = format!("{earlier}\n{}\n{}\n", reply(bytes), json!({"type": "turn.completed"}));
        project.program("codex", &agent(&project, &events, "exit 1"));
        project.ralph(&["run", "tasks.md", "--cli", "codex", "--attempts", "1"]).exits(3);
        assert_eq!(project.states(&["tasks.md"]), states, "{bytes}");
    }
}
