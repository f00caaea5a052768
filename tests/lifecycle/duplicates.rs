//! Events that are delivered more than once.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use stepdex::staged::{Coordinator, Events};
use stepdex::{
    Deletion, Duration, EventBatch, Field, Source, Summary, WriteOptions, Writer, compact, delete,
};

use crate::support::*;

/// An event's `item` is its id.
fn delivery(user: &str, second: i64, id: &str) -> Event {
    Event { item: id.into(), ..event(user, second, "pay") }
}

/// The definition: a row is kept unless a row that was kept before it has its id and is near it.
fn first_deliveries(log: &[Event], window: i64) -> Vec<&Event> {
    let mut kept: Vec<&Event> = Vec::new();
    for row in log {
        let repeats = |it: &&Event| it.item == row.item && (it.second - row.second).abs() <= window;
        if row.item.is_empty() || !kept.iter().any(repeats) {
            kept.push(row);
        }
    }
    kept
}

/// One write of some of the log.
#[derive(Clone, Debug)]
struct Load {
    rows: usize,
    rows_per_push: usize,
    /// If it is staged, the pushes in each part.
    pushes_per_part: Option<usize>,
    spills: bool,
    /// The shards of a compaction that follows.
    compaction: Option<u32>,
}

impl Load {
    fn run(&self, store: &Store, rows: &[Event], window: i64, devices: bool) -> Summary {
        let options = options(|o| o.memory = if self.spills { 4096 } else { o.memory });
        let window = Some(Duration::from_secs(window as u64));
        let with_devices = |rows: &[Event]| match devices {
            true => batch(rows).with(Field::Device, rows.iter().map(|it| &it.user).collect()),
            false => batch(rows),
        };
        let pushes: Vec<EventBatch> = rows.chunks(self.rows_per_push).map(with_devices).collect();
        if let Some(per_part) = self.pushes_per_part {
            let mut events = Events::default();
            (events.event_ids, events.devices) = (Some(("item".into(), window)), devices);
            let coordinator = Coordinator::append(store.clone(), options, events).unwrap();
            return run_staged(
                store,
                coordinator,
                pushes.chunks(per_part).map(Vec::from).collect(),
            )
            .0;
        }
        let mut writer = Writer::append(store.clone(), options).unwrap();
        writer.deduplicate_by("item", window).unwrap();
        pushes.into_iter().for_each(|events| writer.push(events).unwrap());
        writer.commit().unwrap()
    }
}

fn loads() -> impl Strategy<Value = Vec<Load>> {
    let (staged, compaction) = (prop::option::of(1..4usize), prop::option::weighted(0.3, 1..4u32));
    let load = (0..40usize, 1..12usize, staged, any::<bool>(), compaction).prop_map(
        |(rows, rows_per_push, pushes_per_part, spills, compaction)| Load {
            rows,
            rows_per_push,
            pushes_per_part,
            spills,
            compaction,
        },
    );
    prop::collection::vec(load, 1..5)
}

/// Rows with few ids, at times that often tie or lie just at a window's end. Each has a name of its
/// own, which shows which copy was kept.
fn deliveries() -> impl Strategy<Value = Vec<Event>> {
    let row = ("[abc]", -6..6i64, 0..2i64, "([0-4]|01|1\\.0)?");
    prop::collection::vec(row, 1..60).prop_map(|rows| {
        let rows = rows.into_iter().enumerate();
        rows.map(|(n, (user, half_days, second, item))| Event {
            item,
            ..event(&user, half_days * DAY / 2 + second, &format!("row {n}"))
        })
        .collect()
    })
}

fn timeline(store: &Store, user: &str) -> Vec<String> {
    let profile = open(store).user(user, None).unwrap();
    profile.into_iter().flat_map(|it| it.events).filter_map(|it| it.event).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn deduplication_does_not_depend_on_how_the_input_is_split(
        log in deliveries(),
        loads in loads(),
        window in prop::sample::select(vec![0, DAY / 2, DAY, 7 * DAY]),
        shards in 1..4u32,
        devices: bool,
    ) {
        let store = built(&[], options(|o| o.shards = Some(shards)));
        let (mut rest, mut duplicates) = (&log[..], 0);
        for (n, load) in loads.iter().enumerate() {
            let count = if n + 1 == loads.len() { rest.len() } else { load.rows.min(rest.len()) };
            let summary = load.run(&store, rest.split_off(..count).unwrap(), window, devices);
            prop_assert_eq!(summary.events_added + summary.duplicates, count as u64);
            duplicates += summary.duplicates as usize;
            if load.compaction.is_some() {
                compact(store.clone(), options(|o| o.shards = load.compaction)).unwrap();
            }
        }
        let mut kept = first_deliveries(&log, window);
        prop_assert_eq!(duplicates, log.len() - kept.len());
        prop_assert_eq!(verified(&store), expected(kept.iter().copied()));
        // Rows of one instant keep the order of the input.
        kept.sort_by_key(|row| row.second);
        let of_a = kept.iter().filter(|row| row.user == "a").map(|row| row.name.clone());
        prop_assert_eq!(timeline(&store, "a"), Vec::from_iter(of_a));
        assert_tidy(&store);
    }
}

