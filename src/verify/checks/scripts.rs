//! The project's files that a gate runs, as opposed to those that it examines.

use std::collections::BTreeSet;

const INTERPRETERS: [&str; 11] =
    ["sh", "bash", "dash", "zsh", ".", "source", "node", "tsx", "ruby", "perl", "php"];
/// Words after which a command's name is still to come.
const LEADING: [&str; 14] =
    ["if", "then", "else", "do", "!", "exec", "env", "time", "npx", "uv", "poetry", "run", "{", "command"];
/// A script runs the product too, so what it runs counts only under a name with one of these words.
const TOOLING: [&str; 10] =
    ["test", "tests", "check", "checks", "lint", "verify", "gate", "ci", "script", "scripts"];
const MAX_SCRIPTS: usize = 50;

pub fn run_by(line: &str, read: &impl Fn(&str) -> String) -> BTreeSet<String> {
    let mut found: BTreeSet<String> = programs(line).collect();
    let mut texts: Vec<String> = found.iter().map(|path| read(path)).chain([line.into()]).collect();
    let mut unread = vec![("Makefile", &["make"][..]), ("package.json", &["npm", "pnpm", "yarn", "bun"])];
    while let Some(text) = texts.pop() {
        let calls =
            |tools: &[&str]| text.split(|c: char| !c.is_alphanumeric()).any(|word| tools.contains(&word));
        for (file, _) in unread.extract_if(.., |(_, tools)| calls(tools)) {
            found.insert(file.into());
            texts.push(read(file));
        }
        for path in programs(&text).filter(|path| is_tooling(path)) {
            if found.len() < MAX_SCRIPTS && found.insert(path.clone()) && !path.ends_with(".py") {
                texts.push(read(&path));
            }
        }
    }
    found
}

fn is_tooling(path: &str) -> bool {
    path.split(|c: char| !c.is_alphabetic()).any(|word| TOOLING.contains(&word))
}

/// For each command in `text`, the file that it runs, if it names one in the project.
fn programs(text: &str) -> impl Iterator<Item = String> {
    text.split([';', '&', '|', '\n', '(', ')', '"', '`']).filter_map(|command| {
        let words = command.split_whitespace().map(|word| word.trim_start_matches('@').trim_matches('\''));
        let mut words = words.skip_while(|word| LEADING.contains(word) || word.contains('='));
        let first = words.next()?;
        let name = first.rsplit('/').next()?;
        let path = if INTERPRETERS.contains(&name) || name.starts_with("python") {
            // After these, the next word is code or a module.
            let mut words =
                words.take_while(|word| !matches!(*word, "-c" | "-m" | "--test" | "--check" | "-n"));
            words.find(|word| !word.starts_with('-'))?
        } else if first.contains('/') {
            first
        } else {
            return None;
        };
        let is_inside = !path.starts_with(['/', '~']) && !path.contains(['$', '*']) && !path.contains("..");
        is_inside.then(|| path.trim_start_matches("./").to_owned())
    })
}
