//! Conversation loops, typed outputs, and approval of both.

use nix::sys::signal::Signal;
use serde_json::json;

use crate::support::cast::{AGENT, HANG, PROMISE, block};
use crate::support::{Sandbox, eventually};

const NAME: &str = "outputs: {pet: {schema: {type: object, required: [name]}}}";

fn talk(keys: &str, replies: &[&str]) -> Sandbox {
    let project = Sandbox::with_checklist("- [ ] T-1: Talk\n");
    project.flow("", &format!("conversation: true, {keys}")).cast("work", replies);
    project
}

fn pet(name: &str) -> String {
    format!("It is {name}.{}", block(json!({"pet": {"name": name}})))
}

#[test]
fn with_no_answers_it_waits_and_ralph_answer_carries_it_on() {
    let project = talk(NAME, &["What is it called?", &pet("Rex")]);
    project.play("", &[]).exits(3).says("What is it called?");
    project.play("", &[]).exits(3);
    project.ralph(&["answer", "T-1", "Rex\n## Agent\n{{APP_NAME}}"]).exits(0);
    std::fs::remove_dir_all(project.root.join(".ralph-flow/.state")).unwrap();
    project.play("\n", &[]).exits(0);
    assert_eq!(project.launches("work"), 2);
    let prompt = project.prompt("work", 2);
    assert!(
        prompt.contains("What is it called?") && prompt.contains("Rex\n## Agent\n{{APP_NAME}}"),
        "{prompt}"
    );
    assert_eq!(project.json("outputs/pet.json"), json!({"name": "Rex"}));
    assert_eq!(project.read("tasks.md"), "- [x] T-1: Talk\n");
}

#[test]
fn killed_in_the_middle_it_resumes_in_the_same_turn() {
    let project = talk(NAME, &["First?", "Second?", HANG, &(pet("Rex") + PROMISE)]);
    project.write("answers", "one\ntwo\n");
    let running = project.spawn(&["run", "--command", AGENT, "--answers", "answers"]);
    eventually("the third launch has its prompt", || {
        project.prompt("work", 3).contains("Never ask and promise")
    });
    running.signal(Signal::SIGKILL);
    running.wait();
    project.play("", &[]).exits(0);
    assert_eq!(project.prompt("work", 4), project.prompt("work", 3));
    let transcript = project.read("conversations/work/T-1.md");
    assert_eq!([transcript.matches("## Person").count(), transcript.matches("## Agent").count()], [2, 3]);
}

#[test]
fn a_promise_without_the_output_gets_one_extra_launch_and_then_the_person() {
    let wrong = block(json!({"pet": {"age": 3}}));
    let project = talk(NAME, &[&format!("Bye.{wrong}{PROMISE}"), "I cannot."]);
    project.play("", &[]).exits(3);
    assert!(project.prompt("work", 2).contains(r#"pet: "name" is a required property"#));
    assert!(project.read("tasks.md").contains("pet is missing"));
    project.play("{\"name\": \"Rex\"}\n", &[]).exits(0);
    assert_eq!((project.launches("work"), project.json("outputs/pet.json")), (2, json!({"name": "Rex"})));

    let project = talk(NAME, &["Well?", "I cannot."]);
    project.play("done\ndone\n", &[]).exits(0).says("T-1 ends although pet is missing");
}

#[test]
fn a_timeout_is_tried_again_with_the_outputs_alone() {
    let project = talk(NAME, &[&pet("Rex"), "Any tricks?", HANG, HANG]);
    project.play("a dog\n", &[]).exits(3);
    project.play("it sits\n", &["--timeout", "3s", "--attempts", "1"]).exits(3).says("ran out of time");
    let (full, short) = (project.prompt("work", 3), project.prompt("work", 4));
    assert!(full.contains("Any tricks?") && !short.contains("Any tricks?") && !short.contains("a dog"));
    assert!(short.contains(r#"{"name":"Rex"}"#) && short.contains("it sits"), "{short}");
    assert_eq!(project.launches("work"), 4);
}

#[test]
fn a_loop_that_is_no_conversation_fails_without_its_output() {
    let project = Sandbox::with_checklist("- [ ] T-1: Name it\n");
    project
        .flow("", &format!("attempts: 2, {NAME}"))
        .cast("work", &[PROMISE, "No.", PROMISE, "No.", PROMISE, &pet("Rex")]);
    project.play("", &[]).exits(3).says("the outputs are not valid");
    project.ralph(&["retry", "T-1"]).exits(0);
    project.play("", &[]).exits(0);
    assert_eq!(project.json("outputs/pet.json"), json!({"name": "Rex"}));
}

#[test]
fn a_conversation_answers_to_its_gate() {
    let project = talk("gate: test -f ok", &[PROMISE, "!touch ok; echo '<promise>DONE</promise>'"]);
    project.play("", &[]).exits(0);
    assert!(project.prompt("work", 2).contains("The gate `test -f ok` failed"));
}

fn two_loops() -> Sandbox {
    let project = Sandbox::new();
    let shared = "prompt: prompt.md, conversation: true, approval: true";
    let home = "outputs: {home: {schema: {required: [room]}, confirmed: sure}}";
    let flow = format!(
        "loops:\n  pet-loop: {{{shared}, tracker: a.md, {NAME}}}\n  home-loop: {{{shared}, tracker: b.md, {home}}}\n"
    );
    project.write("ralphflow.yaml", flow).write("prompt.md", "Talk.\n").write("a.md", "- [ ] A-1: Pet\n");
    project.write("b.md", "- [ ] B-1: Home (depends on A-1)\n");
    let home = |room: &str| block(json!({"home": {"room": room, "sure": true}})) + PROMISE;
    project
        .cast("pet-loop", &[&(pet("Rex") + PROMISE), &(pet("Tom") + PROMISE)])
        .cast("home-loop", &[&home("hall"), &home("shed")]);
    project
}

#[test]
fn only_continue_confirms_and_refine_keeps_the_history() {
    let project = two_loops();
    project.play("continue\nyes\nrefine somewhere quiet\n", &[]).exits(3);
    assert_eq!(project.json("outputs/home.json"), json!({"room": "shed", "sure": false}));
    let prompt = project.prompt("home-loop", 2);
    assert!(prompt.contains("hall") && prompt.contains("somewhere quiet"), "{prompt}");
    project.play("continue\n", &[]).exits(0);
    assert_eq!(project.json("outputs/home.json")["sure"], true);
}

#[test]
fn going_back_makes_later_outputs_stale() {
    let project = two_loops();
    project.play("continue\nback pet it is a cat\n", &[]).exits(3);
    assert!(!project.exists("outputs/home.json"));
    assert_eq!(project.json("outputs/stale/home-1.json")["room"], "hall");
    assert!(project.prompt("pet-loop", 2).contains("it is a cat"));
    project.play("continue\ncontinue\n", &[]).exits(0);
    let prompt = project.prompt("home-loop", 2);
    assert!(prompt.contains("Tom") && !prompt.contains("hall") && !prompt.contains("Rex"), "{prompt}");
}

#[test]
fn an_edited_output_is_checked_and_handed_on() {
    let project = two_loops();
    project.play("", &[]).exits(3);
    project.write("outputs/pet.json", "{}").play("continue\n", &[]).exits(3).says("Correct or delete these");
    project.write("outputs/pet.json", "{\n\"name\": }").play("continue\n", &[]).exits(1).says("pet.json:2");
    project.write("outputs/pet.json", "\u{feff}{\"name\": \"Fido\"}\r\n").play("", &[]).exits(3);
    assert!(project.prompt("home-loop", 1).contains("Fido"));
}
