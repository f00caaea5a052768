//! A key's users, as an engine gets them.

use std::collections::BTreeSet;

use roaring::RoaringBitmap;
use stepdex::{Deletion, Expression, Index, UserBitmap, delete};

use crate::support::*;

fn users_with(index: &Index, key: &Expression) -> BTreeSet<String> {
    let ids = |shard| index.user_ids(shard, &index.key_bitmap(shard, key).unwrap()).unwrap();
    (0..index.shards()).flat_map(ids).map(|id| id.text).collect()
}

#[test]
fn a_bitmap_has_the_users_of_live_events_in_every_segment() {
    let (first, second) = (log(1, 60, 0..2), log(2, 60, 1..4));
    let store = built(&first, options(|o| (o.shards, o.segment_rows) = (Some(3), 1)));
    append(&store, &second, plain()).unwrap();
    let first_day = Deletion::Range { from: None, before: Some(at(DAY)) };
    delete(store.clone(), &first_day, plain()).unwrap();

    let live = || first.iter().chain(&second).filter(|event| event.second >= DAY);
    for name in BTreeSet::from_iter(live().map(|event| &event.name)) {
        let users = live().filter(|event| event.name == *name).map(|event| event.user.clone());
        assert_eq!(users_with(&open(&store), &Expression::event(name)), users.collect());
    }
}

#[test]
fn a_shard_a_number_or_a_column_that_is_not_there_is_refused() {
    let index = open(&built(&log(3, 20, 0..1), options(|o| o.shards = Some(2))));
    assert_fails(index.key_bitmap(2, &Expression::default()), "query", "no shard 2");
    assert_fails(index.key_bitmap(0, &"hue = red".parse().unwrap()), "query", "\"hue\"");
    assert_fails(index.user_ids(0, &UserBitmap::from_iter([99])), "query", "no user number 99");
}

#[test]
fn bitmaps_combine_as_sets_and_leave_in_the_portable_format() {
    let (a, b) = (UserBitmap::from_iter([1, 70_000]), UserBitmap::from_iter([70_000, 5]));
    let portable = |users: UserBitmap| {
        Vec::from_iter(RoaringBitmap::deserialize_from(&*users.to_roaring_bytes()).unwrap())
    };
    let wanted = [&[70_000][..], &[1, 5, 70_000], &[1, 5], &[1]];
    assert_eq!([&a & &b, &a | &b, &a ^ &b, &a - &b].map(portable), wanted);
    assert_eq!(portable(b - a), [5]);
}
