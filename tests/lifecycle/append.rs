//! Appending, late events and batches.

use stepdex::{Deletion, WriteOptions, Writer, compact, delete};

use crate::support::*;

#[test]
fn an_append_adds_files_and_changes_none() {
    let (first, second) = (log(1, 300, 0..2), log(2, 300, 2..3));
    let store = built(&first, plain());
    let before = files(&store);
    append(&store, &second, plain()).unwrap();
    assert!(files(&store)["1-0-0.seg"] == before["1-0-0.seg"]);
    assert_eq!(names(&store), ["1-0-0.seg", "2-0-0.seg", "manifest-2"]);
    assert_eq!(verified(&store), expected(first.iter().chain(&second)));
}

#[test]
fn only_events_inside_a_segments_bounds_go_to_a_patch() {
    let old = [event("ann", DAY, "a"), event("ann", 2 * DAY, "a")];
    let new = [-1, 0, 1, DAY, DAY + 1].map(|second| event("bo", DAY + second, "b"));
    let store = built(&old, plain());
    assert_eq!(append(&store, &new, plain()).unwrap().events_late, 3);
    let report = open(&store).inspect().unwrap();
    let shapes: Vec<_> = report.segments.iter().map(|s| (s.events, s.patch)).collect();
    assert_eq!(shapes, [(2, false), (1, false), (1, false), (3, true)]);
    assert_eq!(verified(&store), expected(old.iter().chain(&new)));
}

#[test]
fn a_backfilled_day_is_a_base_segment_and_a_straggler_at_midnight_is_not() {
    let old = [0, DAY - 5, DAY + 5, 2 * DAY - 5, 3 * DAY].map(|second| event("ann", second, "a"));
    let store = built(&old, daily());
    assert_eq!(append(&store, &log(3, 50, 2..3), plain()).unwrap().events_late, 0);
    assert_eq!(append(&store, &[event("bo", DAY, "b")], plain()).unwrap().events_late, 1);
    open(&store).verify().unwrap();
}

#[test]
fn a_hundred_appends_of_new_users_leave_few_runs_of_ids() {
    let store = built(&[], plain());
    let mut events = Vec::new();
    for day in 0..100 {
        let ids = [day * 37 % 101, day / 2 * 37 % 101];
        let today = ids.map(|id| event(&format!("user-{id}"), day * DAY, "home"));
        assert_eq!(append(&store, &today, plain()).unwrap().users_added, 1);
        events.extend(today);
    }
    let layout = open(&store).layout().unwrap();
    // 100 is 64 + 32 + 4.
    assert_eq!(layout.iter().filter(|file| file.file.ends_with(".ids")).count(), 3);
    assert_eq!(verified(&store), expected(&events));
    assert_tidy(&store);
}

#[test]
fn a_named_batch_replaces_its_predecessor_even_after_compaction() {
    let [monday, tuesday, fixed, again] = [0..1, 0..2, 0..1, 1..3].map(|days| log(4, 200, days));
    let store = built(&monday, named("monday"));
    append(&store, &tuesday, named("tuesday")).unwrap();
    assert_eq!(append(&store, &fixed[..90], named("monday")).unwrap().events_deleted, 200);
    assert_eq!(verified(&store), expected(tuesday.iter().chain(&fixed[..90])));

    compact(store.clone(), plain()).unwrap();
    assert_eq!(append(&store, &again, named("monday")).unwrap().events_deleted, 90);
    assert_eq!(verified(&store), expected(tuesday.iter().chain(&again)));
    let batches = open(&store).inspect().unwrap().batches;
    let batches: Vec<_> = batches.iter().map(|b| (b.number, b.name.as_deref())).collect();
    assert_eq!(batches, [(1, Some("monday")), (2, Some("tuesday"))]);
}

#[test]
fn a_rerun_day_takes_the_place_of_its_segment_and_needs_no_patch() {
    let store = built(&log(5, 100, 0..1), named("0"));
    append(&store, &log(6, 100, 1..2), named("1")).unwrap();
    append(&store, &log(7, 100, 2..3), named("2")).unwrap();
    let summary = append(&store, &log(8, 120, 1..2), named("1")).unwrap();
    assert_eq!((summary.segments, summary.events, summary.events_late), (3, 320, 0));
    assert_eq!(open(&store).inspect().unwrap().deleted_events, 0);
}

#[test]
fn repeated_input_is_skipped_while_its_batch_has_events() {
    let events = log(9, 30, 0..1);
    let store = built(&[], plain());
    let add = |options: WriteOptions, settings: &str| {
        let mut source = source("digest");
        source.settings = settings.into();
        let writer = fill(Writer::append(store.clone(), options), &events).unwrap();
        let summary = writer.commit_with(source).unwrap();
        (summary.duplicate_of, summary.events, summary.generation)
    };
    assert_eq!(add(named("day"), "s"), (None, 30, 2));
    let before = files(&store);
    for options in [plain(), named("day"), named("other")] {
        assert_eq!(add(options, "s"), (Some("day".into()), 30, 2));
    }
    assert!(files(&store) == before);
    assert_eq!(add(named("day"), "ms"), (None, 30, 3));

    delete(store.clone(), &Deletion::Range { from: Some(at(0)), before: None }, plain()).unwrap();
    assert_eq!(add(plain(), "s"), (None, 30, 5));
    assert_eq!(add(options(|o| o.allow_duplicates = true), "s"), (None, 60, 6));
}

#[test]
fn the_first_batchs_settings_stay_with_the_index() {
    let store = memory();
    let with = |settings: &str| {
        let mut source = source(settings);
        source.settings = settings.into();
        source
    };
    Writer::create(store.clone(), plain()).unwrap().commit_with(with("first")).unwrap();
    Writer::append(store.clone(), plain()).unwrap().commit_with(with("second")).unwrap();
    assert_eq!(open(&store).settings(), "first");
}

#[test]
fn appending_to_nothing_is_refused() {
    assert_fails(append(&memory(), &[], plain()), "damaged", "there is no stepdex index here");
}
