//! The headings of a plan, and the stretch of text under each.

use crate::tasks::tracker::layout::Heading;

pub fn find_ends(headings: &mut [Heading], end_of_text: usize) {
    let mut open: Vec<usize> = Vec::new();
    for at in 0..headings.len() {
        let (level, start) = (headings[at].scope.level, headings[at].section.start);
        while let Some(closed) = open.pop_if(|outer| headings[*outer].scope.level >= level) {
            headings[closed].section.end = start;
        }
        headings[at].parent = open.last().copied();
        headings[at].section.end = end_of_text;
        open.push(at);
    }
}

/// The nearest heading at or above an offset.
pub fn nearest(headings: &[Heading], offset: usize) -> Option<usize> {
    headings.partition_point(|heading| heading.section.start <= offset).checked_sub(1)
}

/// The same, and quick when `likely` is the answer, as it is for most neighbouring items.
pub fn nearest_from(headings: &[Heading], likely: Option<usize>, offset: usize) -> Option<usize> {
    let is_above = |at: usize| headings.get(at).is_some_and(|heading| heading.section.start <= offset);
    likely.filter(|&at| is_above(at) && !is_above(at + 1)).or_else(|| nearest(headings, offset))
}

/// `innermost` and the headings that it stands under.
pub fn chain(headings: &[Heading], innermost: Option<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(innermost, |&at| headings[at].parent)
}
