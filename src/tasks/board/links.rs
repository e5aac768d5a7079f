//! Works out what each item needs: named dependencies, its children, and what `for_each` implies.

use std::collections::{HashMap, HashSet};

use super::nodes::{Board, Cause};
use super::{Entry, graph};
use crate::model::diagnostic::Diagnostic;
use crate::model::item::State;

/// Each child takes on all that its parent needs, so a few lines can stand for very many links.
const MAX_INHERITED: usize = 5_000_000;

pub fn connect(board: &mut Board) {
    for index in 0..board.nodes.len() {
        link_source(board, index);
        link_named(board, index);
    }
    free_findings(board);
    link_families(board);
    link_for_each(board);
}

/// Looks in `first`, then in the loops before it, nearest first, then in those after.
pub fn look_up(board: &Board, first: usize, name: &str) -> Option<usize> {
    if let Some((index, id)) =
        name.split_once('/').and_then(|(key, id)| Some((board.flow.position(key)?, id)))
    {
        return board.find(index, id);
    }
    (0..=first).rev().chain(first + 1..board.loops.len()).find_map(|index| board.find(index, name))
}

fn link_source(board: &mut Board, index: usize) {
    let entry = board.at(index);
    let Some(name) = entry.field(|fields| &fields.source) else { return };
    let upstream = entry.spec().for_each.as_ref().and_then(|key| board.flow.position(key));
    let source =
        look_up(board, upstream.unwrap_or(entry.loop_index()), name).filter(|&source| source != index);
    let made_by_engine = |tracker: &crate::tasks::tracker::Tracker| {
        tracker.was_queued(&super::upkeep::for_each_name(name.rsplit('/').next().unwrap_or(name)))
    };
    let dropped = upstream.is_some()
        && match source {
            Some(source) => board.nodes[source].state == State::Skipped,
            None => board.snapshots[entry.loop_index()].tracker.as_deref().is_some_and(made_by_engine),
        };
    let node = &mut board.nodes[index];
    node.source = source;
    if dropped && node.state == State::Pending {
        node.state = State::Skipped;
        node.cause = Cause::SourceDropped;
    }
}

fn link_named(board: &mut Board, index: usize) {
    let entry = board.at(index);
    let open = !entry.state().is_closed();
    let (mut needs, mut unknown, mut ambiguous) = (Vec::new(), None, None);
    for (path, dependency) in entry.named_dependencies() {
        let (id, name) = (entry.id(), &dependency.id);
        match look_up(board, entry.loop_index(), name) {
            Some(need) => {
                needs.push(need);
                let need = board.at(need);
                let tracker = board.snapshots[need.loop_index()].tracker.as_deref();
                if open && tracker.is_some_and(|tracker| tracker.is_repeated(need.id())) {
                    let problem =
                        Diagnostic::error(format!("{id} depends on {name}, but two items have that id"));
                    ambiguous =
                        Some(problem.at_line(path, dependency.line).help("give one of them another id"));
                }
            }
            None if open && unknown.is_none() => {
                let problem = Diagnostic::error(format!("{id} depends on {name}, which does not exist"));
                let help = format!("add {name} to the queue, or remove it here");
                unknown = Some(problem.at_line(path, dependency.line).help(help));
            }
            None => {}
        }
    }
    needs.sort_unstable();
    needs.dedup();
    board.errors.extend(ambiguous);
    let node = &mut board.nodes[index];
    node.needs = needs;
    if let Some(problem) = unknown {
        if node.state == State::Pending {
            node.state = State::Waiting;
            node.cause = Cause::Dangling(board.dangling.len());
        }
        board.dangling.push(problem);
    }
}

/// A verdict waits for its findings. One that an agent made depend on the verdict, or on what
/// waits for the verdict, would close a cycle.
fn free_findings(board: &mut Board) {
    for index in 0..board.nodes.len() {
        let waits_for_it = |source: &usize| board.nodes[*source].needs.binary_search(&index).is_ok();
        if let Some(verdict) = board.nodes[index].source.filter(waits_for_it) {
            let mut needs = std::mem::take(&mut board.nodes[index].needs);
            let is_finding = |need: usize| board.nodes[need].source == Some(verdict);
            let waits = |need: usize| graph::needed_by(board, [need].into_iter()).contains(&verdict);
            needs.retain(|&need| need != verdict && (is_finding(need) || !waits(need)));
            board.nodes[index].needs = needs;
        }
    }
}

/// Children take on what their parent needs, and a parent needs its children.
fn link_families(board: &mut Board) {
    let family = |entry: Entry<'_>| Some((entry.index, entry.parent()?.index, entry.item().is_step));
    let families: Vec<_> = board.entries().filter_map(family).collect();
    let mut links = 0;
    for &(child, parent, _) in &families {
        if board.nodes[parent].state == State::Skipped && board.nodes[child].state == State::Pending {
            board.nodes[child].state = State::Skipped;
            board.nodes[child].cause = Cause::Parent;
        } else if !board.nodes[parent].state.is_closed() {
            links += board.nodes[parent].needs.len();
            if links > MAX_INHERITED {
                let entry = board.at(parent);
                let message = format!("nested items may inherit at most {MAX_INHERITED} dependencies in all");
                let help = format!("make {} depend on one item, and that one on the rest", entry.id());
                let problem = Diagnostic::error(message).at_line(entry.path(), entry.line()).help(help);
                return board.errors.push(problem);
            }
            let sibling = |need: &usize| board.at(*need).parent().is_some_and(|above| above.index == parent);
            let inherited: Vec<usize> =
                board.nodes[parent].needs.iter().copied().filter(|n| !sibling(n)).collect();
            board.nodes[child].needs.extend(inherited);
        }
    }
    for &(child, parent, is_step) in &families {
        if !is_step && board.nodes[child].state != State::Skipped {
            board.nodes[parent].needs.push(child);
            board.nodes[parent].container = true;
        }
    }
    // Open steps are work that no child covers, so their parent runs after its children.
    for &(child, parent, is_step) in &families {
        if is_step && !board.nodes[child].state.is_closed() {
            board.nodes[parent].container = false;
        }
    }
}

/// A `for_each` item needs its source, all that the source led to, and all that it led to itself.
fn link_for_each(board: &mut Board) {
    let mut led_to: HashMap<usize, Vec<usize>> = HashMap::new();
    for (index, node) in board.nodes.iter().enumerate() {
        if let Some(source) = node.source {
            led_to.entry(source).or_default().push(index);
        }
    }
    let follows = |entry: &Entry<'_>| entry.spec().for_each.is_some() && entry.source().is_some();
    let followers: Vec<usize> = board.entries().filter(follows).map(|entry| entry.index).collect();
    for index in followers {
        let node = &board.nodes[index];
        // Other followers in this loop or a later one come after this item, not before it.
        let comes_first = |other: &usize| {
            let other = board.at(*other);
            !(follows(&other) && other.loop_index() >= node.loop_index)
        };
        let mut found: HashSet<usize> = node.source.into_iter().collect();
        let mut frontier: Vec<usize> = node.source.into_iter().collect();
        // What a passed verdict leads to must not hold that verdict when it is run again by hand.
        frontier.extend(node.needs.iter().filter(|&&need| board.nodes[need].source == Some(index)));
        while let Some(next) = frontier.pop() {
            let children = led_to.get(&next).into_iter().flatten().copied().filter(comes_first);
            frontier.extend(children.filter(|&child| found.insert(child)));
        }
        let needs = &mut board.nodes[index].needs;
        needs.extend(found);
        needs.sort_unstable();
        needs.dedup();
    }
}
