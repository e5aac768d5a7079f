//! The built-in templates, and the flow at the root of this repository.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::rehearsal::{AGAIN, DONE, Rehearsal};
use crate::support::Sandbox;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");
const FIRST_ROUND: &str = "This is round 1.";

fn entries(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn every_prompt_is_at_most_3_kb() {
    let loops = entries(&Path::new(REPOSITORY).join("templates")).flat_map(|template| entries(&template));
    let prompts: Vec<_> = loops.map(|each| each.join("prompt.md")).filter(|path| path.exists()).collect();
    assert!(prompts.len() >= 26, "{prompts:?}");
    for prompt in prompts {
        assert!(prompt.metadata().unwrap().len() <= 3000, "{}", prompt.display());
    }
}

#[test]
fn every_template_passes_check_without_a_warning() {
    let with_code =
        ["tdd-implementation", "code-implementation", "systematic-debugging", "code-review", "ralph"];
    for template in with_code.into_iter().chain(["research", "design-review", "spec-workshop"]) {
        let flow = Rehearsal::start(template, with_code.contains(&template));
        let checked = flow.script(json!([])).project.ralph(&["check"]).exits(0);
        assert!(!checked.has("warning"), "{template}: {checked:?}");
    }
}

#[test]
fn the_flow_that_develops_ralph_runs() {
    let project = Sandbox::new();
    let sources = ["ralphflow.yaml", "flow"].map(|name| Path::new(REPOSITORY).join(name));
    assert!(project.command("cp").arg("-R").args(sources).arg(".").status().unwrap().success());
    // Whatever work is queued in the real flow is not this test's.
    for file in entries(&project.root.join("flow")).flat_map(|each| entries(&each)) {
        if !file.ends_with("prompt.md") {
            fs::write(&file, if file.ends_with("tracker.md") { "## Work Queue\n" } else { "" }).unwrap();
        }
    }
    project.program("cargo", r#"echo "$1" >> "$OUT/cargo""#).program("claude", "exit 1").commit();
    assert!(!project.ralph(&["check"]).exits(0).has("warning:"));

    let agent = r#"case $RALPH_LOOP:$(cat) in
        plan-loop:*'A change'*) printf '<items to="build-loop">\n## NEW-1: Build it\n</items>\n' ;;
        build-loop:*'Build it'*) echo built > built.txt ;;
        *'A change'*) ;;
        *) exit 9 ;;
    esac; echo '<promise>DONE</promise>'"#;
    project.ralph(&["add", "--loop", "plan-loop", "A change"]).exits(0);
    project.ralph(&["run", "--command", agent]).exits(0);
    assert_eq!(project.states(&[]), ["done"; 3]);
    assert_eq!(project.git(&["show", "HEAD:built.txt"]), "built");
    assert_eq!(project.noted("cargo")[..3], ["fmt", "clippy", "test"]);
}

fn tdd(verdict_fails_when: &str) -> Rehearsal {
    let flow = Rehearsal::start("tdd-implementation", true);
    flow.add("Coupons", "They can expire.").script(json!([
        {"when": {"loop": "spec-loop", "prompt": "At midnight"}, "reply": flow.as_shown("00-spec-loop", "tdd-loop", DONE)},
        {"when": {"loop": "spec-loop", "prompt": "They can expire."}, "reply": "<question>When does a coupon expire?</question>"},
        {"when": {"stage": "red", "prompt": "ends on 2030-01-31"}, "write": {"tests/coupon": "expired"}, "reply": DONE},
        {"when": {"stage": "green", "prompt": "Make the failing"}, "write": {"src/coupon": "expired"}, "reply": DONE},
        {"when": {"stage": "refactor", "prompt": "ends on 2030-01-31"}, "reply": DONE},
        {"when": {"loop": "verify-loop", "prompt": verdict_fails_when},
            "reply": flow.as_shown("02-verify-loop", "fix-loop", AGAIN)},
        {"when": {"loop": "verify-loop", "prompt": "They can expire."}, "reply": DONE},
        {"when": {"loop": "fix-loop", "prompt": "its code is in lower case"},
            "write": {"tests/{{item.id}}": "fixed", "src/{{item.id}}": "fixed"}, "reply": DONE},
    ]));
    flow.runs("SPEC-1", 3).says("When does a coupon expire?");
    flow.answer("SPEC-1", "At midnight");
    flow
}

#[test]
fn tdd_interviews_builds_fixes_and_verifies_again() {
    let flow = tdd(FIRST_ROUND);
    flow.runs("SPEC-1 TC-1:red TC-1:green TC-1:refactor VERIFY-1 FIX-1 VERIFY-1", 0);
    assert_eq!([flow.landed("src/coupon"), flow.landed("src/FIX-1")], ["expired", "fixed"]);
}

#[test]
fn a_verdict_that_keeps_failing_never_shows_as_success() {
    let flow = tdd("This is round");
    flow.runs("SPEC-1 TC-1:red TC-1:green TC-1:refactor VERIFY-1 FIX-1 VERIFY-1 FIX-2 VERIFY-1", 3);
    assert_eq!(flow.state("VERIFY-1"), "failed");
}

