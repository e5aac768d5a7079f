//! The manual matches the program, and its links lead somewhere.

mod commands_page;

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::support::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The names that a help lists under any heading but those of arguments and examples.
fn listed_commands(help: &str) -> Vec<&str> {
    let is_a_list = |section: &&str| {
        let heading = section.lines().next().unwrap_or_default();
        heading.ends_with(':') && !heading.starts_with("Example")
    };
    let lines = help.split("\n\n").filter(is_a_list).flat_map(str::lines);
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| name.starts_with(char::is_alphabetic) && *name != "help").collect()
}

#[test]
fn help_has_every_command_in_one_group_and_the_everyday_ones_first() {
    let sandbox = Sandbox::new();
    let help = sandbox.ralph(&["--help"]).exits(0).stdout;
    assert!(help.contains("Get work done:\n  do "), "{help}");
    assert_eq!(sandbox.ralph(&["help"]).exits(0).stdout, help);
    sandbox.ralph(&["man", "--output", "pages"]).exits(0);
    let mut pages = String::new();
    for page in fs::read_dir(sandbox.root.join("pages")).unwrap() {
        pages += &fs::read_to_string(page.unwrap().path()).unwrap();
    }
    // A page's synopsis has spaces between the words, where its file name has dashes.
    let synopsis = Regex::new(r"SYNOPSIS\n\\fBralph ([^ ]+)\\fR").unwrap();
    let mut all: Vec<String> = synopsis.captures_iter(&pages).map(|it| it[1].replace('\\', "")).collect();
    let mut listed = listed_commands(&help);
    all.sort();
    listed.sort_unstable();
    assert_eq!(listed, all, "each command belongs in one group of src/ui/cli/help.rs");
}

/// The help of a command and of every command under it.
fn helps(sandbox: &Sandbox, command: &[&str]) -> Vec<(String, String)> {
    let help = sandbox.ralph(&[command, &["--help"]].concat()).exits(0).stdout;
    let under = listed_commands(&help).into_iter();
    let under: Vec<_> = under.flat_map(|name| helps(sandbox, &[command, &[name]].concat())).collect();
    [vec![([&["ralph"], command].concat().join(" "), help.clone())], under].concat()
}

#[test]
fn every_command_has_an_example_and_the_reference_is_current() {
    let all = helps(&Sandbox::new(), &[]);
    for (command, help) in &all {
        assert!(help.contains("\nExample"), "`{command} --help` has no example");
    }
    let page = commands_page::render(&all);
    let flag = Regex::new(r"(?m)^ {2,6}(?:-\w, )?(--[\w-]+)").unwrap();
    for (command, help) in &all {
        for found in flag.captures_iter(help) {
            assert!(page.contains(&found[1]), "the page lacks `{command} {}`", &found[1]);
        }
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
