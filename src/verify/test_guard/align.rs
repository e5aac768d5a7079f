//! Finding old test lines, in order, among new ones.

use crate::model::frozen::Line;

/// The most lines that a formatter is taken to have made of one, or joined into one.
const MAX_REWRAPPED: usize = 200;

/// A run is one or more whole old lines whose tokens are those of one or more whole new lines.
pub struct Alignment {
    /// The first old and first new line of each run.
    pub runs: Vec<(usize, usize)>,
    pub run_of_old: Vec<usize>,
    /// `None` for a line that was added.
    pub run_of_new: Vec<Option<usize>>,
}

impl Alignment {
    pub fn is_kept(&self, new: usize) -> bool {
        self.run_of_new[new].is_some()
    }
}

/// Fails with the index of an old line that is no longer there.
pub fn align(old: &[Line], new: &[Line]) -> Result<Alignment, usize> {
    let mut alignment =
        Alignment { runs: Vec::new(), run_of_old: Vec::new(), run_of_new: vec![None; new.len()] };
    let find = |line: usize, from: usize| {
        (from..new.len()).find_map(|at| Some((at, run(&old[line..], &new[at..])?)))
    };
    let (mut line, mut from) = (0, 0);
    while line < old.len() {
        let Some((at, (old_count, new_count))) = find(line, from) else {
            // If the line is further up, an earlier one had gone and was mistaken for its twin below.
            let skipped =
                (0..from).find(|&at| !alignment.is_kept(at) && run(&old[line..], &new[at..]).is_some());
            let mistaken = skipped.and_then(|skipped| alignment.runs.iter().find(|(_, at)| *at > skipped));
            return Err(mistaken.map_or(line, |(line, _)| *line));
        };
        let id = alignment.runs.len();
        alignment.runs.push((line, at));
        alignment.run_of_old.resize(line + old_count, id);
        alignment.run_of_new[at..at + new_count].fill(Some(id));
        line += old_count;
        from = at + new_count;
    }
    Ok(alignment)
}

/// How many lines of each side make the shortest run that starts both.
fn run(old: &[Line], new: &[Line]) -> Option<(usize, usize)> {
    /// Each token, with the number of lines that are complete if it ends one.
    fn tokens(lines: &[Line]) -> impl Iterator<Item = (&String, Option<usize>)> {
        lines.iter().take(MAX_REWRAPPED).zip(1..).flat_map(|(line, count)| {
            line.tokens
                .iter()
                .zip(1..)
                .map(move |(token, nth)| (token, (nth == line.tokens.len()).then_some(count)))
        })
    }
    let mut same = tokens(old).zip(tokens(new)).take_while(|((old, _), (new, _))| old == new);
    same.find_map(|((_, old_count), (_, new_count))| old_count.zip(new_count))
}