pub fn with_ids(events: &[Event], options: WriteOptions) -> Store {
    let store = memory();
    let mut writer = Writer::create(store.clone(), options).unwrap();
    writer.deduplicate_by("item", None).unwrap();
    fill(Ok(writer), events).unwrap().commit().unwrap();
    store
}

fn load(store: &Store, name: &str, events: &[Event], source: Source) -> Summary {
    fill(Writer::append(store.clone(), named(name)), events).unwrap().commit_with(source).unwrap()
}

/// Tuesday's batch repeats `k2` from Monday's.
fn two_days() -> (Store, [Event; 2], [Event; 2]) {
    let monday = [delivery("ann", 0, "k1"), delivery("bo", 5, "k2")];
    let tuesday = [delivery("bo", 9, "k2"), delivery("cy", DAY, "k3")];
    let store =
        with_ids(&monday, options(|o| (o.batch, o.shards) = (Some("monday".into()), Some(2))));
    assert_eq!(load(&store, "tuesday", &tuesday, source("t")).duplicates, 1);
    compact(store.clone(), plain()).unwrap();
    (store, monday, tuesday)
}

const LOST: &str = "the batch \"tuesday\" dropped 1 of its rows as duplicates of events that this \
    deletes; load that batch again to bring them back";

#[test]
fn deleting_a_batch_warns_of_events_that_another_brought_and_lets_that_one_load_again() {
    let (store, _, tuesday) = two_days();
    assert!(load(&store, "tuesday", &tuesday, source("t")).duplicate_of.is_some());
    let summary = delete(store.clone(), &Deletion::Batch("monday".into()), plain()).unwrap();
    assert_eq!(summary.warnings, [LOST]);
    assert_eq!(load(&store, "tuesday", &tuesday, source("t")).duplicates, 0);
    assert_eq!(verified(&store), expected(&tuesday));
}

#[test]
fn replacing_a_batch_warns_only_if_an_event_is_really_lost() {
    for is_staged in [false, true] {
        let (store, monday, _) = two_days();
        let replace = |events: &[Event]| {
            if !is_staged {
                return load(&store, "monday", events, Source::default()).warnings;
            }
            let planned = Coordinator::append(store.clone(), named("monday"), Events::default());
            run_staged(&store, planned.unwrap(), vec![vec![batch(events)]]).1
        };
        assert_eq!(replace(&[delivery("bo", 7, "k2"), delivery("di", 1, "k4")]), [""; 0]);
        let [moved, lost] = &replace(&monday[..1])[..] else { panic!("there are two warnings") };
        assert!(moved.contains("of another time"), "{moved}");
        assert_eq!(lost, LOST);
        assert_eq!(replace(&monday[..1]), [""; 0]);
    }
}

#[test]
fn an_event_that_was_deleted_on_purpose_is_not_lost() {
    let expiry = Deletion::Range { from: None, before: Some(at(HOUR)) };
    for (deletion, files) in [(users(&["bo"]), 1), (expiry, 0)] {
        let (store, ..) = two_days();
        delete(store.clone(), &deletion, plain()).unwrap();
        let summary = delete(store.clone(), &Deletion::Batch("monday".into()), plain()).unwrap();
        assert_eq!(summary.warnings, [""; 0]);
        compact(store.clone(), plain()).unwrap();
        assert_eq!(names(&store).iter().filter(|it| it.ends_with(".duplicates")).count(), files);
    }
}

#[test]
fn keys_that_outgrow_memory_are_sorted_on_disk() {
    let log: Vec<_> = (0..3000).map(|n| delivery("ann", n, &(n % 1300).to_string())).collect();
    let store = with_ids(&log, options(|o| o.memory = 128 << 10));
    assert_eq!(open(&store).verify().unwrap().events, 1300);
    assert_eq!(open(&store).inspect().unwrap().last, Some(at(1299)));
}

#[test]
fn an_id_on_very_many_rows_gets_a_warning_and_the_property_cannot_change() {
    let store = with_ids(&[], plain());
    let summary = append(&store, &vec![delivery("ann", 0, "null"); 200], plain()).unwrap();
    assert!(summary.warnings[0].starts_with("199 duplicates have one value of \"item\""));
    let mut writer = Writer::append(store.clone(), plain()).unwrap();
    assert_fails(writer.deduplicate_by("key", None), "query", "has its event ids in \"item\"");
    writer.push(batch(&[delivery("bo", 0, "k1")])).unwrap();
    assert_fails(writer.deduplicate_by("item", None), "query", "before pushing");
}
