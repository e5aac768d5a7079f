//! `ralph import`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::choice::FlowChoice;
use super::environment::{runtime, working_dir};
use super::output;
use crate::agent::reply;
use crate::attempt::one_off;
use crate::model::diagnostic::{Diagnostic, Result};
use crate::model::flow::Overrides;
use crate::model::forge::fenced;
use crate::model::item::NewItem;
use crate::model::text;
use crate::run::control;
use crate::system::{forge, fs};
use crate::tasks::board::Board;
use crate::tasks::project::{self, Project};
use crate::tasks::store;

const MAX_DOCUMENT_BYTES: u64 = 1 << 20;

const PROMPT: &str = "Turn the requirements document below into work items. Change no files.

- Each item is one piece of behaviour that can be built and checked by itself. Cover the whole document and invent nothing.
- Whoever takes an item sees only that item, so give it the requirements and acceptance criteria that it needs.
- If it is a plan already, make one item of each of its tasks, and leave out those that it marks as finished or dropped.
- Name a dependency only where an item cannot start before another is done.

Reply with one block in this form, outside any code fence:

```
<items>
## NEW-1: A title of a few words
What is needed, and how to tell that it works.

## NEW-2: Another title
**Depends on:** NEW-1
</items>
```

The document:

";

/// Make items of a requirements document, through the agent, or of GitHub issues, through gh
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  ralph import docs/prd.md\n  ralph import --github --label ready --loop spec"
)]
pub struct Args {
    /// A requirements document in any text form
    #[arg(required_unless_present = "github", conflicts_with = "github")]
    file: Option<PathBuf>,
    /// Take the open issues of this repository, or of OWNER/REPO
    #[arg(long, value_name = "OWNER/REPO", num_args = 0..=1)]
    github: Option<Option<String>>,
    /// Only issues with this label; may be repeated
    #[arg(long, requires = "github")]
    label: Vec<String>,
    /// Take only the newest N issues [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<u32>,
    /// The loop that takes the items [default: the first]
    #[arg(long = "loop", value_name = "LOOP")]
    loop_word: Option<String>,
    /// The agent CLI that reads the document
    #[arg(long, value_name = "NAME", conflicts_with = "command")]
    cli: Option<String>,
    /// A shell line as that agent
    #[arg(long, value_name = "CMD")]
    command: Option<String>,
    /// The model, in the CLI's own spelling
    #[arg(short, long)]
    model: Option<String>,
    #[command(flatten)]
    choice: FlowChoice,
}

pub fn execute(args: Args) -> Result<ExitCode> {
    let flags = Overrides { cli: args.cli, command: args.command, model: args.model, ..Overrides::default() };
    if args.file.as_ref().is_some_and(|file| file.is_file()) {
        start_checklist(&args.choice)?;
    }
    let project = project::find(&working_dir()?, args.choice.flow.as_deref(), &flags)?;
    let index = control::loop_for_items(&project, args.loop_word.as_deref())?;
    let board = store::Store::new(&project).board()?;
    let mut items = match (&args.file, args.github.flatten()) {
        (Some(file), _) => from_document(&project, index, file)?,
        (None, repo) => {
            let issues = runtime()?.block_on(forge::open_issues(
                &project.root,
                repo.as_deref(),
                &args.label,
                args.limit,
            ))?;
            if args.limit.is_some_and(|limit| limit as usize == issues.len()) {
                let left_out = Diagnostic::warning("--limit may have left out older issues");
                output::diagnostic(&left_out.help("without it, all are taken"));
            }
            issues.into_iter().map(from_issue).collect()
        }
    };
    let found = items.len();
    drop_known(&mut items, &board, index);
    let titles: Vec<String> = items.iter().map(|item| item.title.clone()).collect();
    let keys = control::add(&project, Some(&project.flow.loops[index].key), items, &[])?;
    for (key, title) in keys.iter().zip(&titles) {
        output::line(format!("{}  {}", key.id(), text::line(title, 100)));
    }
    let known = if found > keys.len() {
        format!("; {} were there already", found - keys.len())
    } else {
        String::new()
    };
    output::line(format!("Imported {}{known}.", text::count(keys.len(), "item")));
    Ok(ExitCode::SUCCESS)
}

/// `--flow NAME.md` may name a checklist that does not exist yet.
fn start_checklist(choice: &FlowChoice) -> Result<()> {
    let Some(name) = choice.flow.as_deref().filter(|name| name.ends_with(".md")) else { return Ok(()) };
    let here = working_dir()?;
    if [&here, &project::root(&here)].iter().any(|folder| folder.join(name).symlink_metadata().is_ok()) {
        return Ok(());
    }
    fs::write_atomic(&here.join(name), b"")
}

fn from_document(project: &Project, index: usize, file: &Path) -> Result<Vec<NewItem>> {
    let missing = || Diagnostic::error(format!("{} does not exist", file.display()));
    let document = fs::read_text(file, MAX_DOCUMENT_BYTES)?.ok_or_else(missing)?.text;
    if document.trim().is_empty() || document.contains('\0') {
        return Err(Diagnostic::error(format!("{} holds no text", file.display()))
            .help("export the document as text or markdown"));
    }
    let prompt = format!("{PROMPT}{document}");
    let said = runtime()?.block_on(one_off::ask(
        project,
        &project.flow.loops[index],
        "import",
        &project.root,
        prompt.clone(),
    ))?;
    let reply = reply::parse(&said, &prompt, None);
    if reply.items.is_empty() {
        let why = reply
            .problems
            .first()
            .or(reply.questions.first())
            .map_or_else(|| text::line(&said, 300), Clone::clone);
        return Err(
            Diagnostic::error(format!("the agent gave no items: {why}")).help("nothing was added; try again")
        );
    }
    Ok(reply.items.into_iter().map(|item| NewItem { to: None, ..item }).collect())
}

/// Anyone can write an issue, so its text is quoted: it can name no model and no dependency.
fn from_issue(issue: forge::ListedIssue) -> NewItem {
    let words = issue.body.unwrap_or_default();
    let quoted = if words.trim().is_empty() { String::new() } else { fenced(&words) };
    let body = format!("{} {}\n\n{quoted}", issue_mark(issue.number), issue.url);
    NewItem { title: issue.title, body, ..NewItem::default() }
}

fn issue_mark(number: u64) -> String {
    format!("GitHub issue #{number}:")
}

/// Importing twice adds nothing twice: an issue is known by its first line, anything else by its title.
fn drop_known(items: &mut Vec<NewItem>, board: &Board, index: usize) {
    let known: Vec<(&str, String)> =
        board.entries_of(index).map(|entry| (entry.title(), entry.body())).collect();
    let mut replaced = Vec::new();
    items.retain(|item| {
        let mark = if item.draft_id.is_none() { item.body.lines().next().map(str::trim) } else { None };
        let is_it = |(title, body): &(&str, String)| {
            mark.map_or(*title == item.title.trim(), |mark| body.contains(mark))
        };
        let position = known.iter().position(is_it);
        if let Some(id) = &item.draft_id
            && let Some(entry) = position.and_then(|at| board.entries_of(index).nth(at))
        {
            replaced.push((id.clone(), entry));
        }
        position.is_none()
    });
    let real_ids = replaced.iter().map(|(draft, entry)| (draft.as_str(), entry.id().to_owned())).collect();
    for item in items {
        item.body = crate::tasks::board::with_real_ids(&item.body, &real_ids);
    }
}
