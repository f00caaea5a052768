//! No query reads a byte that it has not fetched.
//!
//! The storage here only notes what it is asked for ahead, and has noise wherever it has fetched
//! nothing.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::strategy::Union;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};
use serde_json::json;
use stepdex::{
    Blocks, Bytes, Directory, Expected, Index, Patience, SparseFile, SparseStorage, Storage,
};
use tempfile::TempDir;

use super::long_logs::FOUR_DAYS;
use super::notation;
use crate::arbitrary::logs::Crowd;
use crate::arbitrary::queries;
use crate::check::{agree, export_alike, run_cases, seeded};
use crate::model::Event;
use crate::product;
use crate::reference::Reference;

/// The blocks of each file that have been asked for.
type Asked = Arc<Mutex<BTreeSet<(String, usize)>>>;

struct Far {
    storage: Arc<dyn Storage>,
    capacity: u64,
    asked: Asked,
}

impl Storage for Far {
    fn location(&self) -> String {
        self.storage.location()
    }

    fn list(&self, prefix: &str) -> io::Result<Vec<String>> {
        self.storage.list(prefix)
    }

    fn read(&self, name: &str) -> io::Result<Bytes> {
        assert!(name.starts_with("manifest"), "{name} is read whole");
        self.storage.read(name)
    }

    fn sparse(&self) -> Option<&dyn SparseStorage> {
        Some(self)
    }

    fn create(&self, _: &str, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }

    fn delete(&self, _: &str) -> io::Result<()> {
        Err(io::ErrorKind::ReadOnlyFilesystem.into())
    }
}

impl SparseStorage for Far {
    fn open(
        &self,
        name: &str,
        expected: Expected,
        _: Patience<'_>,
    ) -> io::Result<(Bytes, Arc<dyn SparseFile>)> {
        let (original, folder) = (self.storage.read(name)?, TempDir::new()?);
        let blocks = expected.blocks((*original).as_ref())?;
        let mut noisy = (*original).as_ref().to_vec();
        let unfetched = Index::MAGIC.len()..blocks.checksums(0..0).start as usize;
        Xoshiro256PlusPlus::seed_from_u64(1).fill_bytes(&mut noisy[unfetched]);
        fs::write(folder.path().join(COPY), noisy)?;
        let mapped = Directory::new(folder.path()).read(COPY)?;
        let (name, asked) = (name.to_owned(), self.asked.clone());
        Ok((mapped, Arc::new(Noisy { name, original, blocks, folder, asked })))
    }

    fn capacity(&self) -> u64 {
        self.capacity
    }
}

const COPY: &str = "copy";

struct Noisy {
    name: String,
    original: Bytes,
    blocks: Blocks,
    folder: TempDir,
    asked: Asked,
}

impl SparseFile for Noisy {
    fn expects(&self, range: Range<u64>) -> bool {
        let asked = self.asked.lock().unwrap();
        self.blocks.under(range).all(|block| asked.contains(&(self.name.clone(), block)))
    }

    fn prefetch(&self, range: Range<u64>) {
        let blocks = self.blocks.under(range).map(|block| (self.name.clone(), block));
        self.asked.lock().unwrap().extend(blocks);
    }

    fn fetch(&self, range: Range<u64>, _: Patience<'_>) -> io::Result<()> {
        self.prefetch(range.clone());
        let Range { start, end } = self.blocks.bytes(self.blocks.under(range));
        let mut copy = File::options().write(true).open(self.folder.path().join(COPY))?;
        copy.seek(SeekFrom::Start(start))?;
        copy.write_all(&(*self.original).as_ref()[start as usize..end as usize])
    }

    fn discard(&self, range: Range<u64>) -> io::Result<()> {
        panic!("bytes {range:?} were checked before they were fetched")
    }

    fn is_evicted(&self) -> bool {
        false
    }
}

/// A log, and its index of two segments.
fn stored() -> (Vec<Event>, Arc<dyn Storage>) {
    let mut log = Crowd { seed: 1, light_users: 1500, heavy_users: 2 }.log(FOUR_DAYS);
    log.sort_by_key(|event| event.time);
    let storage = product::store_all(log.chunks(log.len().div_ceil(2)), FOUR_DAYS.zone);
    (log, storage)
}

fn with_cache(storage: &Arc<dyn Storage>, capacity: u64) -> (Index, Asked) {
    let (storage, asked) = (storage.clone(), Asked::default());
    (Index::open_storage(Arc::new(Far { storage, capacity, asked: asked.clone() })).unwrap(), asked)
}

fn unfetched(storage: &Arc<dyn Storage>) -> Index {
    with_cache(storage, u64::MAX).0
}

