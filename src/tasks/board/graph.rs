//! Questions about the open items' dependencies as a whole.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use super::nodes::Board;
use crate::model::diagnostic::Diagnostic;

/// Beyond this many linked items, exact counts would cost more than they gain.
const EXACT_UP_TO: usize = 2048;

pub fn open_needs(board: &Board, node: usize) -> impl Iterator<Item = usize> {
    let open = |index: usize| !board.nodes[index].state.is_closed();
    board.nodes[node].needs.iter().copied().filter(move |&need| open(node) && open(need))
}

/// The open nodes that any of `nodes` waits for, at first hand or not.
pub fn needed_by(board: &Board, nodes: impl Iterator<Item = usize>) -> HashSet<usize> {
    let (mut found, mut frontier) = (HashSet::new(), Vec::from_iter(nodes));
    while let Some(node) = frontier.pop() {
        frontier.extend(open_needs(board, node).filter(|&need| found.insert(need)));
    }
    found
}

/// The open nodes that have links, each before all that it needs; and how many dependants
/// each node has left over, which is above zero only on or below a cycle.
fn dependants_first(board: &Board) -> (Vec<usize>, Vec<u32>) {
    let all = 0..board.nodes.len();
    let mut dependants = vec![0_u32; all.len()];
    all.clone().flat_map(|node| open_needs(board, node)).for_each(|need| dependants[need] += 1);
    let mut order: Vec<usize> =
        all.filter(|&node| dependants[node] == 0 && open_needs(board, node).next().is_some()).collect();
    let mut next = 0;
    while let Some(&node) = order.get(next) {
        next += 1;
        for need in open_needs(board, node) {
            dependants[need] -= 1;
            if dependants[need] == 0 {
                order.push(need);
            }
        }
    }
    (order, dependants)
}

pub fn cycle(board: &Board) -> Option<Diagnostic> {
    let (_, left) = dependants_first(board);
    let start = left.iter().position(|&count| count > 0)?;
    // Every node left over has a dependant that is left over, so following those must come round.
    let mut dependant = vec![start; left.len()];
    for node in (0..left.len()).filter(|&node| left[node] > 0) {
        open_needs(board, node).for_each(|need| dependant[need] = node);
    }
    let on_cycle = (0..left.len()).fold(start, |node, _| dependant[node]);
    let mut ring = vec![on_cycle];
    ring.extend(
        std::iter::successors(Some(dependant[on_cycle]), |&n| Some(dependant[n]))
            .take_while(|&n| n != on_cycle),
    );
    ring.reverse();
    let first = (0..ring.len()).min_by_key(|&at| ring[at])?;
    ring.rotate_left(first);

    let entry = board.at(ring[0]);
    let mut names: Vec<&str> = ring.iter().take(12).map(|&node| board.at(node).id()).collect();
    if ring.len() > 12 {
        names.push("…");
    }
    names.push(entry.id());
    let next = board.at(ring[1 % ring.len()]).id();
    let written = entry.named_dependencies().find(|(_, dependency)| dependency.id.ends_with(next));
    let (path, line) =
        written.map_or((entry.path(), entry.line()), |(path, dependency)| (path, dependency.line));
    let problem = Diagnostic::error(format!("dependency cycle: {}", names.join(" → ")));
    Some(problem.at_line(path, line).help("remove one of these dependencies"))
}

/// For each node, how many open items wait behind it; in a huge graph, its longest chain of them.
pub fn unblocked_work(board: &Board) -> Vec<u32> {
    let (order, _) = dependants_first(board);
    let mut weights = vec![0_u32; board.nodes.len()];
    if order.len() > EXACT_UP_TO {
        for &node in &order {
            let chain = weights[node] + u32::from(board.at(node).is_work());
            open_needs(board, node).for_each(|need| weights[need] = weights[need].max(chain));
        }
        return weights;
    }
    let mut place = vec![usize::MAX; board.nodes.len()];
    order.iter().enumerate().for_each(|(at, &node)| place[node] = at);
    let mut behind = vec![vec![0_u64; order.len().div_ceil(64)]; order.len()];
    for (at, &node) in order.iter().enumerate() {
        let mut set = std::mem::take(&mut behind[at]);
        weights[node] = set.iter().map(|word| word.count_ones()).sum();
        set[at / 64] |= u64::from(board.at(node).is_work()) << (at % 64);
        for need in open_needs(board, node) {
            let theirs = behind.get_mut(place[need]).into_iter().flatten();
            theirs.zip(&set).for_each(|(word, more)| *word |= more);
        }
    }
    weights
}

pub fn running_order(board: &Board) -> Vec<usize> {
    let weights = unblocked_work(board);
    let in_file_order: Vec<bool> =
        board.snapshots.iter().map(|snapshot| snapshot.uses_parallel_marks()).collect();
    let rank = |node: usize| {
        let entry = board.at(node);
        let weight = if in_file_order[entry.loop_index()] { 0 } else { weights[node] };
        (Reverse((entry.loop_index(), entry.item().phase)), weight, Reverse(node))
    };
    let all = 0..board.nodes.len();
    let mut dependants = vec![Vec::new(); all.len()];
    let mut missing = vec![0_usize; all.len()];
    for node in all.clone() {
        for need in open_needs(board, node) {
            dependants[need].push(node);
            missing[node] += 1;
        }
    }
    let can_run = |node: &usize| board.at(*node).is_unsettled();
    let mut ready: BinaryHeap<_> = all.filter(|&node| missing[node] == 0).filter(can_run).map(rank).collect();
    let mut order = Vec::new();
    while let Some((.., Reverse(node))) = ready.pop() {
        order.push(node);
        for &dependant in &dependants[node] {
            missing[dependant] -= 1;
            if missing[dependant] == 0 && can_run(&dependant) {
                ready.push(rank(dependant));
            }
        }
    }
    order
}
