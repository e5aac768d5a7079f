//! Typed outputs: finding them in a reply, and holding them against their schemas.

mod markdown;
#[cfg(test)]
mod tests;

use serde_json::{Map, Value};

pub use self::markdown::{fenced, heading, readable};
use crate::agent::reply::{Block, blocks};
use crate::model::flow::Output;

const MAX_FAULTS: usize = 10;
const MAX_FAULT_BYTES: usize = 300;
const MAX_BARE_STARTS: usize = 200;

/// The field that takes an entry out of a list that is merged.
pub const DROPPED: &str = "dropped";

/// Outputs by name. One that is text is a string.
pub type Values = Map<String, Value>;

#[derive(Debug, Default, PartialEq)]
pub struct Harvest {
    /// Each is valid, and has been merged with the value before it.
    pub taken: Values,
    /// Why something that was meant as an output is not one.
    pub problems: Vec<String>,
}

/// Tries every block of `text`. For each output the first valid one wins, unless they are merged.
pub fn harvest(specs: &[Output], text: &str, known: &Values) -> Harvest {
    let fenced = blocks(text);
    let (values, mut problems) = json_in(text, &fenced);
    let (mut all, mut taken) = (known.clone(), Values::new());
    let is_named = |value: &Value| specs.iter().any(|spec| value.get(&spec.name).is_some());
    let mut unclaimed = vec![true; values.len()];
    for spec in specs.iter().filter(|spec| !spec.keep_first || !known.contains_key(&spec.name)) {
        if let Some(language) = &spec.fence {
            let is_it = |block: &&Block| block.is_closed && block.language() == language.to_lowercase();
            let texts = fenced.iter().filter(is_it).map(|block| block.text.as_str());
            let first =
                texts.chain(values.iter().filter_map(|value| value[&spec.name].as_str())).map(str::trim);
            taken.extend(
                first.filter(|text| !text.is_empty()).take(1).map(|text| (spec.name.clone(), text.into())),
            );
            continue;
        }
        let mut refused = Vec::new();
        for (value, is_free) in values.iter().zip(&mut unclaimed) {
            let named = value.get(&spec.name);
            let bare = if *is_free && (named.is_some() || !is_named(value)) { Some(value) } else { None };
            let tries = named.into_iter().chain(bare).map(|offered| fit(spec, offered, &all));
            match tries.reduce(|first, second| first.or_else(|faults| second.map_err(|_| faults))) {
                Some(Ok(fitted)) => {
                    *is_free = false;
                    all.insert(spec.name.clone(), fitted.clone());
                    taken.insert(spec.name.clone(), fitted);
                    if spec.merge_by.is_none() {
                        refused.clear();
                        break;
                    }
                }
                // Where a loop has one output, any JSON was probably meant as that.
                Some(Err(faults)) if named.is_some() || specs.len() == 1 || has_fields_of(spec, value) => {
                    refused.extend(faults);
                }
                _ => {}
            }
        }
        problems.extend(refused);
    }
    problems.truncate(MAX_FAULTS);
    Harvest { taken, problems }
}

/// Whether a value that does not name its output has the fields that this one requires.
fn has_fields_of(spec: &Output, value: &Value) -> bool {
    let (schema, value) =
        if value.is_array() { (&spec.schema["items"], &value[0]) } else { (&spec.schema, value) };
    let required = schema["required"].as_array().map_or(&[][..], Vec::as_slice);
    !required.is_empty() && required.iter().filter_map(Value::as_str).all(|field| value.get(field).is_some())
}

/// The JSON in fenced blocks, or with none of those, any that stands bare in the text.
fn json_in(text: &str, fenced: &[Block]) -> (Vec<Value>, Vec<String>) {
    let (mut values, mut problems) = (Vec::new(), Vec::new());
    for block in fenced.iter().filter(|block| is_json(block)) {
        for value in serde_json::Deserializer::from_str(&block.text).into_iter() {
            match value {
                Ok(value) => values.push(value),
                Err(error) => problems.push(format!("a JSON block cannot be read: {error}")),
            }
        }
    }
    let mut rest = if values.is_empty() && problems.is_empty() { text } else { "" };
    for _ in 0..MAX_BARE_STARTS {
        let Some(start) = rest.find(['{', '[']) else { break };
        let mut stream = serde_json::Deserializer::from_str(&rest[start..]).into_iter::<Value>();
        let value = stream.next().and_then(Result::ok);
        rest = &rest[start + if value.is_some() { stream.byte_offset() } else { 1 }..];
        // `[1]` is a footnote, and `[ ]` a box.
        let has_fields = |value: &Value| value.as_object().is_some_and(|fields| !fields.is_empty());
        values.extend(value.filter(|value| has_fields(value) || has_fields(&value[0])));
    }
    (values, problems)
}

