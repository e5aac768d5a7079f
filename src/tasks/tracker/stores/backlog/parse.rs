//! The tasks of a Backlog.md folder as items: their order, and what each waits for.

use std::collections::{HashMap, HashSet};

use super::files::{Backlog, TaskFile};
use crate::model::diagnostic::{Diagnostic, Result};
use crate::tasks::tracker::contents::{Format, Parsed};
use crate::tasks::tracker::item::{Item, Items, Mark, warn};
use crate::tasks::tracker::stores::layout::{Medium, Numbering, Place, StoreLayout, Task, complete};
use crate::tasks::tracker::stores::progress::Progress;

pub fn parse(backlog: Backlog) -> Result<Parsed> {
    let folder = Folder::new(&backlog);
    let chosen = folder.chosen();
    let positions: HashMap<usize, usize> = chosen.iter().enumerate().map(|(item, &at)| (at, item)).collect();
    let parts = folder.parts(&chosen);
    let mut warnings = Vec::new();
    let mut items = Items::with_capacity(chosen.len());
    let mut tasks = Vec::with_capacity(chosen.len());
    for &at in &chosen {
        let file = &backlog.files[at];
        let mut progress = folder.progress(at);
        let mut depends_on = Vec::new();
        for name in file.dependencies.iter().chain(file.record.after()) {
            match folder.find(name) {
                Some(need) if positions.contains_key(&need) => {
                    depends_on.push(backlog.files[need].id.clone())
                }
                Some(need) if folder.is_closed(need) => {}
                Some(_) => {
                    progress.hold = Some(Mark::Waiting(format!("it depends on {name}, which is not done")))
                }
                None if folder.completed.contains(&folder.key(name)) => {}
                None if backlog.only.is_some() && file.dependencies.contains(name) => {
                    warn(&mut warnings, || not_here(file, name));
                }
                None => depends_on.push(name.clone()),
            }
        }
        depends_on.extend(parts.get(&at).into_iter().flatten().map(|&part| backlog.files[part].id.clone()));

        let mut item = Item {
            id: file.id.clone(),
            title: file.title.clone(),
            line: file.status_line,
            ..Item::default()
        };
        progress.describe(&mut item, &backlog.config.statuses);
        complete(&mut item, depends_on, &file.body);
        item.depends_on.iter_mut().for_each(|need| need.line = file.dependencies_line);
        if let Some(first) = folder.find(&file.id).filter(|&first| backlog.files[first].path != file.path) {
            warn(&mut warnings, || repeated(file, &backlog.files[first]));
        }
        items.push(item, true, &file.path, &mut Vec::new())?;
        let part_of = folder.find(&file.parent).and_then(|whole| positions.get(&whole).copied());
        tasks.push(Task { place: Place::File(at), progress, body: file.body.clone(), part_of });
    }
    let layout = StoreLayout {
        tasks,
        statuses: backlog.config.statuses.clone(),
        context: String::new(),
        remarks: Vec::new(),
        numbering: Some(folder.numbering()),
        medium: Medium::Backlog(Box::new(backlog)),
    };
    Ok(Parsed { items, warnings, queued: Default::default(), format: Format::Store(Box::new(layout)) })
}

fn not_here(file: &TaskFile, name: &str) -> Diagnostic {
    Diagnostic::warning(format!("{} depends on {name}, which is not beside it and is taken as done", file.id))
        .at_line(&file.path, file.dependencies_line)
}

fn repeated(file: &TaskFile, first: &TaskFile) -> Diagnostic {
    Diagnostic::warning(format!("the id {} is also used in {}", file.id, first.path.display()))
        .at_line(&file.path, 1)
        .help("give one of them a new id")
}

/// `[12, 1]` for `TASK-12.01`.
fn numbers(id: &str) -> Option<Vec<u64>> {
    id.rsplit('-').next()?.split('.').map(|number| number.parse().ok()).collect()
}

/// Tasks here are positions among the folder's files.
struct Folder<'a> {
    backlog: &'a Backlog,
    prefix: String,
    by_key: HashMap<String, usize>,
    completed: HashSet<String>,
}

