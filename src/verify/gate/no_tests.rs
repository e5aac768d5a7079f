//! Telling "there are no tests yet" from "tests failed", which most runners report alike.

use std::sync::LazyLock;

use regex::Regex;

/// How a line of each runner's output begins when it found nothing to run.
const NOTHING_TO_RUN: [&str; 16] = [
    r"=* ?\d+ warnings? in [\d.]+s", // pytest, when `testpaths` leads nowhere
    r"=* ?no tests ran in ",         // pytest
    r"NO TESTS RAN",                 // unittest
    r"ImportError: Start directory is not importable", // unittest
    r"No tests found",               // Jest
    r"(Error: )?No test files found", // Vitest, Mocha
    r"Could not find '",             // node --test
    r"Error: Cannot find module '[^']*/(tests?|spec)'", // node --test FOLDER
    r"(go: )?no (Go files in|packages to test)", // go test
    r"go: warning: .* matched no packages", // go test
    r"error: no tests to run",       // nextest
    r#"npm (error|ERR!) Missing script: "?test"#, // npm
    r"Error: no test specified",     // npm init's placeholder
    r#"error Command "test" not found"#, // Yarn
    r"ERR_PNPM_NO_SCRIPT",           // pnpm
    r"make: \*\*\* No rule to make target .test'", // make
];

/// A gate may chain runners, so one with nothing to do does not excuse another's failures.
const FAILURES: &str = r"(?m)\b[1-9]\d* (failed|failing)\b|^(FAILED|--- FAIL|not ok)\b";

/// How shells and `ls` name a path that is not there.
const MISSING: &str = r"(?:cannot open|[Cc]an't open|can't cd to|cannot access) '?([^\s:']+)|([^\s:']+)'?: (?:No such file|not found)";

/// Whether the output of a gate that failed says only that there are no tests.
pub fn said(command: &str, output: &str) -> bool {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        let nothing = format!(r"(?m)^\s*({})", NOTHING_TO_RUN.join("|"));
        [nothing.as_str(), FAILURES, MISSING].map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [nothing_to_run, failures, missing] = &*PATTERNS;
    let misses_tests = |line: &str| {
        missing.captures(line).is_some_and(|found| is_where_tests_go(command, found.extract::<1>().1[0]))
    };
    // A shell runner with no tests prints little else; a failing test may miss a file too.
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_shell_without_tests = lines.len() <= 3 && lines.iter().any(|line| misses_tests(line));
    is_shell_without_tests || nothing_to_run.is_match(output) && !failures.is_match(output)
}

/// An unmatched glob, the tests' folder, or the very script that the gate runs.
fn is_where_tests_go(command: &str, path: &str) -> bool {
    let is_test_word = |word: &str| matches!(word, "test" | "tests" | "spec" | "specs");
    let bare = path.trim_start_matches("./").trim_end_matches('/');
    let is_named = bare.contains(['/', '.']) && command.contains(bare);
    bare.split(|c: char| !c.is_alphabetic()).any(is_test_word)
        && (bare.contains('*') || is_test_word(bare) || is_named)
}
