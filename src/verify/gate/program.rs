//! Whether a gate's command can be started at all.

use std::path::Path;

use crate::model::flow::Gate;
use crate::system::process;

/// Words that the shell itself understands.
const BUILT_IN: [&str; 14] = [
    "cd", "if", "for", "while", "case", "set", "export", "exit", "exec", "eval", "command", "source",
    "umask", "trap",
];

/// The gate's first word, where that is plainly a program and is not to be found.
pub fn missing_program(gate: &Gate, root: &Path) -> Option<String> {
    let program = shlex::split(&gate.run)?.into_iter().find(|word| !word.contains('='))?;
    let plain = program.chars().all(|character| character.is_alphanumeric() || "-_./+".contains(character));
    let is_program = plain && program != "." && !BUILT_IN.contains(&program.as_str());
    if is_program && process::which(&program, root).is_none() { Some(program) } else { None }
}
