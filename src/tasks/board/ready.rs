//! The items that an agent could start now, and those that finishing one would free.

use std::cmp::Reverse;

use super::entry::Entry;
use super::graph;
use super::nodes::Board;

pub struct Ready {
    /// For each loop, positions for [`Board::at`], best first.
    pub by_loop: Vec<Vec<usize>>,
    weights: Vec<u32>,
    /// Each open item with an open one that needs it, sorted.
    links: Vec<(usize, usize)>,
}

impl Ready {
    pub fn of(board: &Board) -> Self {
        let of_loop =
            |index| board.entries_of(index).filter(Entry::is_ready).map(|entry| entry.index).collect();
        let all = 0..board.nodes.len();
        let mut links: Vec<_> =
            all.flat_map(|node| graph::open_needs(board, node).map(move |need| (need, node))).collect();
        links.sort_unstable();
        let by_loop = (0..board.loops.len()).map(of_loop).collect();
        let mut ready = Self { by_loop, weights: graph::unblocked_work(board), links };
        ready.sort(board);
        ready
    }

    fn sort(&mut self, board: &Board) {
        for (nodes, snapshot) in self.by_loop.iter_mut().zip(&board.snapshots) {
            if !snapshot.uses_parallel_marks() {
                nodes.sort_by_key(|&node| (Reverse(self.weights[node]), node));
                nodes.dedup();
            }
        }
    }

    /// Whether any work waits for it, at first hand or not.
    pub fn has_dependants(&self, entry: Entry<'_>) -> bool {
        self.weights[entry.index] > 0
    }

    /// The open items that need it at first hand.
    pub fn dependants<'b>(&self, entry: Entry<'b>) -> impl Iterator<Item = Entry<'b>> {
        let first = self.links.partition_point(|&(need, _)| need < entry.index);
        let own = self.links[first..].iter().take_while(move |&&(need, _)| need == entry.index);
        own.map(move |&(_, dependant)| entry.board.at(dependant))
    }

    /// Takes in items that the board still shows as blocked.
    pub fn add(&mut self, entries: &[Entry<'_>]) {
        let Some(first) = entries.first() else { return };
        entries.iter().for_each(|entry| self.by_loop[entry.loop_index()].push(entry.index));
        self.sort(first.board);
    }
}
