//! Which items are affected when one is taken back.

use super::{Board, Entry};

/// How far the effects of an item are followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// What had to wait for it: its dependants with their children, its parent, and the verdicts on it.
    Dependants,
    /// Those, and what it led to: the items that it added, and its children.
    Everything,
}

/// The items within `reach` of `start`, at first hand or not, in the flow's order. Steps are left out,
/// as they follow their parent.
pub fn affected_by<'a>(board: &'a Board, start: Entry<'a>, reach: Reach) -> Vec<Entry<'a>> {
    let count = board.nodes.len();
    let mut dependants = vec![Vec::new(); count];
    let mut children = vec![Vec::new(); count];
    let mut added = vec![Vec::new(); count];
    for entry in board.entries() {
        entry.needs().for_each(|need| dependants[need.index].push(entry.index));
        if let Some(parent) = entry.parent() {
            children[parent.index].push(entry.index);
        }
        if let Some(source) = entry.source() {
            added[source.index].push(entry.index);
        }
    }

    // A parent that is reached from one child leaves its other children alone. One that is reached
    // from outside takes them all along, since they waited for whatever it did.
    let mut is_reached = vec![false; count];
    let mut is_taken_whole = vec![false; count];
    let mut frontier = vec![(start.index, reach == Reach::Everything)];
    while let Some((index, is_whole)) = frontier.pop() {
        if !std::mem::replace(&mut is_reached[index], true) {
            let parent = board.at(index).parent().map(|parent| parent.index);
            frontier
                .extend(dependants[index].iter().map(|&dependant| (dependant, Some(dependant) != parent)));
            if reach == Reach::Everything {
                frontier.extend(added[index].iter().map(|&item| (item, true)));
            }
        }
        if is_whole && !std::mem::replace(&mut is_taken_whole[index], true) {
            frontier.extend(children[index].iter().map(|&child| (child, true)));
        }
    }
    is_reached[start.index] = false;
    board.entries().filter(|entry| is_reached[entry.index] && !entry.item().is_step).collect()
}
