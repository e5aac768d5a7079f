//! Every loop and stage of every built-in template tells its agent the item, the answer and the feedback.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Ran, Sandbox};

/// At each stage it asks, then fails, then does `$OUT/work`. It keeps every prompt.
const AGENT: &str = r#"at=$RALPH_LOOP.$RALPH_ITEM_ID.$RALPH_STAGE; echo "$at" >> "$OUT/launches"
launch=$(grep -cxF "$at" "$OUT/launches"); export prompt="$OUT/$at.$launch"; cat > "$prompt"
case $launch in
    1) echo '<question>Which colour?</question>' ;;
    2) echo "tripped at $at" >&2; exit 7 ;;
    *) sh "$OUT/work" ;;
esac"#;

/// Hands one item to each loop that the prompt shows and that has had none, and passes the gate.
const WORK: &str = r#"for to in $(sed -n 's/^<items to="\(.*\)">$/\1/p' "$prompt"); do
    mkdir "$OUT/fed-$to" 2>/dev/null || continue
    n=$((n + 1))
    printf '<items to="%s">\n## NEW-%s: Work for %s\nAll about Work for %s.\n</items>\n' "$to" $n "$to" "$to"
done
case $RALPH_STAGE in red) echo new > tests/new ;; green) echo new > src/new ;; esac
echo '<promise>DONE</promise>'"#;
const TESTS: &str = r#"for test in tests/*; do cmp "$test" "src/${test#tests/}" || exit 1; done"#;
const ANSWER: &str = "Burnt umber";

fn body_of(title: &str) -> String {
    format!("All about {title}.")
}

fn start(template: &str, work: &str) -> Sandbox {
    let project = Sandbox::new();
    project.write("test.sh", TESTS).write("tests/old", "").write("src/old", "").commit();
    let flow = Path::new(env!("CARGO_MANIFEST_DIR")).join("templates").join(template).join("ralphflow.yaml");
    let asks_for_tests = fs::read_to_string(flow).unwrap().contains("  test: \"\"");
    let gate: &[&str] = if asks_for_tests { &["--gate", "sh test.sh"] } else { &[] };
    project.ralph(&[&["init", template, "--cli", "script"], gate].concat()).exits(0);
    fs::write(project.outside("out/work"), work).unwrap();
    project
}

fn add(project: &Sandbox, title: &str) {
    let body = project.outside("body");
    fs::write(&body, body_of(title)).unwrap();
    project.ralph(&["add", title, "--body", body.to_str().unwrap()]).exits(0);
}

fn run(project: &Sandbox) -> Ran {
    project.ralph(&["run", "--command", AGENT])
}

fn loops(project: &Sandbox) -> Vec<Value> {
    let status = project.ralph(&["status", "--json", "--items"]).exits(0).json();
    status["flows"][0]["loops"].as_array().unwrap().clone()
}

fn text<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap()
}

/// `at` is `LOOP.ITEM.STAGE`. Each of its prompts must hold `item`, and all that has happened so far.
#[track_caller]
fn check_prompts(project: &Sandbox, at: &str, item: &[&str]) {
    let feedback = format!("tripped at {at}");
    for (launch, told) in [(1, &[][..]), (2, &[ANSWER]), (3, &[ANSWER, &feedback])] {
        let prompt = project.noted(&format!("{at}.{launch}")).join("\n");
        for part in item.iter().chain(told) {
            assert!(prompt.contains(part), "launch {launch} of {at} lacks {part:?}:\n{prompt}");
        }
    }
    let last = project.noted(&format!("{at}.3")).join("\n");
    assert_eq!(last.matches("The last attempt did not count").count(), 1, "{last}");
}

/// A run that ends well has taken each item through all of its stages.
fn check_to_the_end(template: &str) {
    let project = start(template, WORK);
    add(&project, "Paint the shed");
    loop {
        let ran = run(&project);
        if ran.code == Some(0) {
            break;
        }
        let waiting: Vec<Value> =
            project.items(&[]).into_iter().filter(|item| item["state"] == "waiting").collect();
        assert!(!waiting.is_empty(), "{template}: {}{}", ran.stdout, ran.stderr);
        for item in &waiting {
            let answer = if text(item, "reason").contains("Which colour?") { ANSWER } else { "continue" };
            project.ralph(&["answer", text(item, "id"), answer]).exits(0);
        }
    }
    let launches = project.noted("launches");
    for each in loops(&project) {
        let item = &each["items"][0];
        assert_eq!(item["state"], "done", "{template}: {each}");
        let of_item = format!("{}.{}.", text(&each, "key"), text(item, "id"));
        let stages: Vec<&String> = launches.iter().filter(|at| at.starts_with(&of_item)).collect();
        assert!(!stages.is_empty(), "{template}: {of_item} was never launched");
        for at in stages {
            check_prompts(&project, at, &[text(item, "title"), &body_of(text(item, "title"))]);
        }
    }
}