/// Runs `check` on an index that has fetched nothing yet, for each of some `cases`.
fn check_unfetched<S: Strategy>(
    (count, cases): (u32, S),
    check: impl Fn(&Index, &Reference, S::Value) -> Result<(), TestCaseError>,
) {
    let (log, storage) = stored();
    let reference = Reference::new(&log, FOUR_DAYS.zone);
    run_cases(seeded(count), &cases, |case| check(&unfetched(&storage), &reference, case));
}

#[test]
fn every_query_holds_on_files_that_are_noise_until_fetched() {
    check_unfetched((40, queries::any_kind(FOUR_DAYS)), |index, reference, query| {
        agree(index, reference, &[query])
    });
}

#[test]
fn funnels_hold_when_chains_wait_for_their_times() {
    let funnels = [queries::plain_funnel, queries::reported_funnel, queries::funnel];
    let funnels = Union::new(funnels.map(|funnel| funnel(FOUR_DAYS)));
    check_unfetched((40, funnels), |index, reference, query| agree(index, reference, &[query]));
}

#[test]
fn exports_hold_on_files_that_are_noise_until_fetched() {
    check_unfetched((4, queries::export(FOUR_DAYS)), |index, reference, export| {
        export_alike(index, reference, &export)
    });
}

#[test]
fn other_kinds_of_query_answer_as_from_whole_files() {
    let (_, storage) = stored();
    for document in [
        r#"{"kind": "match", "pattern": "a:A .*? [B and item = last(a.item)]", "window": "1h",
            "by": ["city"]}"#,
        r#"{"kind": "match", "pattern": "X{2,} A", "list": true, "with": ["event_names"]}"#,
        r#"{"kind": "explain", "steps": ["A", "B", "C"], "window": "1h", "last": "2d",
            "compare": "previous"}"#,
        r#"{"kind": "audience", "expr": "matches('A B C') and not did(X)", "list": true}"#,
        r#"{"kind": "trend", "measures": ["users()", "median(price)"], "by": ["city"]}"#,
    ] {
        let ask = |index: Index| {
            let mut answer = product::ask(&index, document).unwrap();
            answer["stats"].take();
            answer
        };
        let whole = Index::open_storage(storage.clone()).unwrap();
        assert_eq!(ask(unfetched(&storage)), ask(whole), "{document}");
    }
}

/// Users whose `B` comes so many seconds after their `A`, inside a burst of over an hour. Of the
/// others, half convert at once and half only idle.
fn with_close_calls(seconds: [i64; 3]) -> Arc<dyn Storage> {
    let idle = Vec::from_iter((1..60).map(|it| format!("{} X", it * 200))).join(",");
    let mut users = vec![format!("0 A, 1 B; {idle}"); 3000];
    for (position, seconds) in [100, 1500, 2900].into_iter().zip(seconds) {
        users[position] = format!("0 X, 1 A, {idle}, {} B", 1 + seconds);
    }
    product::store_all([&notation::log(&users.join(";"))[..]], "UTC")
}

#[test]
fn a_funnel_fetches_only_the_times_that_decide_it() {
    let storage = with_close_calls([3599, 3600, 3601]);
    let funnel = json!({"kind": "funnel", "steps": ["A", "B"], "window": "1h"}).to_string();
    for ask in [product::ask, product::ask_by_shard] {
        let [few, all] = [u64::MAX, 0].map(|capacity| {
            let (index, asked) = with_cache(&storage, capacity);
            assert_eq!(ask(&index, &funnel).unwrap()["steps"][1]["count"], 2997 + 2);
            asked.lock().unwrap().len()
        });
        assert!(few * 2 < all, "{few} blocks against {all}");
    }
}

#[test]
fn a_burst_that_is_fetched_in_part_is_timed_in_order() {
    // Each user's first chain fails to hold its item, so all their times are read.
    let user = |number: usize| {
        let name = |row| if matches!(row, 2 | 58..=60) { "B item=x" } else { "X" };
        let rest = (1..63).map(|row| format!("{} {}", 7200 + row * 200, name(row)));
        let rest = Vec::from_iter(rest).join(",");
        format!("0 A item=x visit={number}, 7200 A item=y visit={number}, {rest}")
    };
    let log = notation::log(&Vec::from_iter((0..2500).map(user)).join(";"));
    let index = unfetched(&product::store_all([&log[..]], "UTC"));
    for number in 0..120 {
        let steps = [format!("A and visit = {number}"), "B".to_owned()];
        let funnel = json!({"kind": "funnel", "steps": steps, "hold": ["item"], "timing": true,
            "window": "1d"});
        let answer = product::ask(&index, &funnel.to_string()).unwrap();
        assert_eq!(answer["steps"][1]["count"], 1);
    }
}
