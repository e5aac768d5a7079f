//! YAML text as a tree that remembers where each part stands and how each scalar was typed.

use std::fmt;
use std::ops::Range;
use std::path::Path;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Error, Location, Spanned};

use crate::model::diagnostic::{Diagnostic, Result};

pub const MAX_BYTES: u64 = 1 << 20;
/// Counted after aliases are expanded. A flow of four loops has about 200.
const MAX_NODES: usize = 20_000;
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct Node {
    pub span: Range<usize>,
    pub kind: NodeKind,
}

#[derive(Clone, Debug)]
pub enum NodeKind {
    Scalar(Value),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    pub key_span: Range<usize>,
    pub value: Node,
}

/// Spans index `text`, which is the file after tidying and has the same lines.
#[derive(Clone, Debug)]
pub struct Document {
    pub text: String,
    pub root: Node,
}

impl Node {
    pub fn entries(&self) -> &[Entry] {
        if let NodeKind::Map(entries) = &self.kind { entries } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, NodeKind::Scalar(Value::Null))
    }

    pub fn json(&self) -> Value {
        match &self.kind {
            NodeKind::Scalar(value) => value.clone(),
            NodeKind::List(items) => items.iter().map(Self::json).collect(),
            NodeKind::Map(entries) => entries.iter().map(|entry| (&entry.key, entry.value.json())).collect(),
        }
    }
}

impl Document {
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let text = text.replace('\u{a0}', " ");
        match tree(&text) {
            Ok(root) => Ok(Self { text, root }),
            Err(error) => without_tabs(&text).ok_or_else(|| explain(path, &text, &error)),
        }
    }

    /// Whether a `!word` stands before the value. YAML takes that for a tag and drops it, which
    /// would turn the shell line `! grep x` into its opposite.
    pub fn has_lost_bang(&self, node: &Node) -> bool {
        let before = self.text.get(..node.span.start).unwrap_or_default().trim_end_matches(' ');
        let word = before.rsplit([' ', '\n', '[', ',']).next().unwrap_or_default();
        word.starts_with('!') && !word.starts_with("!!")
    }

    /// A scalar as its author typed it, so that `1.10` and `no` stay what they are.
    pub fn typed<'a>(&'a self, node: &'a Node) -> &'a str {
        let source = self.text.get(node.span.clone()).unwrap_or_default().trim();
        match &node.kind {
            // A short hash such as 12e4567 overflows as a float, and arrives as `.inf`.
            NodeKind::Scalar(Value::String(text))
                if !text.ends_with(".inf") || source.parse::<f64>().is_err() =>
            {
                text
            }
            _ => source,
        }
    }
}

/// Any YAML file as JSON, under the limits of a flow file.
pub fn to_json(path: &Path, text: &str) -> Result<Value> {
    Ok(Document::parse(path, text)?.root.json())
}

pub fn to_yaml(value: &Value) -> Result<String> {
    serde_saphyr::to_string(value).map_err(|error| Diagnostic::caused("cannot write YAML", error))
}

fn tree(text: &str) -> Result<Node, Box<Error>> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_nodes: MAX_NODES,
            max_depth: MAX_DEPTH,
            max_total_scalar_bytes: 4 * MAX_BYTES as usize,
        },
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        emit_comments: false,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(text, options).map_err(Box::new)
}

/// YAML forbids indenting with tabs. Such a file is read if every tab width that gives valid
/// YAML gives the same meaning.
fn without_tabs(text: &str) -> Option<Document> {
    let mut readings = [2, 4, 8].into_iter().filter_map(|width| {
        let wider: String = text.split_inclusive('\n').map(|line| expand_indent(line, width)).collect();
        if wider == text {
            return None;
        }
        let root = tree(&wider).ok()?;
        Some(Document { text: wider, root })
    });
    let first = readings.next()?;
    readings.all(|other| other.root.json() == first.root.json()).then_some(first)
}

fn expand_indent(line: &str, width: usize) -> String {
    let rest = line.trim_start_matches([' ', '\t']);
    let indent = line[..line.len() - rest.len()].bytes();
    let column = indent.fold(0, |at, byte| if byte == b'\t' { at + width - at % width } else { at + 1 });
    " ".repeat(column) + rest
}

fn explain(path: &Path, text: &str, error: &Error) -> Diagnostic {
    if let Some(at) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
        return Diagnostic::error("this file has merge-conflict markers")
            .at_line(path, at + 1)
            .help("finish the merge first");
    }
    let location = error.location();
    let number = location.map_or(1, |at| at.line().max(1) as usize);
    let line = text.lines().nth(number - 1).unwrap_or_default();
    let too_much = || {
        let help =
            format!("the limits are {MAX_NODES} values, with aliases expanded, and {MAX_DEPTH} levels");
        ("this YAML is too large or too deeply nested".into(), help)
    };
    let (message, help) = match error.original_error() {
        Error::Budget { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasExpansionLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => too_much(),
        // The scanner reads ahead, and has a limit of its own.
        other if other.to_string().contains("recursion limit exceeded") => too_much(),
        Error::DuplicateMappingKey { key, .. } => {
            (format!("`{}` is set twice", key.as_deref().unwrap_or("a key")), "remove one of them".into())
        }
        Error::MultipleDocuments { .. } => {
            ("this file holds more than one YAML document".into(), "remove the `---` between them".into())
        }
        _ if line.starts_with("```") => {
            ("this is a markdown fence, not YAML".into(), "remove the ``` lines".into())
        }
        _ if line.contains(": {{") => {
            ("a value that starts with `{{` needs quotes".into(), "write it as \"{{vars.name}}\"".into())
        }
        other => {
            let told = other.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let cause = told.rsplit_once(" at line ").map_or(&*told, |(cause, _)| cause);
            let help = if line.trim_start_matches(' ').starts_with('\t') {
                "indent with spaces, not tabs"
            } else {
                "check the indentation here and above, and quote any value that holds `: ` or starts with a symbol"
            };
            (format!("this is not valid YAML: {cause}"), help.into())
        }
    };
    let problem = Diagnostic::error(message).help(help);
    let line_start: usize = text.split_inclusive('\n').take(number - 1).map(str::len).sum();
    let column = location.map_or(0, |at| at.column().saturating_sub(1) as usize);
    let start = line_start + line.char_indices().nth(column).map_or(0, |(at, _)| at);
    problem.at(path, text, start..start + 1)
}

fn bytes(location: Location) -> Range<usize> {
    let span = location.span();
    let start = span.byte_offset().unwrap_or(0) as usize;
    start..start + span.byte_len().unwrap_or(0) as usize
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let Spanned { value, defined, .. } = Spanned::<NodeKind>::deserialize(from)?;
        Ok(Self { span: bytes(defined), kind: value })
    }
}

impl<'de> Deserialize<'de> for NodeKind {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(KindVisitor)
    }
}

struct KindVisitor;

macro_rules! scalars {
    ($($visit:ident: $type:ty),*) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<NodeKind, E> {
            Ok(NodeKind::Scalar(value.into()))
        }
    )*};
}

impl<'de> Visitor<'de> for KindVisitor {
    type Value = NodeKind;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("text, a number of at most 64 bits, a list or a map")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<NodeKind, E> {
        Ok(NodeKind::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<NodeKind, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect::<Result<_, _>>().map(NodeKind::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<NodeKind, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = map.next_entry::<Spanned<String>, Node>()? {
            entries.push(Entry { key_span: bytes(key.defined), key: key.value, value });
        }
        Ok(NodeKind::Map(entries))
    }
}