#[test]
fn a_delivery_is_offered_only_once_it_passes_and_can_be_refined() {
    let flow = Rehearsal::start("code-implementation", true);
    let gap = flow.as_shown("02-delivery-loop", "tasks-loop", AGAIN);
    flow.add("Export orders", "For the accountant.").script(json!([
        {"when": {"loop": "story-loop", "prompt": "For the accountant."},
            "reply": flow.as_shown("00-story-loop", "tasks-loop", DONE)},
        {"when": {"loop": "tasks-loop", "prompt": "Accept when:"}, "write": {"src/{{item.id}}": "built"}, "reply": DONE},
        {"when": {"loop": "delivery-loop", "prompt": "This is round 3."}, "reply": DONE},
        {"when": {"loop": "delivery-loop", "prompt": FIRST_ROUND}, "reply": gap},
        {"when": {"loop": "delivery-loop", "prompt": "Add a footer"}, "reply": gap},
        {"when": {"loop": "delivery-loop", "prompt": "For the accountant."}, "reply": DONE},
    ]));
    flow.runs("STORY-1 TASK-1 DELIVERY-1 TASK-2 DELIVERY-1", 3);
    assert_eq!(flow.state("DELIVERY-1"), "waiting");
    flow.answer("DELIVERY-1", "refine Add a footer").runs("DELIVERY-1 TASK-3 DELIVERY-1", 3);
    flow.answer("DELIVERY-1", "continue").runs("", 0);
    assert_eq!(flow.landed("src/TASK-3"), "built");
}

#[test]
fn research_sends_gaps_back_from_the_story_and_the_document() {
    let flow = Rehearsal::start("research", false);
    flow.add("Which queue?", "For nightly jobs.").script(json!([
        {"when": {"loop": "discovery-loop", "prompt": "For nightly jobs."},
            "reply": flow.as_shown("00-discovery-loop", "research-loop", DONE)},
        {"when": {"loop": "research-loop", "prompt": "Why it matters:"},
            "write": {"docs/research/{{item.id}}.md": "{{item.title}}"}, "reply": DONE},
        {"when": {"loop": "story-loop", "prompt": FIRST_ROUND},
            "reply": flow.as_shown("02-story-loop", "research-loop", AGAIN)},
        {"when": {"loop": "document-loop", "prompt": FIRST_ROUND},
            "reply": flow.as_shown("03-document-loop", "research-loop", AGAIN)},
        {"when": {"prompt": "For nightly jobs."}, "write": {"docs/research/{{item.id}}.md": "{{item.title}}"}, "reply": DONE},
    ]));
    flow.runs("BRIEF-1 TOPIC-1 STORY-1 TOPIC-2 STORY-1 DOC-1 TOPIC-3 DOC-1", 0);
    assert_eq!(flow.landed("docs/research/DOC-1.md"), "Which queue?");
}

#[test]
fn debugging_asks_after_three_hypotheses_and_fixes_only_a_confirmed_cause() {
    let flow = Rehearsal::start("systematic-debugging", true);
    flow.project.write("src/old", "buggy").commit();
    flow.add("Totals are short", "By one cent.").script(json!([
        {"when": {"loop": "investigate-loop", "prompt": "It is the cache"},
            "reply": flow.as_shown("00-investigate-loop", "fix-loop", DONE)},
        {"when": {"loop": "investigate-loop", "prompt": "This is round 4."}, "reply": "<question>What now?</question>"},
        {"when": {"loop": "investigate-loop", "prompt": "By one cent."}, "append": {"docs/debugging/BUG-1.md": "idea "},
            "reply": flow.as_shown("00-investigate-loop", "hypothesize-loop", AGAIN)},
        {"when": {"loop": "hypothesize-loop", "prompt": "Case file: docs/debugging/BUG-1.md"},
            "append": {"docs/debugging/BUG-1.md": "disproved\n"}, "reply": DONE},
        {"when": {"loop": "fix-loop", "prompt": "tests/old src/old differ"}, "write": {"src/old": "old"}, "reply": DONE},
        {"when": {"loop": "fix-loop", "prompt": "Root cause:"}, "reply": DONE},
    ]));
    flow.runs("BUG-1 HYP-1 BUG-1 HYP-2 BUG-1 HYP-3 BUG-1", 3);
    assert_eq!(flow.landed("docs/debugging/BUG-1.md"), ["idea disproved"; 3].join("\n"));
    flow.answer("BUG-1", "It is the cache").runs("BUG-1 FIX-1 FIX-1", 0);
    assert_eq!(flow.landed("src/old"), "old");
}

