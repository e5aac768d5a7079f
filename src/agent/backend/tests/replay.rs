//! Streams that the real CLIs printed against the mock model, trimmed of fields that nothing reads.

use super::*;
use crate::model::flow::Cli::*;
use crate::model::flow::Prices;
use crate::model::item::{Session, Usage};

const SILENT: ExitCause = ExitCause::Silent(Duration::from_secs(600));

fn stream(cli: Cli, case: &str) -> String {
    let path =
        format!("{}/src/agent/backend/streams/{}/{case}.jsonl", env!("CARGO_MANIFEST_DIR"), cli.name());
    std::fs::read_to_string(path).unwrap()
}

fn replay(cli: Cli, case: &str, how: &LaunchFacts) -> LaunchResult {
    heard(&program(cli), &stream(cli, case), "").judge(how)
}

fn first_lines(cli: Cli, case: &str, count: usize) -> Transcript {
    heard(&program(cli), &stream(cli, case).split_inclusive('\n').take(count).collect::<String>(), "")
}

#[test]
fn the_reply_is_the_final_message_and_never_a_tools_output() {
    for cli in Cli::ALL {
        assert!(stream(cli, "shell").contains("notes <promise>DONE</promise>"));
        let result = replay(cli, "shell", &how(ExitCause::Code(0)));
        assert_eq!(
            (result.end, result.reply.as_str()),
            (AgentEnd::Replied, "Finished this step."),
            "{cli:?}"
        );
        assert_eq!(result.session.unwrap().cli, cli.name());
        assert_eq!(result.usage.tokens(), if cli == Copilot { 0 } else { 240 }, "{cli:?}");
        assert_eq!(result.usage.cost_usd.is_some(), reports_cost(&agent(program(cli))), "{cli:?}");
    }
}

#[test]
fn a_cli_that_lingers_has_still_replied() {
    for cli in Cli::ALL {
        let transcript = heard(&program(cli), &stream(cli, "shell"), "");
        assert_eq!(transcript.state(), StreamState::Finished, "{cli:?}");
        assert_eq!(transcript.judge(&how(ExitCause::Dismissed)).reply, "Finished this step.");
    }
}

#[test]
fn exit_zero_without_the_final_event_is_a_failure() {
    for cli in Cli::ALL {
        let cut = || first_lines(cli, "shell", stream(cli, "shell").lines().count() - 1);
        assert_eq!(cut().state(), StreamState::Working, "{cli:?}");
        let result = cut().judge(&how(ExitCause::Code(0)));
        assert_ends(&result, &format!("failed: {} ended without a final message", cli.name()));
        assert_eq!(result.reply, "");
        assert_ends(&cut().judge(&how(SILENT)), "timed out");
    }
}

#[test]
fn denials_name_what_was_refused() {
    for (cli, count, first, end) in [
        (Claude, 3, "Bash: touch out.txt", "replied"),
        (Codex, 1, "edit: /project/edit.txt", "replied"),
        (Gemini, 2, "run_shell_command: python3 -c \"print(42)\"", "replied"),
        (Opencode, 3, "bash: python3 -c \"print(42)\"", "failed"),
        (Copilot, 3, "bash: touch out.txt", "replied"),
    ] {
        let result = replay(cli, "denial", &how(ExitCause::Code(0)));
        assert_eq!((result.denials.len(), result.denials[0].as_str()), (count, first), "{cli:?}");
        assert_ends(&result, end);
    }
}

#[test]
fn http_errors_are_classed() {
    for (case, gemini_code, end) in
        [("http401", 145, "fatal"), ("http429", 173, "outage"), ("http500", 244, "outage")]
    {
        for cli in Cli::ALL {
            let result =
                replay(cli, case, &how(ExitCause::Code(if cli == Gemini { gemini_code } else { 1 })));
            // opencode alone passes on the server's retry-after.
            assert_ends(
                &result,
                if (cli, case) == (Opencode, "http429") { "limit until 08:40:03" } else { end },
            );
            assert_eq!(told(&result.end).contains("not logged in"), case == "http401");
        }
    }
}

