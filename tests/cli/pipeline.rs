//! Loops that feed each other.

use crate::support::{DONE, Sandbox, eventually};

const TRACKER: &str = "## Agent Status\n\n| agent | active | stage | last_heartbeat |\n|---|---|---|---|\n\n\
                       ## Dependencies\n\n## Work Queue\n";

/// Each spec gives two cases. The verdict is `$OUT/verdict`, or DONE once something is fixed.
fn project() -> Sandbox {
    let project = Sandbox::new();
    let mut yaml = String::from("version: 2\nagent: {command: [agent]}\nloops:\n");
    for (name, more) in [
        ("spec", "feeds: [case]"),
        ("case", ""),
        ("verify", "for_each: spec, rounds: 2, feeds: [fix]"),
        ("fix", ""),
    ] {
        let prefix = name.to_uppercase();
        yaml += &format!(
            "  {name}: {{prompt: prompt.md, tracker: {name}/tracker.md, data_files: [{name}/data.md], prefix: {prefix}, {more}}}\n"
        );
        project.write(&format!("{name}/tracker.md"), TRACKER);
    }
    project.write("ralphflow.yaml", yaml).write("prompt.md", "Do the work.\n");
    project.program(
        "agent",
        &format!(
            "echo $RALPH_ITEM_ID >> $OUT/launches
             [ -e $OUT/before-$RALPH_ITEM_ID ] && . $OUT/before-$RALPH_ITEM_ID
             case $RALPH_LOOP in
               spec) printf '<items>\\n## NEW-1: First\\n## NEW-2: Second\\n**Depends on:** NEW-1\\n</items>\\n';;
               verify) [ -e $OUT/wanting ] && printf '<items to=\"fix\">\\n## NEW-1: Mend\\n</items>\\n<promise>AGAIN</promise>\\n' && exit;;
               *) touch $RALPH_ITEM_ID;;
             esac
             {DONE}"
        ),
    );
    project.commit();
    project
}

fn before(project: &Sandbox, id: &str, script: &str) {
    std::fs::write(project.outside(&format!("out/before-{id}")), script).unwrap();
}

#[test]
fn cases_are_built_while_specs_are_still_being_written() {
    let project = project();
    assert_eq!(project.ralph(&["add", "One"]).exits(0).stdout, "SPEC-1\n");
    project.ralph(&["add", "Two"]).exits(0);
    before(
        &project,
        "SPEC-2",
        "until grep -q VERIFY-1 $OUT/launches; do sleep 0.02; done; cp $RALPH_TRACKER $OUT/seen",
    );
    before(&project, "VERIFY-1", "[ -e CASE-1 -a -e CASE-2 ] || exit 1");
    let mut project = project;
    let tracker = project.root.join("spec/tracker.md");
    project.set_env("RALPH_TRACKER", tracker.to_str().unwrap());
    project.ralph(&["run", "--agents", "2"]).exits(0);
    assert_eq!(
        project.noted("launches")[2..],
        ["CASE-1", "CASE-2", "VERIFY-1", "CASE-3", "CASE-4", "VERIFY-2"]
    );
    let seen = project.noted("seen").join("\n");
    assert!(
        seen.contains("SPEC-2: Two {agent: agent-2, status: in_progress}")
            && seen.contains("| agent-2 | SPEC-2 |"),
        "{seen}"
    );
}

#[test]
fn a_failed_verdict_feeds_work_back_and_fails_after_its_rounds() {
    let project = project();
    project.ralph(&["add", "One"]).exits(0);
    before(&project, "VERIFY-1", "touch $OUT/wanting");
    project.ralph(&["run"]).exits(3).says("after 2 rounds");
    assert_eq!(project.noted("launches")[3..], ["VERIFY-1", "FIX-1", "VERIFY-1"]);
    assert_eq!(project.states(&[]), ["done", "done", "done", "failed", "done"]);
}

#[test]
fn a_spec_typed_while_watching_flows_through_to_verification() {
    let project = project();
    let run = project.spawn(&["run", "--watch", "--json"]);
    eventually("it watches", || run.output().contains("progress"));
    assert!(run.output().contains("waits for new items"));
    assert!(project.noted("launches").is_empty());
    project.write("spec/data.md", "## SPEC-7: Typed by hand\n\nDetails.\n");
    eventually("it is verified", || {
        project.read("verify/tracker.md").contains("- [x] VERIFY-1: Typed by hand")
    });
    assert_eq!(project.noted("launches"), ["SPEC-7", "CASE-1", "CASE-2", "VERIFY-1"]);
}

#[test]
fn running_a_spec_again_adds_its_cases_once_and_redoes_nothing_else() {
    let project = project();
    project.ralph(&["add", "One"]).exits(0);
    project.ralph(&["run"]).exits(0);
    project.write("spec/tracker.md", project.read("spec/tracker.md").replace("[x]", "[ ]"));
    project.ralph(&["run"]).exits(0);
    assert_eq!(project.noted("launches"), ["SPEC-1", "CASE-1", "CASE-2", "VERIFY-1", "SPEC-1"]);
}

#[test]
fn related_items_go_to_the_same_agent() {
    let item =
        |number: usize| format!("- [ ] A-{number}: x\n  **Group:** {}\n", ["red", "blue"][(number - 1) / 3]);
    let project = Sandbox::with_checklist(&(1..=6).map(item).collect::<String>());
    // Each round waits for the other agent, so that neither runs out of its own group early.
    let agent = format!(
        "echo $RALPH_ITEM_ID >> $OUT/$RALPH_AGENT; mine=$(wc -l < $OUT/$RALPH_AGENT)
         until [ $(cat $OUT/agent-* | wc -l) -ge $((mine * 2)) ]; do sleep 0.02; done; {DONE}"
    );
    project.run(&agent, &["--agents", "2"]).exits(0);
    assert_eq!(
        [project.noted("agent-1"), project.noted("agent-2")],
        [["A-1", "A-2", "A-3"], ["A-4", "A-5", "A-6"]]
    );
}

#[test]
fn two_stages_may_each_number_their_items_from_one() {
    let project = Sandbox::with_checklist("- [ ] A-1: Plan\n");
    project.flow("", "stages: [{name: front}, {name: back}]");
    let items = r"printf '<items>\n## NEW-1: %s base\n## NEW-2: %s top\n**Depends on:** NEW-1\n</items>\n'";
    let agent = format!("{items} $RALPH_STAGE $RALPH_STAGE; {DONE}");
    project.run(&agent, &["--max-iterations", "2"]).exits(4);
    let needs: Vec<String> = project.items(&[]).iter().map(|item| item["depends_on"].to_string()).collect();
    assert_eq!(needs[1..], ["[]", r#"["WORK-1"]"#, "[]", r#"["WORK-3"]"#]);
}
