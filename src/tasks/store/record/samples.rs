//! Each record that a release has stored is read whole. A field that was renamed would not fail to
//! load: it would fall back to its default, in silence.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::model::event::Event;
use crate::model::hourly::Spend;
use crate::model::life::Life;
use crate::run::schedule::breaker::Breaker;
use crate::tasks::board::LoopMemory;
use crate::tasks::project::last_flags::{LastBranch, LastUnit};
use crate::tasks::store::{claims, record, runs};

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(old)) => old.iter().all(|(key, old)| holds(&now[key], old)),
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => now == then,
    }
}

/// `read` takes one line of each sample whose path has `part` in it.
fn assert_whole<T: Serialize>(part: &str, read: impl Fn(&Path, &str) -> Option<T>) {
    let mut samples = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored"));
    samples.retain(|path| path.to_str().unwrap().contains(part));
    assert!(!samples.is_empty(), "there is no sample of {part}");
    for path in samples {
        for line in std::fs::read_to_string(&path).unwrap().lines().filter(|line| !line.is_empty()) {
            let mut then: Value = serde_json::from_str(line).unwrap();
            then.as_object_mut().unwrap().remove("version").expect("every record has a version");
            let now = serde_json::to_value(read(&path, line)).unwrap();
            assert!(holds(&now, &then), "{}:\n{then}\nis read as\n{now}", path.display());
        }
    }
}

fn stored<T: DeserializeOwned>(path: &Path, line: &str) -> Option<T> {
    record::lines(path, line.as_bytes()).unwrap().pop()
}

#[test]
fn every_stored_record_is_read_whole() {
    assert_whole("/claims/", stored::<claims::Line>);
    assert_whole("/loops/", stored::<LoopMemory>);
    assert_whole("/breaker.json", stored::<Breaker>);
    assert_whole("/life.json", stored::<Life>);
    assert_whole("/unit.json", stored::<LastUnit>);
    assert_whole("/branch.json", stored::<LastBranch>);
    assert_whole("/hourly.jsonl", stored::<Spend>);
    assert_whole("/asks.jsonl", stored::<runs::RunRequest>);
    assert_whole("/journal.jsonl", |_, line| serde_json::from_str::<Event>(line).ok());
    assert_whole("/worktree.json", |path, _| {
        crate::workspace::worktree::Provisions::load(&path.with_extension("")).ok()
    });
}
