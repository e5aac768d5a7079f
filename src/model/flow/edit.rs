//! Changing one key of a flow file, keeping its comments and layout.

use std::path::Path;

use serde_json::Value;
use yaml_edit::{Document, Mapping, YamlFile};

use super::yaml::to_json;
use crate::model::diagnostic::{Diagnostic, Result};

const FILE: &str = "ralphflow.yaml";

/// Sets or removes a loop's model, wherever the loop has written it.
pub fn set_model(yaml: &str, loop_key: &str, model: Option<&str>) -> Result<String> {
    let config = to_json(Path::new(FILE), yaml)?;
    let Some(written) = config["loops"].get(loop_key) else {
        return Err(Diagnostic::error(format!("the flow has no loop `{loop_key}`")));
    };
    let (short, long) = (["loops", loop_key, "model"], ["loops", loop_key, "agent", "model"]);
    match model.map(str::trim).filter(|model| !model.is_empty()) {
        Some(model) if written["agent"].get("model").is_some() => set(yaml, &long, Some(model.into())),
        Some(model) => set(yaml, &short, Some(model.into())),
        None => set(&set(yaml, &long, None)?, &short, None),
    }
}

/// Sets the value at `keys`, or removes it. The result is read back, and refused unless that key
/// alone has changed, as would not be so under an anchor.
pub fn set(yaml: &str, keys: &[&str], value: Option<Value>) -> Result<String> {
    let before = to_json(Path::new(FILE), yaml)?;
    let mut wanted = before.clone();
    put(&mut wanted, keys, value.as_ref());
    if wanted == before {
        return Ok(yaml.into());
    }
    let is_right = |text: &String| to_json(Path::new(FILE), text).is_ok_and(|got| same(&got, &wanted));
    rewrite(yaml, keys, value.as_ref()).filter(is_right).ok_or_else(|| {
        Diagnostic::error(format!("cannot change `{}` in {FILE} without disturbing the rest", keys.join(".")))
            .help("the file may use anchors or tabs there; edit it by hand")
    })
}

fn put(node: &mut Value, keys: &[&str], value: Option<&Value>) {
    if node.is_null() && value.is_some() {
        *node = Value::Object(Default::default());
    }
    match (node.as_object_mut(), keys, value) {
        (Some(map), [last], Some(value)) => _ = map.insert((*last).into(), value.clone()),
        (Some(map), [last], None) => _ = map.remove(*last),
        (Some(map), [first, rest @ ..], _) if value.is_some() || map.contains_key(*first) => {
            put(map.entry(*first).or_insert(Value::Null), rest, value);
        }
        _ => {}
    }
}

/// A map that has lost its last key may be written as nothing.
fn same(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => {
            got.len() == wanted.len()
                && wanted.iter().all(|(key, value)| got.get(key).is_some_and(|other| same(other, value)))
        }
        (Value::Null, Value::Object(wanted)) => wanted.is_empty(),
        _ => got == wanted,
    }
}

fn rewrite(yaml: &str, keys: &[&str], value: Option<&Value>) -> Option<String> {
    let file: YamlFile = yaml.parse().ok()?;
    let mut map = file.document()?.as_mapping()?;
    let (last, sections) = keys.split_last()?;
    for section in sections {
        // A new section of the flow reads best beside `agent`, above the long list of loops.
        let is_placed = map.contains_key("loops")
            && !map.contains_key(*section)
            && map.insert_after("agent", *section, Mapping::new_pending_block());
        if !is_placed && map.get_mapping(*section).is_none() {
            map.set(*section, Mapping::new_pending_block());
        }
        map = map.get_mapping(*section)?;
    }
    match value {
        None => _ = map.remove(*last),
        Some(Value::String(text)) => map.set(*last, text.as_str()),
        Some(Value::Number(number)) => map.set(*last, number.as_i64()?),
        Some(list) => map.set(*last, list.to_string().parse::<Document>().ok()?.as_sequence()?),
    }
    Some(file.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOW: &str = "# Top\nloops:\n  a.b:   # first\n    prompt: p\n    model: old # cheap\n\n  \
        c:\n    prompt: p\n    agent:\n      model: inner\n  d: {prompt: p}\n# End\n";

    #[test]
    fn a_model_changes_and_every_other_byte_stays() {
        for text in [FLOW.to_owned(), FLOW.replace('\n', "\r\n")] {
            assert_eq!(set_model(&text, "a.b", Some("new")).unwrap(), text.replace("old", "new"));
            assert_eq!(set_model(&text, "c", Some("new")).unwrap(), text.replace("inner", "new"));
            assert_eq!(set_model(&text, "d", None).unwrap(), text);
        }
    }

    #[test]
    fn any_text_can_be_a_model_and_can_be_removed_again() {
        let model_of = |text: &str, key: &str| {
            let written = to_json(Path::new(FILE), text).unwrap()["loops"][key].clone();
            written["agent"]["model"].as_str().or(written["model"].as_str()).map(String::from)
        };
        for key in ["a.b", "c", "d"] {
            for model in ["1.10", "x: y # z", "a, b}", "a\ngate: rm", "null", "it's \"q\""] {
                let text = set_model(FLOW, key, Some(model)).unwrap();
                assert_eq!(model_of(&text, key).as_deref(), Some(model));
                let text = set_model(&text, key, Some("")).unwrap();
                assert_eq!(model_of(&text, key), None);
                assert!(text.contains("# first") && text.contains("# End"), "{text}");
            }
        }
    }

    #[test]
    fn a_change_that_an_anchor_would_spread_is_refused() {
        assert!(set_model("loops:\n  a: &a\n    prompt: p\n  b: *a\n", "a", Some("m")).is_err());
    }
}
