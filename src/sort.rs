//! Sorts that are compiled once.
//!
//! The standard sorts are compiled afresh for each call, to over 10 kB of code. These sort positions
//! through a pointer to the comparison, which costs little unless the items are many and small.

use std::cmp::Ordering;

use rayon::prelude::*;

/// A stable sort.
pub(crate) fn by<T>(items: &mut [T], mut compare: impl FnMut(&T, &T) -> Ordering) {
    let order = positions(items.len(), &mut |a, b| compare(&items[a], &items[b]));
    permute(order, &mut |a, b| items.swap(a, b));
}

/// A stable sort, which works out each key once.
pub(crate) fn by_key<T, K: Ord>(items: &mut [T], key: impl FnMut(&T) -> K) {
    let keys = Vec::from_iter(items.iter().map(key));
    permute(positions(keys.len(), &mut |a, b| keys[a].cmp(&keys[b])), &mut |a, b| items.swap(a, b));
}

/// Keeps the `top` least items (all, for 0), and sorts them in parallel. Ties go in any order.
///
/// They go by `prefix`, which is worked out once for each, and only then by `compare`.
pub(crate) fn keep_least<T: Sync>(
    items: &mut Vec<T>,
    top: usize,
    prefix: impl Fn(&T) -> u128,
    compare: impl Fn(&T, &T) -> Ordering + Sync,
) {
    let kept = if top == 0 { items.len() } else { top.min(items.len()) };
    let prefixes = Vec::from_iter(items.iter().map(prefix).zip(0..));
    let order = least_first(prefixes, kept, &|a, b| compare(&items[a], &items[b]));
    // To follow the cycles of so many would wait for memory at each step.
    let mut all = Vec::from_iter(items.drain(..).map(Some));
    items.extend(order[..kept].iter().filter_map(|&place| all[place].take()));
}

fn positions(len: usize, compare: &mut dyn FnMut(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order = Vec::from_iter(0..len);
    order.sort_by(|&a, &b| compare(a, b));
    order
}

fn least_first(
    mut prefixes: Vec<(u128, usize)>,
    kept: usize,
    compare: &(dyn Fn(usize, usize) -> Ordering + Sync),
) -> Vec<usize> {
    let order =
        |a: &(u128, usize), b: &(u128, usize)| a.0.cmp(&b.0).then_with(|| compare(a.1, b.1));
    if kept < prefixes.len() {
        prefixes.select_nth_unstable_by(kept, order);
    }
    prefixes[..kept].par_sort_unstable_by(order);
    prefixes.iter().map(|it| it.1).collect()
}

/// Brings the item at `order[place]` to each place, a cycle at a time.
fn permute(mut order: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..order.len() {
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut order[place], place);
            if source == start || source == place {
                break;
            }
            swap(place, source);
            place = source;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn each_agrees_with_the_standard_sort(items in vec((0..8u8, any::<u8>()), 0..80), top in 0..90usize) {
            let [mut expected, mut by, mut by_key, mut least] = [(); 4].map(|()| items.clone());
            expected.sort_by_key(|item| item.0);
            super::by(&mut by, |a, b| a.0.cmp(&b.0));
            super::by_key(&mut by_key, |item| item.0);
            prop_assert_eq!((&by, &by_key), (&expected, &expected));

            expected.sort();
            expected.truncate(if top == 0 { usize::MAX } else { top });
            super::keep_least(&mut least, top, |item| (item.0 / 2).into(), Ord::cmp);
            prop_assert_eq!(least, expected);
        }
    }
}
