//! `ralph tell`: a note reaches an agent before anything lands, wherever the item is.

use nix::sys::signal::Signal;

use crate::support::{DONE, Running, Sandbox, eventually};

const ITEM: &str = "- [ ] A-1: Add a greeting\n";

/// Adds a line to its work for each launch, by what its prompt asks for.
const WRITES: &str = r#"cat > $OUT/prompt; echo $RALPH_ATTEMPT >> $OUT/launches
    if grep -q 'from the user: In French' $OUT/prompt; then echo bonjour; else echo hello; fi >> greeting"#;

/// Stays until the test lets it go.
const HOLDS: &str = "echo here >> $OUT/held; until [ -e $OUT/go ]; do sleep 0.02; done";

fn committed() -> Sandbox {
    let project = Sandbox::with_checklist(ITEM);
    project.commit();
    project
}

fn start(project: &Sandbox, agent: &str, flags: &[&str]) -> Running {
    let run = project.spawn(&[&["run", "tasks.md", "--attempts", "1", "--command", agent], flags].concat());
    eventually("the item is held", || !project.noted("held").is_empty());
    eventually("and shown as running", || project.states(&["tasks.md"]) == ["in_progress"]);
    run
}

fn tell(project: &Sandbox, text: &str) -> crate::support::Ran {
    project.ralph(&["tell", "-f", "tasks.md", "A-1", text])
}

fn release(project: &Sandbox) {
    std::fs::write(project.outside("out/go"), "").unwrap();
}

#[track_caller]
fn assert_landed_once_with_the_note(project: &Sandbox) {
    assert_eq!(project.read("greeting"), "hello\nbonjour\n");
    assert_eq!(project.noted("launches"), ["1", "1"]);
    assert_eq!(project.git(&["log", "--format=%h", "--", "greeting"]).lines().count(), 1);
    assert_eq!(project.read("tasks.md"), "- [x] A-1: Add a greeting\n");
}

#[test]
fn a_note_reaches_an_item_at_its_launch_its_gate_or_its_review() {
    let (writes, holds) = (format!("{WRITES}; {DONE}"), format!("{WRITES}; {HOLDS}; {DONE}"));
    let (gate, reviewer) = (format!("[ ! -e greeting ] || {{ {HOLDS}; }}"), format!("{HOLDS}; {DONE}"));
    for (agent, flags) in
        [(&holds, vec![]), (&writes, vec!["--gate", &gate]), (&writes, vec!["--review-command", &reviewer])]
    {
        let project = committed();
        let run = start(&project, agent, &flags);
        tell(&project, "In French").exits(0).says("before any of the work lands");
        release(&project);
        run.wait().exits(0).says("A-1 has a new note");
        assert_landed_once_with_the_note(&project);
    }
}

#[test]
fn a_note_takes_an_item_out_of_the_merge_queue() {
    let project = committed();
    // The branch moves meanwhile, so the queue runs the gate on the merged tree, where it never ends.
    let gate =
        "if [ -e other ] && [ \"$(cat greeting)\" = hello ]; then echo x >> $OUT/merging; sleep 999; fi";
    let run = start(&project, &format!("{WRITES}; {HOLDS}; {DONE}"), &["--gate", gate]);
    project.write("other", "").git(&["add", "other"]);
    project.git(&["commit", "-qm", "Other work"]);
    release(&project);
    eventually("it is being merged", || !project.noted("merging").is_empty());
    tell(&project, "In French").exits(0);
    run.wait().exits(0);
    assert_landed_once_with_the_note(&project);
}

#[test]
fn a_note_survives_a_crash() {
    let project = committed();
    let (agent, reviewer) = (format!("{WRITES}; {DONE}"), format!("{HOLDS}; {DONE}"));
    let run = start(&project, &agent, &["--review-command", &reviewer]);
    tell(&project, "In French").exits(0);
    run.signal(Signal::SIGKILL);
    run.wait();
    release(&project);
    project.run(&agent, &["--review-command", &reviewer]).exits(0);
    assert_landed_once_with_the_note(&project);
}

#[test]
fn a_note_reaches_work_in_the_checkout() {
    let project = committed();
    let run = start(&project, &format!("{WRITES}; {HOLDS}; {DONE}"), &["--in-place"]);
    tell(&project, "In French").exits(0);
    release(&project);
    run.wait().exits(0);
    assert_eq!(project.read("greeting"), "hello\nbonjour\n");
}

#[test]
fn notes_cost_no_attempt_however_many_there_are() {
    let project = committed();
    let agent = format!("{WRITES}; {HOLDS}; rm $OUT/go; {DONE}");
    let run = start(&project, &agent, &[]);
    for number in 1..=6 {
        eventually("the next launch is held", || project.noted("held").len() == number);
        if number < 6 {
            tell(&project, &format!("Thought {number}")).exits(0);
        }
        release(&project);
    }
    run.wait().exits(0);
    assert_eq!(project.noted("launches"), ["1"; 6]);
}

#[test]
fn a_note_in_one_stage_is_news_to_the_next() {
    let project = Sandbox::with_checklist(ITEM);
    project.flow("", "stages: [draft, polish]").commit();
    let run = project.spawn(&["run", "--command", &format!("{WRITES}; {HOLDS}; {DONE}")]);
    eventually("the item is held", || !project.noted("held").is_empty());
    project.ralph(&["tell", "A-1", "In", "French"]).exits(0);
    release(&project);
    run.wait().exits(0);
    assert_landed_once_with_the_note(&project);
    assert!(!project.noted("prompt").concat().contains("Settled at an earlier stage"));
}

#[test]
fn work_that_waits_for_approval_does_not_land_without_the_note() {
    let project = Sandbox::with_checklist(ITEM);
    project.flow("", "approval: true").commit();
    let run = || project.ralph(&["run", "--command", &format!("{WRITES}; {DONE}")]);
    run().exits(3);
    project.ralph(&["tell", "A-1", "In French"]).exits(0).says("waits for your answer");
    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    run().exits(3);
    assert!(!project.exists("greeting"));
    project.ralph(&["answer", "A-1", "continue"]).exits(0);
    run().exits(0);
    assert_landed_once_with_the_note(&project);
}

#[test]
fn an_item_that_is_not_running_has_the_note_in_its_next_prompt_and_needs_no_second_launch() {
    let project = committed();
    tell(&project, "In French\n- [ ] and {{item.id}} is text").exits(0).says("next prompt");
    project.run(&format!("{WRITES}; {DONE}"), &[]).exits(0);
    assert_eq!((project.read("greeting").as_str(), project.states(&["tasks.md"]).len()), ("bonjour\n", 1));
    assert!(project.noted("prompt").contains(&"- [ ] and {{item.id}} is text".to_owned()));
}

#[test]
fn a_note_that_no_agent_could_get_is_refused_or_explained() {
    let project = committed();
    tell(&project, " ").exits(1).says("nothing to tell");
    project.run("exit 1", &["--attempts", "1"]).exits(3);
    tell(&project, "In French").exits(0).says("after `ralph retry A-1`");
    assert_eq!(project.states(&["tasks.md"]), ["failed"]);
    project.ralph(&["retry", "-f", "tasks.md", "A-1"]).exits(0);
    project.run(&format!("{WRITES}; {DONE}"), &[]).exits(0);
    assert_eq!(project.read("greeting"), "bonjour\n");
    tell(&project, "In German").exits(1).says("A-1 is done already");
    assert_eq!(project.read("tasks.md"), "- [x] A-1: Add a greeting\n");
}
