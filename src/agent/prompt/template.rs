//! Compiling and rendering with handlebars.

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use handlebars::template::TemplateElement;
use handlebars::{Handlebars, RenderContext, RenderError, RenderErrorReason, Renderable, handlebars_helper};

use super::context::Context;
use super::filled::{self, Filled};
use super::guard::{self, UnknownName};
use super::names::{self, Names};
use crate::model::diagnostic::{Diagnostic, Result};

pub const MAX_BYTES: u64 = 2 << 20;
const MAX_CACHED: usize = 32;
const SYNTAX_HELP: &str = "correct the tag, or put a backslash before its `{{` to pass it on as text";

handlebars_helper!(json: |value: Json| format!("{value:#}"));

static STRICT: LazyLock<Handlebars<'static>> = LazyLock::new(|| engine(true));
static LENIENT: LazyLock<Handlebars<'static>> = LazyLock::new(|| engine(false));

fn engine(is_strict: bool) -> Handlebars<'static> {
    let mut engine = Handlebars::new();
    engine.register_escape_fn(handlebars::no_escape);
    engine.set_strict_mode(is_strict);
    engine.set_recursive_lookup(true);
    engine.register_helper("json", Box::new(json));
    engine.register_helper("rank", Box::new(super::rank::rank));
    engine
}

/// Every launch reads its prompt afresh and nearly always finds the same text. Compiling costs far
/// more than rendering, so the last few results are kept.
static CACHE: Mutex<Vec<Arc<Template>>> = Mutex::new(Vec::new());

pub struct Template {
    text: String,
    names: Names,
    compiled: handlebars::Template,
    pub strangers: Vec<UnknownName>,
}

impl Template {
    pub fn cached(path: &Path, text: &str, names: Names) -> Result<Arc<Self>> {
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = cache.iter().find(|known| known.text == text && known.names == names) {
            return Ok(known.clone());
        }
        let template = Arc::new(Self::compile(path, text, names)?);
        cache.truncate(MAX_CACHED - 1);
        cache.insert(0, template.clone());
        Ok(template)
    }

    fn compile(path: &Path, text: &str, names: Names) -> Result<Self> {
        if text.len() as u64 > MAX_BYTES {
            let message = format!("the prompt is over {} MB", MAX_BYTES >> 20);
            let help = "move the bulk into a file, and tell the agent to read it";
            return Err(Diagnostic::error(message).at_line(path, 1).help(help));
        }
        let mut source = text.trim_start_matches('\u{feff}').to_owned();
        if let Some(placeholder) = names.agent_placeholder.as_deref().filter(|&text| text != "AGENT_NAME") {
            source = source.replace(placeholder, "{{AGENT_NAME}}");
        }
        let guarded = guard::guard(path, &source, &names)?;
        let mut compiled = handlebars::Template::compile(&guarded.source).map_err(|error| {
            let line = error.pos().map_or(1, |(line, _)| line);
            Diagnostic::error("the prompt has a tag that cannot be read")
                .at_line(path, line)
                .help(SYNTAX_HELP)
        })?;
        restore(&mut compiled);
        Ok(Self { text: text.into(), names, compiled, strangers: guarded.strangers })
    }

    pub fn render<'a>(&self, context: &'a Context) -> Result<Filled<'a>, RenderError> {
        let values = handlebars::Context::from(names::values(context));
        let mut state = RenderContext::new(None);
        state.set_recursive_lookup(true);
        let mut filled = Filled::new(context);
        self.compiled.render(
            if context.lenient { &LENIENT } else { &STRICT },
            &values,
            &mut state,
            &mut filled,
        )?;
        Ok(filled)
    }
}

/// Puts the hidden braces back into the template's own text, which values never pass through.
fn restore(template: &mut handlebars::Template) {
    for element in &mut template.elements {
        match element {
            TemplateElement::RawString(text) => *text = guard::restore(text),
            TemplateElement::HelperBlock(block) => {
                block.template.iter_mut().chain(&mut block.inverse).for_each(restore);
            }
            _ => {}
        }
    }
}

pub fn is_missing_value(error: &RenderError) -> bool {
    matches!(error.reason(), RenderErrorReason::MissingVariable(_))
}

pub fn explain(path: &Path, error: &RenderError) -> Diagnostic {
    let problem = match error.reason() {
        RenderErrorReason::MissingVariable(Some(name)) => {
            Diagnostic::error(format!("the prompt uses `{name}`, which has no value"))
                .help(format!("correct the name, or put it inside `{{{{#if {name}}}}}`"))
        }
        RenderErrorReason::IOError(_) => Diagnostic::error(format!(
            "the prompt grows past {} MB when it is filled in",
            filled::MAX_BYTES >> 20
        ))
        .help("move the bulk into a file, and tell the agent to read it"),
        reason => Diagnostic::error(format!("the prompt cannot be filled in: {reason}")).help(SYNTAX_HELP),
    };
    problem.at_line(path, error.line_no.unwrap_or(1))
}

pub fn filled<'a>(path: &Path, template: &str, context: &'a Context) -> Result<Filled<'a>> {
    let compiled = Template::cached(path, template, Names::of(context))?;
    compiled.render(context).map_err(|error| explain(path, &error))
}
