//! Trackers with Queue headings, as ralphflow writes them.

use super::*;

const BLANK: &str = "# Build\n\n- stage: red\n- completed_cases: []\n\n## Agent Status\n\n\
                     | agent | active_case | stage | last_heartbeat |\n|---|---|---|---|\n\n---\n\n\
                     ## Dependencies\n\n## Cases Queue\n\n## Log\n";

fn queue(text: &str, edits: &[Edit]) -> Tracker {
    edited("tracker.md", text, edits)
}

fn row(item: Option<&str>) -> Edit {
    Edit::AgentRow {
        agent: "agent-1".into(),
        item: item.map(String::from),
        stage: "red".into(),
        at: "09:30".into(),
    }
}

#[test]
fn a_blank_tracker_is_kept_up_in_its_own_forms() {
    let new = [
        add(Some("TC-1"), "a", "", &[]),
        add(Some("TC-2"), "b", "", &["TC-1"]),
        add(Some("TC-3"), "c", "", &[]),
    ];
    let filled = queue(BLANK, &[])
        .text_after(&[&new[..], &[record(&["TC-1", "TC-2", "TC-3", "@S-1"]), row(None)]].concat());
    let blocked = Edit::ShowBlocked { id: "TC-2".into(), blocked: true };
    let edits =
        [blocked, ask("TC-3", "Why?"), answer("TC-3", "So."), tick("TC-3"), claim("TC-1"), row(Some("TC-1"))];
    let tracker = queue(&filled, &edits);
    let expected = "# Build\n\n- stage: red\n- completed_cases: [TC-3]\n\n## Agent Status\n\n\
        | agent | active_case | stage | last_heartbeat |\n|---|---|---|---|\n| agent-1 | TC-1 | red | 09:30 |\n\n---\n\n\
        ## Dependencies\n\n- TC-2: [TC-1]\n\n## Cases Queue\n<!-- ralph v1 queued: @S-1, TC-1..3 -->\n\n\
        - [ ] TC-1: a {agent: agent-1, status: in_progress, stage: red}\n- [ ] TC-2: b {agent: -, status: blocked}\n\
        - [x] TC-3: c {completed}\n  - Question (ralph): Why?\n  - Answer: So.\n\n## Log\n";
    assert_eq!(tracker.text(), expected);
    assert_eq!(queue(&filled, &[]).text_after(&edits), expected);
    assert_eq!(
        tracker.items().iter().map(|item| item.shown_blocked).collect::<Vec<_>>(),
        [None, Some(true), None]
    );
    assert_eq!(tracker.header("stage"), Some("red"));
    assert_eq!(tracker.agent_rows()[0].item.as_deref(), Some("TC-1"));

    let undone = queue(expected, &[reopen("TC-3"), release("TC-1"), row(None)]);
    assert_eq!(undone.header("completed_cases"), Some("[]"));
    assert_eq!(undone.text().matches("{agent: -, status: pending}").count(), 2);
    assert_eq!(undone.agent_rows()[0].item, None);
}

#[test]
fn only_boxes_under_a_queue_count() {
    let text = "- completed_bugs: [B-1]\n## Fixes Queue\n### Group\n- [ ] B-1: a\n- [ ] B-2: b {agent: -, status: escalated}\n\
                ## Escalation Queue\n- [ ] B-2: again\n- [ ] B-3: c\n- B-4: no box\n## Delivered\n- [x] B-5: d\n\
                ## Log\n- [x] noted\n- [ ] stray\n- [ ] another\n";
    let tracker = queue(text, &[]);
    assert_eq!(marks(&tracker), "owwd");
    assert_eq!(tracker.warnings().iter().map(line_of).collect::<Vec<_>>(), [14]);
    assert_eq!(marks(&queue(text, &[reopen("B-2"), reopen("B-3"), add(None, "e", "", &[])])), "ooood");
    assert_eq!(plain(text).items().len(), 8);
    assert_eq!(marks(&queue("```\n## A Queue\n```\n## Tasks\n- [ ] a", &[])), "o");
}

#[test]
fn the_record_outlives_deleted_lines() {
    let names = ["TC-9", "TC-10", "TC-12", "PRD-007", "T0", "a, b..2 -->", "1..3"];
    for (name, text) in
        [("tracker.md", BLANK), ("tasks.md", "- [ ] a"), ("tasks.md", ""), ("prd.json", r#"{"stories": []}"#)]
    {
        let tracker = edited(name, text, &[record(&names[..2]), record(&names[2..])]);
        assert!(names.iter().all(|name| tracker.was_queued(name)), "{}", tracker.text());
        assert!(!["TC-11", "TC-8", "PRD-7", "2"].iter().any(|name| tracker.was_queued(name)));
        assert_eq!(["TC", "PRD", "X"].map(|prefix| tracker.highest_number(prefix)), [12, 7, 0]);
        assert_eq!(tracker.text().matches("queued").count(), 1);
    }
    assert!(plain("<!-- ralph v1 queued: A-1..18446744073709551615 -->").was_queued("A-5000000000"));
}

#[test]
fn the_phrase_counts_only_alone_on_a_line() {
    for (text, declared) in [
        ("<promise>ALL DONE</promise>", true),
        ("- [x] a\n**All  done**", true),
        ("Write ALL DONE at the end", false),
        ("```\nALL DONE\n```", false),
        ("> ALL DONE", false),
        ("- [x] a\n  ALL DONE", false),
    ] {
        assert_eq!(plain(text).declares("ALL DONE"), declared, "{text}");
    }
    assert!(!plain("a\n\nb").declares(""));
}
