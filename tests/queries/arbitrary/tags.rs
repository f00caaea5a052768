//! Audiences, and histories of writes that involve tags.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::option::weighted as maybe;
use proptest::prelude::*;
use proptest::sample::select;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use stepdex::{Deletion, Index, Memory, Storage, TagBatch, Timestamp};

use super::logs::{CITIES, ITEMS, PRICES};
use super::{Clock, engine, exprs};
use crate::engine::Engine;
use crate::model::*;
use crate::product;
use crate::reference::tags::{DERIVED, World};

pub const TAGS: [&str; 4] = ["tag.tier", "tag.spend", "tag.home", "tag.score"];
const THEMES: [(&str, &[&str]); 2] = [("a", TAGS.split_at(2).0), ("b", TAGS.split_at(2).1)];

/// Tags are for these ids, of which a crowd has only the lower.
const IDS: u32 = 150;

pub fn whom(clock: Clock) -> impl Strategy<Value = Whom> {
    (maybe(0.8, audience()), maybe(0.4, clock.time()))
        .prop_map(|(audience, as_of)| Whom { audience, as_of })
}

fn audience() -> impl Strategy<Value = Audience> {
    use Comparison::*;
    let texts = |pool: &[&str]| pool.iter().map(|it| Literal::Text(it.to_string())).collect();
    let numbers = |pool: &[&str]| pool.iter().map(|it| Literal::Number(it.to_string())).collect();
    let test = prop_oneof![
        exprs::test(Operand::Column("tag.tier"), texts(&ITEMS)),
        exprs::test(Operand::Column("tag.spend"), numbers(&["1", "2.5", "7", "0"])),
        exprs::test(Operand::Column("tag.home"), texts(&CITIES)),
        exprs::test(Operand::Column("tag.score"), numbers(&["3", "300", "500", "700"])),
    ];
    let lookback = prop_oneof![
        Just(Lookback::Range),
        Just(Lookback::Ever),
        (1..4i64).prop_map(Lookback::Days)
    ];
    let count = maybe(0.5, (select(&[Equal, Unequal, Less, AtMost, Greater, AtLeast]), 0..4usize));
    let did = (exprs::step(), lookback, count).prop_map(|(a, b, c)| Audience::Did(a, b, c));
    let leaf = prop_oneof![4 => test.prop_map(Audience::Tags), 1 => select(&TAGS).prop_map(Audience::Has), 3 => did];
    leaf.prop_recursive(3, 6, 2, |inner| {
        let inner = inner.prop_map(Box::new);
        prop_oneof![
            inner.clone().prop_map(Audience::Not),
            (inner.clone(), inner.clone()).prop_map(|(a, b)| Audience::And(a, b)),
            (inner.clone(), inner).prop_map(|(a, b)| Audience::Or(a, b)),
        ]
    })
}

#[derive(Clone, Debug)]
pub struct TagHistory {
    engine: Engine,
    shards: u32,
    segment_rows: u32,
    /// With little, tags spill and each gets a file of its own.
    memory: u64,
    writes: Vec<Write>,
}

#[derive(Clone, Debug)]
enum Write {
    /// Takes a quarter of what is left of the log.
    Append,
    Load {
        theme: usize,
        date: Time,
        seed: u64,
    },
    Derive {
        date: Time,
        days: Option<i64>,
    },
    Save(Whom),
    /// Unless it is the theme's only one.
    DropEarliest {
        theme: usize,
    },
    DeleteUsers {
        every: usize,
    },
    DeleteBefore(Time),
    Compact {
        shards: Option<u32>,
    },
}

pub fn history(clock: Clock) -> impl Strategy<Value = TagHistory> {
    let load = move |theme| {
        (clock.time(), any::<u64>()).prop_map(move |(date, seed)| Write::Load { theme, date, seed })
    };
    let write = prop_oneof![
        3 => Just(Write::Append),
        2 => load(0),
        2 => load(1),
        1 => (clock.time(), maybe(0.7, 1..4i64)).prop_map(|(date, days)| Write::Derive { date, days }),
        1 => whom(clock).prop_map(Write::Save),
        1 => (0..2usize).prop_map(|theme| Write::DropEarliest { theme }),
        3 => (1..9usize).prop_map(|every| Write::DeleteUsers { every }),
        1 => clock.time().prop_map(Write::DeleteBefore),
        3 => maybe(0.4, 1..4u32).prop_map(|shards| Write::Compact { shards }),
    ];
    let layout = (select(&[1, 1, 3]), select(&[1_000_000, 200]), select(&[1 << 30, 1 << 10]));
    (engine(), layout, load(0), load(1), vec(write, 0..8)).prop_map(
        |(engine, (shards, segment_rows, memory), a, b, rest)| TagHistory {
            engine,
            shards,
            segment_rows,
            memory,
            writes: [vec![a, b], rest].concat(),
        },
    )
}