#[test]
fn a_design_is_revised_and_approved_before_it_is_planned() {
    let flow = Rehearsal::start("design-review", false);
    flow.add("Share searches", "With a colleague.").script(json!([
        {"when": {"loop": "explore-loop", "prompt": "With a colleague."},
            "reply": flow.as_shown("00-explore-loop", "design-loop", DONE)},
        {"when": {"loop": "design-loop", "prompt": "File: "},
            "append": {"docs/designs/IDEA-1.md": "{{item.id}}\n"}, "reply": DONE},
        {"when": {"loop": "review-loop", "prompt": FIRST_ROUND},
            "reply": flow.as_shown("02-review-loop", "design-loop", AGAIN)},
        {"when": {"loop": "review-loop", "prompt": "docs/designs/IDEA-1.md"}, "reply": DONE},
        {"when": {"loop": "plan-loop", "prompt": "docs/designs/IDEA-1.md"},
            "write": {"docs/designs/IDEA-1-plan.md": "- [ ] T-1: a"}, "reply": DONE},
    ]));
    flow.runs("IDEA-1 DESIGN-1 REVIEW-1 DESIGN-2 REVIEW-1", 3);
    assert_eq!(flow.landed("docs/designs/IDEA-1.md"), "DESIGN-1\nDESIGN-2");
    assert_eq!([flow.state("REVIEW-1"), flow.state("PLAN-1")], ["waiting", "blocked"]);
    flow.answer("REVIEW-1", "continue").runs("PLAN-1", 0);
    assert_eq!(flow.landed("docs/designs/IDEA-1-plan.md"), "- [ ] T-1: a");
}

#[test]
fn quality_is_reviewed_only_after_the_spec_review_passes() {
    let flow = Rehearsal::start("code-review", true);
    flow.add("The last commit", "It adds the export.").script(json!([
        {"when": {"loop": "spec-review-loop", "prompt": FIRST_ROUND},
            "reply": flow.as_shown("01-spec-review-loop", "fix-loop", AGAIN)},
        {"when": {"loop": "quality-review-loop", "prompt": FIRST_ROUND},
            "reply": flow.as_shown("02-quality-review-loop", "fix-loop", AGAIN)},
        {"when": {"loop": "fix-loop", "prompt": "Critical"}, "write": {"src/export": "mended"}, "reply": DONE},
        {"when": {"loop": "fix-loop", "prompt": "stays open when a row fails"},
            "reply": "<promise>SKIP: the file is closed by its caller</promise>"},
        {"when": {"prompt": "It adds the export."}, "reply": DONE},
    ]));
    flow.runs("CS-1 SPECREV-1 ISSUE-1 SPECREV-1 QUALITY-1 ISSUE-2 QUALITY-1", 0);
    assert_eq!([flow.landed("src/export"), flow.state("ISSUE-2")], ["mended", "skipped"]);
}

#[test]
fn the_spec_workshop_has_a_full_form_and_a_short_one() {
    let flow = Rehearsal::start("spec-workshop", false);
    flow.add("Password reset", "By a link in an email.").script(json!([
        {"when": {"loop": "story-loop", "prompt": "By a link in an email."},
            "reply": flow.as_shown("00-story-loop", "workshop-loop", DONE)},
        {"when": {"loop": "workshop-loop", "prompt": "File: "},
            "append": {"docs/specs/STORY-1.md": "{{stage}} "}, "reply": DONE},
        {"when": {"item": "READY-1", "prompt": FIRST_ROUND},
            "reply": flow.as_shown("02-ready-loop", "workshop-loop", AGAIN)},
        {"when": {"loop": "ready-loop", "prompt": "By a link in an email."}, "reply": DONE},
        {"when": {"prompt": "Only a label changes."}, "reply": DONE},
    ]));
    flow.runs("STORY-1 VIEW-1:developer VIEW-1:tester READY-1 VIEW-2:developer VIEW-2:tester READY-1", 0);
    flow.add("A smaller story", "Only a label changes.").runs("STORY-2 READY-2", 0);

    // The command that the last prompt gives.
    let project = &flow.project;
    project.ralph(&["init", "tdd-implementation", "--cli", "script", "--gate", "true"]).exits(0);
    let hand_over = "add --flow tdd-implementation --loop spec-loop Reset --body docs/specs/STORY-1.md";
    project.ralph(&hand_over.split(' ').collect::<Vec<_>>()).exits(0);
    assert!(
        project.read(".ralph-flow/tdd-implementation/00-spec-loop/specs.md").contains("developer tester")
    );
}

#[test]
fn the_ralph_loop_goes_on_until_the_plan_and_the_gate_agree() {
    let flow = Rehearsal::start("ralph", true);
    let plan = ".ralph-flow/ralph/00-ralph-loop/tracker.md";
    let tick = format!(r#"text=$(sed 's/^- \[ \]/- [x]/' {plan}) && printf '%s\n' "$text" > {plan}"#);
    let exit = "---RALPH_STATUS---\nSTATUS: COMPLETE\nEXIT_SIGNAL: true\n---END_RALPH_STATUS---";
    flow.add("Add a flag", "It starts on.").script(json!([
        {"when": {"prompt": "src/flag"}, "write": {"src/flag": "on"}, "run": tick, "reply": exit},
        {"when": {"prompt": plan}, "write": {"tests/flag": "on"}, "run": tick, "reply": exit},
    ]));
    flow.runs("turn turn", 0);
    assert_eq!([flow.state("TASK-1"), flow.project.read("src/flag")], ["done", "on"]);
}
