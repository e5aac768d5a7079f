//! Holds a YAML tree against the flow's schema, to give serde a value that it cannot refuse.
//!
//! A general validator can say only that a value "matches no variant". This walk knows the few
//! keywords that our schema uses, so it can name the key, the line and what belongs there.

use serde_json::{Map, Value};

use super::duration::parse_duration;
use super::keys::schema;
use super::lookup::suggest;
use super::reader::Reader;
use super::scalars::WrittenDuration;
use super::yaml::{Document, Entry, Node, NodeKind};
use crate::model::diagnostic::{Diagnostic, DiagnosticKind, Result};

/// The document as JSON: unknown keys dropped with a warning, and text as it was typed.
pub fn conform(reader: &Reader, document: &Document) -> Result<Value> {
    conform_to(reader, document, "the flow", schema())
}

/// The same for another kind of file, whose schema has no references.
pub fn conform_to(reader: &Reader, document: &Document, name: &str, schema: &'static Value) -> Result<Value> {
    let top = Entry { key: name.into(), key_span: document.root.span.clone(), value: document.root.clone() };
    Walk { reader, document }.value(&top.value, &top, schema)
}

struct Walk<'a> {
    reader: &'a Reader<'a>,
    document: &'a Document,
}

impl Walk<'_> {
    /// `node` is `owner`'s value, or an element of it.
    fn value(&self, node: &Node, owner: &Entry, schema: &'static Value) -> Result<Value> {
        let forms = forms(schema);
        if forms.iter().any(|form| form.get("type").is_none()) {
            return Ok(node.json());
        }
        let form = |kind: &str| forms.iter().copied().find(|form| types(form).contains(&kind));
        let fitted = match &node.kind {
            NodeKind::Map(entries) => form("object").map(|form| self.map(entries, owner, form)),
            NodeKind::List(items) => form("array")
                .map(|form| items.iter().map(|item| self.value(item, owner, &form["items"])).collect()),
            NodeKind::Scalar(_) if self.document.has_lost_bang(node) => {
                let problem = Diagnostic::error("a value that starts with `!` needs quotes");
                Some(Err(self
                    .reader
                    .point(problem.help("put the whole value in quotes"), Some(node.span.clone()))))
            }
            NodeKind::Scalar(Value::Null) if form("null").and(form("string")).is_some() => {
                Some(Ok("".into()))
            }
            NodeKind::Scalar(Value::Null) => None,
            NodeKind::Scalar(value) => {
                let typed = self.document.typed(node);
                // Quotes make "false" the shell command, where both are allowed.
                let is_word = value.is_string() && form("string").is_some() && !self.is_bare(node);
                let only = |kind| form(kind).filter(|form| !types(form).contains(&"string"));
                let switch =
                    if is_word { None } else { only("boolean").and(switch(typed)).map(|on| Ok(on.into())) };
                let number = || Some(number(value, typed, only("integer").or(only("number"))?, &owner.key));
                let text = || form("string").map(|_| text(typed, &forms, &owner.key));
                let fitted = switch.or_else(number).or_else(text);
                fitted.map(|fitted| fitted.map_err(|why| self.reader.point(why, Some(node.span.clone()))))
            }
        };
        fitted.unwrap_or_else(|| Err(self.mismatch(node, owner, &forms)))
    }

    fn is_bare(&self, node: &Node) -> bool {
        self.document.text.get(node.span.clone()).map(str::trim) == Some(self.document.typed(node))
    }

    fn map(&self, entries: &[Entry], owner: &Entry, form: &'static Value) -> Result<Value> {
        let known = || form["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str);
        let mut fitted = Map::new();
        let mut strangers = Vec::new();
        for entry in entries {
            let schema = match (form["properties"].get(&entry.key), &form["additionalProperties"]) {
                (Some(_), _) if entry.value.is_null() => {
                    self.warn_if_it_guards(entry, owner);
                    continue;
                }
                (Some(schema), _) => schema,
                (None, Value::Bool(false)) => {
                    if !entry.key.starts_with("x-") {
                        strangers.push(entry);
                    }
                    continue;
                }
                (None, schema) => schema,
            };
            fitted.insert(entry.key.clone(), self.value(&entry.value, entry, schema)?);
        }
        let mut required = form["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        if let Some(missing) = required.find(|key| !fitted.contains_key(*key)) {
            let typo = strangers.iter().find(|entry| strsim::damerau_levenshtein(&entry.key, missing) <= 2);
            let problem =
                Diagnostic::error(format!("{} has no `{missing}`", quoted(&owner.key))).help(match typo {
                    Some(entry) => format!("rename `{}` to `{missing}`", entry.key),
                    None => format!("add `{missing}:` with a value, and check the indentation"),
                });
            return Err(self.reader.point(problem, Some(typo.map_or(owner, |entry| entry).key_span.clone())));
        }
        for entry in strangers.into_iter().take_while(|_| self.reader.has_room_for_warnings()) {
            let problem = Diagnostic::warning(format!("unknown key `{}` is ignored", entry.key))
                .of_kind(DiagnosticKind::UnknownKey(entry.key.as_str().into()));
            let help = home_of(&entry.key, form).unwrap_or_else(|| suggest(&entry.key, known()));
            self.reader.note(self.reader.point(problem.help(help), Some(entry.key_span.clone())));
        }
        Ok(fitted.into())
    }

    /// A key with no value is as good as absent, which for a gate or a limit is seldom what was meant.
    fn warn_if_it_guards(&self, entry: &Entry, owner: &Entry) {
        if entry.key == "gate" || owner.key == "limits" {
            let problem = Diagnostic::warning(format!("`{}` has no value, so it is ignored", entry.key));
            let problem = problem.help("give it one, or remove the line");
            self.reader.note(self.reader.point(problem, Some(entry.key_span.clone())));
        }
    }

    fn mismatch(&self, node: &Node, owner: &Entry, forms: &[&'static Value]) -> Diagnostic {
        let mut wanted: Vec<&str> = forms.iter().filter_map(|form| types(form).first().copied()).collect();
        wanted.retain(|kind| *kind != "null");
        let found = match &node.kind {
            NodeKind::Map(_) => noun("object").into(),
            NodeKind::List(_) => noun("array").into(),
            _ if node.is_null() => "nothing".into(),
            _ => format!("`{}`", self.document.typed(node).chars().take(60).collect::<String>()),
        };
        let help = match (&node.kind, wanted.first().copied()) {
            (NodeKind::Scalar(_), Some("array")) => format!("write `{}: [first, second]`", owner.key),
            (_, Some("object")) => "put `key: value` lines under it, indented".into(),
            (NodeKind::Map(_), Some("string")) => "put quotes around text that holds `: ` or braces".into(),
            _ => "`ralph schema` describes every key".into(),
        };
        let wanted = wanted.into_iter().map(noun).collect::<Vec<_>>().join(" or ");
        let subject = if std::ptr::eq(node, &owner.value) { "" } else { "each entry of " };
        let message = format!("{subject}{} must be {wanted}, not {found}", quoted(&owner.key));
        let span = if node.is_null() { &owner.key_span } else { &node.span };
        self.reader.point(Diagnostic::error(message).help(help), Some(span.clone()))
    }
}

/// The alternatives that a schema allows, with references followed.
fn forms(of: &'static Value) -> Vec<&'static Value> {
    if let Some(target) = of["$ref"].as_str().and_then(|to| schema().pointer(to.trim_start_matches('#'))) {
        return forms(target);
    }
    match ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| of[keyword].as_array()) {
        Some(choices) => choices.iter().flat_map(forms).collect(),
        None => vec![of],
    }
}

fn types(form: &Value) -> Vec<&str> {
    match &form["type"] {
        Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
        kind => kind.as_str().into_iter().collect(),
    }
}

/// A hint for a real key that stands in the wrong place.
fn home_of(key: &str, here: &Value) -> Option<String> {
    let has = |form: &Value| form["properties"].get(key).is_some() && !std::ptr::eq(form, here);
    let one_loop = &schema()["definitions"]["Loop"];
    let sections =
        [schema(), one_loop].into_iter().filter_map(|form| form["properties"].as_object()).flatten();
    if has(schema()) {
        return Some("it belongs at the top of the file, not indented".into());
    }
    let mut homes = sections.filter(|(_, section)| forms(section).into_iter().any(has));
    let section = homes.next().map(|(name, _)| format!("it belongs under `{name}:`"));
    section.or_else(|| has(one_loop).then(|| "it belongs directly under a loop".into()))
}

fn switch(typed: &str) -> Option<bool> {
    match typed.to_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

fn number(value: &Value, typed: &str, form: &Value, key: &str) -> Result<Value> {
    let whole = types(form).contains(&"integer");
    let kind = noun(if whole { "integer" } else { "number" });
    let number = value.as_f64().or_else(|| typed.parse().ok());
    let Some(number) = number.filter(|number| number.is_finite() && (!whole || number.fract() == 0.0)) else {
        return Err(Diagnostic::error(format!("`{key}` must be {kind}, not `{typed}`"))
            .help("write digits only, with no unit or separator"));
    };
    let widest = match form["format"].as_str() {
        Some("int32" | "uint32") => f64::from(i32::MAX),
        _ => 1e15,
    };
    let (least, most) =
        (form["minimum"].as_f64().unwrap_or(-widest), form["maximum"].as_f64().unwrap_or(widest));
    let rule = match form["exclusiveMinimum"].as_f64() {
        Some(floor) if number <= floor => format!("more than {floor}"),
        _ if number < least => format!("at least {least}"),
        _ if number > most => format!("at most {most}"),
        _ => return Ok(if whole { (number as i64).into() } else { number.into() }),
    };
    Err(Diagnostic::error(format!("`{key}` must be {rule}, not {typed}"))
        .help("remove the key to get the default; a limit that is not set does not apply"))
}

fn text(typed: &str, forms: &[&Value], key: &str) -> Result<Value> {
    if forms.iter().any(|form| form["format"] == WrittenDuration::FORMAT) {
        parse_duration(typed).map_err(|why| {
            Diagnostic::error(format!("`{key}`: {why}")).help("write a number and a unit: s, m, h or d")
        })?;
    }
    let listed =
        forms.iter().flat_map(|form| form["enum"].as_array().into_iter().flatten().chain([&form["const"]]));
    let choices: Vec<&str> = listed.filter_map(Value::as_str).collect();
    if choices.is_empty() {
        return Ok(typed.into());
    }
    match choices.iter().find(|choice| choice.eq_ignore_ascii_case(typed)) {
        Some(choice) => Ok((*choice).into()),
        None => Err(Diagnostic::error(format!("`{key}` cannot be `{typed}`")).help(suggest(typed, choices))),
    }
}

fn noun(kind: &str) -> &'static str {
    match kind {
        "object" => "a map",
        "array" => "a list",
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        _ => "text",
    }
}

fn quoted(key: &str) -> String {
    if key.contains(' ') { key.into() } else { format!("`{key}`") }
}