fn is_json(block: &Block) -> bool {
    let language = block.language();
    let looks_like_it = || block.text.trim_start().starts_with(['{', '[']);
    block.file().is_none() && (language.starts_with("json") || language.is_empty() && looks_like_it())
}

/// A message without its JSON blocks, which a person reads better as outputs.
pub fn without_json(text: &str) -> String {
    let (mut kept, mut from) = (Vec::new(), 0);
    for block in blocks(text).iter().filter(|block| is_json(block)) {
        kept.push(text[from..block.span.start].trim());
        from = block.span.end;
    }
    kept.push(text[from..].trim());
    kept.retain(|part| !part.is_empty());
    kept.join("\n\n")
}

/// `offered` as it would be saved, or what is wrong with that.
pub fn fit(spec: &Output, offered: &Value, known: &Values) -> Result<Value, Vec<String>> {
    let mut value = offered.clone();
    if let (Some(field), Some(Value::Array(earlier)), Value::Array(new)) =
        (&spec.merge_by, known.get(&spec.name), offered)
    {
        let mut merged = earlier.clone();
        for entry in new {
            match merged.iter_mut().find(|old| old.get(field).is_some_and(|id| *id == entry[field])) {
                Some(old) => *old = entry.clone(),
                None => merged.push(entry.clone()),
            }
        }
        merged.retain(|entry| entry[DROPPED] != true);
        value = merged.into();
    }
    if let Some(fields) = value.as_object_mut() {
        fields.extend(spec.confirmed.iter().map(|field| (field.clone(), false.into())));
        spec.confirmed_at.iter().for_each(|field| _ = fields.shift_remove(field));
    }
    let faults = faults(spec, &value, known);
    if faults.is_empty() { Ok(value) } else { Err(faults) }
}

pub fn faults(spec: &Output, value: &Value, known: &Values) -> Vec<String> {
    let mut found = Vec::new();
    if let Ok(schema) = jsonschema::validator_for(&spec.schema) {
        let told = |error: jsonschema::ValidationError| {
            let is_small = !error.instance.is_object() && error.instance.to_string().len() < 80;
            let text = if is_small { error.to_string() } else { error.masked().to_string() };
            format!("{}{}: {text}", spec.name, error.instance_path)
        };
        found.extend(schema.iter_errors(value).take(MAX_FAULTS).map(told));
    }
    for (field, target) in &spec.refers {
        let (name, path) = target.split_once('.').unwrap_or((target, ""));
        let source = if name == spec.name { Some(value) } else { known.get(name) };
        let Some(source) = source else { continue };
        let allowed = at_path(source, path);
        for stranger in
            at_path(value, field).into_iter().filter(|used| !allowed.contains(used)).take(MAX_FAULTS)
        {
            let choices: Vec<String> = allowed.iter().map(ToString::to_string).collect();
            found.push(format!("{}/{field}: {stranger} is not one of {}", spec.name, choices.join(", ")));
        }
    }
    found.iter_mut().for_each(|fault| fault.truncate(fault.floor_char_boundary(MAX_FAULT_BYTES)));
    found
}

/// The values at a dotted path, through any lists on the way.
pub fn at_path<'a>(value: &'a Value, path: &str) -> Vec<&'a Value> {
    let (field, rest) = path.split_once('.').unwrap_or((path, ""));
    match value {
        Value::Array(entries) => entries.iter().flat_map(|entry| at_path(entry, path)).collect(),
        Value::Null => Vec::new(),
        _ if path.is_empty() => vec![value],
        _ => at_path(&value[field], rest),
    }
}

/// Why outputs were refused, in the newest of `replies` that offered a faulty one.
pub fn last_refusal<'t>(
    specs: &[Output],
    mut replies: impl Iterator<Item = &'t str>,
    known: &Values,
) -> Vec<String> {
    let refusal = |reply| Some(harvest(specs, reply, known).problems).filter(|problems| !problems.is_empty());
    replies.find_map(refusal).unwrap_or_default()
}

/// What keeps a loop from ending: outputs that are missing, and saved ones that are not valid.
pub fn wanting(specs: &[Output], known: &Values) -> Vec<String> {
    let of_one = |spec: &Output| match known.get(&spec.name) {
        Some(value) => faults(spec, value, known),
        None if spec.optional => Vec::new(),
        None => vec![format!("{} is missing", spec.name)],
    };
    specs.iter().flat_map(of_one).collect()
}

/// What people call it: its schema's `title`, or else its name in words.
pub fn title(spec: &Output) -> String {
    spec.schema["title"].as_str().map_or_else(|| heading(&spec.name), String::from)
}

pub fn is_valid(spec: &Output, known: &Values) -> bool {
    known.get(&spec.name).is_some_and(|value| faults(spec, value, known).is_empty())
}
