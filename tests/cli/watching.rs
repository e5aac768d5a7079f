//! What a person or a script sees of a run: its output, `logs`, `report` and `health`.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{DONE, RALPH, Ran, Sandbox, eventually};

const SCRIPT: &str = r#"version: 1
steps:
  - when: {item: T3, prompt: "8080"}
    reply: <promise>DONE</promise>
  - when: {item: T3}
    reply: <question>Which port?</question>
    cost: 0.25
  - when: {item: T2}
    write: {broken: "yes"}
    reply: <promise>DONE</promise>
    cost: 0.25
  - write: {"{{item.id}}.txt": done}
    reply: "I wrote {{item.id}}.\n<decision>Kept it simple</decision>\n<promise>DONE</promise>"
    cost: 0.5
    tokens: {input: 1000, output: 200}
"#;

const FLOW: &str = "version: 2
agent: {cli: script, script: script.yaml}
limits: {attempts: 1, cost_usd: 9}
loops:
  work:
    prompt: prompt.md
    tracker: tasks.md
    gate: test ! -e broken || { echo the widget is broken; exit 1; }
";

/// One item lands, one fails its gate, one asks, and one is blocked behind the failure.
fn night() -> (Sandbox, Ran) {
    let sandbox = Sandbox::with_checklist(
        "- [ ] T1: Parse <script>\n- [ ] T2: Hopeless\n- [ ] T3: Serve\n- [ ] T4: Later (depends on T2)\n",
    );
    sandbox.write("ralphflow.yaml", FLOW).write("script.yaml", SCRIPT).write("prompt.md", "Work.\n").commit();
    let ran = sandbox.ralph(&["run", "--max-time", "1h"]).exits(3);
    (sandbox, ran)
}

fn run_folder(sandbox: &Sandbox) -> PathBuf {
    let report = sandbox.ralph(&["report", "--json"]).exits(0).json();
    [&report["state_folder"], &json!("runs"), &report["run"]]
        .iter()
        .map(|part| part.as_str().unwrap())
        .collect()
}

fn item<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["items"].as_array().unwrap().iter().find(|item| item["id"] == id).unwrap()
}

/// Runs the offered command that starts so, as a shell would.
fn paste(sandbox: &Sandbox, ran: &Ran, start: &str) -> Ran {
    let line = ran.stdout.lines().map(str::trim).find(|line| line.starts_with(start));
    let line = line.unwrap_or_else(|| panic!("no {start:?} in\n{}", ran.stdout));
    type_in(sandbox, line)
}

pub fn type_in(sandbox: &Sandbox, line: &str) -> Ran {
    sandbox.program("ralph", &format!("exec '{RALPH}' \"$@\""));
    sandbox.command("sh").args(["-c", line]).output().unwrap().into()
}

#[test]
fn a_run_opens_with_its_limits_and_ends_with_what_is_left() {
    let (_sandbox, ran) = night();
    assert!(!ran.has("\x1b") && !ran.has("\r"));
    ran.says("cost $9.00, attempts 1 (flow file)")
        .says("time 1h (command line)")
        .says("1 of 4 items done (landed on main), 1 failed, 1 waiting, 1 blocked")
        .says("cost $1.00")
        .says("waiting T3 Serve: Which port?")
        .says("; its work is on branch ")
        .says("waits for T2")
        .says("ralph retry T2");
}

#[test]
fn the_commands_that_a_run_offers_work_when_pasted() {
    let sandbox = Sandbox::new();
    sandbox.write("my list.md", "- [ ] It's first\n- [ ] Second\n");
    let agent = format!(
        r#"test -e "$OUT/mended" && exec {DONE}; echo whoops; test "$RALPH_ITEM_TITLE" = Second && echo '<question>Why?</question>'"#
    );
    let ran = sandbox.ralph(&["run", "my list.md", "--command", &agent, "--attempts", "1"]).exits(3);
    fs::write(sandbox.outside("out/mended"), "").unwrap();
    paste(&sandbox, &ran, "ralph logs").exits(0).says("whoops");
    for command in ["ralph report", "ralph answer", "ralph retry", "ralph run"] {
        paste(&sandbox, &ran, command).exits(0);
    }
    assert_eq!(sandbox.read("my list.md"), "- [x] It's first\n- [x] Second\n");
}

