//! Erasures that last, and that rewrite little.

use stepdex::staged::{Coordinator, Events};
use stepdex::{
    Column, Deletion, EventBatch, Field, Link, Summary, TagBatch, TagWriter, WriteOptions, Writer,
    compact, delete,
};

use crate::support::*;

/// Dictionaries store what follows a shared prefix, so the ids to erase start with their own letters.
const VISITS: [[&str; 2]; 8] = [
    ["", "Quixote"],
    ["Zelda", "Quixote"],
    ["Zelda", "kiosk"],
    ["bo", "kiosk"],
    ["", "kiosk"],
    ["Zelda", ""],
    ["bo", ""],
    ["", "Wanderer"],
];

fn visits() -> EventBatch {
    EventBatch::new((0..VISITS.len() as i64).map(at).collect())
        .with(Field::User, VISITS.iter().map(|it| it[0]).collect())
        .with(Field::Device, VISITS.iter().map(|it| it[1]).collect())
        .with(Field::Event, VISITS.iter().map(|_| "home").collect())
        .with(Field::Property("item".into()), Column::new())
}

fn load(store: &Store) -> Summary {
    let mut writer = Writer::append(store.clone(), named("visits")).unwrap();
    writer.push(visits()).unwrap();
    writer.commit().unwrap()
}

fn loaded() -> Store {
    let store = built(&[], options(|o| o.shards = Some(2)));
    load(&store);
    store
}

fn owners(store: &Store) -> Vec<String> {
    verified(store).into_values().flatten().map(|(user, _)| user).collect()
}

fn remember() -> WriteOptions {
    options(|o| o.remember = true)
}

fn spells(store: &Store, id: &str) -> bool {
    files(store).values().any(|bytes| bytes.windows(id.len()).any(|it| it == id.as_bytes()))
}

#[test]
fn a_remembered_user_and_their_own_devices_stay_out_of_every_later_write() {
    let store = loaded();
    assert_eq!(delete(store.clone(), &users(&["Zelda"]), remember()).unwrap().ids_remembered, 2);
    let left = owners(&store);
    assert_eq!(left, ["bo", "bo", "bo", "Wanderer"]);
    compact(store.clone(), options(|o| o.shards = Some(3))).unwrap();

    let summary = load(&store);
    assert_eq!((summary.rows_erased, summary.events_added), (4, 4));
    assert_eq!(owners(&store), left);

    let mut events = Events::default();
    events.devices = true;
    let coordinator = Coordinator::append(store.clone(), named("visits"), events).unwrap();
    let summary = run_staged(&store, coordinator, vec![vec![visits()]]).0;
    assert_eq!((summary.rows_erased, summary.events_added), (4, 4));

    let mut writer = Writer::append(store.clone(), plain()).unwrap();
    let link = Link { device: "Wanderer".into(), user: "Zelda".into(), start: at(0), end: None };
    writer.push_links(&[link]).unwrap();
    assert_eq!(writer.commit().unwrap().rows_erased, 1);

    let mut writer = TagWriter::new(store.clone(), "club", at(0).into(), plain()).unwrap();
    let tags = TagBatch::new(3)
        .with_users(["Zelda", "", "bo"].into_iter().collect())
        .with_devices(["", "Quixote", ""].into_iter().collect())
        .with_tag("tier", ["Xenon", "Xenon", "gold"].into_iter().collect());
    writer.push(tags).unwrap();
    let summary = writer.commit().unwrap();
    assert_eq!((summary.rows_erased, summary.users_tagged), (2, 1));

    assert_eq!(owners(&store), left);
    assert!(!["Zelda", "Quixote", "Xenon"].iter().any(|id| spells(&store, id)));
}

#[test]
fn an_id_is_remembered_once_even_before_it_has_events_and_never_by_a_dry_run() {
    let store = built(&[], plain());
    let (before, mut rehearsal) = (files(&store), remember());
    rehearsal.dry_run = true;
    assert_eq!(delete(store.clone(), &users(&["bo"]), rehearsal).unwrap().ids_remembered, 1);
    assert!(files(&store) == before);

    let erase = |id| delete(store.clone(), &users(&[id]), remember()).unwrap().generation;
    assert_eq!(["bo", "bo", "Zelda"].map(erase), [2, 2, 3]);
    assert_eq!(load(&store).rows_erased, 5);
    let batch = Deletion::Batch("visits".into());
    assert_fails(delete(store.clone(), &batch, remember()), "query", "only to users and devices");

    let summary = build(&store, &[], options(|o| o.overwrite = true)).unwrap();
    assert!(summary.warnings[0].contains("remembers erased ids"));
    assert_tidy(&store);
}

#[test]
fn a_device_is_erased_unless_it_has_a_link() {
    let store = loaded();
    let erase = |id: &str| delete(store.clone(), &Deletion::Devices(vec![id.into()]), remember());
    assert_fails(erase("kiosk"), "query", "belong to its users, such as \"bo\"");
    assert!(erase("bo").unwrap().warnings[0].contains("is a user and not a device"));
    assert_eq!(erase("Wanderer").unwrap().events_deleted, 1);
    compact(store.clone(), options(|o| o.only_deleted = true)).unwrap();
    assert_eq!(load(&store).events, 7);
    assert!(!spells(&store, "Wanderer"));
}

#[test]
fn a_compaction_of_only_deleted_data_leaves_every_other_segment() {
    let mut events = log(1, 300, 0..5);
    let store = built(&[&events[..], &[event("Zelda", 2 * DAY, "home")]].concat(), daily());
    append(&store, &log(2, 20, 0..5), plain()).unwrap();
    events.extend(log(2, 20, 0..5));
    let before = segments(&store);
    delete(store.clone(), &users(&["Zelda"]), plain()).unwrap();

    let summary = compact(store.clone(), options(|o| o.only_deleted = true)).unwrap();
    let kept = segments(&store).iter().filter(|it| before.contains(it)).count();
    assert_eq!((summary.segments_written, kept), (1, before.len() - 1));
    assert_eq!(verified(&store), expected(&events));
    assert!(!spells(&store, "Zelda"));
}

#[test]
fn the_tags_that_a_users_own_device_had_before_the_sign_in_are_erased_too() {
    let store = built(&[], options(|o| o.shards = Some(2)));
    let mut writer = TagWriter::new(store.clone(), "club", at(0).into(), plain()).unwrap();
    let tags = TagBatch::new(3)
        .with_devices(["Quixote", "kiosk", "Wanderer"].into_iter().collect())
        .with_tag("tier", ["Xenon", "Yttrium", "gold"].into_iter().collect());
    writer.push(tags).unwrap();
    writer.commit().unwrap();
    load(&store);

    assert_eq!(delete(store.clone(), &users(&["Zelda"]), plain()).unwrap().users_untagged, 1);
    compact(store.clone(), options(|o| o.only_deleted = true)).unwrap();
    let texts = ["Quixote", "Xenon", "Yttrium", "gold"];
    assert_eq!(texts.map(|text| spells(&store, text)), [false, false, true, true]);
}

#[test]
fn users_who_share_a_device_are_erased_together() {
    let store = loaded();
    let summary = delete(store.clone(), &users(&["Zelda", "bo"]), remember()).unwrap();
    assert_eq!((summary.events_deleted, summary.ids_remembered), (7, 4));
    compact(store.clone(), plain()).unwrap();
    assert_eq!(owners(&store), ["Wanderer"]);
    assert!(!["Zelda", "Quixote", "kiosk"].iter().any(|id| spells(&store, id)));
}
