//! Building a new index.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use stepdex::{Column, Directory, EventBatch, Field, Timestamp, Writer, compact, delete, limits};

use crate::support::*;

#[test]
fn a_small_build_is_one_segment_and_its_manifest() {
    let events = log(1, 3000, 0..9);
    let store = memory();
    let summary = build(&store, &events, plain()).unwrap();
    assert_eq!(names(&store), ["1-0-0.seg", "manifest-1"]);
    assert_eq!((summary.events, summary.users_added, summary.bytes_spilled), (3000, 40, 0));
    assert_eq!(verified(&store), expected(&events));
}

#[test]
fn a_build_of_nothing_is_an_index_that_can_be_appended_to() {
    let store = built(&[], plain());
    assert_eq!(open(&store).inspect().unwrap().events, 0);
    let events = log(1, 10, 0..1);
    append(&store, &events, plain()).unwrap();
    assert_eq!(verified(&store), expected(&events));
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    let events = log(2, 12_000, 0..9);
    for (memory, shards) in [(1 << 30, 1), (150_000, 1), (1 << 30, 3)] {
        let with = |threads| {
            let set =
                options(|o| (o.memory, o.shards, o.threads) = (memory, Some(shards), threads));
            let store = crate::support::memory();
            let mut writer = Writer::create(store.clone(), set).unwrap();
            writer.push(batch(&events)).unwrap();
            writer.commit().unwrap();
            files(&store)
        };
        assert!(with(Some(1)) == with(Some(4)), "memory {memory}, {shards} shards");
    }
}

/// Equal bytes mean equal rows in equal logged order, and equal choices of encoding.
#[test]
fn a_segment_does_not_depend_on_the_memory_that_made_it() {
    let mut events = log(3, 1200, 0..4);
    events.extend((0..300).map(|n| event("robot", DAY + 5, ["a", "b", "c"][n * n % 7 % 3])));
    let direct = files(&built(&events, plain())).remove("1-0-0.seg").unwrap();
    for bytes in [6_000, 9_000, 40_000] {
        let store = memory();
        assert!(build(&store, &events, options(|o| o.memory = bytes)).unwrap().bytes_spilled > 0);
        assert!(files(&store)["1-0-0.seg"] == direct, "memory {bytes}");
    }
}

/// Re-sharding numbers users afresh, so the bytes come out the same.
#[test]
fn shards_and_slices_keep_every_row_and_its_place_in_logged_order() {
    let mut events = log(3, 1200, 0..4);
    events.extend((0..300).map(|n| event("robot", DAY + 5, ["a", "b", "c"][n * n % 7 % 3])));
    let direct = files(&built(&events, plain())).remove("1-0-0.seg").unwrap();
    for bytes in [600, 2_000, 9_000] {
        let store = in_one_piece();
        build(&store, &events, options(|o| (o.memory, o.shards) = (bytes, Some(2)))).unwrap();
        assert!(segments(&store).len() > 2);
        assert_eq!(verified(&store), expected(&events));
        assert_tidy(&store);
        compact(store.clone(), options(|o| o.shards = Some(1))).unwrap();
        assert!(files(&store)["2-0-0.seg"] == direct, "memory {bytes}");
    }
}

/// Keys that are lists in some blocks and bitmaps in others, and a column in runs.
#[test]
fn postings_are_merged_from_many_blocks() {
    let nth = |n: i64| Event {
        item: if n % 9 == 0 { String::new() } else { format!("i{}", n / 700) },
        ..event(&format!("u{}", n / 900), n, if n < 7000 || n % 5 == 0 { "home" } else { "pay" })
    };
    let events = Vec::from_iter((0..40_000).map(nth));
    let store = built(&events, options(|o| o.memory = 1_600_000));
    assert!(files(&store)["1-0-0.seg"] == files(&built(&events, plain()))["1-0-0.seg"]);
    assert_eq!(verified(&store), expected(&events));
}

