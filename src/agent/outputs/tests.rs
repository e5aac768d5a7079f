use serde_json::json;

use super::*;

fn spec(name: &str, schema: Value) -> Output {
    Output { name: name.into(), schema, ..Output::default() }
}

fn needs(name: &str, field: &str) -> Output {
    spec(name, json!({"type": "object", "required": [field]}))
}

fn values(value: Value) -> Values {
    value.as_object().unwrap().clone()
}

fn block(value: Value) -> String {
    format!("```json\n{value:#}\n```\n")
}

#[test]
fn every_block_is_tried_and_the_first_valid_one_wins() {
    let specs = [needs("context", "business"), needs("workflow", "steps")];
    let reply = [
        json!({"context": {}}),
        json!({"steps": 1}),
        json!({"context": {"business": "a"}}),
        json!({"business": "b"}),
    ];
    let found = harvest(&specs, &reply.map(block).concat(), &Values::new());
    assert_eq!(found.taken, values(json!({"context": {"business": "a"}, "workflow": {"steps": 1}})));
    assert_eq!(found.problems, [""; 0]);
}

#[test]
fn a_bare_value_with_an_unknown_id_is_refused_in_words() {
    let workflow =
        Output { refers: [("to".into(), "workflow.steps".into())].into(), ..needs("workflow", "steps") };
    let specs = [needs("context", "business"), workflow];
    let reply = block(json!({"steps": ["s1"], "to": "s9"})) + &block(json!({"aside": 1}));
    let problems = last_refusal(&specs, ["No data.", &reply].into_iter(), &Values::new());
    assert_eq!(problems, [r#"workflow/to: "s9" is not one of "s1""#]);
}

#[test]
fn an_entry_can_be_dropped_from_a_merged_list() {
    let ideas =
        Output { merge_by: Some("id".into()), ..spec("ideas", json!({"items": {"required": ["title"]}})) };
    let known = values(json!({"ideas": [{"id": 1, "title": "a"}, {"id": 2, "title": "b"}]}));
    let left = fit(&ideas, &json!([{"id": 1, "dropped": true}]), &known);
    assert_eq!(left, Ok(json!([{"id": 2, "title": "b"}])));
}

#[test]
fn bare_json_counts_only_without_fenced_json() {
    let specs = [needs("plan", "steps")];
    let bare = "See [1] and {this}. {\"plan\": {\"steps\": 2}} is it.\n";
    assert_eq!(harvest(&specs, bare, &Values::new()).taken["plan"], json!({"steps": 2}));
    let found = harvest(&specs, &format!("{bare}```json\n{{\"steps\": 3,}}\n```"), &Values::new());
    assert!(found.taken.is_empty() && found.problems[0].contains("trailing comma"), "{found:?}");
}

#[test]
fn a_revised_entry_replaces_the_one_with_its_id() {
    let specs =
        [Output { merge_by: Some("id".into()), ..spec("ideas", json!({"type": "array", "maxItems": 3})) }];
    let known = values(json!({"ideas": [{"id": 1, "v": "old"}, {"id": 2}]}));
    let reply = block(json!({"ideas": [{"id": 1, "v": "new"}]}))
        + &block(json!([{"id": 3}]))
        + &block(json!([{"id": 4}]));
    let found = harvest(&specs, &reply, &known);
    assert_eq!(found.taken["ideas"], json!([{"id": 1, "v": "new"}, {"id": 2}, {"id": 3}]));
    assert!(found.problems[0].contains("more than 3 items"), "{found:?}");
}

#[test]
fn ids_are_checked_and_an_agent_cannot_confirm() {
    let specs = [Output {
        refers: [("ideaId".into(), "ideas.id".into())].into(),
        confirmed: Some("sure".into()),
        confirmed_at: Some("at".into()),
        ..needs("selection", "ideaId")
    }];
    let known = values(json!({"ideas": [{"id": "a"}, {"id": "b"}]}));
    let refused = harvest(&specs, &block(json!({"ideaId": "c"})), &known);
    assert_eq!(refused.problems, [r#"selection/ideaId: "c" is not one of "a", "b""#]);
    let found = harvest(&specs, &block(json!({"ideaId": "b", "sure": true, "at": "now"})), &known);
    assert_eq!(found.taken["selection"], json!({"ideaId": "b", "sure": false}));
}

#[test]
fn a_first_value_may_be_kept_and_a_diagram_is_text() {
    let specs = [
        Output { keep_first: true, ..spec("name", json!({"type": "string"})) },
        Output { fence: Some("mermaid".into()), ..spec("diagram", true.into()) },
    ];
    let reply = block(json!({"name": "second"})) + "```Mermaid\ngraph TD\n```";
    assert_eq!(
        harvest(&specs, &reply, &values(json!({"name": "first"}))).taken,
        values(json!({"diagram": "graph TD"}))
    );
    assert_eq!(without_json(&format!("Hello\n\n{reply}")), "Hello\n\n```Mermaid\ngraph TD\n```");
    assert_eq!(
        wanting(&specs, &values(json!({"name": 7}))),
        [r#"name: 7 is not of type "string""#, "diagram is missing"]
    );
}

#[test]
fn a_value_reads_as_nested_lists() {
    let value = json!({"isDone": true, "notes": "a\n- b", "none": [], "steps": [{"id": "s1", "name": "Pack", "tags": ["x", "y"]}]});
    let expected =
        "- Is done: yes\n- Notes:\n  ```\n  a\n  - b\n  ```\n- Steps:\n  - s1: Pack\n    - Tags: x; y";
    assert_eq!(readable(&value), expected);
}

#[test]
fn a_schema_may_use_any_draft_and_the_patterns_of_javascript() {
    let cases = [
        (json!({"pattern": "^(?!draft)(\\w)\\1"}), json!("oops"), json!("draft")),
        (json!({"prefixItems": [{"type": "number"}], "unevaluatedItems": false}), json!([1]), json!([1, 2])),
        (json!({"$defs": {"n": {"minimum": 2}}, "$ref": "#/$defs/n"}), json!(2), json!(1)),
        (
            json!({"$schema": "http://json-schema.org/draft-04/schema#", "minimum": 2, "exclusiveMinimum": true}),
            json!(3),
            json!(2),
        ),
    ];
    for (schema, good, bad) in cases {
        let spec = spec("it", schema);
        assert_eq!(faults(&spec, &good, &Values::new()), Vec::<String>::new());
        assert_eq!(faults(&spec, &bad, &Values::new()).len(), 1, "{}", spec.schema);
    }
}
