//! The manual matches the program, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The help of a command and of every command under it.
fn helps(sandbox: &Sandbox, command: &[&str]) -> Vec<(String, String)> {
    let help = sandbox.ralph(&[command, &["--help"]].concat()).exits(0).stdout;
    let listed =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let under = names.filter(|name| !["", "help"].contains(name));
    let under: Vec<_> = under.flat_map(|name| helps(sandbox, &[command, &[name]].concat())).collect();
    [vec![([&["ralph"], command].concat().join(" "), help.clone())], under].concat()
}

#[test]
fn every_command_has_an_example_and_the_reference_is_current() {
    let mut page = "# Commands\n\nThis is each command's `--help`. The [exit codes](concepts.md#exit-codes) are the same for all.\n"
        .to_owned();
    for (command, help) in helps(&Sandbox::new(), &[]) {
        assert!(help.contains("\nExample"), "`{command} --help` has no example");
        let lines: Vec<&str> = help.lines().map(str::trim_end).collect();
        page += &format!("\n## {command}\n\n```text\n{}\n```\n", lines.join("\n"));
    }
    let path = Path::new(ROOT).join("docs/commands.md");
    if std::env::var_os("RALPH_UPDATE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert!(
        fs::read_to_string(path).unwrap() == page,
        "run `RALPH_UPDATE_DOCS=1 cargo test --test cli manual`"
    );
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(Path::new(ROOT).join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain([Path::new(ROOT).join("README.md")]).collect()
}

fn anchor(heading: &str) -> String {
    let kept =
        heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let link = Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let readme = fs::read_to_string(Path::new(ROOT).join("README.md")).unwrap();
    for page in pages() {
        let name = page.strip_prefix(ROOT).unwrap().display().to_string();
        assert!(
            name == "README.md" || readme.contains(&format!("({name})")),
            "the README does not list {name}"
        );
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: regex::Match<'_>| {
                let text = fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted.as_str())
            };
            assert!(target.exists() && found.get(2).is_none_or(has_heading), "{name}: {}", &found[0]);
        }
    }
}