#[test]
fn runs_are_merged_in_logged_order() {
    let ties = |memory| {
        let store = crate::support::memory();
        let mut writer = Writer::create(store.clone(), options(|o| o.memory = memory)).unwrap();
        let column = |texts: &[&str], step: usize| -> Column {
            (0..400).map(|n| texts[n * n / step % texts.len()]).collect()
        };
        let events = EventBatch::new((0..400).map(|n| at(n % 2)).collect())
            .with(Field::User, column(&["ann"], 1))
            .with(Field::Sequence, column(&["2", "10", "", "2.0", "b"], 7))
            .with(Field::Device, column(&["7", "", "10", "x"], 11))
            .with(Field::Event, (0..400).map(|n| n.to_string()).collect());
        writer.push(events).unwrap();
        writer.commit().unwrap();
        files(&store).into_iter().find(|(name, _)| name.ends_with(".seg")).unwrap().1
    };
    assert!(ties(8_000) == ties(1 << 30));
}

#[test]
fn segments_end_at_the_first_midnight_of_the_zone_after_their_target() {
    let events: Vec<_> = (0..5 * 24).map(|hour| event("ann", hour * HOUR, "home")).collect();
    let shanghai = Some("Asia/Shanghai".parse().unwrap());
    let store = built(&events, options(|o| (o.segment_rows, o.tz) = (30, shanghai)));
    let firsts: Vec<_> = open(&store).inspect().unwrap().segments.iter().map(|s| s.first).collect();
    assert_eq!(firsts, [0, 40, 88].map(|hour| at(hour * HOUR)));
}

#[test]
fn segments_that_must_fit_in_memory_still_end_at_midnights_if_a_day_does() {
    let store = in_one_piece();
    build(&store, &log(4, 6000, 0..12), options(|o| o.memory = 24_000)).unwrap();
    let segments = open(&store).inspect().unwrap().segments;
    let day = |time: Timestamp| time.as_nanos() / at(DAY).as_nanos();
    assert!(segments.len() > 3 && segments.iter().all(|segment| !segment.patch));
    assert!(segments.is_sorted_by(|a, b| day(a.last) < day(b.first)), "{segments:?}");
}

#[test]
fn a_stretch_of_large_values_is_cut_shorter_and_makes_no_patch() {
    let large = |n: i64| Event { item: format!("{n:0>900}"), ..event("ann", DAY + n, "upload") };
    let mut events = log(5, 4000, 0..4);
    (0..200).for_each(|n| events.insert(n as usize * 20, large(n + 1)));
    let store = in_one_piece();
    build(&store, &events, options(|o| o.memory = 100_000)).unwrap();
    let report = open(&store).inspect().unwrap();
    assert!(report.segments.iter().all(|s| !s.patch && s.bytes < 50_000), "{:?}", report.segments);
    assert_eq!(open(&store).verify().unwrap().events, 4200);
}

#[test]
fn the_earliest_and_latest_instants_survive_the_spill() {
    let times = [i64::MAX, 0, i64::MIN, i64::MAX, -1, i64::MIN].map(Timestamp::from_nanos);
    for memory in [1, 1 << 30] {
        let store = crate::support::memory();
        let set = options(|o| (o.memory, o.segment_rows) = (memory, 1));
        let mut writer = Writer::create(store.clone(), set).unwrap();
        let events = EventBatch::new(times.to_vec())
            .with(Field::User, ["ann"; 6].into_iter().collect())
            .with(Field::Event, ["home"; 6].into_iter().collect());
        writer.push(events).unwrap();
        writer.commit().unwrap();
        open(&store).verify().unwrap();
        let mut sorted = times.to_vec();
        sorted.sort();
        assert_eq!(open(&store).key_users(&"home".parse().unwrap()).unwrap()[0].times, sorted);
    }
}

#[test]
fn a_device_is_never_the_user_of_the_same_spelling() {
    let store = memory();
    let mut writer = Writer::create(store.clone(), plain()).unwrap();
    let events = EventBatch::new(vec![at(1), at(2), at(3)])
        .with(Field::User, ["", "x", "\0dx"].into_iter().collect())
        .with(Field::Device, ["x", "", ""].into_iter().collect());
    writer.push(events).unwrap();
    assert_eq!(writer.commit().unwrap().users_added, 3);
    open(&store).verify().unwrap();
    assert_eq!(delete(store, &users(&["x", "\0dx"]), plain()).unwrap().events, 1);
}

