//! Reads just enough of the Rust in `src` to follow a name to the file that defines it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const ONLY_FOR_TESTS: [&str; 3] = ["tests", "scratch", "samples"];

static NOT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r##"//.*|(?s:r#".*?"#|\br"[^"]*"|"(\\.|[^"\\])*"|'\\?"')|\bmod \w+;"##).unwrap()
});
static USE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\buse ([^;]*);").unwrap());
/// A path in group 1, unless it is a field or a method.
static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\.\.|\.\w+|(\w+(?:::\w+)*)").unwrap());

pub fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

pub struct File {
    /// Without tests, comments, strings, `mod x;` and `use`.
    pub code: String,
    /// Each name that a `use` brings in, with its path.
    uses: Vec<(String, String)>,
}

impl File {
    fn parse(text: &str) -> Self {
        let code = NOT_CODE.replace_all(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "");
        let uses = USE.captures_iter(&code).flat_map(|found| flatten(&found[1])).collect();
        Self { code: USE.replace_all(&code, "").into(), uses }
    }

    fn paths_in_code(&self) -> impl Iterator<Item = &str> {
        PATH.captures_iter(&self.code).filter_map(|found| Some(found.get(1)?.as_str()))
    }

    /// As they are written.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.uses.iter().map(|(_, path)| path.as_str()).chain(self.paths_in_code())
    }
}

/// `a::{self, b as c}` gives `a` for `a`, and `c` for `a::b`.
fn flatten(tree: &str) -> Vec<(String, String)> {
    let mut prefixes = vec![String::new()];
    let mut uses = Vec::new();
    for piece in tree.split_inclusive(['{', '}', ',']) {
        let word = piece.trim_end_matches(['{', '}', ',']).trim();
        let whole = format!("{}{word}", prefixes.last().unwrap());
        if piece.ends_with('{') {
            prefixes.push(whole);
        } else if !word.is_empty() {
            let path = whole.split(" as ").next().unwrap().trim_end_matches("::self");
            let name = whole.trim_end_matches("::self").rsplit([':', ' ']).next().unwrap();
            uses.push((name.into(), path.into()));
        }
        if piece.ends_with('}') {
            prefixes.pop();
        }
    }
    uses
}

pub struct Sources {
    /// By module, such as `crate::model::item`.
    pub files: BTreeMap<String, File>,
}

impl Sources {
    pub fn load() -> Self {
        let mut sources = Self { files: BTreeMap::new() };
        sources.add_folder(&Path::new(ROOT).join("src"), "crate");
        sources
    }

    fn add_folder(&mut self, folder: &Path, module: &str) {
        for entry in fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let module = match path.file_stem().unwrap().to_str().unwrap() {
                name if name == "main" || ONLY_FOR_TESTS.contains(&name) => continue,
                "mod" | "lib" => module.into(),
                name => format!("{module}::{name}"),
            };
            if path.is_dir() {
                self.add_folder(&path, &module);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                self.files.insert(module, File::parse(&fs::read_to_string(path).unwrap()));
            }
        }
    }

    /// The other files whose definitions this one's code names. To re-export is not to import.
    pub fn imports(&self, module: &str) -> BTreeSet<&str> {
        let homes = self.files[module].paths_in_code().filter_map(|path| self.definition(module, path));
        homes.map(|(home, _)| home).filter(|home| *home != module).collect()
    }

    /// The module and the name that `path` means in `module`; `None` if it means a module.
    /// What comes from another crate, or from a `*`, counts as defined where it is brought in.
    pub fn definition(&self, module: &str, path: &str) -> Option<(&str, String)> {
        let (module, file) = self.files.get_key_value(module)?;
        let (first, rest) = path.split_once("::").unwrap_or((path, ""));
        let named_module = self.module_named(module, first);
        if let Some(next) = named_module.as_ref().filter(|_| !rest.is_empty()) {
            return self.definition(next, rest);
        }
        let is_ours = |path: &str| self.module_named(module, path.split("::").next().unwrap()).is_some();
        match file.uses.iter().find(|(name, path)| name == first && is_ours(path)) {
            Some((_, used)) => self.definition(module, &path.replacen(first, used, 1)),
            None if named_module.is_some() => None,
            None => Some((module, first.into())),
        }
    }

    fn module_named(&self, module: &str, name: &str) -> Option<String> {
        match name {
            "crate" => Some(name.into()),
            "self" => Some(module.into()),
            "super" => module.rsplit_once("::").map(|(parent, _)| parent.into()),
            child => Some(format!("{module}::{child}")).filter(|child| self.files.contains_key(child)),
        }
    }
}

#[test]
fn a_name_is_followed_through_aliases_and_re_exports() {
    let files = [
        ("crate", "mod a; mod d;"),
        ("crate::a", "mod b; mod c; pub use b::B; pub use c::c; // b::B"),
        ("crate::a::b", "use super::c; pub struct B; fn f() { c::c() }"),
        ("crate::a::c", r#"pub fn c() { "super::B" }"#),
        ("crate::d", "use crate::{a::{self, B as Alias}}; fn f(_: Alias) { a::c() }"),
    ];
    let sources = Sources { files: files.map(|(module, text)| (module.into(), File::parse(text))).into() };
    let imports = |module| Vec::from_iter(sources.imports(module));
    assert_eq!(imports("crate::d"), ["crate::a::b", "crate::a::c"]);
    assert_eq!(imports("crate::a::b"), ["crate::a::c"]);
    assert!(imports("crate::a").is_empty());
    assert!(imports("crate::a::c").is_empty());
}
