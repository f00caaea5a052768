//! What links cost, and what they leave on disk. The suite `queries` checks who owns what.

use stepdex::{Deletion, EventBatch, Field, Link, Summary, WriteOptions, Writer, compact, delete};

use crate::support::*;

/// A user or `""`, a device, and a second.
type Visit<'a> = (&'a str, &'a str, i64);

fn visits(visits: &[Visit]) -> EventBatch {
    EventBatch::new(visits.iter().map(|visit| at(visit.2)).collect())
        .with(Field::User, visits.iter().map(|visit| visit.0).collect())
        .with(Field::Device, visits.iter().map(|visit| visit.1).collect())
}

fn add(store: &Store, log: &[Visit], options: WriteOptions) -> Summary {
    let mut writer = Writer::append(store.clone(), options).unwrap();
    writer.push(visits(log)).unwrap();
    writer.commit().unwrap()
}

fn link(user: &str, device: &str, start: i64, end: Option<i64>) -> Link {
    Link { device: device.into(), start: at(start), user: user.into(), end: end.map(at) }
}

fn seconds_of(store: &Store, id: &str) -> Vec<i64> {
    let events = open(store).user(id, None).unwrap().into_iter().flat_map(|it| it.events);
    events.map(|event| event.time.as_nanos() / 1_000_000_000).collect()
}

fn link_files(store: &Store) -> usize {
    open(store).layout().unwrap().iter().filter(|it| it.file.ends_with(".links")).count()
}

#[test]
fn a_late_sign_in_cuts_a_link_in_two_until_its_batch_goes() {
    let store = built(&[], options(|o| o.shards = Some(4)));
    let log =
        [("ann", "tv", 10), ("", "tv", 25), ("ann", "tv", 30), ("", "tv", 35), ("ann", "tv", 40)];
    add(&store, &log, plain());
    assert_eq!(add(&store, &[("bo", "tv", 20)], named("late")).events_moved, 1);
    assert_eq!(seconds_of(&store, "bo"), [20, 25]);
    assert_eq!(seconds_of(&store, "ann"), [10, 30, 35, 40]);

    let (late, before) = (Deletion::Batch("late".into()), files(&store));
    assert_eq!(
        delete(store.clone(), &late, options(|o| o.dry_run = true)).unwrap().events_moved,
        1
    );
    assert!(files(&store) == before);
    assert_eq!(delete(store.clone(), &late, plain()).unwrap().events_moved, 1);
    assert_eq!(seconds_of(&store, "ann"), [10, 25, 30, 35, 40]);
}

#[test]
fn an_append_opens_no_segment_that_its_sign_ins_cannot_change() {
    let store = built(&[], plain());
    add(&store, &[("ann", "tv", 0), ("", "phone", 1)], plain());
    add(&store, &[("", "tv", DAY)], plain());
    // It introduced no ids, so only a look at its rows would miss it.
    store.delete(&segments(&store)[1].0).unwrap();
    let today = [("ann", "tv", 2 * DAY), ("bo", "tv", 2 * DAY + 1), ("cy", "new", 2 * DAY)];
    assert_eq!(add(&store, &today, plain()).events_moved, 0);
}

#[test]
fn runs_of_links_stay_few_and_a_log_without_devices_has_none() {
    let store = built(&log(1, 50, 0..1), plain());
    assert_eq!(link_files(&store), 0);
    for day in 1..=32 {
        add(&store, &[("ann", &format!("phone-{day}"), day * DAY)], plain());
        assert!((1..=5).contains(&link_files(&store)), "day {day}");
    }
    compact(store.clone(), plain()).unwrap();
    assert_eq!(link_files(&store), 1);
    assert_eq!(open(&store).user("ann", None).unwrap().unwrap().devices.len(), 32);
}

#[test]
fn a_kiosk_with_many_users_is_resolved_in_little_memory() {
    let ids: Vec<String> = (0..600).map(|n| format!("user-{n}")).collect();
    let anonymous = (0..600).map(|n| ("", "kiosk", 2 * n + 1));
    let log: Vec<Visit> =
        anonymous.chain((0..).zip(&ids).map(|(n, id)| (&**id, "kiosk", 2 * n))).collect();
    let store = built(&[], plain());
    assert!(add(&store, &log, options(|o| o.memory = 200_000)).bytes_spilled > 0);
    open(&store).verify().unwrap();
    assert_eq!(seconds_of(&store, "user-321"), [642, 643]);
}

#[test]
fn erasure_leaves_no_trace_of_a_user_or_of_their_own_devices() {
    let secrets = ["Zebediah", "Quixotic-phone", "Wilhelmina", "Xylophone-tablet"];
    let has = |store: &Store, secret: &str| {
        let spells = |bytes: &Vec<u8>| bytes.windows(secret.len()).any(|w| w == secret.as_bytes());
        files(store).values().any(spells)
    };
    let store = built(&[], options(|o| o.shards = Some(3)));
    add(&store, &[("", secrets[1], 1), ("ann", "tv", 2), ("", "tv", 3)], plain());
    let mut writer = Writer::append(store.clone(), plain()).unwrap();
    writer.push(visits(&[(secrets[0], secrets[1], 4), (secrets[0], "tv", 5)])).unwrap();
    writer.push_links(&[link(secrets[2], secrets[3], 0, None)]).unwrap();
    writer.commit().unwrap();
    assert!(secrets.iter().all(|secret| has(&store, secret)));

    // The second has a link, but never had an event.
    for (user, events) in [(secrets[0], 3), (secrets[2], 0)] {
        let summary = delete(store.clone(), &users(&[user]), plain()).unwrap();
        assert_eq!((summary.events_deleted, summary.warnings), (events, vec![]));
    }
    compact(store.clone(), plain()).unwrap();
    assert_eq!(secrets.iter().find(|secret| has(&store, secret)), None);
    assert_eq!(seconds_of(&store, "ann"), [2, 3]);
}

#[test]
fn bad_links_are_refused_whole_and_the_writer_goes_on() {
    let store = built(&[], plain());
    let mut writer = Writer::append(store.clone(), plain()).unwrap();
    for (bad, words) in [
        (link("ann", "tv", 5, Some(5)), "must end after it starts"),
        (link("", "tv", 5, None), "needs a user and a device"),
    ] {
        assert_fails(writer.push_links(&[link("bo", "tv", 0, None), bad]), "input", words);
    }
    writer.push(visits(&[("", "tv", 1)])).unwrap();
    writer.commit().unwrap();
    assert_eq!(seconds_of(&store, "tv"), [1]);
}
