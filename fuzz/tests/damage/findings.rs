//! Faults that files with sound checksums have brought out.

use roaring::RoaringBitmap;
use serde_json::Value;
use stepdex::{Index, Query, Result};
use stepdex_fuzz::bitmap::serialized;
use stepdex_fuzz::container::{Container, NO_COLUMN};
use stepdex_fuzz::manifest;
use stepdex_fuzz::questions::{QUESTIONS, answer, examine};
use stepdex_fuzz::sample::{Sample, VARIED};

use crate::{assert_fails, on_one_thread};

const USERS: (u32, u32) = (NO_COLUMN, 0x101);
const GAP_OFFSETS: (u32, u32) = (NO_COLUMN, 0x202);
const BUCKETS: (u32, u32) = (NO_COLUMN, 0x204);
const DEAD_ROWS: (u32, u32) = (NO_COLUMN, 0x105);
const KEYS: u32 = 0x411;

/// The sample, with a change to one section of a file.
fn forged(name: &str, place: (u32, u32), change: impl FnOnce(&mut Vec<u8>)) -> Sample {
    let mut sample = VARIED.clone();
    let mut container = Container::decode(&sample.files[name]).unwrap();
    change(container.sections.get_mut(&place).unwrap());
    sample.replace(name, container.encode());
    sample
}

fn with_manifest(change: impl FnOnce(&mut Value)) -> Sample {
    let (mut sample, mut manifest) = (VARIED.clone(), VARIED.manifest());
    change(&mut manifest);
    sample.set_manifest(&manifest);
    sample
}

fn open(sample: &Sample) -> Result<Index> {
    Index::open_storage(sample.storage())
}

fn ask(index: &Index, document: &str) -> Result<String> {
    answer(index, &Query::from_json(document)?)
}

fn assert_frugal(work: impl FnOnce() + Send) {
    on_one_thread(|| {
        let used = allocation_counter::measure(work);
        assert!(used.bytes_total < 64 << 20, "{used:?}");
    });
}

/// A few kilobytes that stand for 64 million numbers.
fn crowd() -> Vec<u8> {
    let mut crowd = RoaringBitmap::new();
    crowd.insert_range(0..1 << 26);
    serialized(crowd)
}

#[test]
fn verify_checks_the_offsets_and_counts_of_a_bitmap_which_the_roaring_crate_ignores() {
    let check = stepdex::specimens::check_bitmap_view;
    let (offset, count) = (12, 7);
    for (members, position) in [(&[1, 5, 9][..], offset), (&[1, 2, 3, 4, 5, 6], count)] {
        let mut bytes = serialized(members.iter().copied().collect());
        assert!(check(&bytes));
        bytes[position] ^= 2;
        assert!(RoaringBitmap::deserialize_from(&bytes[..]).is_ok());
        assert!(!check(&bytes));
    }
}

#[test]
fn inspect_refuses_a_dictionary_that_has_a_key_twice() {
    let mut segment = Container::decode(&VARIED.files[VARIED.names(".seg")[0]]).unwrap();
    let mut dictionaries = segment.sections.iter_mut().filter(|(place, _)| place.1 == KEYS);
    let (_, keys) = dictionaries.find(|it| it.1.windows(3).any(|it| it == b"os0")).unwrap();
    // Each later key stores only its digit.
    *keys.iter_mut().rfind(|byte| **byte == b'2').unwrap() = b'0';
    assert_fails(Index::from_bytes(segment.encode()).unwrap().inspect(), "damaged", "a key twice");
}

#[test]
fn verify_checks_every_gap_offset() {
    let sample = Sample::tiny();
    let mut segment = Container::decode(&sample.files[sample.names(".seg")[0]]).unwrap();
    // The offsets are 0, 1 and 1, a bit each. The last ends a burst that has no gaps to read.
    let offsets = segment.sections.get_mut(&GAP_OFFSETS).unwrap().last_mut().unwrap();
    assert_eq!(std::mem::replace(offsets, 0b010), 0b110);
    assert_fails(Index::from_bytes(segment.encode()).unwrap().verify(), "damaged", "an offset");
}

#[test]
fn verify_checks_that_each_burst_lies_within_its_bucket() {
    let name = VARIED.names(".seg")[0];
    let changes: [fn(&mut Vec<u8>); 3] = [
        |section| *section.last_mut().unwrap() = 0xff,
        |section| section[4] = 1,
        |section| section[12..20].fill(0),
    ];
    for change in changes {
        let index = open(&forged(name, BUCKETS, change)).unwrap();
        assert_fails(index.verify(), "damaged", "within its bucket");
        assert!(!examine(&index, &*QUESTIONS));
    }
}

#[test]
fn user_numbers_that_nobody_has_cost_a_query_nothing() {
    let index = open(&with_manifest(|it| it["shards"][0]["next_user"] = (1 << 30).into())).unwrap();
    assert_frugal(|| assert!(examine(&index, &*QUESTIONS)));
    let funnel = r#"{"kind": "funnel", "steps": "pay", "audience": "not did(cart) > 3"}"#;
    assert_eq!(ask(&index, funnel).unwrap(), ask(&open(&VARIED).unwrap(), funnel).unwrap());
}

#[test]
fn user_numbers_that_nobody_has_cost_a_writer_nothing() {
    let sample = with_manifest(|it| it["shards"][0]["next_user"] = (1 << 30).into());
    assert_frugal(|| manifest::write(sample.storage()).unwrap());
}

#[test]
fn a_run_of_ids_cannot_cover_more_numbers_than_its_file_has_bits() {
    let sample = with_manifest(|manifest| {
        let shard = &mut manifest["shards"][0];
        shard["next_user"] = u32::MAX.into();
        shard["id_runs"].as_array_mut().unwrap().last_mut().unwrap()["end"] = u32::MAX.into();
    });
    assert_fails(open(&sample), "damaged", "a run of ids fits its numbers and its file");
}

#[test]
fn a_table_and_its_tombstones_cannot_name_more_users_than_have_ids() {
    let entry = &VARIED.manifest()["snapshots"][0]["tables"][0];
    for (file, place) in [("file", USERS), ("tombstones", DEAD_ROWS)] {
        let sample = forged(entry[file]["name"].as_str().unwrap(), place, |it| *it = crowd());
        let index = open(&sample).unwrap();
        assert_frugal(|| assert!(!examine(&index, &*QUESTIONS)));
        let audience = ask(&index, r#"{"kind": "audience", "expr": "tag.tier is null"}"#);
        assert_fails(audience, "damaged", "more users than its shard has ids");
    }
}

#[test]
fn a_segment_cannot_have_more_users_than_its_header_counts() {
    let name = VARIED.names(".seg")[0];
    let sample = forged(name, USERS, |it| *it = crowd());
    let words = "the header does not count the users";
    assert_fails(Index::from_bytes(sample.files[name].clone()), "damaged", words);
    assert_fails(ask(&open(&sample).unwrap(), r#"{"kind": "audience"}"#), "damaged", words);
}