#[test]
fn other_errors_are_classed() {
    for (cli, case, code, end) in [
        (Claude, "usage_limit", 1, "limit: claude: API Error"),
        (Claude, "usage_limit_subscription", 1, "limit until 10:38:10"),
        (Codex, "usage_limit", 1, "limit until 10:35:00"),
        (Gemini, "usage_limit", 173, "limit: gemini"),
        (Copilot, "usage_limit", 1, "limit: copilot"),
        (Claude, "hang_bounded", 1, "outage"),
        (Claude, "max_turns", 1, "failed: claude: Reached maximum number of turns"),
        (Claude, "no_login", 1, "fatal: claude is not logged in"),
        (Codex, "no_login", 1, "fatal: codex is not logged in"),
        (Claude, "bad_model", 1, "fatal: claude would not start"),
        (Opencode, "bad_model", 1, "fatal: opencode would not start"),
    ] {
        assert_ends(&replay(cli, case, &how(ExitCause::Code(code))), end);
    }
}

#[test]
fn opencode_that_waits_out_a_limit_in_silence_is_not_the_items_fault() {
    let silent = how(SILENT);
    assert_ends(&first_lines(Opencode, "shell", 0).judge(&silent), "outage");
    assert_ends(&first_lines(Opencode, "shell", 1).judge(&silent), "timed out");
}

#[test]
fn claude_is_not_left_to_retry_a_bad_login() {
    assert_eq!(first_lines(Claude, "http401", 3).state(), StreamState::Working);
    assert_eq!(first_lines(Claude, "http401", 4).state(), StreamState::Hopeless);
    assert_ends(&first_lines(Claude, "http401", 4).judge(&how(ExitCause::Dismissed)), "fatal");
    assert_eq!(first_lines(Claude, "http500", 2).state(), StreamState::Working);
    assert_ends(&first_lines(Claude, "http500", 2).judge(&how(SILENT)), "outage");
}

#[test]
fn limit_words_from_a_tool_mean_nothing() {
    for cli in Cli::ALL {
        let stream = stream(cli, "shell").replace("notes", "You've hit your 5-hour limit, status 401");
        let unfinished = stream.trim_end().rsplit_once('\n').unwrap().0;
        let stderr = "You've hit your 5-hour limit";
        assert_ends(&heard(&program(cli), unfinished, stderr).judge(&how(SILENT)), "timed out");
        assert_ends(&heard(&program(cli), unfinished, stderr).judge(&how(ExitCause::Code(1))), "failed");
    }
}

#[test]
fn a_self_interrupt_is_an_end_only_where_the_prompt_asks_for_it() {
    let stops = [
        (Claude, ExitCause::Code(0)),
        (Codex, ExitCause::Code(1)),
        (Gemini, ExitCause::Code(130)),
        (Opencode, ExitCause::Signal(2)),
    ];
    for (cli, stop) in stops {
        assert_ends(&replay(cli, "kill_ppid", &how(stop)), "failed");
        let asked = replay(cli, "kill_ppid", &LaunchFacts { self_interrupt_ok: true, ..how(stop) });
        assert_eq!(
            (asked.end, asked.reply.as_str()),
            (AgentEnd::Replied, "Ending the iteration."),
            "{cli:?}"
        );
    }
    // copilot refuses the command and carries on.
    assert_ends(&replay(Copilot, "kill_ppid", &how(ExitCause::Code(0))), "replied");
    let asked = LaunchFacts { self_interrupt_ok: true, ..how(ExitCause::Code(0)) };
    assert_eq!(replay(Claude, "promise_and_kill", &asked).reply, "<promise>DONE</promise>");
}

