//! The shell commands that `permissions: edit` lets an agent run.

use super::request::CliRequest;

const TOOLCHAINS: &str = "make just cmake ctest cargo rustc rustfmt npm npx pnpm yarn bun deno node tsc python \
    python3 pytest pip pip3 uv poetry ruff mypy go gofmt mvn ./mvnw gradle ./gradlew dotnet bundle rake rspec \
    mix swift composer php";
const FILE_TOOLS: &str = "cd pwd ls cat head tail grep rg find wc diff sort sed echo mkdir touch cp mv";
/// Nothing that publishes, moves a branch or throws uncommitted work away.
const GIT: &str = "status diff log show blame grep ls-files rev-parse add rm mv commit";

/// Each is the first words of a command; any arguments may follow.
pub fn commands(gate: Option<&str>) -> Vec<String> {
    let mut commands: Vec<String> =
        TOOLCHAINS.split_whitespace().chain(FILE_TOOLS.split(' ')).map(String::from).collect();
    commands.extend(GIT.split(' ').map(|verb| format!("git {verb}")));
    for command in gate.into_iter().flat_map(gate_commands) {
        if !commands.iter().any(|known| format!("{command} ").starts_with(&format!("{known} "))) {
            commands.push(command);
        }
    }
    commands
}

/// The user's `allowed_tools`, or else those of the permission level, as the CLI spells them.
pub fn tools(request: &CliRequest, usual: impl FnOnce() -> Vec<String>) -> Vec<String> {
    if request.agent.allowed_tools.is_empty() { usual() } else { request.agent.allowed_tools.clone() }
}

/// The CLIs judge each part of a compound line by itself. A part is cut at its first word with
/// quotes or brackets, which their rules cannot hold.
fn gate_commands(line: &str) -> Vec<String> {
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "./_-:@=+".contains(c));
    let mut commands = Vec::new();
    for part in line.replace("&&", ";").split([';', '|', '\n', '(', ')']) {
        let words: Vec<&str> = part.split_whitespace().take_while(is_plain).collect();
        let variables = words.iter().take_while(|word| word.contains('=')).count();
        if variables < words.len() {
            commands.extend([words[variables..].join(" "), words.join(" ")]);
        }
    }
    commands.dedup();
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_the_gate_is_allowed_once() {
        let gate = "(cd web && npm test) ; CI=1 ./check.sh --all 2>&1 | sh report.sh \"a,b\"";
        let added = commands(Some(gate)).split_off(commands(None).len());
        assert_eq!(added, ["./check.sh --all", "CI=1 ./check.sh --all", "sh report.sh"]);
    }
}
