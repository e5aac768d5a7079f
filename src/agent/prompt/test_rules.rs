//! What an agent is told about the tests, so that no check comes as a surprise.

use super::context::TestRules;
use crate::agent::outputs::fenced;

const MAX_NAMED: usize = 30;

const DECLARE: &str = "If you change or remove an existing test, or anything that sets up the gate (its scripts, \
    the runner's or linter's settings), say why in `<tests>…</tests>` at the start of a line in your final message. \
    Without that, the engine sends back work that fails the tests as they were, or that drops a test. \
    Adding tests needs no reason.";
const WRONG_TEST: &str = "A test may be wrong, or may contradict the work. Then correct it and declare that, or ask \
    a person. Never bend the code or the run to get past it.";
const PROTECT: &str = "Existing tests are protected: a person sees your reason and the diff of the tests before \
    the work lands. Do not ask for leave first.";
const PROVE: &str = "Bring a test that fails without your code and passes with it. The engine runs your tests on \
    the old code. If no such test makes sense, say why in `<tests>…</tests>` at the start of a line.";
const FINISH_AT_RED: &str = "You may do the whole item in this launch: write the test, see it fail, make it pass \
    and tidy up. If the gate then passes, and your test fails on the old code, no later stage is needed.";

/// Empty if there is nothing to say.
pub fn explain(rules: &TestRules) -> String {
    let mut parts: Vec<String> = Vec::new();
    if rules.must_declare {
        parts.extend([DECLARE.into(), WRONG_TEST.into()]);
    }
    if rules.protect {
        parts.push(PROTECT.into());
    }
    if rules.may_finish_at_red {
        parts.push(FINISH_AT_RED.into());
    } else if rules.prove {
        parts.push(PROVE.into());
    }
    if !rules.red.is_empty() {
        parts.push(listed(
            "These failed at the red stage, and have to pass under the same names:",
            &rules.red,
        ));
    }
    match rules.failing.as_deref() {
        None => {}
        Some([]) => parts.push("The gate failed before this work began. Nothing counts until it passes, so if mending it is not \
             your task, ask a person."
                .into()),
        Some(names) if rules.may_go_on_failing => parts.push(listed(
            "These failed before this work began, and may go on failing. No other test may fail, and none may be \
             dropped:",
            names,
        )),
        Some(names) => parts.push(listed(
            "These failed before this work began. Nothing counts until they pass, so if mending them is not \
             your task, ask a person:",
            names,
        )),
    }
    parts.join("\n\n")
}

fn listed(sentence: &str, names: &[String]) -> String {
    let mut lines = names[..names.len().min(MAX_NAMED)].join("\n");
    if names.len() > MAX_NAMED {
        lines += &format!("\nand {} more", names.len() - MAX_NAMED);
    }
    format!("{sentence}\n\n{}", fenced("", &lines))
}