#[test]
fn a_resumed_launch_is_charged_for_itself_alone() {
    let prices = Some(Prices { input: 3.0, output: 15.0, cached_input: None });
    let counts =
        br#"{"modelMetrics":{"m":{"usage":{"inputTokens":200,"outputTokens":40,"cacheReadTokens":0}}}}"#;
    for cli in Cli::ALL {
        let spent = Usage {
            input_tokens: Some(100),
            output_tokens: Some(20),
            cached_tokens: None,
            cost_usd: Some(0.0006),
            is_partial: false,
        };
        let session = Session { cli: cli.name().into(), id: "earlier".into(), spent, folder: None };
        let mut transcript = heard(&program(cli), &stream(cli, "resume"), "");
        if cli == Copilot {
            transcript.read_usage_file(counts);
        }
        let usage = transcript
            .judge(&LaunchFacts { resumed: Some(&session), prices, ..how(ExitCause::Code(0)) })
            .usage;
        assert_eq!(usage.tokens(), 120, "{cli:?}");
        assert!((usage.cost_usd.unwrap() - 0.0006).abs() < 1e-9, "{cli:?} {usage:?}");
    }
}

#[test]
fn a_refusal_at_the_start_is_fatal_and_a_crash_is_not() {
    for (cli, code, stderr, end) in [
        (Codex, 2, "error: unexpected argument '--full-auto' found\n\nUsage: codex exec", "fatal"),
        (Claude, 1, "--dangerously-skip-permissions cannot be used with root/sudo privileges", "fatal"),
        (Gemini, 41, "Please set an Auth method in your settings.json", "fatal: gemini is not logged in"),
        (Copilot, 1, "Error: No authentication information found.", "fatal: copilot is not logged in"),
        (Claude, 1, "panic: index out of range", "failed: claude: panic"),
    ] {
        assert_ends(&heard(&program(cli), "", stderr).judge(&how(ExitCause::Code(code))), end);
    }
}

#[test]
fn opencode_may_go_on_after_it_has_summarised_a_long_conversation() {
    let summary = r#"{"type":"step_finish","part":{"reason":"stop","tokens":{"input":150000},"cost":0}}"#;
    let transcript = heard(&program(Opencode), &format!("{summary}\n"), "");
    assert_eq!(transcript.state(), StreamState::Working);
    let result = transcript.judge(&how(ExitCause::Code(0)));
    assert_eq!((result.end, result.usage.cost_usd), (AgentEnd::Replied, None));
}

#[test]
fn a_log_reads_as_a_transcript() {
    for cli in Cli::ALL {
        let lines: Vec<_> =
            stream(cli, "shell").lines().filter_map(|line| readable(cli.name(), line)).collect();
        let text = lines.join("\n");
        assert!(
            text.starts_with("Writing the file.\n→ ") && text.ends_with("\nFinished this step."),
            "{text}"
        );
        assert!(text.contains("cat notes.md") && text.contains("\n  notes <promise>"), "{text}");
    }
    assert_eq!(readable("command", r#"{"a": 1}"#).unwrap(), r#"{"a": 1}"#);
    assert_eq!(readable("claude", "[prompt] Do it").unwrap(), "> Do it");
}

#[test]
fn damaged_streams_are_judged_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let swaps =
        [(":\"", ":[\""), ("{", "["), (":0", ":-1"), (":100", ":18446744073709551615"), ("\"type\"", "\"\"")];
    for _ in 0..300 {
        let cli = random.choice(Cli::ALL).unwrap();
        let (from, to) = random.choice(swaps).unwrap();
        let text = stream(cli, random.choice(["shell", "denial", "http429"]).unwrap());
        let text = text.replacen(from, to, random.usize(..30));
        let text = &text[..text.floor_char_boundary(random.usize(..2 * text.len()))];
        let result = heard(&program(cli), text, "").judge(&how(ExitCause::Code(0)));
        assert!(!result.reply.contains("<promise>"), "{text}");
    }
}
