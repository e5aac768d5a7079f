//! Writes `wire.d.ts` from the Rust types. `tsc` holds the page to that file, and a test holds that
//! file to the server.

use std::any::TypeId;
use std::collections::BTreeMap;

use serde_json::Value;
use ts_rs::{Config, TS, TypeVisitor};

use super::message::Message;
use super::posts::PostMessage;
use super::routes::review::DiffQuery;
use super::routes::{apps, editor, page, templates};
use crate::model::item::Key;
use crate::tasks::project::templates::Definition;
use crate::tasks::project::{archive, documents};
use crate::ui::{actions, report, review};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/ui/web/wire.d.ts");
const UPDATE: &str = "RALPH_UPDATE_DOCS=1 cargo test --lib wire";

/// All that the page sends and reads. A route has its query, its body and its reply, and `()` stands
/// for one that the page has no use for. In a path, `*` is one part and `**` is the rest.
fn describe(wire: &mut Wire) {
    wire.visit::<Message<'static>>();
    wire.visit::<PostMessage<'static>>();

    wire.route::<(), actions::Start, ()>("POST", "apps/*/start");
    wire.route::<(), (), actions::StartForm>("GET", "apps/*/start");
    wire.route::<(), actions::Stop, ()>("POST", "apps/*/stop");
    wire.route::<(), actions::Agents, ()>("POST", "apps/*/agents");
    wire.route::<(), actions::Add, actions::Named>("POST", "apps/*/add");
    wire.route::<(), actions::Answer, actions::Named>("POST", "apps/*/answer");
    wire.route::<(), actions::Tell, actions::Delivered>("POST", "apps/*/tell");
    wire.route::<(), actions::Retry, actions::Reopened>("POST", "apps/*/retry");
    wire.route::<(), actions::Skip, actions::Named>("POST", "apps/*/skip");
    wire.route::<(), actions::Undo, actions::Undone>("POST", "apps/*/undo");
    wire.route::<(), actions::ResetBreaker, ()>("POST", "apps/*/reset-breaker");

    wire.route::<Key, (), report::ItemDetail>("GET", "apps/*/item");
    wire.route::<(), (), page::Bodies>("GET", "apps/*/bodies");
    wire.route::<(), (), review::ReviewQueue>("GET", "apps/*/review");
    wire.route::<Key, (), review::ItemEvidence>("GET", "apps/*/evidence");
    wire.route::<Key, (), Vec<review::CommitChanges>>("GET", "apps/*/changes");
    wire.route::<DiffQuery, (), review::FileDiff>("GET", "apps/*/diff");
    wire.route::<page::TranscriptQuery, (), page::Log>("GET", "apps/*/transcript");
    wire.route::<page::TimelineQuery, (), page::Timeline>("GET", "apps/*/timeline");

    wire.route::<(), (), Vec<documents::Listing>>("GET", "apps/*/documents");
    wire.route::<editor::DocumentQuery, (), documents::Document>("GET", "apps/*/document");
    wire.route::<editor::DocumentQuery, documents::Edit, documents::Saved>("PUT", "apps/*/document");
    wire.route::<editor::DocumentQuery, apps::Content, Vec<editor::Remark>>("POST", "apps/*/check");

    wire.route::<(), (), apps::Context>("GET", "context");
    wire.route::<(), apps::NewFlow, apps::MadeFlow>("POST", "apps");
    wire.route::<(), (), ()>("DELETE", "apps/*");
    wire.route::<(), apps::ModelChoice, ()>("PUT", "apps/*/config/model");
    wire.route::<(), (), apps::MadeArchive>("POST", "apps/*/archive");
    wire.route::<(), (), Vec<archive::Summary>>("GET", "apps/*/archives");
    wire.route::<(), (), Vec<apps::ArchivedFile>>("GET", "apps/*/archives/*/files");
    wire.route::<(), (), apps::NamedText>("GET", "apps/*/archives/*/files/**");

    wire.route::<(), (), Vec<templates::Template>>("GET", "templates");
    wire.route::<(), Definition, templates::MadeTemplate>("POST", "templates");
    wire.route::<(), (), ()>("DELETE", "templates/*");
    wire.route::<(), templates::TemplateCopy, templates::MadeTemplate>("POST", "templates/*/clone");
    wire.route::<(), (), Value>("GET", "templates/*/config");
    wire.route::<(), (), apps::NamedText>("GET", "templates/*/loops/*/prompt");
    wire.route::<(), documents::Edit, documents::Saved>("PUT", "templates/*/loops/*/document");
    wire.route::<editor::DocumentQuery, apps::Content, Vec<editor::Remark>>("POST", "templates/*/check");

    wire.route::<(), (), ()>("DELETE", "notification/*");
    wire.route::<(), (), ()>("DELETE", "decision/*");
}

struct Wire {
    config: Config,
    /// By their names in TypeScript.
    declarations: BTreeMap<String, String>,
    visited: Vec<TypeId>,
    routes: Vec<String>,
}

impl Wire {
    fn route<Query: TS + 'static, Body: TS + 'static, Reply: TS + 'static>(
        &mut self,
        method: &str,
        path: &str,
    ) {
        let parts = path.split('/').map(|part| match part {
            "*" => "string".into(),
            "**" => "string, ...string[]".into(),
            word => format!("{word:?}"),
        });
        let path = Vec::from_iter(parts).join(", ");
        let [query, body, reply] = [self.name::<Query>(), self.name::<Body>(), self.name::<Reply>()];
        self.routes.push(format!(
            "\n  | {{ method: {method:?}, path: [{path}], query: {query}, body: {body}, reply: {reply} }}"
        ));
    }

    fn name<T: TS + 'static>(&mut self) -> String {
        self.visit::<T>();
        T::name(&self.config)
    }
}

impl TypeVisitor for Wire {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if self.visited.contains(&TypeId::of::<T>()) {
            return;
        }
        self.visited.push(TypeId::of::<T>());
        // Strings, lists and the like need no declaration.
        if T::output_path().is_some() {
            let name = T::ident(&self.config);
            let text = format!("{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.config));
            let known = self.declarations.entry(name.clone()).or_insert(text.clone());
            assert!(*known == text, "two types are named {name}; give one a `ts(rename = ..)`");
        }
        T::visit_generics(self);
        T::visit_dependencies(self);
    }
}

#[test]
fn the_types_of_the_page_are_those_of_the_server() {
    let config = Config::new().with_large_int("number");
    let mut wire = Wire { config, declarations: BTreeMap::new(), visited: Vec::new(), routes: Vec::new() };
    describe(&mut wire);
    let text = format!(
        "// Generated by `{UPDATE}`.\n\nexport type Route ={};\n\n{}",
        wire.routes.concat(),
        Vec::from_iter(wire.declarations.into_values()).join("\n"),
    );
    let text: String = text.lines().map(|line| format!("{}\n", line.trim_end())).collect();
    if std::env::var_os("RALPH_UPDATE_DOCS").is_some() {
        std::fs::write(FILE, &text).unwrap();
    }
    assert!(std::fs::read_to_string(FILE).unwrap() == text, "run `{UPDATE}`");
}
