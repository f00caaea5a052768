//! Deleting users, batches and ranges.

use stepdex::{Deletion, compact, delete};

use crate::support::*;

#[test]
fn deleted_users_lose_every_event_in_every_shard() {
    let events = log(1, 900, 0..3);
    let store = built(&events, options(|o| (o.shards, o.segment_rows) = (Some(3), 1)));
    let gone = ["user-03", "user-17", "user-03", "nobody"];
    let kept: Vec<_> = events.iter().filter(|event| !gone.contains(&&*event.user)).collect();
    let summary = delete(store.clone(), &users(&gone), plain()).unwrap();
    assert_eq!((summary.events_deleted, summary.users_affected), (900 - kept.len() as u64, 2));
    assert_eq!(summary.warnings, ["the index has no user \"nobody\""]);
    assert_eq!(verified(&store), expected(kept));
    assert_eq!(open(&store).inspect().unwrap().users, 38);
}

#[test]
fn a_range_includes_its_start_and_not_its_end() {
    let events = log(2, 900, 0..4);
    let (from, before) = (DAY - 3 * HOUR, 2 * DAY + 5 * HOUR);
    let store = built(&events, daily());
    let range = Deletion::Range { from: Some(at(from)), before: Some(at(before)) };
    assert_eq!(delete(store.clone(), &range, plain()).unwrap().segments, 3);
    let kept = events.iter().filter(|event| !(from..before).contains(&event.second));
    assert_eq!(verified(&store), expected(kept));
}

#[test]
fn a_batch_is_found_by_name_and_else_by_number() {
    let [a, b, c] = [3, 4, 5].map(|seed| log(seed, 60, 0..2));
    let store = built(&a, plain());
    append(&store, &b, named("1")).unwrap();
    append(&store, &c, named("monday")).unwrap();
    compact(store.clone(), plain()).unwrap();
    let batch = |label: &str| delete(store.clone(), &Deletion::Batch(label.into()), plain());
    batch("1").unwrap();
    assert_eq!(verified(&store), expected(a.iter().chain(&c)));
    batch("1").unwrap();
    assert_eq!(verified(&store), expected(&c));
    assert_fails(batch("mondya"), "query", "did you mean \"monday\"");
}

#[test]
fn a_dry_run_counts_what_the_deletion_would_and_writes_nothing() {
    let store = built(&log(6, 200, 0..2), daily());
    let before = files(&store);
    let dry = delete(store.clone(), &users(&["user-05"]), options(|o| o.dry_run = true)).unwrap();
    assert!(files(&store) == before);
    let real = delete(store.clone(), &users(&["user-05"]), plain()).unwrap();
    assert!(dry.events_deleted > 0 && dry.events_deleted == real.events_deleted);
    assert_eq!((dry.events, dry.generation), (200, 1));
}

#[test]
fn a_range_that_is_unbounded_or_backwards_is_refused() {
    let store = built(&log(7, 10, 0..1), plain());
    let range = |from, before| delete(store.clone(), &Deletion::Range { from, before }, plain());
    assert_fails(range(None, None), "query", "needs from, before or both");
    assert_fails(range(Some(at(5)), Some(at(5))), "query", "is empty");
}

/// Dictionaries store what follows a shared prefix, so each id starts with a letter of its own.
#[test]
fn erasure_leaves_no_trace_of_a_user_in_any_file() {
    let secrets = ["Zebediah", "Quixotic", "Wednesday-only"];
    let has = |store: &Store, secret: &str| {
        let spells = |bytes: &Vec<u8>| bytes.windows(secret.len()).any(|w| w == secret.as_bytes());
        files(store).values().any(spells)
    };
    for (shards, segment_rows) in [(1, u32::MAX), (1, 1), (3, 1)] {
        let set = || options(|o| (o.shards, o.segment_rows) = (Some(shards), segment_rows));
        let store = built(&[], set());
        let mut kept = Vec::new();
        for day in 0..6 {
            let mut events: Vec<_> =
                (0..9).map(|n| event(&format!("user-{day}-{n}"), day * DAY + n, "home")).collect();
            kept.extend(events.clone());
            if day % 2 == 1 {
                events.push(Event { item: secrets[1].into(), ..event(secrets[0], 4, "late") });
                events.push(event(secrets[0], day * DAY, "home"));
            }
            append(&store, &events, set()).unwrap();
        }
        append(&store, &[event(secrets[2], 9 * DAY, "home")], set()).unwrap();
        assert!(secrets.iter().all(|secret| has(&store, secret)));

        delete(store.clone(), &users(&[secrets[0], secrets[2]]), set()).unwrap();
        compact(store.clone(), set()).unwrap();
        assert!(!secrets.iter().any(|secret| has(&store, secret)), "{shards} shards");
        assert_eq!(verified(&store), expected(&kept));
        let returned = append(&store, &[event(secrets[0], 0, "home")], set()).unwrap();
        assert_eq!(returned.users_added, 1);
    }
}
