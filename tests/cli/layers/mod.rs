//! The source keeps to the layout that `docs/architecture.md` describes.

mod sources;

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

use self::sources::{Sources, read};

const PURE: [&str; 12] = [
    "model",
    "verify::junit",
    "verify::test_guard",
    "agent::backend",
    "agent::conversation",
    "agent::outputs",
    "agent::prompt",
    "agent::reply",
    "tasks::board",
    "tasks::tracker",
    "run::schedule",
    "ui::view",
];
const MAX_FILES_OF_A_TYPE: usize = 4;

/// In the order of `src/lib.rs`.
fn folders() -> Vec<String> {
    let lib = read("src/lib.rs");
    lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).map(String::from).collect()
}

fn is_within(path: &str, module: &str) -> bool {
    path == module || path.starts_with(&format!("{module}::"))
}

fn is_pure(module: &str) -> bool {
    PURE.iter().any(|pure| is_within(module, &format!("crate::{pure}")))
}

#[track_caller]
fn assert_none(faults: BTreeSet<String>) {
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}

#[test]
fn the_page_lists_every_folder() {
    let page = read("docs/architecture.md");
    let row = Regex::new(r"(?m)^\| `(\w+)/` \|").unwrap();
    let listed: Vec<String> = row.captures_iter(&page).map(|found| found[1].into()).collect();
    assert_eq!(listed, folders());
}

#[test]
fn the_files_that_the_page_names_exist() {
    let (page, file) = (read("docs/architecture.md"), Regex::new(r"`(\w+/[\w/]+\.rs)`").unwrap());
    assert!(file.captures_iter(&page).all(|found| !read(&format!("src/{}", &found[1])).is_empty()));
}

#[test]
fn each_folder_opens_by_saying_what_it_is_for() {
    for folder in folders() {
        assert!(read(&format!("src/{folder}/mod.rs")).starts_with("//! "), "{folder}");
    }
}

#[test]
fn a_folder_imports_only_from_those_above_it() {
    let folders = folders();
    let place = |path: &str| folders.iter().position(|name| is_within(path, &format!("crate::{name}")));
    let mut faults = BTreeSet::new();
    for (module, file) in Sources::load().files.iter().filter(|(module, _)| *module != "crate") {
        for path in file.paths().filter(|path| place(path) > place(module)) {
            faults.insert(format!("{module} imports {path}"));
        }
    }
    assert_none(faults);
}

#[test]
fn pure_modules_have_no_files_processes_or_clock() {
    let impure = Regex::new(r"^(std::(fs|process|env|thread|net)|tokio)\b|::now$").unwrap();
    let sources = Sources::load();
    assert!(PURE.iter().all(|pure| sources.files.contains_key(&format!("crate::{pure}"))));
    let mut faults = BTreeSet::new();
    for (module, file) in sources.files.iter().filter(|(module, _)| is_pure(module)) {
        for path in file.paths().filter(|path| impure.is_match(path)) {
            faults.insert(format!("{module} uses {path}"));
        }
        for other in sources.imports(module).into_iter().filter(|other| !is_pure(other)) {
            faults.insert(format!("{module} imports {other}"));
        }
    }
    assert_none(faults);
}

#[test]
fn no_two_files_import_each_other() {
    let sources = Sources::load();
    let imports: BTreeMap<&str, _> =
        sources.files.keys().map(|module| (module.as_str(), sources.imports(module))).collect();
    let mut faults = BTreeSet::new();
    for (one, others) in &imports {
        for other in others.iter().filter(|other| one < *other && imports[*other].contains(one)) {
            faults.insert(format!("{one} and {other}"));
        }
    }
    assert_none(faults);
}

#[test]
fn no_type_spreads_over_more_than_four_files() {
    let implemented = Regex::new(r"(?m)^impl(?:<[^>]*>)? (?:.+ for )?([\w:]+)").unwrap();
    let sources = Sources::load();
    let mut spread: BTreeMap<String, BTreeSet<&str>> = BTreeMap::new();
    for (module, file) in &sources.files {
        for found in implemented.captures_iter(&file.code) {
            if let Some((home, name)) = sources.definition(module, &found[1]) {
                spread.entry(format!("{home}::{name}")).or_default().insert(module);
            }
        }
    }
    spread.retain(|_, files| files.len() > MAX_FILES_OF_A_TYPE);
    assert_none(spread.iter().map(|(name, files)| format!("{name} is in {files:?}")).collect());
}
