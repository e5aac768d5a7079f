//! The difference between two lists of items, so that a page is sent only what changed.

use serde::Serialize;

/// Replace `remove` items from `at` on with `insert`, then put each of `set` at its index.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Splice<'a, T> {
    at: usize,
    remove: usize,
    insert: &'a [T],
    set: Vec<(usize, &'a T)>,
}

impl<'a, T: PartialEq> Splice<'a, T> {
    pub fn whole(new: &'a [T]) -> Self {
        Self { at: 0, remove: 0, insert: new, set: Vec::new() }
    }

    /// `None` if nothing changed. `same` says whether two values are states of one item.
    pub fn between(old: &[T], new: &'a [T], same: impl Fn(&T, &T) -> bool) -> Option<Self> {
        let alike = |(old, new): &(&T, &T)| same(old, new);
        let head = old.iter().zip(new).take_while(alike).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(alike).count();
        let (old_end, new_end) = (old.len() - tail, new.len() - tail);
        let kept = (0..head).zip(0..head).chain((old_end..old.len()).zip(new_end..));
        let set: Vec<_> =
            kept.filter(|&(was, now)| old[was] != new[now]).map(|(_, now)| (now, &new[now])).collect();
        let splice = Self { at: head, remove: old_end - head, insert: &new[head..new_end], set };
        (splice.remove + splice.insert.len() + splice.set.len() > 0).then_some(splice)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn same(old: &(u16, u8), new: &(u16, u8)) -> bool {
        old.0 == new.0
    }

    #[test]
    fn a_tick_and_a_new_line_send_two_items_of_ten_thousand() {
        let old: Vec<(u16, u8)> = (0..10_000).map(|id| (id, 0)).collect();
        let mut new = old.clone();
        new[9_000].1 = 1;
        new.insert(5_000, (20_000, 0));
        let splice = Splice::between(&old, &new, same).unwrap();
        assert_eq!((splice.at, splice.remove, splice.insert), (5_000, 0, &[(20_000, 0)][..]));
        assert_eq!(splice.set, [(9_001, &(9_000, 1))]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn applying_it_gives_the_new_list(
            old in prop::collection::vec((0..3_u16, 0..2_u8), 0..7),
            new in prop::collection::vec((0..3_u16, 0..2_u8), 0..7),
        ) {
            let mut list = old.clone();
            if let Some(Splice { at, remove, insert, set }) = Splice::between(&old, &new, same) {
                list.splice(at..at + remove, insert.iter().copied());
                set.into_iter().for_each(|(index, item)| list[index] = *item);
            }
            prop_assert_eq!(list, new);
        }
    }
}