impl TagHistory {
    /// The index after every write, and what it should hold.
    pub fn replay(
        &self,
        mut log: Vec<Event>,
        zone: &'static str,
    ) -> stepdex::Result<(Index, World)> {
        let storage: Arc<dyn Storage> = Arc::new(Memory::new());
        let options = |shards| {
            let mut options = product::options(zone);
            (options.segment_rows, options.shards) = (self.segment_rows, shards);
            options
        };
        let mut tight = options(None);
        tight.memory = self.memory;
        let mut world = World { log: log.split_off(log.len() / 3), zone, ..World::default() };
        self.engine.add(&storage, options(Some(self.shards)), product::batches(&world.log), &[])?;

        for write in &self.writes {
            let (storage, tight) = (storage.clone(), tight.clone());
            let moment = |time: Time| Timestamp::from_nanos(time.0).into();
            match *write {
                Write::Append => {
                    let events = log.split_off(log.len() / 4 * 3);
                    self.engine.add(&storage, options(None), product::batches(&events), &[])?;
                    world.log.extend(events);
                }
                Write::Load { theme, date, seed } => {
                    let (theme, tags) = THEMES[theme];
                    let (batches, profiles) = table(tags, seed);
                    let summary =
                        self.engine.load_tags(&storage, tight, (theme, moment(date)), batches)?;
                    assert_eq!(summary.users_tagged, profiles.len() as u64);
                    world.store(theme, date, profiles);
                }
                Write::Derive { date, days } if world.has_every_column() => {
                    let (tags, last) =
                        (DERIVED.map(|it| it.parse().unwrap()), days.map(|it| it as u32));
                    stepdex::derive_tags(storage, "derived", moment(date), last, &tags, tight)?;
                    world.store("derived", date, world.derived(date.0, days));
                }
                Write::Save(ref whom) if world.has_every_column() => {
                    let document = whom.add_to(
                        serde_json::json!({"kind": "audience", "expr": "true", "list": true}),
                    );
                    stepdex::save_tag(
                        storage,
                        "kept",
                        &stepdex::Query::from_json(&document)?,
                        tight,
                    )?;
                    let members = world.members(&Scope::default(), whom).into_iter();
                    let profiles =
                        members.map(|it| (it.user, [("tag.kept", "true".into())].into()));
                    world.snapshots.insert("saved", [(String::new(), profiles.collect())].into());
                }
                Write::Derive { .. } | Write::Save(_) => {}
                Write::DropEarliest { theme } => {
                    let by_date = world.snapshots.get_mut(THEMES[theme].0).unwrap();
                    if by_date.len() > 1 {
                        let date = by_date.pop_first().unwrap().0.parse()?;
                        stepdex::drop_tags(storage, THEMES[theme].0, Some(date), tight)?;
                    }
                }
                Write::DeleteUsers { every } => {
                    let ids: Vec<_> = (0..IDS).step_by(every).map(|id| id.to_string()).collect();
                    stepdex::delete(storage, &Deletion::Users(ids.clone()), tight)?;
                    world.log.retain(|event| !ids.contains(&event.user));
                    let snapshots = world.snapshots.values_mut().flat_map(|it| it.values_mut());
                    snapshots.for_each(|profiles| profiles.retain(|id, _| !ids.contains(id)));
                }
                Write::DeleteBefore(time) => {
                    let before = Some(Timestamp::from_nanos(time.0));
                    stepdex::delete(storage, &Deletion::Range { from: None, before }, tight)?;
                    world.log.retain(|event| event.time >= time.0);
                }
                Write::Compact { shards } => drop(self.engine.compact(&storage, options(shards))?),
            }
        }
        Ok((Index::open_storage(storage)?, world))
    }
}

/// A table in which users come in any order, and again with some of the same values.
pub fn table(tags: &[&'static str], seed: u64) -> (Vec<TagBatch>, Profiles) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut profiles = Profiles::new();
    for &tag in tags {
        let share = *[0.0, 0.1, 0.7, 0.7, 1.0, 1.0].choose(&mut rng).unwrap();
        for id in 0..IDS {
            let value = match tag {
                "tag.tier" => ITEMS.choose(&mut rng).unwrap().to_string(),
                "tag.spend" => PRICES.choose(&mut rng).unwrap().to_string(),
                "tag.home" => CITIES[id as usize / 40].to_string(),
                _ => rng.random_range(0..1000).to_string(),
            };
            if rng.random_bool(share) {
                profiles.entry(id.to_string()).or_default().insert(tag, value);
            }
        }
    }
    let mut rows: Vec<String> = (0..IDS).chain(0..IDS / 4).map(|id| id.to_string()).collect();
    rows.shuffle(&mut rng);
    let mut batches = Vec::new();
    for ids in rows.chunks(50) {
        let mut batch = TagBatch::new(ids.len() as u32).with_users(ids.iter().collect());
        for &tag in tags {
            let value = |id| profiles.get(id).and_then(|tags| tags.get(tag)).map_or("", |it| it);
            batch = batch.with_tag(&tag["tag.".len()..], ids.iter().map(value).collect());
        }
        batches.push(batch);
    }
    (batches, profiles)
}
