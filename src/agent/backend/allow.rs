//! The shell commands that `permissions: edit` lets an agent run.

use std::sync::LazyLock;

use regex::Regex;

use super::request::CliRequest;
use super::trouble::wording;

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

/// Whether each command of a shell line begins with one of `starts`. Like the CLIs' own rules, this
/// prevents accidents and no more.
pub fn covers(starts: &[String], line: &str) -> bool {
    simple_commands(line).iter().all(|command| {
        let words: Vec<&str> = command.split_whitespace().skip_while(|word| word.contains('=')).collect();
        let command = words.join(" ") + " ";
        words.is_empty() || starts.iter().any(|start| command.starts_with(&format!("{start} ")))
    })
}

/// Cuts a line wherever the shell would start another command.
fn simple_commands(line: &str) -> Vec<String> {
    let mut commands = Vec::new();
    let mut command = String::new();
    // Each open parenthesis keeps the command that it interrupts, and that command's open quote.
    let mut outer: Vec<(String, Option<char>)> = Vec::new();
    let mut quote = None;
    let line = without_here_documents(line);
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        let is_redirection = command.ends_with(['>', '<']) || chars.peek() == Some(&'>');
        match (c, quote) {
            _ if Some(c) == quote => quote = None,
            (_, Some('\'')) => command.push(c),
            ('\\', _) => command.extend(chars.next()),
            ('\'' | '"', None) => quote = Some(c),
            ('(', _) if quote.is_none() || command.ends_with('$') => {
                outer.push((std::mem::take(&mut command), quote.take()));
            }
            (')', None) => {
                commands.push(command);
                (command, quote) = outer.pop().unwrap_or_default();
            }
            ('&', None) if is_redirection => command.push(c),
            (';' | '|' | '&' | '\n' | '`', None) => commands.push(std::mem::take(&mut command)),
            _ => command.push(c),
        }
    }
    commands.push(command);
    commands.extend(outer.into_iter().map(|(command, _)| command));
    commands
}

fn without_here_documents(script: &str) -> String {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| wording(r#"(?:^|[^<])<<-?\s*['"]?([a-z_]\w*)"#));
    let mut kept = Vec::new();
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        kept.push(line);
        if let Some(opening) = OPENING.captures(line)
            && let Some(length) = lines.clone().position(|line| line.trim() == &opening[1])
        {
            lines.nth(length);
        }
    }
    kept.join("\n")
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
    fn a_line_is_covered_only_if_each_of_its_commands_is() {
        let starts = commands(Some("sh check.sh"));
        for line in [
            "CI=1 cargo test 2>&1 | tail -5",
            "(cd web && npm test); sh check.sh --all &>log",
            "git commit -m 'Stop; rm nothing | ever'",
            "git commit -m \"$(cat <<'EOF'\nDon't parse (yet)\n\nrm is not run\nEOF\n)\"",
            "grep a\\|b file",
        ] {
            assert!(covers(&starts, line), "{line}");
        }
        for line in [
            "git push",
            "cargo test && rm -rf src",
            "ls\ncurl x",
            "ls & curl x",
            "echo \"$(curl x)\"",
            "echo `curl x`",
            "lsof",
            "sh other.sh",
            "cat <<EOF\nx\nEOF\nrm x",
        ] {
            assert!(!covers(&starts, line), "{line}");
        }
    }

    #[test]
    fn each_part_of_the_gate_is_allowed_once() {
        let gate = "(cd web && npm test) ; CI=1 ./check.sh --all 2>&1 | sh report.sh \"a,b\"";
        let added = commands(Some(gate)).split_off(commands(None).len());
        assert_eq!(added, ["./check.sh --all", "CI=1 ./check.sh --all", "sh report.sh"]);
    }
}
