//! The source keeps to the layers that `docs/architecture.md` lists.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each module with its layer, in the page's order.
fn modules() -> Vec<(String, String)> {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| ([\w ]*?) ?\| `(\w+)` \|").unwrap();
    let mut layer = String::new();
    let with_layer = |found: regex::Captures<'_>| {
        if !found[1].is_empty() {
            layer = found[1].into();
        }
        (found[2].to_owned(), layer.clone())
    };
    row.captures_iter(&page).map(with_layer).collect()
}

/// The files of a module, or of `src`, each without its tests.
fn sources(path: &Path) -> Vec<(PathBuf, String)> {
    if path.file_stem().is_some_and(|name| ["tests", "scratch", "samples"].map(Some).contains(&name.to_str()))
    {
        return Vec::new();
    }
    if let Ok(entries) = fs::read_dir(path) {
        return entries.flat_map(|entry| sources(&entry.unwrap().path())).collect();
    }
    let file = path.with_extension("rs");
    let code = |text: String| (file.clone(), text.split("#[cfg(test)]\nmod tests {").next().unwrap().into());
    fs::read_to_string(&file).map(code).into_iter().collect()
}

fn sources_of(module: &str) -> Vec<(PathBuf, String)> {
    sources(&Path::new(ROOT).join("src").join(module))
}

#[test]
fn the_page_lists_every_module() {
    let lib = fs::read_to_string(Path::new(ROOT).join("src/lib.rs")).unwrap();
    let mut declared: Vec<&str> =
        lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    let mut listed: Vec<String> = modules().into_iter().map(|(name, _)| name).collect();
    declared.sort_unstable();
    listed.sort_unstable();
    assert_eq!(listed, declared);
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let modules = modules();
    for (place, (module, _)) in modules.iter().enumerate() {
        let below: Vec<&str> = modules[place + 1..].iter().map(|(name, _)| name.as_str()).collect();
        let import = Regex::new(&format!(r"crate::(\{{\s*([^;]*,\s*)?)?({})\b", below.join("|"))).unwrap();
        for (file, code) in sources_of(module).into_iter().filter(|_| !below.is_empty()) {
            assert_eq!(import.find(&code).map(|found| found.as_str()), None, "{}", file.display());
        }
    }
}

#[test]
fn pure_modules_have_no_files_processes_or_clock() {
    let impure = Regex::new(r"\b(std::(fs|process|env|thread|net)|tokio)\b|::now\(\)").unwrap();
    let pure: Vec<_> = modules().into_iter().filter(|(_, layer)| layer == "Pure").collect();
    assert!(pure.len() > 5);
    for (file, code) in pure.iter().flat_map(|(module, _)| sources_of(module)) {
        assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "{}", file.display());
    }
}
