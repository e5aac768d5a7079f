//! Any output of any CLI gets a verdict, and the same one however the pipe cuts it up.

#![no_main]

use chrono::DateTime;
use ralph_fuzz::agent::backend::{AgentEnd, ExitCause, LaunchFacts, Transcript, readable};
use ralph_fuzz::model::flow::{Cli, Program};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [stdout, stderr, usage] = ralph_fuzz::parts(input);
    let stops = [
        ExitCause::Code(0),
        ExitCause::Code(1),
        ExitCause::Code(173),
        ExitCause::Signal(2),
        ExitCause::Dismissed,
    ];
    let how = LaunchFacts {
        stop: stops[input.len() % stops.len()],
        now: DateTime::parse_from_rfc3339("2026-03-29T00:30:00+01:00").unwrap(),
        resumed: None,
        prices: None,
        self_interrupt_ok: false,
        interactive: false,
    };
    let programs = Cli::ALL.map(|cli| Program::Cli { cli, path: None });
    for program in programs.into_iter().chain([Program::Command(Vec::new())]) {
        let [whole, in_pieces] = [usize::MAX, 7].map(|size| {
            let mut transcript = Transcript::new(&program);
            stdout.chunks(size).for_each(|piece| drop(transcript.read_stdout(piece)));
            transcript.read_stderr(stderr);
            if !usage.is_empty() {
                transcript.read_usage_file(usage);
            }
            transcript.judge(&how)
        });
        assert_eq!(whole, in_pieces, "the pieces matter");
        assert!(whole.end == AgentEnd::Replied || whole.reply.is_empty());
        assert!(whole.usage.tokens() >= whole.usage.output_tokens.unwrap_or(0));
        assert!(whole.usage.cost_usd.is_none_or(|cost| cost.is_finite() && cost >= 0.0), "a wild cost");
        String::from_utf8_lossy(stdout).lines().for_each(|line| drop(readable(program.name(), line)));
    }
});
