//! Any program as the agent, and stand-ins for a CLI.

use super::*;

fn command(stdout: &str, stderr: &str, stop: ExitCause) -> LaunchResult {
    heard(&Program::Command(Vec::new()), stdout, stderr).judge(&how(stop))
}

#[test]
fn a_command_is_judged_by_its_exit_and_its_own_last_line() {
    let (limit, overran) =
        ("You're out of extra usage · resets 9pm\n", ExitCause::Overran(Duration::from_secs(90)));
    for (stdout, stderr, stop, end) in [
        ("", "", ExitCause::Code(0), "replied"),
        ("done", "a warning", ExitCause::Code(0), "replied"),
        (limit, "", ExitCause::Code(0), "replied"),
        ("", "API Error: 500", ExitCause::Code(0), "failed: command wrote only to stderr: API Error: 500"),
        ("", "boom", ExitCause::Code(1), "failed: command exited with status 1: boom"),
        (limit, "", ExitCause::Code(1), "limit until 21:00:00"),
        ("working\n", limit, ExitCause::Code(1), "limit until 21:00:00"),
        (&format!("{limit}tests failed\n"), "", ExitCause::Code(1), "failed"),
        ("write: Disk quota exceeded", "", ExitCause::Code(1), "failed"),
        (limit, "", overran, "timed out: command was still running after 1m 30s"),
        ("", "sh: 1: nope: not found", ExitCause::Code(127), "fatal"),
        ("working", "sh: 1: nope: not found", ExitCause::Code(127), "failed"),
        ("done", "", ExitCause::Signal(9), "failed: command was ended by signal 9"),
        ("done", "", ExitCause::Cancelled, "cancelled"),
    ] {
        assert_ends(&command(stdout, stderr, stop), end);
    }
}

#[test]
fn the_reply_is_the_last_megabyte() {
    let reply = command(&format!("{}end", "x".repeat(1 << 20)), "", ExitCause::Code(0)).reply;
    assert_eq!((reply.len(), reply.ends_with("xend")), (1 << 20, true));
}

#[test]
fn claudes_result_is_read_in_each_of_its_forms() {
    let result = serde_json::json!({
        "type": "result", "result": "Done.", "total_cost_usd": 1.5,
        "permission_denials": [{"tool_name": "Bash", "tool_input": {"command": "rm -r x"}}],
    });
    let init = r#"{"type":"system"}"#;
    for output in [
        format!("{result}"),
        format!("{result:#}\n"),
        format!("{init}\n{result}\n"),
        format!("[{init},{result}]"),
    ] {
        let result = command(&output, "", ExitCause::Code(0));
        assert_eq!((result.reply.as_str(), result.usage.cost_usd), ("Done.", Some(1.5)), "{output}");
        assert_eq!(result.denials, ["Bash: rm -r x"]);
    }
    let shown = format!("{result}\nThat was a file.\n");
    assert_eq!(command(&shown, "", ExitCause::Code(0)).reply, shown);
}

#[test]
fn a_stand_in_needs_only_a_result() {
    for output in [
        r#"{"type":"result","result":"Done."}"#,
        "a banner\r\n{\"result\":\"Done.\"}\r\n",
        "{\n \"result\": \"Done.\"\n}\n",
    ] {
        let result = heard(&program(Cli::Claude), output, "").judge(&how(ExitCause::Code(0)));
        assert_eq!((result.reply.as_str(), result.usage.cost_usd), ("Done.", None), "{output}");
    }
}

#[test]
fn an_oversized_event_is_skipped() {
    let mut transcript = Transcript::new(&program(Cli::Claude));
    for _ in 0..5 {
        transcript.read_stdout(&vec![b'{'; 1 << 20]);
    }
    transcript.read_stdout(b"\n{\"type\":\"result\",\"result\":\"Done.\"}\n");
    assert_eq!(transcript.judge(&how(ExitCause::Code(0))).reply, "Done.");
}

#[test]
fn a_commands_activity_is_its_last_whole_line() {
    let mut transcript = Transcript::new(&Program::Command(Vec::new()));
    assert_eq!(transcript.read_stdout(b"one\ntwo\nthr").as_deref(), Some("two"));
    assert_eq!(transcript.read_stdout(b"e"), None);
    assert_eq!(transcript.read_stdout(b"e\n\n").as_deref(), Some("three"));
}
