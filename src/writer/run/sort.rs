//! Sorts rows by group and then time, keeping the order of rows that tie.
//!
//! A counting sort gathers each group. Logs mostly arrive in time order, so that is usually all.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::Timestamp;
use crate::draft::rows::Name;
use crate::interner::ranks;
use crate::value::Number;
use crate::writer::buffer::BufferColumn;

/// The fewest rows that are worth moving on another thread.
const ROWS_PER_TASK: usize = 1 << 16;

pub(crate) struct Sorted {
    /// Where each row went.
    pub places: Vec<u32>,
    pub times: Vec<Timestamp>,
    /// The number of rows in each group.
    pub sizes: Vec<u32>,
}

/// Packed, because one group may hold every row.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
struct Entry {
    time: Timestamp,
    place: u32,
}

/// Sorts rows that each have one of `groups` and one of `times`.
///
/// `tie_ranks` is given each row's place, and returns lists of ranks by place. Rows of one instant
/// are ordered by the first list, then by the next.
pub(crate) fn sort_rows(
    groups: Vec<u32>,
    group_count: usize,
    times: Vec<Timestamp>,
    tie_ranks: impl FnOnce(&[u32]) -> Vec<Vec<u32>>,
) -> Sorted {
    let in_time_order = times.is_sorted();
    let mut sorted = gather(groups, group_count, times);
    let ranks = tie_ranks(&sorted.places);
    if in_time_order && ranks.is_empty() {
        return sorted;
    }
    let compare = |a: &Entry, b: &Entry| {
        let by_rank = |ranks: &Vec<u32>| ranks[a.place as usize].cmp(&ranks[b.place as usize]);
        let by_ranks = || ranks.iter().map(by_rank).find(|order| order.is_ne());
        { a.time }.cmp(&{ b.time }).then_with(|| by_ranks().unwrap_or(a.place.cmp(&b.place)))
    };
    sort_groups(&mut sorted, compare);
    sorted
}

fn gather(mut places: Vec<u32>, group_count: usize, unsorted: Vec<Timestamp>) -> Sorted {
    let mut sizes = vec![0u32; group_count];
    places.iter().for_each(|&group| sizes[group as usize] += 1);
    let start = |end: &mut u32, size: &u32| Some(std::mem::replace(end, *end + size));
    let mut next: Vec<u32> = sizes.iter().scan(0, start).collect();

    for group_then_place in &mut places {
        let next = &mut next[*group_then_place as usize];
        *group_then_place = std::mem::replace(next, *next + 1);
    }

    // Atomic only so that threads may share the list: no two rows have one place.
    let rows = || places.par_iter().with_min_len(ROWS_PER_TASK);
    let times: Vec<AtomicI64> = rows().map(|_| AtomicI64::new(0)).collect();
    rows().zip(unsorted).for_each(|(&place, time)| times[place as usize].store(time.0, Relaxed));
    let times = times.into_iter().map(|time| Timestamp(time.into_inner())).collect();
    Sorted { places, times, sizes }
}

fn sort_groups(sorted: &mut Sorted, compare: impl Fn(&Entry, &Entry) -> Ordering + Sync) {
    fn entries(times: &[Timestamp], start: u32) -> impl Iterator<Item = Entry> {
        times.iter().zip(start..).map(|(&time, place)| Entry { time, place })
    }

    // One more than the new place of each row that moves again, so that zero can mean "stays".
    let mut moves = vec![0u32; sorted.times.len()];
    let (mut times_left, mut moves_left) = (&mut sorted.times[..], &mut moves[..]);
    let mut unsorted = Vec::new();
    let mut start = 0;
    for &size in &sorted.sizes {
        let (times, moves);
        (times, times_left) = times_left.split_at_mut(size as usize);
        (moves, moves_left) = moves_left.split_at_mut(size as usize);
        if !entries(times, start).is_sorted_by(|a, b| compare(a, b).is_lt()) {
            unsorted.push((start, times, moves));
        }
        start += size;
    }
    if unsorted.is_empty() {
        return;
    }

    unsorted.into_par_iter().for_each(|(start, times, moves)| {
        let mut group: Vec<Entry> = entries(times, start).collect();
        group.par_sort_unstable_by(&compare);
        for ((entry, time), place) in group.iter().zip(times).zip(start..) {
            *time = entry.time;
            moves[(entry.place - start) as usize] = place + 1;
        }
    });
    sorted.places.par_iter_mut().with_min_len(ROWS_PER_TASK).for_each(|place| {
        *place = moves[*place as usize].checked_sub(1).unwrap_or(*place);
    });
}

/// What orders a user's rows of one instant, by place: sequence, device, batch and position.
pub(super) fn tie_ranks(columns: &BTreeMap<Name, BufferColumn>, places: &[u32]) -> Vec<Vec<u32>> {
    let by_place = |name: Name| {
        let column = columns.get(&name)?;
        if column.texts.len() == 1 && column.len() == places.len() {
            return None;
        }
        // Ids are text, so `10` comes before `7`.
        let order = match name {
            Name::Device => column.texts.in_bytewise_order(),
            _ => column.texts.in_key_order(),
        };
        let mut rank_of = ranks(&order);
        if name == Name::Sequence {
            // `1` and `1.0` are two keys, but one place in a sequence.
            let number = |code| Number::parse(column.texts.get(code).as_bytes());
            for pair in order.windows(2) {
                if number(pair[0]).is_some_and(|first| Some(first) == number(pair[1])) {
                    rank_of[pair[1] as usize] = rank_of[pair[0] as usize];
                }
            }
        }
        let mut by_place = vec![u32::MAX; places.len()];
        for (row, code) in column.iter() {
            by_place[places[row as usize] as usize] = rank_of[code as usize];
        }
        Some(by_place)
    };
    [Name::Sequence, Name::Device, Name::Batch, Name::Position]
        .into_iter()
        .filter_map(by_place)
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn rows_go_where_a_stable_sort_puts_them(
            rows in prop::collection::vec((0..4u32, -2..3i64, 0..3u32), 0..60),
        ) {
            let groups = rows.iter().map(|row| row.0).collect();
            let times = rows.iter().map(|row| Timestamp(row.1)).collect();
            let sorted = sort_rows(groups, 4, times, |places| {
                let mut ranks = vec![0; rows.len()];
                places.iter().zip(&rows).for_each(|(&place, row)| ranks[place as usize] = row.2);
                vec![ranks]
            });

            let mut expected: Vec<usize> = (0..rows.len()).collect();
            expected.sort_by_key(|&row| rows[row]);
            for (place, row) in expected.into_iter().enumerate() {
                prop_assert_eq!(sorted.places[row] as usize, place);
                prop_assert_eq!(sorted.times[place].0, rows[row].1);
            }
        }
    }
}