/// A guided loop ends only on valid outputs, so each is tried in a flow whose earlier loops are ticked.
fn check_each_guided_loop(template: &str) {
    for (index, each) in loops(&start(template, "")).iter().enumerate() {
        let project = start(template, "echo '<question>Anything else?</question>'");
        let (key, id, title) =
            (text(each, "key"), text(&each["items"][0], "id"), text(&each["items"][0], "title"));
        for (earlier, other) in loops(&project).iter().enumerate().take(index) {
            project.edit(
                &format!(".ralph-flow/{template}/{earlier:02}-{}/tracker.md", text(other, "key")),
                "[ ]",
                "[x]",
            );
        }
        let tracker = format!(".ralph-flow/{template}/{index:02}-{key}/tracker.md");
        project.edit(
            &tracker,
            &format!("{id}: {title}\n"),
            &format!("{id}: {title}\n  {}\n", body_of(title)),
        );
        if template == "poc" {
            project.write(".ralph-flow/poc/outputs/selection.md", "A shed\n");
            project.write(".ralph-flow/poc/outputs/plan.md", "Build it\n");
            project.program("vitest", "exit 1");
            project.program(
                "npm",
                r#"mkdir -p node_modules/.bin && ln -sf "$(command -v vitest)" node_modules/.bin"#,
            );
        }
        run(&project).exits(3).says("Which colour?");
        project.ralph(&["answer", id, ANSWER]).exits(0);
        run(&project).exits(3).says("Anything else?");
        let at = format!("{key}.{id}.");
        check_prompts(&project, &at, &[title, &body_of(title)]);

        if template == "workshop" {
            // The extra launch that turns the conversation into outputs.
            project.ralph(&["answer", id, "done"]).exits(0);
            run(&project).exits(3);
            let prompt = project.noted(&format!("{at}.4")).join("\n");
            for part in ["Turn the conversation", &body_of(title), ANSWER] {
                assert_eq!(prompt.matches(part).count(), 1, "{part}:\n{prompt}");
            }
        }
    }
}

/// Its agent picks an item for itself, from the plan that the prompt names.
fn check_the_ralph_loop() {
    let project = start("ralph", "echo '<question>Anything else?</question>'");
    add(&project, "Paint the shed");
    run(&project).exits(3);
    project.ralph(&["answer", "ralph-loop", ANSWER]).exits(0);
    run(&project).exits(3).says("Anything else?");
    let prompt = |launch: u32| project.noted(&format!("ralph-loop...{launch}")).join("\n");
    assert!(prompt(1).contains(".ralph-flow/ralph/00-ralph-loop/tracker.md"));
    assert!(prompt(2).contains(ANSWER) && prompt(3).contains("tripped at"));
}

#[test]
fn every_prompt_of_every_template_holds_its_item_its_answer_and_its_feedback() {
    let templates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("templates")).unwrap();
    std::thread::scope(|scope| {
        for template in templates.map(|entry| entry.unwrap().file_name().into_string().unwrap()) {
            scope.spawn(move || match template.as_str() {
                "workshop" | "poc" => check_each_guided_loop(&template),
                "ralph" => check_the_ralph_loop(),
                _ => check_to_the_end(&template),
            });
        }
    });
}

#[test]
fn a_users_own_prompt_that_names_only_the_id_gets_the_rest() {
    for loop_keys in ["", "tracked_by: agent, multi_agent: {enabled: true, max_agents: 2}"] {
        let project = Sandbox::with_checklist("- [ ] A-1: Paint the shed\n  Twice, in green.\n");
        project.flow("", loop_keys).write("prompt.md", "Keep notes in docs/{{item.id}}.md.\n");
        let agent = "cat > $OUT/prompt; echo '<question>Which green?</question>'";
        project.ralph(&["run", "--command", agent]).exits(3);
        let prompt = project.noted("prompt").join("\n");
        assert!(prompt.contains("A-1: Paint the shed\n\nTwice, in green."), "{loop_keys}: {prompt}");
    }
}
