mod crashes;
mod locks;
mod paths;
mod replacing;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::TempDir;

use super::*;

/// Long enough for any machine; a passing test never waits this long.
const AGES: Duration = Duration::from_secs(120);

fn file_with(bytes: impl AsRef<[u8]>) -> (TempDir, PathBuf) {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tasks.md");
    fs::write(&path, bytes).unwrap();
    (folder, path)
}

fn load(path: &Path) -> TextFile {
    read_text(path, 1 << 24).unwrap().unwrap()
}

fn change(replacer: &mut Replacer, path: &Path, edit: impl Fn(&str) -> String) -> Replaced {
    let was = load(path);
    replacer.replace(path, Some(&was), &edit(&was.text)).unwrap()
}

fn toggle(text: &str) -> String {
    if text.starts_with("- [ ]") { text.replacen("[ ]", "[x]", 1) } else { text.replacen("[x]", "[ ]", 1) }
}

fn names(folder: &TempDir) -> Vec<String> {
    let entries = folder.path().read_dir().unwrap();
    let mut names: Vec<String> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = std::time::Instant::now();
    while !condition() {
        assert!(start.elapsed() < AGES, "the condition never held");
        std::thread::sleep(Duration::from_millis(1));
    }
}
