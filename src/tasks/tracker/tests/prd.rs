use super::*;

const PRD: &str = r#"{
  "branchName": "история",
  "userStories": [
    {
      "id": "US-002",
      "title": "Second \u00e9",
      "priority": 10,
      "passes":false
    },
    {
      "id": "US-001",
      "title": "First",
      "description": "As a user",
      "acceptanceCriteria": ["Fast", "Right"],
      "priority": 2.0,
      "passes": false,
      "notes": ""
    }
  ]
}"#;

#[test]
fn stories_come_in_order_of_priority() {
    for text in [PRD.to_owned(), PRD.replace("userStories", "stories")] {
        let tracker = read("prd.json", &text).unwrap();
        let found: Vec<_> = tracker.items().iter().map(|item| (item.title.as_str(), item.line)).collect();
        assert_eq!(found, [("First", 10), ("Second é", 4)]);
        assert_eq!(tracker.body(0), "As a user\n\nAcceptance criteria:\n- Fast\n- Right");
    }
}

#[test]
fn notes_persist_and_go_at_the_tick() {
    let stuck =
        edited("prd.json", PRD, &[claim("US-001"), fail("US-001", "a \"b\"\nc"), ask("US-002", "Why?")]);
    assert_eq!(stuck.items()[0].mark, Mark::Failed("a \"b\"\nc".into()));
    assert_eq!(marks(&stuck), "fw");
    assert_eq!(
        marks(&edited("prd.json", stuck.text(), &[skip("US-001", ""), answer("US-002", "So.")])),
        "so"
    );
    assert_eq!(stuck.text_after(&[reopen("US-001"), reopen("US-002")]), PRD);
    assert_eq!(stuck.text_after(&[tick("US-001"), tick("US-002")]), PRD.replace("false", "true"));
}

#[test]
fn members_may_be_missing_or_in_any_order() {
    let text = r#"{"stories": [{"ralph": {"status": "failed"}, "id": 1}, {"id": 2, "ralph": {"round": 1}}]}"#;
    assert_eq!(marks(&read("prd.json", text).unwrap()), "fo");
    let done = edited("prd.json", text, &[tick("1"), tick("2")]);
    assert_eq!(done.text(), r#"{"stories": [{"id": 1, "passes": true}, {"id": 2, "passes": true}]}"#);
}

#[test]
fn a_new_story_comes_last() {
    let new = [add(Some("US-003"), "\"Third\"", "a\nb", &["US-001"]), add(None, "Fourth", "", &[])];
    for text in [PRD, r#"{"stories": []}"#] {
        let tracker = read("prd.json", &read("prd.json", text).unwrap().text_after(&new)).unwrap();
        let [.., third, fourth] = tracker.items() else { panic!("{}", tracker.text()) };
        assert_eq!((third.title.as_str(), needs(&third.depends_on)), ("\"Third\"", vec!["US-001"]));
        assert_eq!(
            (tracker.body(tracker.items().len() - 2).as_str(), fourth.title.as_str()),
            ("a\nb", "Fourth")
        );
    }
}

#[test]
fn a_bad_file_is_an_error_with_its_line() {
    for (text, cause, line) in [
        ("{\n\"stories\": [,]}", "not a valid", 2),
        ("[1]", "neither a prd.json", 1),
        (r#"{"work": []}"#, "neither a prd.json", 1),
        ("{\"stories\":\n{}}", "must be a list", 2),
        ("{\"stories\": [\n3]}", "must be an object", 2),
        ("{\"stories\": [\n{}]}", "no id and no title", 2),
        ("{\"stories\": [{\"id\": 1,\n\"passes\": \"no\"}]}", "true or false", 2),
        ("{\"stories\": [{\"id\": 1,\n\"ralph\": {\"version\": 7}}]}", "version 7", 2),
    ] {
        let problem = read("prd.json", text).unwrap_err();
        assert!(problem.message.contains(cause) && line_of(&problem) == line, "{problem}");
    }
}

#[test]
fn a_priority_in_words_is_named() {
    let tracker = read("prd.json", &PRD.replace("2.0", "\"high\"")).unwrap();
    let [warning] = tracker.warnings() else { panic!("{:?}", tracker.warnings()) };
    assert!(warning.message.contains("US-001 is not a number") && line_of(warning) == 10, "{warning}");
}
