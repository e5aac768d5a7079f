//! What a launch is told of earlier work, and which agent a failing item goes to.

use crate::support::{DONE, Sandbox, numbered};

const KEEP: &str = "cat > $OUT/$RALPH_ITEM_ID-$RALPH_STAGE-$RALPH_ATTEMPT";

fn prompt(project: &Sandbox, name: &str) -> String {
    project.noted(name).join("\n")
}

#[test]
fn a_later_stage_gets_the_diff_and_the_reply_and_an_old_answer_as_settled() {
    let project = Sandbox::with_checklist(&numbered(1));
    project.flow("", "stages: [draft, polish]").commit();
    project.run("echo '<question>Which colour?</question>'", &[]).exits(3);
    project.ralph(&["answer", "A-1", "Teal"]).exits(0);
    project
        .run(&format!("{KEEP}; echo made-at-$RALPH_STAGE >> work; echo 'I drafted it.'; {DONE}"), &[])
        .exits(0);

    let (first, second) = (prompt(&project, "A-1-draft-1"), prompt(&project, "A-1-polish-1"));
    assert!(first.contains("Feedback to act on") && first.contains("disposable workspace"), "{first}");
    assert!(!first.contains("in your files already"), "{first}");
    assert!(["+made-at-draft", "I drafted it.", "Teal"].iter().all(|part| second.contains(part)), "{second}");
    assert!(!second.contains("Feedback to act on"), "{second}");
}

#[test]
fn a_verifier_gets_the_commits_the_reasons_for_skips_and_the_fixers_reply() {
    let project = Sandbox::new();
    let flow = "version: 2\nloops:
  spec: {prompt: p.md, tracker: spec.md, feeds: [work]}
  work: {prompt: p.md, tracker: work.md, allow_skip: true}
  check: {prompt: p.md, tracker: check.md, for_each: spec, feeds: [work]}";
    project.write("ralphflow.yaml", flow).write("p.md", "Go.\n").write("spec.md", "- [ ] S-1: Spec\n");
    project.write("work.md", "").write("check.md", "").commit();
    let agent = format!(
        r#"prompt=$(cat); case $RALPH_LOOP:$RALPH_ITEM_TITLE in
        spec:*) printf '<items>\n## NEW-1: Build\n## NEW-2: Spare\n</items>\n' ;;
        *:Build) touch built ;;
        *:Spare) echo '<promise>SKIP: built covers it</promise>'; exit ;;
        *:Mend) touch mended; echo 'It was the comma.' ;;
        *) echo "$prompt" > $OUT/verdict
           [ -e mended ] || {{ printf '<items>\n## NEW-1: Mend\n</items>\n<promise>AGAIN</promise>\n'; exit; }} ;;
        esac; {DONE}"#
    );
    project.ralph(&["run", "--command", &agent]).exits(0);
    let (prompt, built) = (prompt(&project, "verdict"), project.git(&["log", "--format=%h", "--", "built"]));
    assert!(
        [&built, "built covers it", "It was the comma."].iter().all(|part| prompt.contains(part)),
        "{prompt}"
    );
}

#[test]
fn a_failing_item_climbs_the_ladder_and_the_next_starts_at_its_foot() {
    let project = Sandbox::with_checklist(&numbered(2));
    for name in ["cheap", "dear", "dearest"] {
        let finishes = format!("[ {name} = dearest ] && [ $RALPH_ATTEMPT = 4 ] || [ $RALPH_ITEM_ID = A-2 ]");
        project.program(name, &format!("echo {name} >> $OUT/$RALPH_ITEM_ID; {finishes} && {DONE}; true"));
    }
    let agent = "agent: {command: cheap, escalate: [{command: dear}, {command: dearest}]}";
    project.flow(agent, "attempts: 4").commit().ralph(&["run"]).exits(0).says("3 on retries");
    assert_eq!(project.noted("A-1"), ["cheap", "dear", "dearest", "dearest"]);
    assert_eq!(project.noted("A-2"), ["cheap"]);

    project.write("tasks.md", "- [ ] A-3: Again\n").ralph(&["run", "--model", "small"]).exits(3);
    assert_eq!(project.noted("A-3"), ["cheap"; 4], "a flag that names the agent turns the ladder off");
}