impl<'a> Folder<'a> {
    fn new(backlog: &'a Backlog) -> Self {
        let in_use = backlog.files.iter().find_map(|file| Some(file.id.rsplit_once('-')?.0));
        let prefix = backlog.config.prefix.as_deref().or(in_use).unwrap_or("task").to_uppercase();
        let mut folder = Self { backlog, prefix, by_key: HashMap::new(), completed: HashSet::new() };
        let keyed = backlog.files.iter().enumerate().rev().map(|(at, file)| (folder.key(&file.id), at));
        folder.by_key = keyed.collect();
        folder.completed = backlog.completed.iter().map(|id| folder.key(id)).collect();
        folder
    }

    /// The same for every spelling of an id: `task-07`, `TASK-7` and `7`.
    fn key(&self, id: &str) -> String {
        let id = id.trim().to_uppercase();
        let Some(numbers) = numbers(&id) else { return id };
        format!("{}-{numbers:?}", id.rsplit_once('-').map_or(&*self.prefix, |(prefix, _)| prefix))
    }

    fn find(&self, id: &str) -> Option<usize> {
        self.by_key.get(&self.key(id)).copied()
    }

    fn progress(&self, at: usize) -> Progress {
        let file = &self.backlog.files[at];
        Progress::new(file.status.clone(), file.record.clone(), &self.backlog.config.statuses)
    }

    fn is_closed(&self, at: usize) -> bool {
        let mut item = Item::default();
        self.progress(at).describe(&mut item, &self.backlog.config.statuses);
        matches!(item.mark, Mark::Done | Mark::Skipped(_))
    }

    /// The tasks that are items, by priority, then ordinal, then number.
    fn chosen(&self) -> Vec<usize> {
        let Backlog { files, config, only, .. } = self.backlog;
        let mut chosen = match only {
            Some(only) => self.led_to(files.iter().position(|file| file.path == *only)),
            None => (0..files.len()).collect(),
        };
        chosen.sort_by_cached_key(|&at| (numbers(&files[at].id), at));
        let rank = |at: usize| config.priorities.iter().position(|name| *name == files[at].priority);
        let ordinal = |at: usize| files[at].ordinal.unwrap_or(f64::INFINITY);
        chosen.sort_by(|&one, &other| {
            let by_priority = rank(one).unwrap_or(usize::MAX).cmp(&rank(other).unwrap_or(usize::MAX));
            by_priority.then(ordinal(one).total_cmp(&ordinal(other)))
        });
        chosen
    }

    /// A task, and those that its agents handed on.
    fn led_to(&self, first: Option<usize>) -> Vec<usize> {
        let source_of = |file: &TaskFile| {
            let mut item = Item::default();
            complete(&mut item, [], &file.body);
            self.find(&item.fields?.source?)
        };
        let sources: Vec<Option<usize>> = self.backlog.files.iter().map(|file| source_of(file)).collect();
        let mut found = Vec::from_iter(first);
        let mut next = 0;
        while let Some(&source) = found.get(next) {
            found.extend((0..sources.len()).filter(|&at| sources[at] == Some(source) && Some(at) != first));
            next += 1;
        }
        found
    }

    /// The subtasks that each parent waits for. It has criteria of its own, so it runs after them,
    /// except for those that build on it.
    fn parts(&self, chosen: &[usize]) -> HashMap<usize, Vec<usize>> {
        let mut parts: HashMap<usize, Vec<usize>> = HashMap::new();
        let is_chosen: HashSet<&usize> = chosen.iter().collect();
        for &part in chosen {
            let Some(whole) = self.find(&self.backlog.files[part].parent) else { continue };
            let mut reached = HashSet::from([part]);
            let mut frontier = vec![part];
            while let Some(at) = frontier.pop() {
                let named = self.backlog.files[at].dependencies.iter().filter_map(|name| self.find(name));
                let needs = named.chain(parts.get(&at).into_iter().flatten().copied());
                frontier.extend(needs.filter(|&need| reached.insert(need)));
            }
            if is_chosen.contains(&whole) && !reached.contains(&whole) {
                parts.entry(whole).or_default().push(part);
            }
        }
        parts
    }

    fn numbering(&self) -> Numbering {
        let Backlog { files, completed, reserved, config, .. } = self.backlog;
        let ids = files.iter().map(|file| &file.id).chain(completed).chain(reserved);
        let highest = ids.filter_map(|id| numbers(id)?.first().copied()).max().unwrap_or(0);
        Numbering { prefix: format!("{}-", self.prefix), digits: config.digits, highest }
    }
}
