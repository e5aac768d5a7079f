//! Items that meet in one file cost as few launches as they can.

use crate::support::observe::most_launches_at_once;
use crate::support::{DONE, Sandbox, eventually, logging, numbered};
use crate::worktrees::meet;

/// Makes the one line of `shared` list every item that it names now, and this one.
const REWRITE: &str = r"{ grep -o 'A-[0-9]*' shared; echo $RALPH_ITEM_ID; } | sort -u | tr '\n' ' ' > new; echo >> new; mv new shared";

fn with_file(items: usize, name: &str, text: &str) -> Sandbox {
    let project = Sandbox::with_checklist(&numbered(items));
    project.write(name, text).commit();
    project
}

fn launches(project: &Sandbox) -> usize {
    project.noted("launches").len()
}

#[test]
fn lines_that_items_add_to_a_changelog_are_all_kept_at_one_launch_each() {
    let project = with_file(16, "CHANGELOG.md", "# Changes\n\n- Old\n");
    let add =
        r#"awk -v id=$RALPH_ITEM_ID '1; NR == 2 { print "- " id }' CHANGELOG.md > new; mv new CHANGELOG.md"#;
    let agent = logging(&format!("{}; {add}; {DONE}", meet(8)));
    project.run(&agent, &["--agents", "8"]).exits(0);
    let log = project.read("CHANGELOG.md");
    assert!((1..=16).all(|number| log.matches(&format!("- A-{number}\n")).count() == 1), "{log}");
    assert_eq!((launches(&project), log.lines().count()), (16, 19));
}

#[test]
fn lines_that_are_added_to_code_are_both_kept_only_through_a_gate() {
    let add = "if grep -q '^<<<' mods.py || [ $(wc -l < mods.py) = 3 ]; then echo both > mods.py; \
               else echo $RALPH_ITEM_ID >> mods.py; fi";
    let cases: [(&[&str], _); 3] =
        [(&["--gate", "true"], 2), (&[], 3), (&["--gate", "[ $(wc -l < mods.py) != 3 ]"], 3)];
    for (gate, expected) in cases {
        let project = with_file(2, "mods.py", "old\n");
        let agent = logging(&format!("{}; {add}; {DONE}", meet(2)));
        project.run(&agent, &[&["--agents", "2", "--attempts", "1"], gate].concat()).exits(0);
        assert_eq!(launches(&project), expected, "{gate:?}");
        assert_eq!(
            project.git(&["log", "--format=%b"]).contains("Kept both sides' lines in: mods.py"),
            expected == 2
        );
    }
}

#[test]
fn two_definitions_of_one_name_go_back_to_an_agent_though_the_gate_passes() {
    let project = with_file(2, "mods.py", "old\n");
    let add = "if grep -q '^<<<' mods.py; then echo both > mods.py; \
               else echo \"def clean(): return '$RALPH_ITEM_ID'\" >> mods.py; fi";
    let agent = logging(&format!("{}; {add}; {DONE}", meet(2)));
    project.run(&agent, &["--agents", "2", "--gate", "true"]).exits(0).says("merge conflict in mods.py");
    assert_eq!((launches(&project), project.read("mods.py")), (3, "both\n".into()));
}

#[test]
fn a_file_that_both_items_make_goes_back_to_an_agent() {
    let project = with_file(2, "other", "");
    let agent = logging(&format!("{}; echo $RALPH_ITEM_ID > NOTES.md; {DONE}", meet(2)));
    project.run(&agent, &["--agents", "2"]).exits(0).says("merge conflict in NOTES.md");
    assert_eq!(launches(&project), 3);
}

#[test]
fn items_that_rewrite_one_line_take_two_launches_at_most_and_no_attempt() {
    let project = with_file(8, "shared", "none\n");
    let agent = logging(&format!("{}; {REWRITE}; {DONE}", meet(4)));
    project.run(&agent, &["--agents", "4", "--attempts", "1"]).exits(0);
    assert_eq!(project.read("shared"), "A-1 A-2 A-3 A-4 A-5 A-6 A-7 A-8 \n");
    let launched = project.noted("launches");
    assert!(
        launched.iter().all(|id| launched.iter().filter(|other| *other == id).count() <= 2),
        "{launched:?}"
    );

    let report = project.ralph(&["report", "--json"]).json();
    assert_eq!(report["spend_by_purpose"]["work"]["launches"], 8);
    assert_eq!(report["spend_by_purpose"]["conflict"]["launches"], launched.len() - 8);
}

#[test]
fn the_loser_is_told_what_landed_first_and_what_that_was_for() {
    let project = Sandbox::with_checklist(
        "- [ ] A-1: Paint\n  So that it shines.\n- [ ] A-2: Varnish\n  So that it lasts.\n",
    );
    project.write("shared", "none\n").commit();
    let agent = format!("cat > $OUT/prompt-$RALPH_ATTEMPT; {}; {REWRITE}; {DONE}", meet(2));
    project.run(&agent, &["--agents", "2"]).exits(0);
    let prompt = project.noted("prompt-2").join("\n");
    let parts =
        ["A-1: Paint", "it shines", "A-2: Varnish", "it lasts", "<<<<<<< landed first", ">>>>>>> this item"];
    assert!(parts.iter().all(|part| prompt.contains(part)), "{prompt}");
}

#[test]
fn items_that_name_one_source_file_run_in_turn_while_others_fill_the_agents() {
    let project = Sandbox::with_checklist(
        "- [ ] A-1: Sum in src/cart.py\n- [ ] A-2: Tax in `cart.py`\n- [ ] A-3: Other\n",
    );
    project.write("shared", "none\n").commit();
    let agent = logging(&format!("{}; [ $RALPH_ITEM_ID = A-3 ] || {{ {REWRITE}; }}; {DONE}", meet(2)));
    project.run(&agent, &["--agents", "3"]).exits(0);
    assert_eq!(project.noted("launches")[2..], ["A-2"]);
    assert!(most_launches_at_once(&project) >= 2);
}

#[test]
fn a_slow_gate_is_not_overtaken_by_another_flow_on_its_branch() {
    let project = with_file(1, "fast.md", &numbered(60));
    let fast = format!("touch fast-$RALPH_ITEM_ID; echo >> $OUT/fast; [ -e $OUT/end ] || sleep 0.1; {DONE}");
    let fast = project.spawn(&["run", "fast.md", "--command", &fast]);
    eventually("the fast flow is at work", || project.noted("fast").len() > 1);
    let gate = "[ ! -e slow ] || { echo >> $OUT/gates; sleep 0.5; }";
    project.run(&format!("touch slow; {DONE}"), &["--gate", gate]).exits(0);
    project.write("../out/end", "");
    assert!(project.noted("gates").len() <= 2, "once in the agent's workspace, and once merged");
    fast.wait().exits(0);
}
