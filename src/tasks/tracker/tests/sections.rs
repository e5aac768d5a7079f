use super::*;

#[test]
fn sections_have_bodies_fields_and_groups() {
    let found = sections(
        "# Tasks\n## 1. Overview\n## TASK-{N}: template\n# TASK-GROUP-a: Auth\n## TASK-1: Log in\n\n**Source:** STORY-2\n\
         **Depends on:** None\n### Steps\n```\n## TASK-9: quoted\n```\n\n---\n\n# Other\n## TASK-2: Log out\r\n\
         **Depends on:** TASK-1\r\n## Notes\nnot its body\n<!--\n## TASK-8: dropped\n-->\n",
    );
    let [first, second] = &found[..] else { panic!("{found:?}") };
    assert_eq!((first.id.as_str(), first.title.as_str(), first.line), ("TASK-1", "Log in", 5));
    assert!(first.body.starts_with("**Source:**") && first.body.ends_with("quoted\n```"));
    assert_eq!(
        (first.fields.source.as_deref(), first.fields.group.as_deref()),
        (Some("STORY-2"), Some("TASK-GROUP-a"))
    );
    assert_eq!((second.body.as_str(), &second.fields.group), ("**Depends on:** TASK-1", &None));
    assert_eq!(second.depends_on, [Dependency { id: "TASK-1".into(), line: 18 }]);
}

#[test]
fn a_section_is_added_outside_a_fence_that_was_left_open() {
    let mut text = "## A-1: a\n```\nopen".to_owned();
    append_section(&mut text, "A-2", "b", "**Depends on:** A-1\n### Code\n```\n## x\n```");
    assert_eq!(
        text,
        "## A-1: a\n```\nopen\n```\n\n## A-2: b\n\n**Depends on:** A-1\n### Code\n```\n## x\n```\n"
    );
    assert_eq!(needs(&sections(&text)[1].depends_on), ["A-1"]);
}

#[test]
fn a_new_section_with_code_hides_none_behind_a_fence_left_open() {
    for opener in ["```", " ```", "<!--", "```md\n```sh"] {
        let mut text = format!("## A-1: a\n{opener}\n\n## A-2: b\n");
        append_section(&mut text, "A-3", "c", "```\na --> b\n```");
        let ids: Vec<String> = sections(&text).into_iter().map(|section| section.id).collect();
        assert_eq!(ids, ["A-1", "A-2", "A-3"], "{text}");
    }
}
