//! How a run takes each way in which an agent can fail.

use crate::support::{DONE, Ran, Sandbox, eventually};

const OPEN: &str = "- [ ] Parse dates\n";

fn outcomes(run: &Ran) -> Vec<String> {
    run.events("launch_finished").iter().map(|launch| launch["outcome"].as_str().unwrap().into()).collect()
}

fn run(sandbox: &Sandbox, args: &[&str]) -> Ran {
    sandbox.ralph(&[&["run", "tasks.md", "--json"], args].concat())
}

#[test]
fn limit_words_in_a_tool_result_do_not_turn_a_timeout_into_a_wait() {
    let sandbox = Sandbox::with_checklist(OPEN);
    let event =
        r#"{"type":"user","message":{"content":[{"type":"tool_result","content":"5-hour limit reached"}]}}"#;
    sandbox.program("claude", &format!("echo '{event}'; sleep 999"));
    for agent in [["--cli", "claude"], ["--command", "claude"]] {
        sandbox.write("tasks.md", OPEN);
        let ran = run(&sandbox, &[&agent[..], &["--timeout", "1s", "--attempts", "1"]].concat()).exits(3);
        assert_eq!((outcomes(&ran), ran.events("paused").len()), (vec!["timed_out".into()], 0));
    }
}

#[test]
fn a_usage_limit_is_waited_out_and_costs_no_attempt() {
    let sandbox = Sandbox::with_checklist(OPEN);
    let agent = r#"echo "You're out of extra usage · resets 9pm"; exit 1"#;
    let waiting = sandbox.spawn(&["run", "tasks.md", "--json", "--attempts", "1", "--command", agent]);
    eventually("the run pauses", || waiting.output().contains(r#""type":"paused""#));
    waiting.signal(nix::sys::signal::Signal::SIGINT);
    assert_eq!(outcomes(&waiting.wait().exits(130)), ["rate_limited"]);
    assert_eq!(sandbox.read("tasks.md"), OPEN);
}

#[test]
fn an_error_on_stderr_with_exit_zero_is_a_failed_launch() {
    let sandbox = Sandbox::with_checklist(OPEN);
    let ran = run(&sandbox, &["--attempts", "2", "--command", "echo 'API Error: try later' >&2"]).exits(3);
    assert_eq!(outcomes(&ran.says("API Error: try later")), ["agent_failed", "agent_failed"]);
    assert_eq!(sandbox.states(&["tasks.md"]), ["failed"]);
}

#[test]
fn an_agent_that_fails_once_is_tried_again() {
    let sandbox = Sandbox::with_checklist(OPEN);
    let ran = run(&sandbox, &["--command", &format!("{DONE}; [ $RALPH_ATTEMPT = 2 ]")]).exits(0);
    assert_eq!(outcomes(&ran), ["agent_failed", "passed"]);
}

#[test]
fn a_denial_is_a_warning_with_progress_and_the_reason_without() {
    let denial = r#""permission_denials":[{"tool_name":"Bash","tool_input":{"command":"terraform apply"}}]"#;
    for (reply, code) in [("<promise>DONE</promise>", 0), ("I could not.", 3)] {
        let sandbox = Sandbox::with_checklist(OPEN);
        sandbox.program("claude", &format!(r#"echo '{{"type":"result","result":"{reply}",{denial}}}'"#));
        sandbox.ralph(&["run", "tasks.md", "--cli", "claude"]).exits(code).says("terraform apply");
    }
}

#[test]
fn a_broken_set_up_stops_the_run_and_costs_no_attempt() {
    let sandbox = Sandbox::with_checklist(OPEN);
    let retry =
        r#"{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}"#;
    sandbox.program("claude", &format!("for try in 1 2 3; do echo '{retry}'; done; sleep 999"));
    sandbox.program("codex", "echo \"error: unexpected argument '--json' found\" >&2; exit 2");
    for (agent, told) in [
        (["--cli", "gemini"], "npm install -g @google/gemini-cli"),
        (["--cli", "claude"], "claude is not logged in"),
        (["--cli", "codex"], "unexpected argument"),
        (["--command", "no-such-agent"], "no-such-agent"),
    ] {
        assert!(outcomes(&run(&sandbox, &agent).exits(1).says(told)).len() <= 1);
        assert_eq!(sandbox.read("tasks.md"), OPEN);
    }
}

#[test]
fn a_secret_that_an_agent_prints_is_stored_nowhere() {
    let mut sandbox = Sandbox::with_checklist(OPEN);
    sandbox.set_env("DEPLOY_TOKEN", "tok-0123456789");
    let agent = r#"env; echo "<question>Is $DEPLOY_TOKEN right?</question>""#;
    assert!(!run(&sandbox, &["--command", agent]).exits(3).says("Is [masked] right?").has("tok-0123456789"));
    Ran::from(sandbox.command("grep").args(["-r", "tok-0123456789", "."]).output().unwrap()).exits(1);
}

#[test]
fn a_key_that_is_billed_in_place_of_a_subscription_is_named() {
    const BILLED: &str = "ANTHROPIC_API_KEY is set, so claude bills that key, and not a subscription";
    for (key, cli, is_named) in
        [("dummy-secret", "claude", true), ("", "claude", false), ("dummy-secret", "codex", false)]
    {
        let mut sandbox = Sandbox::with_checklist(OPEN);
        sandbox.set_env("ANTHROPIC_API_KEY", key);
        sandbox.program(cli, "exit 1");
        for command in [&["check"][..], &["run", "--attempts", "1"]] {
            let ran = sandbox.ralph(&[command, &["tasks.md", "--cli", cli]].concat());
            assert_eq!((ran.has(BILLED), ran.has("dummy-secret")), (is_named, false), "{command:?} {cli}");
        }
    }
}

#[test]
fn only_three_refused_logins_in_a_row_stop_a_run() {
    let refused = r#"echo '{"type":"system","subtype":"api_retry","error_status":401,"error":"authentication_failed"}'"#;
    let works = r#"echo '{"type":"assistant","message":{"content":[{"type":"text","text":"Working."}]}}'"#;
    let done = r#"echo '{"type":"result","result":"<promise>DONE</promise>"}'"#;
    for (steps, code) in
        [([refused, refused, works, refused, done], 0), ([works, refused, refused, refused, "sleep 999"], 1)]
    {
        let sandbox = Sandbox::with_checklist(OPEN);
        sandbox.program("claude", &steps.join("; sleep 0.1; "));
        run(&sandbox, &[]).exits(code);
    }
}

#[test]
fn a_full_disk_is_no_usage_limit_though_it_speaks_of_a_quota() {
    let sandbox = Sandbox::with_checklist(OPEN);
    let ran = run(&sandbox, &["--command", "echo 'cp: x: Quota exceeded' >&2; exit 1", "--attempts", "1"]);
    assert_eq!(outcomes(&ran), ["agent_failed"]);
}
