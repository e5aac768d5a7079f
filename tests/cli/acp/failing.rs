//! An agent whose provider fails, and one that breaks the protocol.

use super::{OPEN, outcomes, project, project_with, run, run_flow};
use crate::support::DONE;

fn fallback() -> String {
    format!("fallback: [{{command: \"{DONE}\"}}]")
}

#[test]
fn a_failing_provider_costs_no_attempt_however_the_agent_tells_of_it() {
    for (turn, outcome) in [
        ("stop", "outage"),
        ("sleep 999", "outage"),
        ("sleep 999 & trap 'stop cancelled; exit' TERM; wait", "outage"),
        ("say 'Error: Failed to get a response. Last error: 503 Service Unavailable'; stop", "outage"),
        ("say 'You have exceeded your monthly quota'; stop", "rate_limited"),
        (r#"refuse '{"code":-32603,"message":"Internal error","data":{"details":"500 Oops"}}'"#, "outage"),
        (r#"call ls; refuse '{"code":429,"message":"Try again in 2 hours"}'"#, "rate_limited"),
        (r#"refuse '{"code":-32603,"message":"No","data":{"errorKind":"rate_limit"}}'"#, "outage"),
    ] {
        let project = project(&format!("turn() {{ {turn}; }}"));
        let idle = if turn.starts_with("sleep") { "5s" } else { "10m" };
        let ran =
            run_flow(&project, &format!("acp: agent, idle_timeout: {idle}, {}", fallback()), "").exits(0);
        assert_eq!(outcomes(&ran), [outcome, "passed"], "{turn}");
    }
}

#[test]
fn a_notice_of_retries_is_not_the_reply() {
    let retries = "say 'Retrying (attempt 1/3, waiting 2s)...'; say 'Retry finished, resuming.'";
    for (then, expected) in [("stop", &["outage", "passed"][..]), ("finish", &["passed"])] {
        let project = project_with("pi-acp", &format!("turn() {{ call ls; {retries}; {then}; }}"));
        assert_eq!(outcomes(&run_flow(&project, &format!("cli: pi, {}", fallback()), "").exits(0)), expected);
    }
}

#[test]
fn a_bad_login_stops_the_run_however_the_agent_tells_of_it() {
    for functions in [
        r#"open() { refuse '{"code":-32000,"message":"Authentication required"}'; }"#,
        r#"turn() { refuse '{"code":-32603,"message":"Internal error","data":{"details":"401 Bad key"}}'; }"#,
        "turn() { say 'Error: Authentication failed with provider (HTTP 401).'; stop; }",
    ] {
        let project = project(functions);
        assert_eq!(outcomes(&run(&project, &[]).exits(1).says("is not logged in")).len(), 1);
        assert_eq!(project.read("tasks.md"), OPEN);
    }
}

#[test]
fn a_model_that_speaks_of_errors_is_not_taken_for_one() {
    for (turn, outcome) in [
        ("say 'Error: 401 is handled now. <promise>DONE</promise>'", "passed"),
        ("say 'The login page should say not logged in, on status 401.'", "unfinished"),
        ("call 'curl api'; say 'Error: 503 from the test server'", "unfinished"),
    ] {
        assert_eq!(
            outcomes(&run(&project(&format!("turn() {{ {turn}; stop; }}")), &[])),
            [outcome],
            "{turn}"
        );
    }
}

#[test]
fn a_promise_does_not_count_in_a_turn_that_was_cut_short() {
    for end in ["stop max_tokens", "stop max_turn_requests", "stop refusal", "stop cancelled", "exit 0"] {
        let project = project(&format!("turn() {{ say '<promise>DONE</promise>'; {end}; }}"));
        assert_eq!(outcomes(&run(&project, &[]).exits(3)), ["agent_failed"], "{end}");
    }
}

#[test]
fn malformed_endless_and_out_of_order_messages_fail_the_launch() {
    let flood = |message: &str| format!("yes \"$({message})\"");
    for (turn, reason) in [
        (r#"echo '{"jsonrpc":"2.0","id":'"#.into(), "not JSON"),
        (r#"answer '{"stopReason":7}'"#.into(), "malformed answer to the prompt"),
        (r#"refuse '"broken"'"#.into(), "malformed error"),
        (r#"send '"id":1,"method":"session/request_permission","params":[]'"#.into(), "malformed request"),
        (r#"send '"params":{}'"#.into(), "neither a method nor an id"),
        ("id=99; finish".into(), "a request (99) that is not open"),
        ("id=1; greet".into(), "a request (1) that is not open"),
        ("yes | tr -d '\\n'".into(), "a message of over 16 MB"),
        ("yes".into(), "lines that are not messages"),
        (flood("say $(seq 2000 | tr -d '\\n')"), "a reply of over 4 MB"),
        (flood(r#"send '"id":1,"method":"x"'"#), "does not read the answers"),
    ] {
        let project = project(&format!("turn() {{ {turn}; sleep 999; }}"));
        assert_eq!(outcomes(&run(&project, &[]).exits(3).says(reason)), ["agent_failed"], "{turn}");
    }
}

#[test]
fn endless_updates_end_at_the_timeout() {
    let project = project(r#"turn() { yes "$(call ls)"; }"#);
    assert_eq!(outcomes(&run(&project, &["--timeout", "2s"]).exits(3)), ["timed_out"]);
}

#[test]
fn a_program_that_does_not_speak_the_protocol_stops_the_run() {
    for (functions, reason) in [
        ("sleep 999", "does not answer `initialize`"),
        ("echo 'error: unknown option --acp' >&2; exit 2", "unknown option --acp"),
        ("echo hello; exit 0", "before it opened a session"),
        ("echo Please log in; exit 1", "before it opened a session"),
        (r#"greet() { answer '{"protocolVersion":2}'; }"#, "it speaks version 2"),
        ("greet() { id=3; finish; }", "a request (3) that is not open"),
        ("open() { answer '{}'; }", "malformed session"),
    ] {
        let project = project(functions);
        let idle = if functions.starts_with("sleep") { "1s" } else { "10m" };
        run_flow(&project, &format!("acp: agent, idle_timeout: {idle}"), "").exits(1).says(reason);
        assert_eq!(project.read("tasks.md"), OPEN);
    }
}
