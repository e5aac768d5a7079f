//! An output as people read it, in a terminal or an exported file.

use serde_json::Value;

/// The fields that name an entry of a list, best first.
const LABELS: [&str; 3] = ["title", "name", "testName"];

/// `businessContext` and `business_context` as "Business context".
pub fn heading(name: &str) -> String {
    let (mut words, mut previous) = (String::new(), ' ');
    for c in name.chars() {
        match c {
            '_' | '-' => words.push(' '),
            _ if words.is_empty() => words.extend(c.to_uppercase()),
            _ if c.is_uppercase() && previous.is_lowercase() => {
                words.extend([' '].into_iter().chain(c.to_lowercase()))
            }
            _ => words.push(c),
        }
        previous = c;
    }
    words
}

/// A fence that nothing in `text` can close.
pub fn fenced(info: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{info}\n{}\n{fence}", text.trim_end())
}

/// Nested lists. Empty fields are left out.
pub fn readable(value: &Value) -> String {
    let mut text = String::new();
    match scalar(value) {
        Some(plain) => text = plain,
        None => list(value, 0, &mut text),
    }
    text.trim_end().into()
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Bool(truth) => Some(if *truth { "yes" } else { "no" }.into()),
        Value::Null | Value::Number(_) => Some(value.to_string()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

fn list(value: &Value, depth: usize, text: &mut String) {
    let is_empty =
        |value: &Value| value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty);
    for (name, field) in value.as_object().into_iter().flatten().filter(|(_, field)| !is_empty(field)) {
        match in_a_line(field) {
            Some(plain) => bullet(&format!("{}:", heading(name)), &plain, depth, text),
            None => {
                bullet(&format!("{}:", heading(name)), "", depth, text);
                list(field, depth + 1, text);
            }
        }
    }
    for entry in value.as_array().into_iter().flatten() {
        match in_a_line(entry) {
            Some(plain) => bullet("", &plain, depth, text),
            None => {
                let (label, rest) = labelled(entry);
                bullet("", &label, depth, text);
                list(&rest, depth + 1, text);
            }
        }
    }
}

/// A plain value, or a few short ones together.
fn in_a_line(value: &Value) -> Option<String> {
    const SHORT: usize = 60;
    let parts: Option<Vec<String>> = match value {
        Value::Array(entries) => entries.iter().map(scalar).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| Some(format!("{}: {}", heading(name), scalar(field)?)))
            .collect(),
        plain => return scalar(plain),
    };
    let is_named = value.get("id").is_some();
    parts.map(|parts| parts.join("; ")).filter(|line| line.len() <= SHORT && !is_named)
}

/// An entry's id and title, or else its first field, and what is left of it.
fn labelled(entry: &Value) -> (String, Value) {
    let Some(mut fields) = entry.as_object().cloned() else { return (String::new(), entry.clone()) };
    let mut take = |name: &str| scalar(fields.get(name)?).inspect(|_| _ = fields.shift_remove(name));
    let parts: Vec<String> =
        take("id").into_iter().chain(LABELS.iter().find_map(|name| take(name))).collect();
    let first = if parts.is_empty() { entry.as_object().and_then(|all| all.keys().next()) } else { None };
    let label = first.and_then(|name| Some(format!("{}: {}", heading(name), take(name)?)));
    (label.unwrap_or_else(|| parts.join(": ")), fields.into())
}

/// Text of several lines goes in a fence, where it cannot pass for more of the list.
fn bullet(label: &str, plain: &str, depth: usize, text: &mut String) {
    let margin = "  ".repeat(depth);
    let (inline, block) = if plain.contains('\n') { ("", fenced("", plain)) } else { (plain, String::new()) };
    text.push_str(&format!("{margin}- {}\n", format!("{label} {inline}").trim()));
    text.extend(block.lines().flat_map(|line| [margin.as_str(), "  ", line, "\n"]));
}