#[test]
fn an_empty_queue_says_how_to_fill_it_and_one_loop_leads_on_to_the_rest() {
    let sandbox = Sandbox::new();
    sandbox.commit().ralph(&["init", "tdd-implementation", "--cli", "script", "--gate", "true"]).exits(0);
    sandbox.write(".ralph-flow/tdd-implementation/script.yaml", "steps: [{reply: <promise>DONE</promise>}]");
    let specs = || sandbox.ralph(&["run", "spec-loop", "--agents", "3"]).exits(0);
    paste(&sandbox, &specs().says("Nothing to do"), "ralph add").exits(0).says("SPEC-1");
    paste(&sandbox, &specs(), "ralph run --agents 3").exits(0);
    assert_eq!(sandbox.states(&[]), ["done"; 2]);
}

#[test]
fn the_report_gives_each_item_its_commits_gate_cost_and_next_command() {
    let (sandbox, _) = night();
    let report = sandbox.ralph(&["report", "--json"]).exits(0).json();
    assert_eq!((&report["status"], &report["spend"]["cost_usd"]), (&json!("finished"), &json!(1.0)));
    assert_eq!(item(&report, "T1")["commits"], json!([sandbox.git(&["rev-parse", "main"])]));
    assert_eq!(item(&report, "T1")["decisions"], json!(["Kept it simple"]));
    assert_eq!(item(&report, "T1")["spend"]["input_tokens"], 1000);
    assert_eq!(item(&report, "T2")["next"], "ralph retry T2");
    assert_eq!(item(&report, "T4")["state"], "blocked");
    sandbox.ralph(&["report"]).exits(0).says("| the widget is broken").says("items an hour");

    let page = sandbox.ralph(&["report", "--html"]).exits(0).says("I wrote T1.").says("Parse &lt;script&gt;");
    assert!(!page.has("<script") && !page.has("://"), "{}", page.stdout);

    let stored = fs::read_to_string(run_folder(&sandbox).join("metrics.jsonl")).unwrap();
    assert_eq!((stored.lines().count(), &stored), (3, &sandbox.ralph(&["report", "--metrics"]).stdout));
}

#[test]
fn an_earlier_report_offers_nothing_that_has_been_dealt_with() {
    let (sandbox, _) = night();
    let first = sandbox.ralph(&["report", "--json"]).json();
    sandbox.ralph(&["answer", "T3", "8080"]).exits(0);
    sandbox.ralph(&["run"]).exits(3).says("2 of 4 items done (1 in this run").says("failed  T2");
    let earlier =
        sandbox.ralph(&["report", "--json", "--run", first["run"].as_str().unwrap()]).exits(0).json();
    let asked = item(&earlier, "T3");
    assert_eq!(
        [&asked["state"], &asked["state_now"], &asked["next"]],
        [&json!("waiting"), &json!("done"), &Value::Null]
    );
    sandbox.ralph(&["report", "--run", "nonsense"]).exits(1).says(first["run"].as_str().unwrap());
    assert_eq!(sandbox.ralph(&["logs", "T3"]).exits(0).stdout.matches("== T3").count(), 2);
}

#[test]
fn logs_tell_one_item_with_its_gate() {
    let (sandbox, _) = night();
    let logs = sandbox.ralph(&["logs", "t2"]).exits(0).says("the widget is broken").says("-- rejected");
    assert!(!logs.has("T1") && !logs.has("> Work."));
    sandbox.ralph(&["logs", "T2", "--prompts"]).exits(0).says("> Work.");
    assert_eq!(sandbox.ralph(&["logs"]).exits(0).says("I wrote T1.").stdout.matches("== T").count(), 3);
    assert_eq!(sandbox.ralph(&["logs", "-n", "1"]).stdout.matches("== T").count(), 1);
    sandbox.ralph(&["logs", "T4"]).exits(0).says("nothing was launched for T4");
    sandbox.ralph(&["logs", "T9"]).exits(1).says("there is no item T9");
}

#[test]
fn logs_follow_a_live_run_to_its_end() {
    let sandbox = Sandbox::with_checklist("- [ ] One\n- [ ] Two\n");
    let agent = format!(
        r#"echo "at $RALPH_ITEM_TITLE"; echo >> "$OUT/began"; until test -e "$OUT/go"; do sleep 0.05; done; {DONE}"#
    );
    let run = sandbox.spawn(&["run", "tasks.md", "--command", &agent]);
    eventually("the agent has begun", || !sandbox.noted("began").is_empty());
    let logs = sandbox.spawn(&["logs", "-f"]);
    eventually("its first line shows", || logs.output().contains("at One"));
    assert_eq!(sandbox.ralph(&["health"]).json()["flows"][0]["agents_working"], 1);
    fs::write(sandbox.outside("out/go"), "").unwrap();
    run.wait().exits(0);
    assert_eq!(logs.wait().exits(0).says("at Two").stdout.matches("-- passed").count(), 2);
}

