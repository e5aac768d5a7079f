use super::*;

#[test]
fn only_ids_in_a_field_are_dependencies() {
    for (body, expected) in [
        ("**Depends on:** TC-1", &["TC-1"][..]),
        ("- **Dependencies**: TASK-002-001 (paths, TC-8), TASK-003", &["TASK-002-001", "TASK-003"]),
        ("Depends on: `TC-1` and spec-loop/SPEC-2, TC-1.", &["TC-1", "spec-loop/SPEC-2"]),
        ("Depends on: after TC-1 has landed", &["TC-1"]),
        ("Depends on: T008–T011", &["T008", "T009", "T010", "T011"]),
        ("Depends on: T-1–T-5000", &["T-1–T-5000"]),
        ("Depends on: task 1.1, t-3kv9x2a", &["1.1", "t-3kv9x2a"]),
        ("- Dependencies:\n    - TC-1: the parser\n    - TC-2\n  - Blocks: TC-3", &["TC-1", "TC-2"]),
        ("- cache it (depends on T012, T013)", &["T012", "T013"]),
        ("Dependencies: None (entry point)", &[]),
        ("Dependencies: GitHub Issue #7, #8, S3, React 18, UTF-8 support, HTTP/2", &[]),
        ("**Dependencies Used**: TC-1", &[]),
        ("- _Requirements: 1.1, 2.3_", &[]),
        ("T020 → T021, see TC-1", &[]),
        ("```\n  Depends on: TC-1\n  ```", &[]),
    ] {
        let tracker = plain(&format!("- [ ] 1.2 a\n  {body}\n"));
        assert_eq!(needs(&tracker.items()[0].depends_on), expected, "{body}");
    }
}

#[test]
fn a_long_range_is_read_whole() {
    assert_eq!(plain("- [ ] A-1: a (depends on T-1–T-150)\n").items()[0].depends_on.len(), 150);
}

#[test]
fn dependencies_come_with_their_lines() {
    let tracker = plain(
        "## Dependencies\n- A-2: [A-1, odd]\n- A-2: blocks A-7\n- A-9: [A-1]\n- A-1: []\n## Tasks\n\
         - [ ] A-1: a\n- [ ] A-2: b (depends on A-3)\n  - [ ] step (depends on A-4)\n",
    );
    let found: Vec<_> = tracker.items()[1].depends_on.iter().map(|on| (on.id.as_str(), on.line)).collect();
    assert_eq!(found, [("A-3", 8), ("A-1", 2), ("odd", 2), ("A-4", 9)]);
    assert_eq!(tracker.items()[0].depends_on, []);
}

#[test]
fn fields_come_from_bold_names_and_braces() {
    let tracker = plain(
        "- [ ] a {model: opus}\n  **Source:** spec-loop/SPEC-1\n  - **Group**: auth\n- [ ] b\n  - Model: User\n  **Source:** a call\n",
    );
    let text = |text: &str| Some(text.to_owned());
    let expected = Fields { source: text("spec-loop/SPEC-1"), group: text("auth"), model: text("opus") };
    assert_eq!(tracker.items()[0].fields.as_deref(), Some(&expected));
    assert_eq!(
        tracker.items()[1].fields.as_deref(),
        Some(&Fields { source: text("a call"), ..Fields::default() })
    );
}

#[test]
fn added_dependencies_read_back_whatever_their_spelling() {
    let more = Edit::AddDependencies { id: "A-2".into(), on: strings(&["A-1", "fix/t-1~2", "a, [b]"]) };
    for (name, text) in
        [("tasks.md", "- [ ] A-1: a"), ("tracker.md", "## Dependencies\n\n## Queue\n- [ ] A-1: a")]
    {
        let edits = [add(Some("A-2"), "b", "", &["A-1"]), more.clone(), more.clone(), tick("A-2")];
        let tracker = edited(name, text, &edits);
        assert_eq!(needs(&tracker.items()[1].depends_on), ["A-1", "fix/t-1~2", "a, [b]"]);
        assert_eq!((tracker.body(1).as_str(), tracker.text().matches("fix/").count()), ("", 1));
    }
}