#[test]
fn a_bad_batch_is_refused_whole_and_the_writer_goes_on() {
    let good = log(6, 5, 0..1);
    let store = memory();
    let mut writer = fill(Writer::create(store.clone(), plain()), &good).unwrap();
    let with = |name: &str, column: Column| batch(&good).with(Field::Property(name.into()), column);
    let mut backwards = Column::new();
    [2, 1].into_iter().for_each(|row| backwards.push(row, "x"));
    let huge = "x".repeat(limits::MAX_VALUE_BYTES + 1);
    let wide = (0..limits::MAX_COLUMNS)
        .fold(batch(&good), |batch, n| batch.with(Field::Property(n.to_string()), Column::new()));
    for (bad, words) in [
        (batch(&[event("ann", 1, "a"), event("", 2, "b")]), "event 7 has neither a user nor"),
        (with("item", Column::new()), "the property \"item\" twice"),
        (with("p", backwards), "rising rows"),
        (with("p", ["x"; 6].into_iter().collect()), "below the batch's 5 times"),
        (with("p", ["", &huge].into_iter().collect()), "of event 7 is over"),
        (with(&huge, Column::new()), "has a name of over"),
        (wide, "one property more than"),
    ] {
        assert_fails(writer.push(bad), "input", words);
    }
    writer.commit().unwrap();
    assert_eq!(verified(&store), expected(&good));
    assert_eq!(open(&store).inspect().unwrap().columns.len(), 2);
}

#[test]
fn only_the_batches_that_are_taken_can_spell_ids_in_two_ways() {
    let warnings = |second: &[Event]| {
        let mut writer = fill(Writer::create(memory(), plain()), &[event("101", 1, "a")]).unwrap();
        (writer.push(batch(second)).is_ok(), writer.commit().unwrap().warnings.len())
    };
    assert_eq!(warnings(&[event("102.0", 2, "a")]), (true, 1));
    assert_eq!(warnings(&[event("102.0", 2, "a"), event("", 3, "b")]), (false, 0));
}

#[test]
fn an_index_is_replaced_only_on_request_and_other_files_never() {
    let (old, new) = (log(7, 50, 0..3), log(8, 50, 0..1));
    let store = built(&old, daily());
    store.create("notes.txt", b"mine").unwrap();
    assert_fails(build(&store, &new, plain()), "query", "already holds an index");
    build(&store, &new, options(|o| o.overwrite = true)).unwrap();
    assert_eq!(names(&store), ["2-0-0.seg", "manifest-2", "notes.txt"]);
    assert_eq!(verified(&store), expected(&new));

    store.delete("manifest-2").unwrap();
    let refused = build(&store, &new, options(|o| o.overwrite = true));
    assert_fails(refused, "query", "is not an index, and holds \"notes.txt\"");
}

#[test]
fn an_index_with_a_damaged_manifest_can_be_overwritten() {
    let store = memory();
    store.create("manifest-4", b"torn").unwrap();
    let events = log(9, 20, 0..1);
    build(&store, &events, options(|o| o.overwrite = true)).unwrap();
    assert_eq!(names(&store), ["5-0-0.seg", "manifest-5"]);
}

#[test]
fn a_cancelled_build_leaves_neither_files_nor_directories() {
    let root = tempfile::tempdir().unwrap();
    let store: Store = Arc::new(Directory::new(root.path().join("new/shop.idx")));
    let cancel = Arc::new(AtomicBool::new(false));
    let mut set = options(|o| (o.memory, o.cancel) = (20_000, Some(cancel.clone())));
    set.progress = Some(Arc::new(move |at| cancel.store(at.done > 1000, Ordering::Relaxed)));
    assert_fails(build(&store, &log(10, 3000, 0..9), set), "cancelled", "cancelled");
    assert_eq!(root.path().read_dir().unwrap().count(), 0);
}

#[test]
fn progress_rises_to_the_total() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let (mut set, log_to) = (daily(), seen.clone());
    set.progress = Some(Arc::new(move |at| log_to.lock().unwrap().push((at.done, at.total))));
    built(&log(11, 300, 0..3), set);
    let seen = seen.lock().unwrap();
    assert!(seen.is_sorted() && seen.len() > 3 && seen.last() == Some(&(300, 300)), "{seen:?}");
}

#[test]
fn a_writer_that_lost_rows_to_a_failed_spill_cannot_commit() {
    let root = tempfile::tempdir().unwrap();
    let set = options(|o| (o.memory, o.spill_directory) = (1000, Some(root.path().join("gone"))));
    let store = memory();
    let mut writer = Writer::create(store.clone(), set).unwrap();
    assert_fails(writer.push(batch(&log(12, 100, 0..1))), "io", "the spill file in");
    assert_fails(writer.commit(), "query", "lost events");
    assert!(names(&store).is_empty());
}