#[test]
fn health_tells_attention_from_failure() {
    let (sandbox, _) = night();
    let health = sandbox.ralph(&["health", "--check"]).exits(0).json();
    assert_eq!(health["status"], "attention");
    assert_eq!(health["flows"][0]["reasons"], json!(["1 item failed", "1 item waiting"]));
    sandbox.ralph(&["health", "--prometheus"]).says("state=\"failed\"} 1\n");
    sandbox.write(".ralph-flow/other/ralphflow.yaml", "loops: [");
    let health = sandbox.ralph(&["health", "--check"]).exits(1).json();
    assert_eq!((&health["status"], health["flows"].as_array().unwrap().len()), (&json!("failing"), 2));
}

#[test]
fn a_killed_run_is_dead_and_its_torn_journal_is_read() {
    let sandbox = Sandbox::with_checklist("- [ ] One\n");
    let run = sandbox.spawn(&["run", "tasks.md", "--command", r#"echo >> "$OUT/began"; sleep 600"#]);
    eventually("the agent has begun", || !sandbox.noted("began").is_empty());
    run.signal(Signal::SIGKILL);
    run.wait();
    let journal = run_folder(&sandbox).join("journal.jsonl");
    let whole = fs::read_to_string(&journal).unwrap();
    fs::write(&journal, whole.replacen('\n', "\n\0\0\0\n", 1) + "{\"version\":1,\"ru").unwrap();

    let report = sandbox.ralph(&["report", "--json"]).exits(0).says("journal.jsonl:2").says("torn").json();
    assert_eq!((&report["status"], &report["spend"]["cost_usd"]), (&json!("dead"), &Value::Null));
    assert_eq!(sandbox.ralph(&["health", "--check"]).exits(1).json()["flows"][0]["agents_working"], 0);
    sandbox.ralph(&["logs", "-f"]).exits(0).says("the run died");

    fs::write(&journal, whole.replace("\"version\":1", "\"version\":2")).unwrap();
    sandbox.ralph(&["report", "tasks.md"]).exits(1).says("version 2");
    sandbox.ralph(&["run", "tasks.md", "--command", DONE]).exits(0).says("cost unknown");
    assert_eq!(sandbox.ralph(&["health"]).json()["flows"][0]["run"]["status"], "finished");
}

#[test]
fn secrets_and_control_codes_are_shown_nowhere() {
    let mut sandbox = Sandbox::with_checklist("- [ ] One \x1b[2J\n");
    sandbox.set_env("SERVICE_API_KEY", "hunter2-hunter2");
    let say = r#"printf '\033]0;owned\007key %s\n' "$SERVICE_API_KEY""#;
    let agent =
        format!(r#"{say}; echo "<decision>use $SERVICE_API_KEY</decision>"; {DONE} # hunter2-hunter2"#);
    let gate = format!("{say}; false");
    let ran =
        sandbox.ralph(&["run", "tasks.md", "--command", &agent, "--gate", &gate, "--attempts", "1"]).exits(3);
    let later = [&["logs"][..], &["report"], &["report", "--html"], &["report", "--json"], &["health"]];
    for shown in later.map(|args| sandbox.ralph(args).exits(0)).iter().chain([&ran]) {
        assert!(!shown.has("hunter2") && !shown.has("\x1b"), "{}{}", shown.stdout, shown.stderr);
    }
    sandbox.ralph(&["logs", "--raw"]).says("\x1b]0;owned\x07key [masked]");
    let stored = sandbox.command("grep").args(["-rl", "hunter2"]).arg(run_folder(&sandbox)).output().unwrap();
    assert_eq!(Ran::from(stored).exits(1).stdout, "");
}

#[test]
fn a_run_finishes_its_work_while_nobody_reads_its_events() {
    let long = "x".repeat(4000);
    let sandbox =
        Sandbox::with_checklist(&(1..=20).map(|n| format!("- [ ] T{n}: {long}\n")).collect::<String>());
    let mut command = sandbox.command(RALPH);
    command
        .args(["run", "tasks.md", "--json", "--command", DONE])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let run = command.spawn().unwrap();
    eventually("all is ticked", || sandbox.read("tasks.md").matches("[x]").count() == 20);
    let ran = Ran::from(run.wait_with_output().unwrap()).exits(0);
    assert_eq!(ran.events("item_finished").len(), 20);
    assert_eq!(ran.stdout, fs::read_to_string(run_folder(&sandbox).join("journal.jsonl")).unwrap());
}
